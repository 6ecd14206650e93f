import {
  type DeadLetterProgress,
  DeadLetterService,
  type MessageContext,
  NonRetryableError,
} from 'nestjs-service-bus-binder';
import { describe, expect, it, onTestFinished } from 'vitest';
import { resolveConfig } from '../../lib/config/resolve.js';
import { countDeadLetters, purgeDeadLetters, replayDeadLetters } from '../../lib/operations/dead-letters.js';
import { bindingSite, entitySite } from '../../lib/operations/site.js';
import { Runtime } from '../../lib/runtime/runtime.js';
import { handler, latch, outsideClient, range, startBus, startHarness } from '../support/app.js';
import { bodiesIn, expire, startOperated } from './support.js';

const DEAD = 'jobs/$DeadLetterQueue';
const once = { retry: { attempts: 1 } };

class OutOfStock extends Error {}

/** A queue with no handler, whose dead letters are these. */
async function startWithDeadLetters(messages: Parameters<typeof expire>[2], entity = {}, busOptions = {}) {
  const bus = await startBus(busOptions);
  const producer = { deadLetteringOnMessageExpiration: true, ...entity };
  const options = { bindings: { jobs: { entityType: 'queue', producer } } } as const;
  const started = await startOperated(bus, options);
  await expire(bus, 'jobs', messages);
  return { bus, options, ...started };
}

const numbered = (count: number, subjectOf: (n: number) => string = () => 'job') =>
  range(count).map((n) => ({ body: n, messageId: `m${n}`, subject: subjectOf(n) }));

describe('looking at dead letters', () => {
  it('shows, filters and counts them without taking a lock', async () => {
    const fail = ({ n }: { n: number }) => Promise.reject(n === 0 ? new TypeError('bad') : new OutOfStock('none left'));
    const app = await startHarness({ bindings: { jobs: { entityType: 'queue', consumer: once } } }, [
      handler('jobs', fail),
    ]);
    const deadLetters = app.app.get(DeadLetterService);
    await app.send('jobs', { n: 0 }, { messageId: 'first', subject: 'paint', headers: { region: 'EU' } });
    await app.advance('1h');
    await app.send('jobs', { n: 1 }, { sessionId: 'a' });
    await app.send('jobs', { n: 2 });
    await app.send('jobs', Buffer.from('{broken'));
    await app.waitUntilIdle();
    const settlements = app.bus.stats.settlements;

    const all = await deadLetters.peek('jobs');
    expect(all[0]).toMatchObject({
      entity: DEAD,
      messageId: 'first',
      reason: 'TypeError',
      description: 'bad',
      body: Buffer.from('{"n":0}'),
    });
    expect(all[0]!.headers).toEqual({ region: 'EU' });
    expect(all[3]).toMatchObject({ reason: 'UndecodableBody', payload: undefined, body: Buffer.from('{broken') });
    const found = async (filter: object) =>
      (await deadLetters.peek<{ n: number }>('jobs', filter)).map(({ payload }) => payload?.n);
    expect(await found({ reason: 'OutOfStock' })).toEqual([1, 2]);
    expect(await found({ reason: 'OutOfStock', max: 1 })).toEqual([1]);
    expect(await found({ subject: 'paint', messageId: 'first' })).toEqual([0]);
    expect(await found({ subject: 'paint', messageId: 'other' })).toEqual([]);
    expect(await found({ sessionId: 'a' })).toEqual([1]);
    expect(await found({ until: '30m' })).toEqual([0]);
    expect(await found({ since: all[1]!.enqueuedAt.toISOString() })).toEqual([1, 2, undefined]);
    expect(await found({ until: all[1]!.enqueuedAt })).toEqual([0]);
    expect(await deadLetters.count('jobs')).toEqual({
      total: 4,
      byReason: [
        { reason: 'OutOfStock', count: 2 },
        { reason: 'TypeError', count: 1 },
        { reason: 'UndecodableBody', count: 1 },
      ],
    });
    expect(app.bus.stats.settlements).toBe(settlements);
  });

  it('peeks at 100 unless told otherwise', async () => {
    const { deadLetters } = await startWithDeadLetters(numbered(300));
    expect(await deadLetters.peek('jobs')).toHaveLength(100);
    expect(await deadLetters.peek('jobs', { max: 280 })).toHaveLength(280);
  });
});

