import { setImmediate, setTimeout } from 'node:timers/promises';
import { type ConsumerOptions, type MessageContext, NonRetryableError, outbound } from 'nestjs-service-bus-binder';
import { describe, expect, it } from 'vitest';
import { handler, latch, range, startApp, startBus, startHarness } from '../support/app.js';

interface Step {
  account: string;
  n: number;
}

const steps = (consumer: ConsumerOptions = {}, producer = {}) => ({
  bindings: {
    steps: {
      entityType: 'queue' as const,
      producer: { sessionKey: 'account', ...producer },
      consumer: { sessions: true, ...consumer },
    },
  },
});
const stepsOf = (accounts: string[], count: number) =>
  range(count).flatMap((n) => accounts.map((account) => ({ account, n })));

function ledger(also: (step: Step, context: MessageContext) => unknown = () => {}) {
  const seen: Record<string, number[]> = {};
  const provider = handler<Step>('steps', async (step, context) => {
    (seen[step.account] ??= []).push(step.n);
    await also(step, context);
  });
  return { seen, provider };
}

describe('sessions', () => {
  it('takes 50 sessions through 4 slots in order, starting empty', async () => {
    let running = 0;
    let most = 0;
    const { seen, provider } = ledger(async () => {
      most = Math.max(most, ++running);
      await setImmediate();
      running--;
    });
    const harness = await startHarness(steps({ sessions: { maxConcurrent: 4 } }), [provider]);
    await harness.waitUntilIdle();
    const accounts = range(50).map(String);
    await harness.channel('steps').sendAll(stepsOf(accounts, 3));
    await harness.waitUntilIdle();

    expect(seen).toEqual(Object.fromEntries(accounts.map((account) => [account, [0, 1, 2]])));
    expect(most).toBeLessThanOrEqual(4);
    expect(harness.logs.filter((line) => !line.startsWith('log'))).toEqual([]);
    expect(harness.status('steps')).toMatchObject({ state: 'running', counts: { completed: 150 } });
  });

  it('runs as many sessions at once as maxConcurrent says', async () => {
    const finish = latch();
    const { seen, provider } = ledger(() => finish.opened);
    const harness = await startHarness(steps({ sessions: { maxConcurrent: 24 } }), [provider]);
    await harness.channel('steps').sendAll(stepsOf(range(30).map(String), 1));
    await harness.advance('1s', { waitForHandlers: false });
    expect(Object.keys(seen)).toHaveLength(24);
    finish.open();
  });

  it('does not let endless sessions starve the rest', async () => {
    const bus = await startBus();
    const { seen, provider } = ledger(async ({ account, n }) => {
      if (account !== 'late' && !seen.late) await app.channel('steps').send({ account, n: n + 3 });
      await setTimeout(5);
    });
    const app = await startApp(bus, steps({ sessions: { maxConcurrent: 2 } }), [provider]);
    await app.channel('steps').sendAll(stepsOf(['a', 'b'], 3));
    await expect.poll(() => Object.keys(seen)).toHaveLength(2);
    await app.channel('steps').send({ account: 'late', n: 0 });
    await expect.poll(() => bus.messages('steps')).toEqual([]);
    expect(seen).toEqual({ late: [0], a: range(seen.a!.length), b: range(seen.b!.length) });
  });

  it('retries in place while other sessions go on, then dead-letters and continues', async () => {
    const { seen, provider } = ledger(({ account, n }) => {
      if (account === 'a' && n === 1) throw new Error('No');
    });
    const harness = await startHarness(steps({ sessions: { maxConcurrent: 1 }, retry: { attempts: 3, delay: '1m' } }), [
      provider,
    ]);
    await harness.channel('steps').sendAll(stepsOf(['a', 'b'], 3));
    await harness.waitUntilIdle();
    expect(seen).toEqual({ a: [0, 1], b: [0, 1, 2] });
    await harness.advance('3m');
    expect(seen.a).toEqual([0, 1, 1, 1, 2]);
    expect(harness.deadLetters('steps')).toMatchObject([{ payload: { account: 'a', n: 1 } }]);
  });

  it('with onFailure: block, skips nothing but what can never succeed', async () => {
    let isDown = true;
    const { seen, provider } = ledger(({ n }) => {
      if (n === 0) throw new NonRetryableError('Malformed');
      if (n === 1 && isDown) throw new Error('Down');
    });
    const harness = await startHarness(steps({ sessions: { onFailure: 'block' } }), [provider]);
    await harness.channel('steps').sendAll(stepsOf(['a'], 3));
    await harness.advance('10m');
    expect(seen.a!.length).toBeGreaterThan(20);
    expect(seen.a).not.toContain(2);
    isDown = false;
    await harness.advance('30s');
    expect(seen.a!.slice(-2)).toEqual([1, 2]);
    expect(harness.deadLetters('steps')).toMatchObject([{ payload: { n: 0 } }]);
  });

  it('goes on in order after its lock is lost during the second message', async () => {
    const signals: AbortSignal[] = [];
    const { seen, provider } = ledger(async ({ n }, { signal }) => {
      if (n !== 1 || signals.push(signal) > 1) return;
      await expect.poll(() => harness.bus.messages('steps')).toHaveLength(2);
      harness.bus.faults.loseLocks();
      await new Promise((resolve) => signal.addEventListener('abort', resolve));
    });
    const harness = await startHarness(steps({ sessions: { maxConcurrent: 1 } }), [provider]);
    await harness.channel('steps').sendAll(stepsOf(['a'], 3));
    await expect.poll(() => signals.length).toBeGreaterThan(0);
    await expect
      .poll(async () => (await harness.advance('10s', { waitForHandlers: false }), seen.a))
      .toEqual([0, 1, 1, 2]);
    await harness.waitUntilIdle();
    expect(signals[0]!.reason).toMatchObject({ code: 'LOCK_LOST' });
    expect(harness.status('steps')).toMatchObject({ running: 0, held: 0, counts: { locksLost: 1 } });
  });

  it('keeps order and state through a restart, and spends no delivery on it', async () => {
    const bus = await startBus();
    const reached = latch();
    const finish = latch();
    const totals: unknown[] = [];
    const { seen, provider } = ledger(async ({ n }, context) => {
      const total = ((await context.getSessionState<{ total: number }>())?.total ?? 0) + n;
      await context.setSessionState({ total });
      totals.push([total, context.raw.deliveryCount]);
      if (n === 2) await (reached.open(), finish.opened);
    });
    const first = await startApp(bus, steps(), [provider]);
    await first.channel('steps').sendAll(stepsOf(['a'], 5));
    await reached.opened;
    const closed = first.app.close();
    await expect.poll(() => first.status('steps').state).toBe('stopped');
    finish.open();
    await closed;
    expect(seen.a).toEqual([0, 1, 2]);

    await startApp(bus, steps(), [provider]);
    await expect.poll(() => totals).toEqual([0, 1, 3, 6, 10].map((total) => [total, 0]));
  });

  it('retries only a settlement that was answered "busy"', async () => {
    const { seen, provider } = ledger();
    const harness = await startHarness(steps(), [provider]);
    harness.bus.faults.refuse('settle', { count: 2 });
    await harness.channel('steps').sendAll(stepsOf(['a'], 3));
    await harness.waitUntilIdle();
    expect(seen.a).toEqual([0, 1, 2]);
    expect(harness.bus.messages('steps')).toEqual([]);
  });

  it('completes no message ahead of one whose settlement is in trouble, so a replay is in order', async () => {
    const { seen, provider } = ledger();
    const bus = await startBus();
    const { channel } = await startApp(bus, steps(), [provider]);
    const busy = bus.faults.refuse('settle');
    await channel('steps').sendAll(stepsOf(['a'], 3));
    await expect.poll(() => [busy.hits > 1, seen.a]).toEqual([true, [0, 1, 2]]);
    // Had the later two been tried as well, they would get through now.
    busy.end();
    bus.faults.refuse('settle', { count: 1 });
    const before = bus.stats.settlements;
    await expect.poll(() => bus.stats.settlements).toBeGreaterThan(before);
    bus.faults.loseLocks();
    await expect.poll(() => bus.messages('steps')).toEqual([]);
    expect(seen.a!.at(-1)).toBe(2);
  });

  it('dead-letters only the message under which its lock keeps expiring', async () => {
    const bus = await startBus();
    const { seen, provider } = ledger(async ({ n }, { signal }) => {
      if (n > 0) return;
      bus.faults.loseLocks();
      await expect.poll(async () => (await bus.advance(0), signal.aborted)).toBe(true);
    });
    const { channel } = await startApp(bus, steps({ maxDeliveryCount: 3, lockDuration: '5s' }), [provider]);
    await channel('steps').sendAll(stepsOf(['a'], 4));
    await expect.poll(() => bus.messages('steps')).toEqual([]);
    expect(seen.a).toEqual([0, 0, 0, 1, 2, 3]);
  });

  it('refuses session state outside a session', async () => {
    const harness = await startHarness(
      { bindings: { steps: { entityType: 'queue', consumer: { retry: { attempts: 1 } } } } },
      [handler('steps', (_, context) => context.getSessionState())],
    );
    await harness.send('steps', {});
    await harness.waitUntilIdle();
    expect(harness.deadLetters('steps')[0]!.description).toContain('consumer.sessions');
  });
});

