import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Controller, Get, Global, Injectable, Module, type Provider, UseGuards } from '@nestjs/common';
import { ConfigModule, registerAs } from '@nestjs/config';
import { NestFactory } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import {
  type Channel,
  ChannelBridge,
  ChannelErrorHandler,
  ChannelHandler,
  ConfigurationError,
  getChannelToken,
  InjectChannel,
  QueueCustomizer,
  ServiceBusBinderModule,
} from 'nestjs-service-bus-binder';
import { ServiceBusHarness } from 'nestjs-service-bus-binder/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import {
  captureLogs,
  handler,
  sendFromOutside,
  startApp,
  startBus,
  startHarness,
  testingModule,
} from '../support/app.js';
import { payloadsOf, queues, startStandalone } from './support.js';

async function harnessOf(builder: ReturnType<typeof Test.createTestingModule>) {
  const harness = await ServiceBusHarness.create(builder.setLogger(captureLogs().logger), { timeout: '20s' });
  onTestFinished(() => harness.close());
  return harness;
}

describe('applications', () => {
  it('runs handlers of a provider and a controller beside HTTP routes, and lists them at start-up', async () => {
    const booked: unknown[] = [];
    @Injectable()
    class Billing {
      @ChannelHandler('orders', { output: 'invoices' })
      bill(order: { id: number }) {
        return { order: order.id };
      }
    }
    @Controller()
    class Shop {
      constructor(@InjectChannel('orders') private readonly orders: Channel) {}
      @Get()
      order() {
        return this.orders.send({ id: 7 });
      }
      @ChannelHandler('invoices')
      book(invoice: unknown) {
        booked.push(invoice);
      }
    }
    @Module({
      imports: [
        ServiceBusBinderModule.forRoot({ local: true, ...queues() }),
        ServiceBusBinderModule.forFeature(['orders']),
      ],
      providers: [Billing],
      controllers: [Shop],
    })
    class AppModule {}

    const { lines, logger } = captureLogs();
    const app = await NestFactory.create(AppModule, { logger, abortOnError: false });
    onTestFinished(() => app.close());
    await app.listen(0, '127.0.0.1');
    expect((await fetch(await app.getUrl())).status).toBe(200);

    await expect.poll(() => booked).toEqual([{ order: 7 }]);
    expect(lines).toContainEqual(expect.stringMatching(/orders: queue orders -> Billing\.bill -> invoices/));
    expect(lines).toContainEqual(expect.stringMatching(/invoices: queue invoices -> Shop\.book/));
  });

  it('keeps two applications of one module apart', async () => {
    @Injectable()
    class Inbox {
      readonly seen: unknown[] = [];
      @ChannelHandler('orders')
      take(payload: unknown) {
        this.seen.push(payload);
      }
    }
    @Module({ imports: [ServiceBusBinderModule.forRoot({ local: true, ...queues() })], providers: [Inbox] })
    class AppModule {}
    const { app: first } = await startStandalone(AppModule);
    const { app: second } = await startStandalone(AppModule);

    await first.get(ChannelBridge).channel('orders').send(1);
    await expect.poll(() => first.get(Inbox).seen).toEqual([1]);
    await first.close();
    await second.get(ChannelBridge).channel('orders').send(2);
    await expect.poll(() => second.get(Inbox).seen).toEqual([2]);
  });

  @Injectable()
  class Settings {
    async createServiceBusBinderOptions() {
      await setTimeout(1);
      return queues();
    }
  }
  @Module({ providers: [Settings], exports: [Settings] })
  class SettingsModule {}

  it.each([
    [
      'a factory',
      { imports: [SettingsModule], inject: [Settings], useFactory: (s: Settings) => s.createServiceBusBinderOptions() },
    ],
    ['a class', { useClass: Settings }],
    ['an existing provider', { imports: [SettingsModule], useExisting: Settings }],
  ])('takes options from %s', async (_, options) => {
    const providers = [handler('orders', (n) => n + 1, { output: 'invoices' })];
    const harness = await harnessOf(
      Test.createTestingModule({ imports: [ServiceBusBinderModule.forRootAsync(options)], providers }),
    );
    await harness.send('orders', 1);
    await harness.waitUntilIdle();
    expect(payloadsOf(harness.published('invoices'))).toEqual([2]);
  });
});