describe('purging', () => {
  it('refuses a filter that is empty, misspelt or ambiguous', async () => {
    const { bus, deadLetters } = await startWithDeadLetters(numbered(2));
    for (const filter of [undefined, {}, { reason: undefined }, { max: 1 }, { all: false }]) {
      await expect(deadLetters.purge('jobs', filter as never)).rejects.toThrow('{ all: true }');
    }
    const faulty = [
      [{ all: true, reasons: 'X' }, 'only these keys: reason'],
      [null, 'must be an object'],
      [{ all: 'false' }, 'true or false'],
      [{ reason: null }, 'filter.reason must be a string'],
      [{ all: true, max: 0 }, '1 or more'],
      [{ since: Date.now() }, 'ISO date'],
      [{ since: '1700000000' }, 'ISO date'],
      [{ until: '2027-01-31T09:00:00' }, 'ISO date'],
      [{ until: 'yesterday' }, 'ISO date'],
      [{ until: new Date(NaN) }, 'ISO date'],
      [{ since: '1h', until: '2h' }, 'swap'],
    ] as const;
    for (const [filter, cure] of faulty) await expect(deadLetters.purge('jobs', filter as never)).rejects.toThrow(cure);
    await expect(deadLetters.purge('job', { all: true })).rejects.toMatchObject({ code: 'UNKNOWN_CHANNEL' });
    expect(bus.counts('jobs').deadLettered).toBe(2);
    expect(await deadLetters.purge('jobs', { all: true })).toEqual({ purged: 2, failed: 0 });
    expect(bus.counts('jobs').deadLettered).toBe(0);
  });

  it('gets past more than one link can hold, though closing a link would free its locks', async () => {
    const isRare = (n: number) => [3, 2_100, 2_150].includes(n);
    const messages = numbered(2_200, (n) => (isRare(n) ? 'rare' : 'job'));
    const { bus, deadLetters } = await startWithDeadLetters(messages, {}, { locksAfterClose: 'released' });
    const others = bus.messages(DEAD).filter(({ subject }) => subject === 'job');
    const progress: DeadLetterProgress[] = [];

    const result = await deadLetters.purge('jobs', { subject: 'rare' }, { onProgress: (now) => progress.push(now) });

    expect(result).toEqual({ purged: 3, failed: 0 });
    expect(bus.messages(DEAD)).toEqual(others);
    // Nothing behind the last match was touched.
    expect(bus.stats.settlements).toBe(2_151);
    expect(progress[0]).toMatchObject({ phase: 'scanning', done: 0 });
    expect(progress.at(-1)).toMatchObject({ phase: 'working', scanned: 2_200, matched: 3, done: 3, failed: 0 });
    await expect.poll(() => bus.stats.receivers).toBe(0);
  });

  it('passes a message again when its lock runs out on the way', async () => {
    const { bus, deadLetters } = await startWithDeadLetters(numbered(700, (n) => (n < 699 ? 'job' : 'rare')));
    const purging = deadLetters.purge('jobs', { subject: 'rare' });
    while (bus.counts('jobs').deadLetterQueue.locked === 0) await new Promise(setImmediate);
    bus.faults.loseLocks();
    expect(await purging).toEqual({ purged: 1, failed: 0 });
    expect(bus.counts('jobs').deadLetterQueue).toMatchObject({ active: 699, locked: 0 });
  });

  it('locks nothing when nothing matches, and stops at max', async () => {
    const { bus, deadLetters } = await startWithDeadLetters(numbered(5));
    expect(await deadLetters.purge('jobs', { reason: 'Other' })).toEqual({ purged: 0, failed: 0 });
    expect(bus.stats.settlements).toBe(0);
    expect(await deadLetters.purge('jobs', { all: true, max: 2 })).toEqual({ purged: 2, failed: 0 });
    expect(bodiesIn(bus, DEAD)).toEqual([2, 3, 4]);
  });

  it('rides out throttling, and names a missing right', async () => {
    const { bus, deadLetters, options } = await startWithDeadLetters(numbered(5));
    const sender = await startOperated(bus, {
      ...options,
      connectionString: bus.connectionStringFor(['Send']),
      provisioning: { mode: 'off' },
    });
    await expect(sender.deadLetters.purge('jobs', { all: true })).rejects.toThrow(/Cannot read from jobs.*Listen/s);

    const faults = (['peek', 'receive', 'settle'] as const).map((operation) =>
      bus.faults.refuse(operation, { count: 1 }),
    );
    expect(await deadLetters.purge('jobs', { all: true })).toEqual({ purged: 5, failed: 0 });
    expect(faults.map(({ hits }) => hits)).toEqual([1, 1, 1]);
  });
});

