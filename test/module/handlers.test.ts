import { setImmediate } from 'node:timers/promises';
import { ChannelHandler, type MessageContext, outbound } from 'nestjs-service-bus-binder';
import { concat, of, throwError } from 'rxjs';
import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { handler, range, sendFromOutside, startApp, startBus, startHarness } from '../support/app.js';
import { handleAll, payloadsOf, queues } from './support.js';

describe('schemas', () => {
  it("give the handler the schema's output, and dead-letter the rest at once, with no value in the log", async () => {
    const schema = z.object({
      at: z.coerce.date(),
      code: z.string().refine(async (code) => code === 'ok', { error: ({ input }) => `bad ${String(input)}` }),
    });
    const take = vi.fn();
    const payloads = ['ok', 'secret'].map((code) => ({ at: '2027-01-02', code }));
    const harness = await handleAll([handler('orders', (order) => take(order), { schema })], payloads, {
      retry: { attempts: 5 },
    });

    expect(take.mock.calls).toEqual([[{ at: new Date('2027-01-02'), code: 'ok' }]]);
    expect(harness.deadLetters('orders')).toMatchObject([
      { reason: 'InvalidPayload', description: expect.stringContaining('code: bad secret') },
    ]);
    expect(harness.logs.join()).toContain('InvalidPayload');
    expect(harness.logs.join()).not.toContain('secret');
  });
});

describe('subjects', () => {
  function routed(withRest: boolean) {
    const seen: string[] = [];
    const taker = (subject?: string) =>
      handler('orders', (id, context) => void seen.push(`${subject} ${id} ${context.subject}`), { subject });
    return { seen, providers: [taker('placed'), taker('cancelled'), ...(withRest ? [taker()] : [])] };
  }
  const items = ['placed', 'cancelled', 'other', undefined].map((subject, id) => outbound(id, { subject }));

  it('pick the handler, and one with no subject takes the rest', async () => {
    const { seen, providers } = routed(true);
    await handleAll(providers, items, { concurrency: 1 });
    expect(seen).toEqual(['placed 0 placed', 'cancelled 1 cancelled', 'undefined 2 other', 'undefined 3 undefined']);
  });

  it.each([
    [undefined, ['NoHandler', 'NoHandler']],
    ['ignore' as const, []],
  ])('with unhandled: %s, leave nothing in the queue', async (unhandled, reasons) => {
    const { seen, providers } = routed(false);
    const harness = await handleAll(providers, items, { unhandled });
    expect(seen).toHaveLength(2);
    expect(harness.deadLetters('orders').map(({ reason }) => reason)).toEqual(reasons);
    expect(harness.bus.messages('orders')).toEqual([]);
  });

  it('come from subjectHeader where it is set', async () => {
    const { seen, providers } = routed(false);
    await handleAll(providers, [outbound(0, { subject: 'placed', headers: { type: 'cancelled' } })], {
      subjectHeader: 'type',
    });
    expect(seen).toEqual(['cancelled 0 cancelled']);
  });
});