describe('@nestjs/config', () => {
  const serviceBus = { bindings: { orders: { entityType: 'queue', producer: { maxDeliveryCount: 3 } } } };
  const late = async () => setTimeout(5, { serviceBus });
  const ignoreEnvFile = true;

  it.each([
    ['global', () => [ConfigModule.forRoot({ ignoreEnvFile, isGlobal: true, load: [() => ({ serviceBus })] })]],
    ['not global', () => [ConfigModule.forRoot({ ignoreEnvFile, load: [() => ({ serviceBus })] })]],
    ['loaded asynchronously', () => [ConfigModule.forRoot({ ignoreEnvFile, load: [late] })]],
    [
      'a feature',
      () => [
        ConfigModule.forRoot({ ignoreEnvFile }),
        ConfigModule.forFeature(registerAs('serviceBus', () => serviceBus)),
      ],
    ],
  ])('is read when it is %s, even by a send from a factory', async (_, configModules) => {
    const early = {
      provide: 'early',
      inject: [ChannelBridge],
      useFactory: (bridge: ChannelBridge) => bridge.channel('orders').send('first'),
    };
    const imports = [ServiceBusBinderModule.forRoot(), ...configModules()];
    const harness = await harnessOf(Test.createTestingModule({ imports, providers: [early] }));
    expect(await harness.entity('orders')).toMatchObject({ maxDeliveryCount: 3, counts: { active: 1 } });
  });

  it('gives way to .env, that to the environment, and that to options', async () => {
    const prefix = 'SERVICE_BUS_BINDINGS__ORDERS__PRODUCER__';
    const folder = mkdtempSync(join(tmpdir(), 'binder-'));
    const envFilePath = join(folder, '.env');
    const inFile = { LOCK_DURATION: '20s', MAX_DELIVERY_COUNT: '2', MAX_SIZE_IN_MEGABYTES: '2048' };
    writeFileSync(
      envFilePath,
      Object.entries(inFile)
        .map(([name, value]) => `${prefix}${name}=${value}\r\n`)
        .join(''),
    );
    vi.stubEnv(`${prefix}LOCK_DURATION`, undefined);
    vi.stubEnv(`${prefix}MAX_DELIVERY_COUNT`, '3');
    vi.stubEnv(`${prefix}MAX_SIZE_IN_MEGABYTES`, '3072');
    onTestFinished(() => {
      vi.unstubAllEnvs();
      rmSync(folder, { recursive: true });
    });
    const producer = {
      defaultMessageTimeToLive: '1d',
      lockDuration: '10s',
      maxDeliveryCount: 1,
      maxSizeInMegabytes: 1024,
    };
    const load = [() => ({ serviceBus: { bindings: { orders: { entityType: 'queue', producer } } } })];

    const harness = await startHarness({ bindings: { orders: { producer: { maxSizeInMegabytes: 4096 } } } }, [], {
      module: { imports: [ConfigModule.forRoot({ envFilePath, load })] },
    });
    expect(await harness.entity('orders')).toMatchObject({
      defaultMessageTimeToLive: 'P1D',
      lockDuration: 'PT20S',
      maxDeliveryCount: 3,
      maxSizeInMegabytes: 4096,
    });
  });
});

describe('the order of modules', () => {
  it.each(['before', 'after'])('starts consumers last and stops them first, imported %s the others', async (where) => {
    const bus = await startBus();
    await bus.administrationClient().createQueue('orders');
    await sendFromOutside(bus, 'orders', [{ body: 1 }]);
    const events: string[] = [];
    const hooks = (name: string) =>
      class {
        async onModuleInit() {
          await setTimeout(10);
        }
        async onApplicationBootstrap() {
          await setTimeout(10);
          events.push(`${name} ready, ${bus.stats.receivers} receivers`);
        }
        onModuleDestroy() {
          events.push(`${name} destroyed, ${bus.stats.receivers} receivers`);
        }
      };
    @Global()
    @Module({ providers: [hooks('global')] })
    class GlobalModule {}
    @Module({ providers: [hooks('database')] })
    class DatabaseModule {}
    const binder = ServiceBusBinderModule.forRoot({ connectionString: bus.connectionString, ...queues() });
    @Module({
      imports: where === 'before' ? [binder, GlobalModule, DatabaseModule] : [DatabaseModule, GlobalModule, binder],
      providers: [hooks('root'), handler('orders', () => void events.push('handled'))],
    })
    class AppModule {}

    const { app } = await startStandalone(AppModule);
    await expect.poll(() => events).toContain('handled');
    await app.close();
    expect(events).toEqual([
      ...['global', 'database', 'root'].map((name) => `${name} ready, 0 receivers`),
      'handled',
      ...['root', 'database', 'global'].map((name) => `${name} destroyed, 0 receivers`),
    ]);
  });

  it('lets a module send from any of its hooks', async () => {
    const bus = await startBus();
    @Injectable()
    class Announcer {
      @InjectChannel('orders') private readonly orders!: Channel<string>;
      onModuleInit = () => this.orders.send('init');
      onModuleDestroy = () => this.orders.send('destroy');
      onApplicationShutdown = () => this.orders.send('shutdown');
    }
    @Module({ imports: [ServiceBusBinderModule.forFeature(['orders'])], providers: [Announcer] })
    class FeatureModule {}
    @Module({
      imports: [FeatureModule, ServiceBusBinderModule.forRoot({ connectionString: bus.connectionString, ...queues() })],
    })
    class AppModule {}

    const app = await NestFactory.createApplicationContext(AppModule, { logger: false, abortOnError: false });
    const orders = app.get<Channel>(getChannelToken('orders'));
    await app.close();
    expect(bus.messages('orders').map(({ body }) => JSON.parse(String(body)))).toEqual(['init', 'destroy', 'shutdown']);
    await expect(orders.send('late')).rejects.toMatchObject({ code: 'SHUTTING_DOWN' });
  });
});

