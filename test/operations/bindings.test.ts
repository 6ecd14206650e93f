import { Inject, Injectable } from '@nestjs/common';
import { BindingsService, ChannelHandler, NonRetryableError } from 'nestjs-service-bus-binder';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { handler, range, sendFromOutside, startApp, startBus, startHarness } from '../support/app.js';
import { collect } from './support.js';

const queue = (consumer = {}) => ({ bindings: { jobs: { entityType: 'queue' as const, consumer } } });

describe('pausing and resuming', () => {
  it('waits with autoStartup off, and announces each change until the shutdown', async () => {
    const seen: number[] = [];
    const app = await startHarness(queue({ autoStartup: false }), [handler('jobs', (n) => void seen.push(n))]);
    const states: string[] = [];
    app.bindings.changes.subscribe({
      next: ({ state }) => states.push(state),
      complete: () => states.push('complete'),
    });
    await app.send('jobs', 1);
    await app.waitUntilIdle();
    expect(app.status('jobs')).toMatchObject({ state: 'stopped', entities: ['jobs'], handlers: ['Handlers.handle'] });
    expect(app.bus.counts('jobs')).toMatchObject({ active: 1, receivers: 0 });

    await app.bindings.resume('jobs');
    await app.waitUntilIdle();
    await app.bindings.pause('jobs');
    await app.send('jobs', 2);
    await app.waitUntilIdle();
    expect(seen).toEqual([1]);
    expect(app.status('jobs')).toMatchObject({ held: 0, counts: { received: 1, completed: 1 } });
    await app.close();
    expect(states).toEqual(['running', 'paused', 'stopped', 'complete']);
    await expect(app.bindings.resume('jobs')).rejects.toThrow('has been shut down');
  });

  it.each([
    ['pause', true, 'paused'],
    ['resume', false, 'running'],
  ] as const)(
    'remembers a %s from before the bootstrap, and receives nothing until then',
    async (wish, autoStartup, state) => {
      let stateAtInit: string | undefined;
      @Injectable()
      class Early {
        constructor(@Inject(BindingsService) private readonly bindings: BindingsService) {}
        async onModuleInit() {
          await this.bindings[wish]('jobs');
          stateAtInit = this.bindings.list()[0]?.state;
        }
      }
      const app = await startHarness(queue({ autoStartup }), [Early, handler('jobs', () => {})]);
      expect([stateAtInit, app.status('jobs').state]).toEqual(['stopped', state]);
    },
  );

  describe.each([
    ['a queue', {}, undefined],
    ['sessions', { sessions: { idleTimeout: '20ms' } }, 'a'],
  ])('on %s', (_, consumer, sessionId) => {
    it('ends on the last of many quick wishes, with every message handled once and in order', async () => {
      const seen: number[] = [];
      const app = await startHarness(queue({ ...consumer, concurrency: 1 }), [
        handler('jobs', (n) => void seen.push(n)),
      ]);
      const sent = app.channel('jobs').sendAll(range(100), { sessionId });
      const toggle = (count: number) => range(count).map((n) => app.bindings[n % 2 ? 'resume' : 'pause']('jobs'));
      await Promise.all([sent, ...toggle(7)]);
      expect(app.status('jobs').state).toBe('paused');
      for (const count of [2, 4, 6]) await Promise.all(toggle(count));
      await app.waitUntilIdle();
      expect(seen).toEqual(range(100));
      await app.bindings.pause('jobs');
      await app.send('jobs', 100, { sessionId });
      await app.waitUntilIdle();
      expect(seen).toHaveLength(100);
    });

    it('lets a handler pause its own binding', async () => {
      const seen: number[] = [];
      @Injectable()
      class Careful {
        constructor(@Inject(BindingsService) private readonly bindings: BindingsService) {}
        @ChannelHandler('jobs')
        async handle(n: number) {
          if (n === 0) await this.bindings.pause('jobs');
          seen.push(n);
        }
      }
      const app = await startHarness(queue(consumer), [Careful]);
      await app.send('jobs', 0, { sessionId });
      await app.waitUntilIdle();
      await app.send('jobs', 1, { sessionId });
      await app.waitUntilIdle();
      expect([seen, app.status('jobs').state]).toEqual([[0], 'paused']);
      await app.bindings.resume('jobs');
      await app.waitUntilIdle();
      expect(seen).toEqual([0, 1]);
    });
  });

  it('says why a binding cannot be controlled', async () => {
    const bindings = { out: { entityType: 'queue' }, idle: { group: 'g' }, busy: { entityType: 'queue' } } as const;
    const app = await startHarness({ bindings }, [handler('busy', () => {})]);
    await expect(app.bindings.pause('nope')).rejects.toMatchObject({ code: 'UNKNOWN_CHANNEL' });
    await expect(app.bindings.pause('out')).rejects.toThrow('only sends');
    await expect(app.bindings.resume('idle')).rejects.toThrow('Use poll()');
    await expect(app.bindings.poll('busy', {}, () => {})).rejects.toThrow('has a handler');
    await expect(app.bindings.poll('idle', { max: 0 }, () => {})).rejects.toThrow('1 or more');
  });
});