describe('destinations and groups', () => {
  it('runs one handler over several destinations', async () => {
    const harness = await startHarness(
      {
        prefix: 'test-',
        bindings: { orders: { destination: 'eu, us', group: 'billing' }, seen: { entityType: 'queue' } },
      },
      [handler('orders', (id, { destination }) => `${id} from ${destination}`, { output: 'seen' })],
    );
    await harness.send('orders', 1);
    await harness.send('orders', 2, { destination: 'us' });
    await harness.waitUntilIdle();
    expect(new Set(payloadsOf(harness.published('seen')))).toEqual(new Set(['1 from eu', '2 from us']));
    expect(() => harness.channel('orders')).toThrow('several destinations');
  });

  async function replica(bus: Awaited<ReturnType<typeof startBus>>, group?: string) {
    const seen: number[] = [];
    const bindings = { orders: { entityType: 'topic', group, consumer: { concurrency: 1, prefetch: 0 } } } as const;
    return { seen, ...(await startApp(bus, { bindings }, [handler('orders', (id) => void seen.push(id))])) };
  }

  it('shares messages within a group, and copies them to other groups and to replicas with no group', async () => {
    const bus = await startBus();
    const [one, two, ...copies] = await Promise.all([
      replica(bus, 'billing'),
      replica(bus, 'billing'),
      replica(bus, 'shipping'),
      replica(bus),
      replica(bus),
    ]);
    await expect.poll(() => bus.stats.receivers).toBe(5);
    await sendFromOutside(
      bus,
      'orders',
      range(6).map((body) => ({ body })),
    );

    await expect.poll(() => [...one.seen, ...two.seen].sort((a, b) => a - b)).toEqual(range(6));
    expect(Math.min(one.seen.length, two.seen.length)).toBeGreaterThan(0);
    await expect.poll(() => copies.map(({ seen }) => seen)).toEqual([range(6), range(6), range(6)]);

    await Promise.all([one, two, ...copies].map(({ app }) => app.close()));
    expect(
      bus
        .entities()
        .map(({ path }) => path)
        .sort(),
    ).toEqual(['orders', 'orders/Subscriptions/billing', 'orders/Subscriptions/shipping']);
  });

  it('keeps for a group what is sent while it is down, and keeps its link between messages', async () => {
    const bus = await startBus();
    await (await replica(bus, 'billing')).app.close();
    await sendFromOutside(bus, 'orders', [{ body: 0 }]);
    const { seen, channel } = await replica(bus, 'billing');
    await channel('orders').send(1);
    await expect.poll(() => seen).toEqual([0, 1]);

    // A link is authorized each time that it is opened.
    const { authorizations } = bus.stats;
    for (const id of [2, 3]) {
      await channel('orders').send(id);
      await expect.poll(() => seen).toEqual(range(id + 1));
    }
    expect(bus.stats).toMatchObject({ authorizations, receivers: 1 });
  });
});

describe('outputs', () => {
  const results: Record<string, () => unknown> = {
    nothing: () => undefined,
    falsy: () => 0,
    array: () => [1, 2],
    emptyArray: () => [],
    iterator: () => [1, outbound(2)].values(),
    observable: async () => of(1, 2),
    async *generator() {
      yield 1;
      await setImmediate();
      yield 2;
    },
  };
  const returning = (make: (name: string, context: MessageContext) => unknown) =>
    handler('orders', make, { output: 'invoices' });

  it('are none, one or many', async () => {
    const items = Object.keys(results).map((name) => outbound(name, { correlationId: name }));
    const harness = await handleAll([returning((name) => results[name]!())], items);
    const sent = (name: string) => payloadsOf(harness.published('invoices').filter((m) => m.correlationId === name));
    expect(Object.fromEntries(Object.keys(results).map((name) => [name, sent(name)]))).toEqual({
      nothing: [],
      falsy: [0],
      array: [[1, 2]],
      emptyArray: [[]],
      iterator: [1, 2],
      observable: [1, 2],
      generator: [1, 2],
    });
    expect(harness.deadLetters('orders')).toEqual([]);
  });

  it('refuse an array of outbound(), and say how to send its items', async () => {
    const harness = await handleAll([returning(() => [outbound(1)])], [{}]);
    expect(harness.deadLetters('orders')).toMatchObject([{ description: expect.stringContaining('array.values()') }]);
    expect(harness.published('invoices')).toEqual([]);
  });

  it('inherit the correlation id and nothing else, and take options from outbound()', async () => {
    const own = { messageId: 'own', subject: 'Invoice', correlationId: 'other', headers: { paid: true } };
    const input = {
      messageId: 'in',
      correlationId: 'c',
      subject: 'Order',
      partitionKey: 'p',
      headers: { region: 'EU' },
    };
    const harness = await handleAll([returning(() => of('plain', outbound('set', own)))], [outbound({}, input)]);
    const [plain, set] = harness.published('invoices');
    expect(plain).toMatchObject({ correlationId: 'c', subject: undefined, partitionKey: undefined });
    expect(plain!.headers).toEqual({});
    expect(set).toMatchObject(own);
  });

  it('let duplicate detection absorb a repeated call, and nothing else', async () => {
    const { bindings } = queues({ retry: { attempts: 2, delay: 0 } });
    const invoices = { entityType: 'queue', producer: { requiresDuplicateDetection: true } } as const;
    const harness = await startHarness({ bindings: { ...bindings, invoices } }, [
      returning((id, { attempt }) =>
        concat(of(`${id}1`), attempt === 1 ? throwError(() => new Error()) : of(`${id}2`)),
      ),
    ]);
    for (const id of ['a', 'b']) {
      await harness.send('orders', id, { messageId: 'the same' });
      await harness.waitUntilIdle();
    }
    expect(payloadsOf(harness.published('invoices'))).toEqual(['a1', 'a2', 'b1', 'b2']);
  });
});