describe('a start-up that cannot work', () => {
  async function faultsOf(providers: Provider[], imports: Parameters<typeof testingModule>[2] = {}) {
    const bus = await startBus();
    const error = await startApp(bus, queues(), providers, imports).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(ConfigurationError);
    await expect.poll(() => bus.stats.connections).toBe(0);
    const faults = (error as ConfigurationError).faults.map(({ path, message }) => [path, message]);
    return { bus, faults: Object.fromEntries(faults) };
  }

  it('lists every fault, and touches no namespace', async () => {
    class Bad {
      @ChannelHandler('order') unknownInput() {}
      @ChannelHandler('orders', { output: 'invoice' }) unknownOutput() {}
      @ChannelHandler('orders') rival() {}
      @ChannelHandler('invoices', { schema: Date as never }) badSchema() {}
      @ChannelHandler({ output: 'orders', every: 'soon' }) badInterval() {}
      @ChannelHandler({ output: 'orders', every: 0 }) noInterval() {}
      @ChannelHandler(undefined as never) noInput() {}
      @ChannelHandler('invoices') static notOnInstance() {}
      @ChannelErrorHandler('typo') hear() {}
    }
    @QueueCustomizer()
    class Empty {}

    const { bus, faults } = await faultsOf([Bad, Empty], { imports: [ServiceBusBinderModule.forFeature(['audit'])] });
    expect(faults).toEqual({
      'Bad.unknownInput': expect.stringContaining('use one of: orders, invoices'),
      'Bad.unknownOutput': expect.stringContaining('No channel is named "invoice"'),
      'Bad.rival': expect.stringContaining('and so does Bad.unknownOutput'),
      'Bad.badSchema': expect.stringContaining('Standard Schema'),
      'Bad.badInterval': expect.stringContaining('every: '),
      'Bad.noInterval': expect.stringContaining('above zero'),
      'Bad.noInput': expect.stringContaining('name of an input channel'),
      'Bad.notOnInstance': expect.stringContaining('Remove static'),
      'Bad.hear': expect.stringContaining('"typo"'),
      Empty: expect.stringContaining('customize()'),
      "forFeature(['audit'])": expect.stringContaining('"audit"'),
    });
    expect(bus.stats).toMatchObject({ connectionAttempts: 0, managementReads: 0, managementWrites: 0 });
  });

  it('refuses a second forRoot', async () => {
    const { faults } = await faultsOf([], { imports: [ServiceBusBinderModule.forRoot({ prefix: 'other-' })] });
    expect(faults).toEqual({ 'ServiceBusBinderModule.forRoot()': expect.stringContaining('imported twice') });
  });

  it('refuses a guard that Nest would skip', async () => {
    class Closed {
      canActivate = () => false;
    }
    class Guarded {
      @UseGuards(Closed) @ChannelHandler('orders') take() {}
    }
    const { faults } = await faultsOf([{ provide: 'guarded', useFactory: () => new Guarded() }]);
    expect(faults).toEqual({ 'Guarded.take': expect.stringContaining('Nest would skip its Closed') });
  });

  it('refuses a handler that a factory makes only after the first send', async () => {
    const Late = handler('orders', () => {});
    const useFactory = (bridge: ChannelBridge) =>
      bridge
        .channel('invoices')
        .send(1)
        .then(() => new Late());
    const { faults } = await faultsOf([{ provide: 'late', inject: [ChannelBridge], useFactory }]);
    expect(faults).toEqual({ Handlers: expect.stringContaining('after the first send') });
  });
});

describe('finding handlers', () => {
  class Billing {
    @ChannelHandler('orders', { output: 'invoices' })
    bill(_order: unknown) {
      return 'real';
    }
  }
  class Inheriting extends Billing {}
  class Fake {
    bill = () => 'fake';
  }
  async function outputsOf(builder: ReturnType<typeof Test.createTestingModule>) {
    const harness = await harnessOf(builder);
    await harness.send('orders', {});
    await harness.waitUntilIdle();
    return payloadsOf(harness.published('invoices'));
  }

  it.each<[string, Provider[]]>([
    ['on a base class', [Inheriting]],
    ['under another token', [{ provide: 'billing', useClass: Billing }]],
    ['in a value', [{ provide: 'billing', useValue: new Billing() }]],
    ['from a factory', [{ provide: 'billing', useFactory: async () => new Billing() }]],
    [
      'once, behind aliases',
      [
        { provide: 'a', inject: [Billing], useFactory: (same) => same },
        { provide: 'b', useExisting: Billing },
        Billing,
      ],
    ],
  ])('finds one %s', async (_, providers) => {
    expect(await outputsOf(testingModule(queues(), providers).builder)).toEqual(['real']);
  });

  it('calls an override by value, class or factory, and nothing if it lacks the method', async () => {
    const override = () => testingModule(queues(), [Billing]).builder.overrideProvider(Billing);
    const builders = [
      override().useValue(new Fake()),
      override().useClass(Fake),
      override().useFactory({ factory: () => new Fake() }),
      override().useValue({}),
    ];
    expect(await Promise.all(builders.map(outputsOf))).toEqual([['fake'], ['fake'], ['fake'], []]);
  });
});