describe('replaying', () => {
  it('gets past duplicate detection, with the first id and idempotency key and with attempts reset', async () => {
    let isBroken = true;
    const calls: Partial<MessageContext>[] = [];
    const handle = (_: unknown, { messageId, idempotencyKey, attempt, headers, subject }: MessageContext) => {
      calls.push({ messageId, idempotencyKey, attempt, headers, subject });
      if (isBroken) throw new OutOfStock();
    };
    const consumer = { ...once, redelivery: ['1m'], requiresDuplicateDetection: true };
    const app = await startHarness({ bindings: { jobs: { entityType: 'queue', consumer } } }, [
      handler('jobs', handle),
    ]);
    const deadLetters = app.app.get(DeadLetterService);
    await app.send('jobs', 1, { messageId: 'a', subject: 'paint', headers: { region: 'EU' } });
    await app.advance('61s');
    expect(await deadLetters.replay('jobs', { messageId: 'a' })).toEqual({ replayed: 1, failed: 0 });
    await app.advance('61s');
    isBroken = false;
    expect(await deadLetters.replay('jobs')).toEqual({ replayed: 1, failed: 0 });
    await app.waitUntilIdle();

    expect(calls).toEqual([1, 2, 1, 2, 1].map((attempt) => ({ ...calls[0], messageId: 'a', attempt })));
    expect(app.deadLetters('jobs')).toEqual([]);
    expect(app.status('jobs').counts.received).toBe(5);
  });

  it('reaches one group through its retry queue, and takes each message once though it fails again', async () => {
    const billed: number[] = [];
    const shipped: number[] = [];
    const bill = (n: number) => {
      billed.push(n);
      return Promise.reject(n % 2 ? new OutOfStock() : new NonRetryableError('never'));
    };
    const bindings = {
      billing: { destination: 'orders', group: 'billing', consumer: { ...once, redelivery: ['1m'] } },
      shipping: { destination: 'orders', group: 'shipping' },
    };
    const app = await startHarness({ bindings }, [
      handler('billing', bill),
      handler('shipping', (n) => void shipped.push(n)),
    ]);
    const deadLetters = app.app.get(DeadLetterService);
    await app.channel('billing').sendAll(range(4));
    await app.advance('61s');
    const places = (await deadLetters.peek('billing')).map(({ entity }) => entity.replace('/$DeadLetterQueue', ''));
    expect(places).toEqual(['orders/billing', 'orders/billing', 'orders.billing.retry', 'orders.billing.retry']);

    billed.length = 0;
    expect(await deadLetters.replay('billing')).toEqual({ replayed: 4, failed: 0 });
    await app.waitUntilIdle();
    expect(billed.toSorted((a, b) => a - b)).toEqual(range(4));
    expect(shipped).toHaveLength(4);
  });

  it('hands them straight to the handler of a group with no retry queue, and keeps those that fail again', async () => {
    let failing = range(3);
    const keys = new Set<string>();
    const bill = (n: number, { idempotencyKey, headers }: MessageContext) => {
      keys.add(idempotencyKey);
      if (failing.includes(n)) throw new OutOfStock('none left');
      return { n, headers };
    };
    const bindings = { orders: { group: 'billing', consumer: once }, invoices: { entityType: 'queue' } } as const;
    const app = await startHarness({ bindings }, [handler('orders', bill, { output: 'invoices' })]);
    await app.channel('orders').sendAll([...range(3), Buffer.from('{broken')]);
    await app.waitUntilIdle();

    failing = [1];
    expect(await app.app.get(DeadLetterService).replay('orders')).toEqual({ replayed: 2, failed: 2 });
    expect(app.published('invoices').map(({ payload }) => payload)).toEqual([0, 2].map((n) => ({ n, headers: {} })));
    expect(app.deadLetters('orders').map(({ reason }) => reason)).toEqual(['OutOfStock', 'UndecodableBody']);
    expect(keys.size).toBe(3);
    expect(app.status('orders').running).toBe(0);
    expect(app.bus.counts('orders/Subscriptions/billing').deadLetterQueue.locked).toBe(0);
    expect(app.logs).toContainEqual(expect.stringMatching(/^warn: orders: Could not replay message .*none left/));
  });

  it('runs a session in order under its lock, and stops it at a failure', async () => {
    let isBroken = true;
    const states: Record<string, unknown> = {};
    const handle = async (n: number, context: MessageContext) => {
      if (isBroken || (context.sessionId === 'b' && n === 1)) throw new OutOfStock();
      const state = [...((await context.getSessionState<number[]>()) ?? []), n];
      await context.setSessionState((states[context.sessionId!] = state));
    };
    const consumer = { ...once, sessions: { idleTimeout: '20ms' } };
    const app = await startHarness({ bindings: { orders: { group: 'billing', consumer } } }, [
      handler('orders', handle),
    ]);
    for (const sessionId of ['a', 'b']) await app.channel('orders').sendAll(range(4), { sessionId });
    await app.waitUntilIdle();

    isBroken = false;
    expect(await app.app.get(DeadLetterService).replay('orders')).toEqual({ replayed: 5, failed: 3 });
    expect(states).toEqual({ a: [0, 1, 2, 3], b: [0] });
    expect(app.deadLetters('orders').map(({ payload }) => payload)).toEqual([1, 2, 3]);
  });

  it("resends each session's in order, and none behind one that another receiver holds", async () => {
    const messages = range(90).map((n) => ({ body: n, sessionId: `s${n % 3}` }));
    const { bus, deadLetters } = await startWithDeadLetters(messages, { requiresSession: true });
    await outsideClient(bus).createReceiver('jobs', { subQueueType: 'deadLetter' }).receiveMessages(1);

    expect(await deadLetters.replay('jobs')).toEqual({ replayed: 60, failed: 30 });
    const bySession = (id: number) => bodiesIn(bus, 'jobs').filter((n) => n % 3 === id);
    expect([0, 1, 2].map(bySession)).toEqual([[], range(30).map((n) => 3 * n + 1), range(30).map((n) => 3 * n + 2)]);
  });

  it('removes nothing that the queue did not take', async () => {
    const { bus, deadLetters } = await startWithDeadLetters(numbered(20));
    bus.faults.refuse('send', { reason: 'disabled' });
    await expect(deadLetters.replay('jobs')).rejects.toThrow(/stopped after 0 of 20.*refused/);
    expect(bus.counts('jobs')).toMatchObject({ active: 0, deadLetterQueue: { active: 20, locked: 0 } });
  });

  it('loses nothing when it dies between sending and removing, and duplicate detection absorbs the repeat', async () => {
    const { bus, deadLetters } = await startWithDeadLetters(numbered(20), { requiresDuplicateDetection: true });
    const fault = bus.faults.refuse('settle', { reason: 'message-lock-lost' });
    expect(await deadLetters.replay('jobs')).toEqual({ replayed: 0, failed: 20 });
    fault.end();
    bus.faults.loseLocks();
    expect(bus.counts('jobs')).toMatchObject({ active: 20, deadLettered: 20 });

    expect(await deadLetters.replay('jobs')).toEqual({ replayed: 20, failed: 0 });
    expect(bodiesIn(bus, 'jobs')).toEqual(range(20));
    expect(bus.counts('jobs').deadLettered).toBe(0);
  });

  it.each(['signal', 'shutdown'])('finishes the running call and hands back its locks at a %s', async (cause) => {
    let isBroken = true;
    const [entered, released] = [latch(), latch()];
    const handle = async () => {
      if (isBroken) throw new OutOfStock();
      entered.open();
      await released.opened;
    };
    const bus = await startBus();
    const bindings = { orders: { group: 'billing', consumer: { ...once, concurrency: 1 } } };
    const { app, channel, deadLetters, status } = await startOperated(bus, { bindings }, [handler('orders', handle)]);
    const counts = () => bus.counts('orders/Subscriptions/billing').deadLetterQueue;
    await channel('orders').sendAll(range(10));
    await expect.poll(() => counts().active).toBe(10);

    isBroken = false;
    const controller = new AbortController();
    const outcome = deadLetters
      .replay('orders', {}, { signal: controller.signal })
      .catch((error: Error) => error.message);
    await entered.opened;
    const stopped = cause === 'signal' ? controller.abort() : app.close();
    await expect.poll(() => status('orders').state).toBe(cause === 'signal' ? 'running' : 'stopped');
    released.open();
    await stopped;
    expect(await outcome).toMatch('stopped after 1 of 10');
    expect(counts()).toMatchObject({ active: 9, locked: 0 });
  });
});

