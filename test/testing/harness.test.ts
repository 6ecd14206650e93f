import { setTimeout } from 'node:timers/promises';
import { Controller, Get } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import {
  type Channel,
  ChannelBridge,
  InjectChannel,
  NonRetryableError,
  ServiceBusBinderModule,
} from 'nestjs-service-bus-binder';
import { ServiceBusHarness } from 'nestjs-service-bus-binder/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { payloadsOf, queues } from '../module/support.js';
import { handler, latch, outsideClient, range, startBus, startHarness, testingModule } from '../support/app.js';

const relay = (from: string, output: string) => handler(from, (n: number) => setTimeout(1, n + 1), { output });

function failing() {
  const attempts: number[] = [];
  const provider = handler('orders', (_, { attempt }) => {
    attempts.push(attempt);
    throw new RangeError('too far');
  });
  return { attempts, provider };
}

describe('starting and closing', () => {
  // First, so that no other test's handles are still closing.
  it('leaves no handle open, also with sessions, a retry under way and a failed start', async () => {
    // The test runner's own timers come and go.
    const handles = () => process.getActiveResourcesInfo().filter((kind) => /TCP|Timeout/.test(kind)).length;
    const before = handles();
    const bindings = {
      ...queues({ retry: { attempts: 5 } }).bindings,
      steps: { entityType: 'queue', consumer: { sessions: true } },
      news: { entityType: 'topic' },
    } as const;
    const harness = await startHarness({ bindings }, [
      failing().provider,
      handler('steps', () => {}),
      handler('news', () => {}),
    ]);
    await harness.send('orders', {});
    await harness.send('steps', {}, { sessionId: 'a' });
    await harness.waitUntilIdle();
    await harness.close();

    const onModuleDestroy = vi.fn();
    const broken = {
      provide: 'broken',
      useValue: { onModuleInit: () => Promise.reject(new Error('no database')), onModuleDestroy },
    };
    await expect(startHarness(queues(), [broken])).rejects.toThrow('no database');
    await expect.poll(handles, { timeout: 5000 }).toBeLessThanOrEqual(before);
  });

  it('uses its own broker whatever the configuration names', async () => {
    const other = await startBus();
    const harness = await startHarness({ connectionString: other.connectionString, ...queues() });
    await harness.send('orders', 1);
    expect(harness.bus.counts('orders').active).toBe(1);
    expect(other.stats).toMatchObject({ connectionAttempts: 0, managementReads: 0 });
  });

  it('says so if the module is not imported', async () => {
    await expect(ServiceBusHarness.create(Test.createTestingModule({}))).rejects.toThrow(
      'does not import ServiceBusBinderModule',
    );
  });

  it('makes an HTTP application with createApp', async () => {
    @Controller()
    class Shop {
      constructor(@InjectChannel('orders') private readonly orders: Channel) {}
      @Get()
      order() {
        void this.orders.send(1);
      }
    }
    const more = { controllers: [Shop], imports: [ServiceBusBinderModule.forFeature(['orders'])] };
    const { builder } = testingModule(queues(), [relay('orders', 'invoices')], more);
    const harness = await ServiceBusHarness.create(builder, {
      timeout: '20s',
      createApp: (module) => module.createNestApplication(),
    });
    onTestFinished(() => harness.close());
    await harness.app.listen(0, '127.0.0.1');
    await fetch(await harness.app.getUrl());
    await harness.waitUntilIdle();
    expect(payloadsOf(harness.published('invoices'))).toEqual([2]);
  });

  it('runs twenty side by side', async () => {
    const warnings = vi.spyOn(process, 'emitWarning');
    onTestFinished(() => warnings.mockRestore());
    const outputs = range(20).map(async (n) => {
      const harness = await startHarness(queues(), [relay('orders', 'invoices')]);
      await harness.send('orders', n);
      await harness.waitUntilIdle();
      const sent = payloadsOf(harness.published('invoices'));
      await harness.close();
      return sent;
    });
    expect(await Promise.all(outputs)).toEqual(range(20).map((n) => [n + 1]));
    expect(warnings).not.toHaveBeenCalled();
  });

  it('gives each binder a broker, and moves their clocks together', async () => {
    const { orders, invoices } = queues().bindings;
    const harness = await startHarness(
      { binders: { far: { local: true } }, bindings: { orders: { ...orders, binder: 'far' }, invoices } },
      [relay('orders', 'invoices')],
    );
    await harness.channel('orders').schedule(1, '1h');
    await harness.advance('61m');
    expect(payloadsOf(harness.published('invoices'))).toEqual([2]);
    expect([harness.bus, harness.busOf('far')].map((bus) => bus.entities().map(({ path }) => path))).toEqual([
      ['invoices'],
      ['orders'],
    ]);
    expect(() => harness.busOf('near')).toThrow('No binder is named "near"');
  });
});

