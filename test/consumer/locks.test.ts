import type { ConsumerOptions, MessageContext } from 'nestjs-service-bus-binder';
import { describe, expect, it } from 'vitest';
import { handler, latch, range, sendFromOutside, startApp, startHarness } from '../support/app.js';

const jobs = (consumer: ConsumerOptions = {}) => ({ bindings: { jobs: { entityType: 'queue' as const, consumer } } });
const whileRunning = { waitForHandlers: false };

function slowHandler() {
  const calls: MessageContext[] = [];
  const finish = latch();
  const provider = handler('jobs', async (_, context) => {
    calls.push(context);
    await finish.opened;
  });
  return { calls, finish: finish.open, provider };
}

describe('lock renewal', () => {
  it.each([0, 20_000, -20_000])(
    "keeps a 30 s lock through a 15 min call, with the broker's clock %i ms off",
    async (clockOffset) => {
      const { calls, finish, provider } = slowHandler();
      const options = jobs({ lockDuration: '30s', handlerTimeout: '20m' });
      const harness = await startHarness(options, [provider], { bus: { clockOffset } });
      await harness.send('jobs', {});
      await expect.poll(() => calls.length).toBe(1);
      const replica = await startApp(harness.bus, options, [provider]);

      await harness.advance('15m', whileRunning);
      expect(calls[0]!.signal.aborted).toBe(false);
      finish();
      await harness.waitUntilIdle();
      expect(calls).toHaveLength(1);
      expect(harness.bus.messages('jobs')).toEqual([]);
      expect(replica.status('jobs').counts.received).toBe(0);
    },
  );

  it('keeps held messages too, whether their ids repeat or are missing', async () => {
    const { calls, finish, provider } = slowHandler();
    const harness = await startHarness(jobs({ concurrency: 2, prefetch: 4 }), [provider]);
    const messageIds = ['same', 'same', 'same', undefined, undefined, undefined];
    await sendFromOutside(
      harness.bus,
      'jobs',
      messageIds.map((messageId) => ({ messageId, body: {} })),
    );
    await harness.advance('4m', whileRunning);
    finish();
    await harness.waitUntilIdle();
    expect(calls.map(({ raw }) => raw.deliveryCount)).toEqual([0, 0, 0, 0, 0, 0]);
    expect(new Set(calls.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(6);
  });

  it('fires the signal at handlerTimeout, warns once, keeps the slot, and drops the output', async () => {
    const signals: AbortSignal[] = [];
    const finish = latch();
    const { bindings } = jobs({ lockDuration: '30s', concurrency: 1, prefetch: 1 });
    const harness = await startHarness({ bindings: { ...bindings, results: { entityType: 'queue' } } }, [
      handler(
        'jobs',
        async (_, { signal }) => {
          const call = signals.push(signal);
          await finish.opened;
          return { call };
        },
        { output: 'results' },
      ),
    ]);
    await harness.send('jobs', {});
    await harness.advance('7m', whileRunning);
    expect(signals).toHaveLength(1);
    expect(signals[0]!.reason).toMatchObject({ code: 'HANDLER_TIMEOUT' });

    finish.open();
    await harness.waitUntilIdle();
    expect(harness.published('results')).toMatchObject([{ payload: { call: 2 } }]);
    expect(harness.logs.filter((line) => !line.startsWith('log'))).toEqual([
      expect.stringContaining('consumer.handlerTimeout (5m)'),
    ]);
  });

  it('retries a call that heeds its timeout', async () => {
    const harness = await startHarness(jobs({ handlerTimeout: '10s', retry: { attempts: 2 } }), [
      handler('jobs', (_, { signal }) => new Promise((resolve) => signal.addEventListener('abort', resolve))),
    ]);
    await harness.send('jobs', {});
    await harness.advance('30s', whileRunning);
    expect(harness.deadLetters('jobs')).toMatchObject([{ reason: 'HandlerTimeoutError' }]);
  });

  it('tells a running call of a lost lock, and never starts a held message that has lost its own', async () => {
    const { calls, finish, provider } = slowHandler();
    const harness = await startHarness(jobs({ concurrency: 2, prefetch: 3 }), [provider]);
    await harness.channel('jobs').sendAll(range(5));
    await expect.poll(() => harness.status('jobs').held).toBe(5);
    harness.bus.faults.loseLocks();
    await harness.advance('20s', whileRunning);
    expect(calls.map(({ signal }) => signal.reason.code)).toEqual(['LOCK_LOST', 'LOCK_LOST']);

    finish();
    await harness.waitUntilIdle();
    expect(calls.slice(2).map(({ raw }) => raw.deliveryCount)).toEqual([1, 1, 1, 1, 1]);
    expect(harness.status('jobs').counts).toMatchObject({ locksLost: 5, completed: 5 });
  });
});

describe('prefetch', () => {
  it('holds nothing beyond the running messages at first', async () => {
    const { calls, finish, provider } = slowHandler();
    const harness = await startHarness(jobs({ concurrency: 5 }), [provider]);
    await harness.channel('jobs').sendAll(range(100));
    await harness.advance('1m', whileRunning);
    expect(calls).toHaveLength(5);
    expect(harness.bus.counts('jobs')).toMatchObject({ locked: 5, active: 95 });
    finish();
  });

  it('grows for quick handlers, and gives the room back when idle', async () => {
    let mostHeld = 0;
    const harness = await startHarness(jobs({ concurrency: 4 }), [
      handler('jobs', () => void (mostHeld = Math.max(mostHeld, harness.status('jobs').held))),
    ]);
    await harness.channel('jobs').sendAll(range(2000));
    await harness.waitUntilIdle();
    expect(mostHeld).toBeGreaterThan(16);
    await expect.poll(() => harness.bus.counts('jobs').receivers).toBe(1);
  });

  it('goes on past 2,048 messages behind one slow one', async () => {
    const finish = latch();
    const calls: number[] = [];
    const harness = await startHarness(
      jobs({ prefetch: 200 }),
      [handler('jobs', (id) => (calls.push(id), id === 0 ? finish.opened : undefined))],
      { bus: { locksAfterClose: 'released' } },
    );
    await harness.channel('jobs').sendAll(range(5000));
    await expect.poll(() => harness.status('jobs').counts.completed).toBe(4999);
    finish.open();
    await harness.waitUntilIdle();
    expect(calls).toHaveLength(5000);
  });

  it('runs 5,000 calls at once', async () => {
    const { calls, finish, provider } = slowHandler();
    const harness = await startHarness(jobs({ concurrency: 5000, lockDuration: '5m' }), [provider]);
    await harness.channel('jobs').sendAll(range(5100));
    await expect.poll(() => calls.length).toBe(5000);
    finish();
    await harness.waitUntilIdle();
    expect(harness.status('jobs').counts.completed).toBe(5100);
  });
});