describe('outside an application', () => {
  it('works from a configuration or a name alone, and refuses what only a handler could take', async () => {
    const { bus } = await startWithDeadLetters(numbered(3));
    const log = { log() {}, warn() {}, error() {} };
    const bindings = {
      jobs: { entityType: 'queue' },
      events: { entityType: 'topic' },
      orders: { group: 'billing' },
      graveyard: { destination: 'jobs', entityType: 'queue', consumer: { subQueueType: 'deadLetter' } },
    };
    const options = {
      connectionString: bus.connectionStringFor(['Send', 'Listen']),
      provisioning: { mode: 'off' },
      bindings,
    };
    const runtime = await Runtime.create({ config: resolveConfig({ options }, log) }, { log });
    onTestFinished(() => runtime.close());
    const named = entitySite(runtime.namespaces.connectionOf('default'), { entity: 'jobs' }, log);

    expect(await replayDeadLetters(bindingSite(runtime, 'jobs', log), { max: 1 })).toEqual({ replayed: 1, failed: 0 });
    expect(await replayDeadLetters(named, { messageId: 'm2' })).toEqual({ replayed: 1, failed: 0 });
    expect(await countDeadLetters(named)).toMatchObject({ total: 1 });
    expect(await purgeDeadLetters(named, { all: true })).toEqual({ purged: 1, failed: 0 });
    expect(bodiesIn(bus, 'jobs')).toEqual([0, 2]);
    await expect(replayDeadLetters(bindingSite(runtime, 'orders', log))).rejects.toThrow('consumer.redelivery');
    await expect(replayDeadLetters(bindingSite(runtime, 'graveyard', log))).rejects.toThrow('consumes dead letters');
    expect(() => bindingSite(runtime, 'events', log)).toThrow('keeps no messages');
  });
});
