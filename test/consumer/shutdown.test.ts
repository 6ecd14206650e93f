import { Injectable, Module, type OnModuleDestroy } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import {
  BindingsService,
  ChannelBridge,
  ChannelHandler,
  type ConsumerOptions,
  ServiceBusBinderModule,
} from 'nestjs-service-bus-binder';
import { describe, expect, it } from 'vitest';
import { captureLogs, handler, latch, range, sendFromOutside, startApp, startBus } from '../support/app.js';

const jobs = (consumer: ConsumerOptions = {}) => ({
  bindings: { jobs: { entityType: 'queue' as const, consumer }, results: { entityType: 'queue' as const } },
});

describe('shutdown', () => {
  it.each(['first', 'last'])(
    'lets running handlers finish on open dependencies, with the binder imported %s',
    async (place) => {
      const bus = await startBus();
      const finish = latch();
      let started = 0;

      @Injectable()
      class Database implements OnModuleDestroy {
        isOpen = true;
        constructor(private readonly bridge: ChannelBridge) {}
        onModuleDestroy() {
          this.isOpen = false;
          void this.bridge.channel('results').send('goodbye');
        }
      }
      @Injectable()
      class Worker {
        constructor(private readonly database: Database) {}
        @ChannelHandler('jobs', { output: 'results' })
        async work() {
          started++;
          await finish.opened;
          return this.database.isOpen;
        }
      }
      @Module({ providers: [Database], exports: [Database] })
      class DatabaseModule {}
      @Module({ imports: [DatabaseModule], providers: [Worker] })
      class WorkModule {}

      const binder = ServiceBusBinderModule.forRoot({
        connectionString: bus.connectionString,
        ...jobs({ concurrency: 5 }),
      });
      const imports = place === 'first' ? [binder, WorkModule] : [WorkModule, binder];
      const app = await Test.createTestingModule({ imports }).setLogger(captureLogs().logger).compile();
      await app.init();
      await app.get(ChannelBridge).channel('jobs').sendAll(range(105));
      await expect.poll(() => started).toBe(5);

      const closed = app.close();
      await expect.poll(() => app.get(BindingsService).list()[0]!.state).toBe('stopped');
      finish.open();
      await closed;

      expect(bus.messages('results').map(({ body }) => String(body))).toEqual([
        ...range(5).map(() => 'true'),
        '"goodbye"',
      ]);
      expect(bus.messages('jobs')).toMatchObject(range(100).map(() => ({ state: 'active', deliveryCount: 0 })));
      await expect.poll(() => bus.stats.connections).toBe(0);
    },
  );

  it('runs what it has prefetched, and hands back what waits to retry', async () => {
    const bus = await startBus();
    const finish = latch();
    const done: number[] = [];
    const { app, channel, status } = await startApp(
      bus,
      jobs({ concurrency: 2, prefetch: 8, retry: { delay: '1h' } }),
      [
        handler('jobs', async (id) => {
          if (id === 0) throw new Error('Not now');
          await finish.opened;
          done.push(id);
        }),
      ],
    );
    await channel('jobs').sendAll(range(20));
    await expect.poll(() => status('jobs').held).toBe(11);
    const closed = app.close();
    await expect.poll(() => status('jobs').state).toBe('stopped');
    finish.open();
    await closed;
    expect(done).toEqual(range(11).slice(1));
    expect(bus.messages('jobs').map(({ state, deliveryCount }) => [state, deliveryCount])).toEqual(
      range(10).map((index) => ['active', index === 0 ? 1 : 0]),
    );
  });

  it('hands a waiting message back once, and does not take it again', async () => {
    const bus = await startBus();
    const { app, channel, status } = await startApp(bus, jobs({ retry: { delay: '1h' } }), [
      handler('jobs', () => Promise.reject(new Error('Not now'))),
    ]);
    await channel('jobs').send({});
    await expect.poll(() => status('jobs').counts.retried).toBe(1);
    await app.close();
    expect(bus.messages('jobs')).toMatchObject([{ state: 'active', deliveryCount: 1 }]);
  });

  it('at a concurrency of 1, runs nothing ahead of a message that it hands back', async () => {
    const bus = await startBus();
    const calls: number[] = [];
    const { app, channel, status } = await startApp(
      bus,
      jobs({ concurrency: 1, prefetch: 3, retry: { delay: '1h' } }),
      [handler('jobs', (id) => Promise.reject(new Error(`Call ${calls.push(id)}`)))],
    );
    await channel('jobs').sendAll(range(4));
    await expect.poll(() => status('jobs')).toMatchObject({ held: 4, counts: { retried: 1 } });
    await app.close();
    expect(calls).toEqual([0]);
    expect(bus.counts('jobs').active).toBe(4);
  });

  it('fires the signal at the deadline, drops the output, and hands the message back', async () => {
    const bus = await startBus();
    const signals: AbortSignal[] = [];
    const { app, channel, logs } = await startApp(bus, { ...jobs(), shutdownTimeout: 50 }, [
      handler(
        'jobs',
        (_, { signal }) => {
          signals.push(signal);
          return new Promise((resolve) => signal.addEventListener('abort', () => resolve('half done')));
        },
        { output: 'results' },
      ),
    ]);
    await channel('jobs').send({});
    await expect.poll(() => signals).toHaveLength(1);
    await app.close();
    expect(signals[0]!.reason).toMatchObject({ code: 'SHUTTING_DOWN' });
    expect([bus.counts('jobs').active, bus.counts('results').active]).toEqual([1, 0]);
    expect(logs.join()).toContain('shutdownTimeout');
    await expect(channel('results').send('late')).rejects.toMatchObject({ code: 'SHUTTING_DOWN' });
  });

  it("gives each replica without a group every message, and lets a dead one's subscription expire", async () => {
    const bus = await startBus();
    const heard: unknown[][] = [[], [], []];
    const replicas = await Promise.all(
      heard.map((own) =>
        startApp(bus, { bindings: { news: { entityType: 'topic' } } }, [
          handler('news', (item) => void own.push(item)),
        ]),
      ),
    );
    await sendFromOutside(bus, 'news', [{ body: 1 }, { body: 2 }]);
    await expect.poll(() => heard).toEqual(range(3).map(() => [1, 2]));
    const subscriptions = () => bus.entities().filter(({ kind }) => kind === 'subscription');

    await replicas[0]!.app.close();
    expect(subscriptions()).toHaveLength(2);
    // As after a crash, this one does not get to remove its own.
    bus.faults.refuse('managementWrite', { reason: 'unauthorized' });
    await replicas[1]!.app.close();
    expect(subscriptions()).toHaveLength(2);
    await bus.advance('6m');
    expect(subscriptions()).toMatchObject([{ receivers: 1 }]);
  });
});