describe('waiting', () => {
  it('follows messages through a chain of queues, sessions and batches, while the event loop stalls', async () => {
    const bindings = {
      a: { entityType: 'queue' },
      b: { group: 'g', producer: { sessionKey: (n: unknown) => String(Number(n) % 3) }, consumer: { sessions: true } },
      c: { entityType: 'queue', consumer: { batch: { maxSize: 100, maxWait: '400ms' } } },
      d: { entityType: 'queue' },
    } as const;
    const unbatch = handler<number[]>('c', (numbers) => numbers.values(), { output: 'd' });
    const harness = await startHarness({ bindings }, [relay('a', 'b'), relay('b', 'c'), unbatch]);
    const stalls = setInterval(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3), 5);
    onTestFinished(() => clearInterval(stalls));

    for (const round of range(8)) {
      void harness.channel('a').sendAll(range(5));
      await (round % 2 ? harness.waitUntilIdle() : harness.advance('1s'));
      expect(harness.published('d')).toHaveLength(5 * (round + 1));
    }
  });

  it('waits for a destination that is being created', async () => {
    const harness = await startHarness({ dynamicDestinations: true, defaults: { entityType: 'queue' } });
    void harness.app.get(ChannelBridge).channel('audit').send(1);
    await harness.waitUntilIdle();
    expect(payloadsOf(harness.published('audit'))).toEqual([1]);
  });

  it('leaves a retry to advance, which reaches the end of a chain of waits exactly', async () => {
    const { attempts, provider } = failing();
    const harness = await startHarness(queues({ redelivery: ['1m', '10m', '1h'] }), [provider]);
    await harness.send('orders', { id: 1 }, { messageId: 'm', headers: { region: 'EU' } });
    await harness.waitUntilIdle();
    expect(attempts).toEqual([1]);
    await harness.advance('71m');
    expect(attempts).toEqual([1, 2, 3, 4]);
    expect(harness.published('orders')).toHaveLength(1);
    const [dead] = harness.deadLetters('orders');
    expect(dead).toMatchObject({ payload: { id: 1 }, messageId: 'm', reason: 'RangeError', description: 'too far' });
    expect(dead!.headers).toEqual({ region: 'EU' });
  });

  it('fails at its deadline, and names the handler that is still running', async () => {
    const started = latch();
    const finish = latch();
    const harness = await startHarness(queues(), [handler('orders', () => (started.open(), finish.opened))]);
    await harness.send('orders', {});
    await started.opened;
    const failure = {
      code: 'WAIT_TIMEOUT',
      message: expect.stringMatching(/20ms.*1 calls on "orders" \(Handlers\.handle\)/),
    };
    await expect(harness.waitUntilIdle({ timeout: 20 })).rejects.toMatchObject(failure);
    await expect(harness.advance('1m', { timeout: 20 })).rejects.toMatchObject(failure);
    finish.open();
  });

  it('names a message that another receiver has locked, and advances past its lock', async () => {
    const harness = await startHarness(queues({ autoStartup: false }), [relay('orders', 'invoices')]);
    await harness.send('orders', 1);
    await harness.waitUntilIdle();
    await outsideClient(harness.bus).createReceiver('orders', { maxAutoLockRenewalDurationInMs: 0 }).receiveMessages(1);
    await harness.bindings.resume('orders');
    await expect(harness.waitUntilIdle({ timeout: 20 })).rejects.toThrow('locked by another receiver');
    await harness.advance('2m');
    expect(payloadsOf(harness.published('invoices'))).toEqual([2]);
    await expect(harness.advance('forever')).rejects.toThrow('forever');
  });
});

describe('looking', () => {
  it('reads entities by name or channel, without the prefix', async () => {
    const orders = { destination: 'sales', group: 'billing', consumer: { subscription: { maxDeliveryCount: 4 } } };
    const harness = await startHarness({ prefix: 'test-', bindings: { orders, news: { entityType: 'topic' } } });
    await harness.send('orders', 1);
    expect(await harness.entity('orders')).toMatchObject({ name: 'test-sales', counts: { kind: 'topic' } });
    expect(await harness.entity('Sales/billing')).toMatchObject({ maxDeliveryCount: 4, counts: { active: 1 } });
    await expect(harness.entity('sale')).rejects.toThrow(/No entity is named "sale".* sales\/billing/);
    expect(() => harness.published('order')).toThrow('No channel is named "order"');
    expect(() => harness.deadLetters('news')).toThrow('A topic keeps no dead letters');
    await expect(harness.send('orders', 1, { destination: 'elsewhere' })).rejects.toThrow('Use one of: sales');
  });

  it('forgets at reset every message, retry, remembered id and fault', async () => {
    const seen: string[] = [];
    const take = handler('orders', (kind: string) => {
      seen.push(kind);
      if (kind !== 'good') throw kind === 'dead' ? new NonRetryableError() : new Error();
    });
    const harness = await startHarness(
      queues({ retry: { attempts: 5, delay: '1m' }, requiresDuplicateDetection: true }),
      [take],
    );
    for (const kind of ['good', 'dead', 'retried']) await harness.send('orders', kind, { messageId: kind });
    await harness.channel('orders').schedule('scheduled', '5m');
    await harness.waitUntilIdle();
    harness.bus.faults.refuse('send');

    await harness.reset();
    expect([harness.published('orders'), harness.deadLetters('orders')]).toEqual([[], []]);
    seen.length = 0;
    await harness.send('orders', 'good', { messageId: 'good' });
    await harness.advance('1h');
    expect(seen).toEqual(['good']);
  });
});