describe('polling', () => {
  it('takes no more than max, and waits for the first', async () => {
    const app = await startHarness(queue({ concurrency: 1 }));
    const seen: number[] = [];
    const take = (n: number) => void seen.push(n);
    expect(await app.bindings.poll('jobs', { wait: 0 }, take)).toBe(0);
    await app.channel('jobs').sendAll(range(600));
    expect(await app.bindings.poll('jobs', { max: 599 }, take)).toBe(599);
    expect(app.bus.messages('jobs')).toMatchObject([{ state: 'active', deliveryCount: 0 }]);
    expect(await app.bindings.poll('jobs', { max: 10, wait: '1m' }, take)).toBe(1);

    const waiting = app.bindings.poll('jobs', { wait: '1m' }, take);
    await expect.poll(() => app.bus.counts('jobs').receivers).toBe(1);
    await app.send('jobs', 600);
    expect(await waiting).toBe(1);
    expect(seen).toEqual(range(601));
    expect(app.bus.counts('jobs')).toMatchObject({ active: 0, locked: 0, receivers: 0 });
  });

  it('retries, redelivers and dead-letters as a handler would', async () => {
    const consumer = { retry: { attempts: 2, delay: 1 }, redelivery: ['1m'] };
    const app = await startHarness({ bindings: { orders: { group: 'billing', consumer } } });
    const attempts: string[] = [];
    const poll = (max: number) =>
      app.bindings.poll<string>('orders', { max, wait: '1m', schema: z.string() }, (payload, { attempt }) => {
        attempts.push(`${payload} ${attempt}`);
        if (payload === 'bad') throw new NonRetryableError('never');
        if (attempt < 3) throw new Error('later');
      });
    await app.channel('orders').sendAll(['slow', 'bad', 7]);
    expect(await poll(3)).toBe(3);
    await app.advance('61s');
    expect(await poll(1)).toBe(1);
    expect(attempts.toSorted()).toEqual(['bad 1', 'slow 1', 'slow 2', 'slow 3']);
    expect(app.deadLetters('orders').map(({ reason }) => reason)).toEqual(['NonRetryableError', 'InvalidPayload']);
  });

  it('rejects when the entity is gone, and ends its wait at shutdown', async () => {
    const bus = await startBus();
    const { app, bindings } = await startApp(bus, { bindings: { a: { group: 'g' }, b: { group: 'g' } } });
    await bus.administrationClient().deleteTopic('a');
    await expect(bindings.poll('a', {}, () => {})).rejects.toMatchObject({ code: 'READ_FAILED' });
    const waiting = bindings.poll('b', { wait: '1h' }, () => {});
    await expect.poll(() => bus.counts('b/Subscriptions/g').receivers).toBe(1);
    await app.close();
    expect(await waiting).toBe(0);
  });
});