// These values are in stored messages and in users' databases.
describe('stored formats', () => {
  it('keep the idempotency key, the ids of outputs and of copies, and the headers of a copy', async () => {
    const keys: string[] = [];
    class Billing {
      @ChannelHandler('orders', { output: 'invoices' })
      bill(_: unknown, { idempotencyKey, attempt }: MessageContext) {
        keys.push(idempotencyKey);
        if (attempt === 1) throw new Error();
        return of(1, 2);
      }
    }
    const orders = {
      destination: 'Orders',
      group: 'Billing',
      consumer: { retry: { attempts: 1 }, redelivery: ['1m'] },
    };
    const harness = await startHarness({ bindings: { orders, invoices: { entityType: 'queue' } } }, [Billing]);
    await harness.send('orders', {}, { messageId: 'order-1' });
    await harness.waitUntilIdle();
    const [copy] = harness.bus.messages('Orders.Billing.retry');
    await harness.advance('1m');

    expect(keys).toEqual(['e1487506a94564770646dc727a20a89d', 'e1487506a94564770646dc727a20a89d']);
    expect(harness.published('invoices').map(({ messageId }) => messageId)).toEqual([
      'f657c99f713a29fa7db78159f232f91a',
      '00b2b8d84b5e7d1fba2f1eefbd9aabdd',
    ]);
    expect(copy!.messageId).toBe('a0e8f13c4b21604c2aba05c701676d93');
    expect(copy!.applicationProperties).toEqual({
      'x-binder-message-id': 'order-1',
      'x-binder-sequence-number': '1',
      'x-binder-attempts': 1,
      'x-binder-redeliveries': 1,
    });
  });
});

describe('settings', () => {
  it('space the attempts by retry.multiplier, up to maxDelay', async () => {
    const attempts: number[] = [];
    const failing = handler('orders', (_, { attempt }) => {
      attempts.push(attempt);
      throw new Error();
    });
    const harness = await handleAll([failing], [{}], {
      retry: { attempts: 4, delay: '1m', multiplier: 10, maxDelay: '30m' },
    });
    // Each wait is up to a fifth shorter: the calls come by 1, 11 and 41 minutes, and not before 0.8, 8.8 and 32.8.
    for (const [minutes, calls] of [
      [6, 2],
      [6, 3],
      [15, 3],
      [15, 4],
    ]) {
      await harness.advance(`${minutes}m`);
      expect(attempts).toHaveLength(calls);
    }
  });

  it('take the partition key from producer.partitionKey, unless the send gives its own', async () => {
    const harness = await startHarness({
      bindings: { orders: { entityType: 'queue', producer: { partitionKey: 'customer.id' } } },
    });
    await harness.send('orders', { customer: { id: 'c-1' } });
    await harness.send('orders', { customer: { id: 'c-1' } }, { partitionKey: 'own' });
    expect(harness.published('orders')).toMatchObject([
      { partitionKey: 'c-1', sessionId: undefined },
      { partitionKey: 'own' },
    ]);
  });
});
