import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { ChannelHandler, type Duration, type SourceContext } from 'nestjs-service-bus-binder';
import { Subject, range as rangeOf } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { handler, latch, range, startApp, startBus, startHarness } from '../support/app.js';
import { payloadsOf } from './support.js';

const options = { bindings: { ticks: { entityType: 'queue', producer: { sendTimeout: '100ms' } } } } as const;
const patient = { bindings: { ticks: { entityType: 'queue' } } } as const;

function source(give: (context: SourceContext) => unknown, every?: Duration) {
  class Ticker {
    @ChannelHandler({ output: 'ticks', every })
    tick(context: SourceContext) {
      return give(context);
    }
  }
  return Ticker;
}

const stored = (bus: Awaited<ReturnType<typeof startBus>>) => bus.messages('ticks').map(({ body }) => Number(body));

describe('a source', () => {
  it('is called on its interval, and goes on after a failure', async () => {
    let calls = 0;
    async function* tick() {
      for (const _ of range(10)) await setImmediate();
      if (++calls === 2) throw new RangeError('no tick');
      yield calls;
    }
    const harness = await startHarness(patient, [source(tick, '1m')]);
    await harness.advance('3m');
    expect(payloadsOf(harness.published('ticks'))).toEqual([1, 3]);
    expect(harness.logs).toContainEqual(expect.stringMatching(/^error: Ticker.tick: .*RangeError: no tick/));
  });

  it('skips the beats that a long call missed', async () => {
    const finish = latch();
    let calls = 0;
    const harness = await startHarness(patient, [source(() => finish.opened.then(() => ++calls), '1m')]);
    await harness.advance('5m 10s', { waitForHandlers: false });
    finish.open();
    await harness.advance('1m');
    expect(payloadsOf(harness.published('ticks'))).toEqual([1, 2]);
  });

  it('with no interval is called again after a failure, and never after it has ended', async () => {
    let calls = 0;
    async function* ticks() {
      yield ++calls;
      if (calls === 1) throw new Error();
    }
    const harness = await startHarness(patient, [source(ticks)]);
    await harness.advance('10m');
    expect(payloadsOf(harness.published('ticks'))).toEqual([1, 2]);
  });

  it('waits out an outage, and keeps its order', async () => {
    const ticks = new Subject<number>();
    const harness = await startHarness(options, [source(() => ticks)]);
    await harness.waitUntilIdle();
    const outage = harness.bus.faults.refuse('send', { reason: 'busy' });
    for (const tick of range(5)) {
      ticks.next(tick);
      await setImmediate();
    }
    await expect.poll(() => harness.logs.join()).toContain('Sending again');
    outage.end();
    ticks.next(5);
    // A send that timed out may have arrived all the same.
    await expect.poll(() => [...new Set(stored(harness.bus))]).toEqual(range(6));
  });
});

describe('at shutdown', () => {
  it('an Observable that runs too far ahead is stopped', async () => {
    const harness = await startHarness(
      { bindings: { jobs: { entityType: 'queue', consumer: { retry: { attempts: 1 } } } } },
      [handler('jobs', () => rangeOf(0, Infinity))],
    );
    await harness.send('jobs', {});
    await harness.waitUntilIdle();
    expect(harness.deadLetters('jobs')[0]!.description).toContain('100000 values ahead');
  });

  it('an Observable is unsubscribed, and all that it emitted is sent', async () => {
    const bus = await startBus();
    const ticks = new Subject<number>();
    const { app } = await startApp(bus, patient, [source(() => ticks)]);
    await expect.poll(() => ticks.observed).toBe(true);
    for (const tick of range(500)) ticks.next(tick);
    await app.close();
    expect(ticks.observed).toBe(false);
    expect(stored(bus)).toEqual(range(500));
  });

  it('a call on an interval is finished, with all that it gives', async () => {
    const bus = await startBus();
    const called = latch();
    async function* ticks({ signal }: SourceContext) {
      called.open();
      await once(signal, 'abort');
      yield* range(3);
    }
    const { app } = await startApp(bus, patient, [source(ticks, 1)]);
    await called.opened;
    await app.close();
    expect(stored(bus)).toEqual(range(3));
  });

  it('an endless iterable is ended, and all that it yielded is sent', async () => {
    const bus = await startBus();
    let yielded = 0;
    async function* ticks({ signal }: SourceContext) {
      for (;;) yield await setImmediate(undefined, { signal }).then(() => yielded++);
    }
    const { app, logs } = await startApp(bus, patient, [source(ticks)]);
    await expect.poll(() => yielded).toBeGreaterThan(3);
    await app.close();
    expect(stored(bus)).toEqual(range(yielded));
    expect(logs.filter((line) => !line.startsWith('log'))).toEqual([]);
  });
});