describe('browsing', () => {
  it('reads a queue that the application only sends to, a page at a time, and takes nothing', async () => {
    const app = await startHarness({
      prefix: 'dev-',
      bindings: { jobs: { entityType: 'queue', producer: { requiresSession: true } } },
    });
    await app.send(
      'jobs',
      { id: 2n ** 60n },
      { messageId: 'first', sessionId: 'a', subject: 'paint', headers: { n: 1 } },
    );
    await sendFromOutside(app.bus, 'dev-jobs', [{ body: Buffer.from('{broken'), sessionId: 'b' }]);
    await app.channel('jobs').sendAll(range(598), { sessionId: 'a' });

    const reader = app.bindings.browse('jobs');
    expect((await reader.next()).value).toMatchObject({
      entity: 'dev-jobs',
      payload: { id: 2n ** 60n },
      body: Buffer.from('{"id":1152921504606846976}'),
      headers: { n: 1 },
      messageId: 'first',
      subject: 'paint',
      sessionId: 'a',
      state: 'active',
      enqueuedAt: expect.any(Date),
    });
    expect(app.bus.stats.peeks).toBe(1);
    const [broken, ...rest] = await collect(reader);
    expect(broken).toMatchObject({ payload: undefined, body: Buffer.from('{broken') });
    expect(rest.map(({ payload }) => payload)).toEqual(range(598));
    const some = await collect(app.bindings.browse('jobs', { from: rest[500]!.sequenceNumber, max: 2 }));
    expect(some.map(({ payload }) => payload)).toEqual([500, 501]);
    expect(app.bus.counts('dev-jobs')).toMatchObject({ active: 600, locked: 0 });
  });

  it('reads each entity of a binding, and asks which one a sequence number belongs to', async () => {
    const app = await startHarness({ bindings: { both: { destination: ['a', 'b'], group: 'g' } } });
    for (const destination of ['a', 'b']) await app.send('both', destination, { destination });
    const read = async (options: object) =>
      (await collect(app.bindings.browse('both', options))).map(({ payload }) => payload);
    expect(await read({ from: 'beginning' })).toEqual(['a', 'b']);
    expect(await read({ max: 1 })).toEqual(['a']);
    expect(await read({ from: 1, entity: 'b/g' })).toEqual(['b']);
    await expect(read({ from: 1 })).rejects.toThrow('Set entity to one of: a/g, b/g');
    for (const from of ['end', -1, 1.5, 2 ** 60, '9'.repeat(19)])
      await expect(read({ from })).rejects.toThrow('sequence number');
    await expect(read({ max: 0 })).rejects.toThrow('1 or more');
  });
});

describe('the log', () => {
  it('shows each binding on one line at start-up, after what provisioning did', async () => {
    class Billing {
      @ChannelHandler('orders', { subject: 'placed', output: 'invoices' })
      bill() {}
      @ChannelHandler('carts')
      track() {}
      @ChannelHandler({ output: 'invoices', every: '1h' })
      remind() {}
    }
    const bindings = {
      orders: { group: 'billing', consumer: { redelivery: ['1m', '10m'], maxPerSecond: 50 } },
      invoices: { entityType: 'queue', binder: 'finance' },
      carts: { entityType: 'queue', consumer: { sessions: true, autoStartup: false, batch: { maxSize: 10 } } },
      audit: { destination: 'orders', group: 'audit' },
    } as const;
    const app = await startHarness({ binders: { finance: { local: true } }, bindings: bindings as never }, [Billing]);
    expect(app.logs).toContainEqual(expect.stringMatching(/^log: Created queue .*orders\.billing\.retry/));
    expect(app.logs.slice(-5)).toEqual([
      'log: orders: topic orders/billing -> Billing.bill (placed) -> invoices [running, concurrency 16, at most 50/s, redelivery after 1m 10m]',
      'log: invoices: sends to queue invoices on finance',
      'log: carts: queue carts -> Billing.track [stopped until resume(), 16 sessions, batches of 10]',
      'log: audit: topic orders/audit -> no handler; messages wait for poll()',
      'log: invoices: Billing.remind is its source, every 1h',
    ]);
  });

  it('says a repeated failure once, then counts it, however many names the errors have', async () => {
    const fail = (name: string) => Promise.reject(Object.assign(new Error('down'), { name }));
    const app = await startHarness(queue({ retry: { attempts: 1 } }), [handler('jobs', fail)]);
    const errors = () => app.logs.filter((line) => line.startsWith('error'));
    await app.channel('jobs').sendAll(range(200).map(() => 'Outage'));
    await app.advance('31s');
    await app.send('jobs', 'Outage');
    await app.waitUntilIdle();
    expect(errors()).toEqual([expect.stringContaining('Outage: down'), expect.stringContaining('199 more like it')]);

    await app.channel('jobs').sendAll(range(400).map((n) => `Failure${n}`));
    await app.waitUntilIdle();
    expect(errors().length).toBeLessThanOrEqual(102);
  });
});