describe('partitions', () => {
  it('hashes keys with FNV-1a, as stored messages expect', async () => {
    const harness = await startHarness({
      bindings: { steps: { entityType: 'queue', producer: { sessionKey: 'account', partitionCount: 1000 } } },
    });
    await harness.channel('steps').sendAll(['', 'a', 'foobar', 'é', 42].map((account) => ({ account })));
    const sessions = Object.fromEntries(
      harness.published<Step>('steps').map(({ payload, sessionId }) => [payload.account, sessionId]),
    );
    // The first three are the algorithm's published vectors.
    const hashes = { '': 0x811c9dc5, a: 0xe40c292c, foobar: 0xbf9cf968, é: 0x1e9de8c1, 42: 0x87e38583 };
    expect(sessions).toEqual(
      Object.fromEntries(Object.entries(hashes).map(([key, hash]) => [key, String(hash % 1000)])),
    );
  });

  it('consumes only the partitions that it is pinned to', async () => {
    const { seen, provider } = ledger();
    const harness = await startHarness(steps({ sessions: { ids: ['0', '2'] } }), [provider]);
    await harness
      .channel('steps')
      .sendAll(['0', '1', '2'].map((id) => outbound({ account: id, n: 0 }, { sessionId: id })));
    await harness.waitUntilIdle();
    expect(Object.keys(seen)).toEqual(['0', '2']);
  });

  it('gives one partition a single active consumer, with failover', async () => {
    const bus = await startBus();
    const options = steps({ sessions: { ids: ['0'], idleTimeout: 1 } }, { partitionCount: 1 });
    const [active, standby] = [ledger(), ledger()];
    const first = await startApp(bus, options, [active.provider]);
    await expect.poll(() => bus.counts('steps').receivers).toBe(1);
    const second = await startApp(bus, options, [standby.provider]);
    for (const step of stepsOf(['a', 'b'], 3)) await second.channel('steps').send(step);
    await expect.poll(() => bus.messages('steps')).toEqual([]);
    expect([active.seen, standby.seen]).toEqual([{ a: [0, 1, 2], b: [0, 1, 2] }, {}]);
    expect(second.status('steps').state).toBe('running');

    await first.app.close();
    await second.channel('steps').send({ account: 'a', n: 3 });
    await expect.poll(() => standby.seen).toEqual({ a: [3] });
  });
});
