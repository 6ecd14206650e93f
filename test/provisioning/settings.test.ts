import { inspect } from 'node:util';
import { Injectable } from '@nestjs/common';
import {
  ChannelBridge,
  ClientCustomizer,
  QueueCustomizer,
  SubscriptionCustomizer,
  TopicCustomizer,
  type CustomizerContext,
  type QueueDefinition,
  type ServiceBusClientCustomizer,
  type SubscriptionDefinition,
  type TopicDefinition,
} from 'nestjs-service-bus-binder';
import { describe, expect, test } from 'vitest';
import { APIS, collector, failureOf, namespace, order, startApp, type StartOptions } from './support.js';

const jobs = (producer = {}) => ({ jobs: { entityType: 'queue', producer } });

describe('customizers', () => {
  test('run in order, on the entities that they match, and may be async and injected', async () => {
    const seen: unknown[] = [];
    @Injectable()
    class Policy {
      readonly lock = '2 min';
    }
    @QueueCustomizer({ order: 2 })
    class Last {
      customize(definition: QueueDefinition, context: CustomizerContext) {
        seen.push([{ ...definition }, context]);
      }
    }
    @QueueCustomizer({ match: 'JOBS', order: -1 })
    class First {
      constructor(private readonly policy: Policy) {}
      async customize(definition: QueueDefinition) {
        definition.lockDuration = await Promise.resolve(this.policy.lock);
      }
    }
    @SubscriptionCustomizer({ match: /^orders\//g })
    class OfOrders {
      customize(definition: SubscriptionDefinition) {
        definition.maxDeliveryCount = 2;
      }
    }
    const { start, admin } = await namespace();
    const bindings = {
      ...jobs({ maxDeliveryCount: 3 }),
      other: { entityType: 'queue' },
      orders: { producer: { requiredGroups: ['a', 'b'] } },
      news: { group: 'a' },
    };

    await start(
      { prefix: 'dev-', defaults: { queue: { maxDeliveryCount: 9, lockDuration: '10s' } }, bindings },
      { providers: [Last, First, OfOrders, Policy] },
    );

    expect(seen).toEqual([
      [
        { lockDuration: 'PT2M', maxDeliveryCount: 3 },
        { name: 'jobs', bindings: ['jobs'], binder: 'default' },
      ],
      [
        { lockDuration: 'PT10S', maxDeliveryCount: 9 },
        { name: 'other', bindings: ['other'], binder: 'default' },
      ],
    ]);
    expect((await admin.getQueue('dev-jobs')).lockDuration).toBe('PT2M');
    const countOf = async (topic: string, name: string) => (await admin.getSubscription(topic, name)).maxDeliveryCount;
    expect([
      await countOf('dev-orders', 'a'),
      await countOf('dev-orders', 'b'),
      await countOf('dev-news', 'a'),
    ]).toEqual([2, 2, 10]);
  });

  @TopicCustomizer({ match: 'orders' })
  class Size {
    customize(definition: TopicDefinition) {
      definition.maxSizeInMegabytes = 2048;
    }
  }
  class Larger {
    customize(definition: TopicDefinition) {
      definition.maxSizeInMegabytes = 4096;
    }
  }
  test.each<[string, StartOptions['override']]>([
    ['value', (builder) => builder.overrideProvider(Size).useValue(new Larger())],
    ['class', (builder) => builder.overrideProvider(Size).useClass(Larger)],
    ['factory', (builder) => builder.overrideProvider(Size).useFactory({ factory: () => new Larger() })],
  ])('one is overridden by %s, and keeps its match', async (_, override) => {
    const { start, admin } = await namespace();
    await start(
      { defaults: { entityType: 'topic' }, bindings: { orders: {}, news: {} } },
      { providers: [Size], override },
    );
    expect((await admin.getTopic('orders')).maxSizeInMegabytes).toBe(4096);
    expect((await admin.getTopic('news')).maxSizeInMegabytes).toBe(1024);
  });

  test('what they write is checked like configuration, before any call', async () => {
    @QueueCustomizer()
    class Careless {
      customize(definition: QueueDefinition) {
        Object.assign(definition, { lockDuration: '6m', maxDeliveryCont: 1 });
      }
    }
    @QueueCustomizer()
    class Broken {
      customize() {
        throw new Error('no policy');
      }
    }
    const { failure, traffic } = await namespace();
    const message = await failure({ bindings: jobs() }, { providers: [Careless, Broken] });
    expect(message).toMatch(/Careless\(queue "jobs"\).lockDuration: .*5m/);
    expect(message).toMatch(/maxDeliveryCont: .*maxDeliveryCount/);
    expect(message).toContain('Broken(queue "jobs"): The customizer failed: no policy');
    expect(traffic.calls).toEqual([]);
  });

  test.each(APIS)('a client customizer adjusts the messaging and the %s client', async (api) => {
    const seen: string[] = [];
    @ClientCustomizer()
    class Version implements ServiceBusClientCustomizer {
      customize: ServiceBusClientCustomizer['customize'] = async (options, { client, binder }) => {
        seen.push(`${binder} ${client}`);
        options.userAgentOptions = { userAgentPrefix: await Promise.resolve('shop/1') };
      };
    }
    const { start, traffic } = await namespace(api);
    const { app } = await start({ bindings: jobs() }, { providers: [Version] });
    await app.get(ChannelBridge).channel('jobs').send(1);
    expect(seen.sort()).toEqual([`default ${api}`, 'default messaging'].sort());
    expect(new Set(traffic.calls.map(({ userAgent }) => userAgent?.split(' ')[0]))).toEqual(new Set(['shop/1']));
  });
});

describe('connections', () => {
  test('with Listen rights, off consumes with no management call and create names the right', async () => {
    const { start, failure, admin, bus, send, traffic } = await namespace();
    await admin.createQueue('jobs');
    await send('jobs', order('EU1'));
    const settings = { connectionString: bus.connectionStringFor(['Listen']), bindings: jobs() };
    const { received, providers } = collector('jobs');

    const { plan } = await start({ ...settings, provisioning: { mode: 'off' } }, { providers });
    await expect.poll(() => received).toHaveLength(1);
    expect(await plan()).toEqual({ changes: [] });
    expect(traffic.calls).toEqual([]);

    const message = await failure(settings);
    expect(message).toMatch(/Manage right.*provisioning.mode to off/);
    expect(message).not.toMatch(/not (be )?found|does not exist/i);
  });

  test('a pasted connection string is accepted, or refused without its key', async () => {
    const { start, failure, bus } = await namespace();
    const { connectionString } = bus;
    await start({ connectionString: `"${connectionString}"`, bindings: jobs() });
    await start({ connectionString: `${connectionString}\r\n`, bindings: jobs() });

    const secret = connectionString.replace('SharedAccessKey=local', 'SharedAccessKey=s3cret');
    const other = await failure({ connectionString: `${secret};EntityPath=other`, bindings: jobs() });
    expect(other).toMatch(/EntityPath limits it to other/);
    expect(await failure({ connectionString: secret.split(';')[0], bindings: jobs() })).toMatch(/no key.*quotes/);
    const wrong = await failure({ connectionString: secret, bindings: jobs() });
    expect(wrong).toMatch(/a valid key/);
    expect(other + wrong).not.toContain('s3cret');
  });

  test("a failure carries nothing of the request's authorization", async () => {
    const { start, bus } = await namespace();
    bus.faults.refuse('managementWrite', { reason: 'not-allowed' });
    const error: unknown = await start({ bindings: jobs() }).catch((thrown: unknown) => thrown);
    expect(error).toHaveProperty('cause.statusCode', expect.any(Number));
    expect(inspect(error, { showHidden: true, customInspect: false, depth: 10 })).not.toContain('sig=');
  });

  test('a signature cannot provision, and a real key never travels over plain http', async () => {
    const { failure, bus, traffic } = await namespace();
    const signed = `Endpoint=sb://127.0.0.1:${bus.port};SharedAccessSignature=SharedAccessSignature sr=a&sig=b&se=1&skn=c;UseDevelopmentEmulator=true`;
    expect(await failure({ connectionString: signed, bindings: jobs() })).toContain('needs a SharedAccessKey');
    const real = bus.connectionString.replace(';UseDevelopmentEmulator=true', '');
    expect(await failure({ connectionString: real, bindings: jobs() })).toMatch(/provisioning.endpoint: .*https/);
    expect(traffic.calls).toEqual([]);
  });

  test('incomplete or wrong resource manager settings stop the start-up', async () => {
    const { failure, bus } = await namespace('resourceManager');
    const { endpoint } = bus.resourceManager;
    const via = (resourceManager: object) => failure({ provisioning: { resourceManager }, bindings: jobs() });
    expect(await via({ endpoint })).toContain('subscriptionId and resourceGroup');
    expect(await via({ ...bus.resourceManager, resourceGroup: 'typo' })).toMatch(
      /resource group "typo".*Check subscriptionId, resourceGroup and namespaceName/,
    );
  });

  test('binders provision each its own namespace', async () => {
    const [main, other] = [await namespace(), await namespace()];
    await main.start({
      binders: {
        archive: {
          connectionString: other.bus.connectionString,
          provisioning: { resourceManager: other.bus.resourceManager },
        },
      },
      bindings: {
        ...jobs({ maxDeliveryCount: 1 }),
        old: { binder: 'archive', destination: 'jobs', entityType: 'topic' },
      },
    });
    expect(main.bus.entities()).toMatchObject([{ path: 'jobs', kind: 'queue' }]);
    expect(other.bus.entities()).toMatchObject([{ path: 'jobs', kind: 'topic' }]);
  });

  test('local points a configured resource manager at the embedded broker', async () => {
    const { traffic, endpoint } = await namespace();
    const resourceManager = { subscriptionId: '11111111-1111-1111-1111-111111111111', resourceGroup: 'prod', endpoint };
    const { plan, logs } = await startApp({ local: true, provisioning: { resourceManager }, bindings: jobs() });
    expect(logs).toContain('Created queue "jobs"');
    expect(await plan()).toEqual({ changes: [] });
    expect(traffic.calls).toEqual([]);
  });

  test('transport: webSockets carries messages over a WebSocket', async () => {
    const opened: string[] = [];
    // The SDK always asks for TLS, which this broker was not given.
    @ClientCustomizer()
    class WithoutTls implements ServiceBusClientCustomizer {
      customize: ServiceBusClientCustomizer['customize'] = ({ webSocketOptions }) => {
        if (!webSocketOptions?.webSocket) return;
        webSocketOptions.webSocket = new Proxy(webSocketOptions.webSocket, {
          construct(Socket, [url, protocols]: [string, string[]]) {
            opened.push(url);
            return new Socket(url.replace('wss:', 'ws:'), protocols);
          },
        });
      };
    }
    const { start, bus } = await namespace();
    const { app } = await start({ transport: 'webSockets', bindings: jobs() }, { providers: [WithoutTls] });
    await app.get(ChannelBridge).channel('jobs').send('hello');
    expect(bus.counts('jobs').active).toBe(1);
    expect(opened).toEqual([`wss://127.0.0.1:${bus.port}/$servicebus/websocket`]);
  });

  test('throttling halves the calls in flight', async () => {
    const { start, traffic, bus } = await namespace();
    const burst: (() => void)[] = [];
    traffic.gate = async ({ method }) => {
      if (method !== 'PUT' || burst.length === 8) return undefined;
      await new Promise<void>((release) => burst.push(release) === 8 && burst.forEach((each) => each()));
      traffic.peak = 0;
      return 429;
    };
    const bindings = Object.fromEntries(Array.from({ length: 8 }, (_, n) => [`q${n}`, { entityType: 'queue' }]));
    await start({ bindings, provisioning: { maxInFlight: 8 } });
    expect(bus.entities()).toHaveLength(8);
    expect(traffic.peak).toBeLessThanOrEqual(5);
  });

  test('Retry-After is honoured', async () => {
    const { failure, bus } = await namespace('resourceManager');
    const throttling = bus.faults.refuse('managementRead', { reason: 'busy', retryAfter: '1m' });
    expect(await failure({ bindings: jobs(), provisioning: { timeout: 500, maxInFlight: 1 } })).toContain(
      'provisioning.timeout',
    );
    expect(throttling.hits).toBeLessThanOrEqual(1);
  });
});

test('values that the service would refuse are named first, and "forever" survives a round trip', async () => {
  const { start, failure, admin, traffic } = await namespace();
  const message = await failure({
    bindings: jobs({ defaultMessageTimeToLive: 'P5M', lockDuration: '6m', maxSizeInMegabytes: '1500MB' }),
  });
  for (const cure of ['PT5M', '5m', '2048 (2GB)']) expect(message).toContain(cure);
  expect(traffic.calls).toEqual([]);

  const { defaultMessageTimeToLive } = await admin.createQueue('other');
  const { plan } = await start({ bindings: jobs({ defaultMessageTimeToLive }) });
  expect((await admin.getQueue('jobs')).defaultMessageTimeToLive).toBe(defaultMessageTimeToLive);
  expect(await plan()).toEqual({ changes: [] });
});

describe('dynamic destinations', () => {
  test('are created once, from defaults and customizers, with their required groups', async () => {
    @TopicCustomizer({ match: /^tenant-/ })
    class Tenants {
      customize(definition: TopicDefinition) {
        definition.maxSizeInMegabytes = 2048;
      }
    }
    const { start, admin, held, writes } = await namespace();
    const defaults = { topic: { defaultMessageTimeToLive: '1d' }, producer: { requiredGroups: ['audit'] } };
    const { app } = await start({ dynamicDestinations: true, prefix: 'dev-', defaults }, { providers: [Tenants] });

    await Promise.all([1, 2, 3].map((n) => app.get(ChannelBridge).channel('tenant-7').send(n)));

    expect(writes()).toHaveLength(2);
    expect(held('dev-tenant-7', 'audit')).toHaveLength(3);
    expect(await admin.getTopic('dev-tenant-7')).toMatchObject({
      defaultMessageTimeToLive: 'P1D',
      maxSizeInMegabytes: 2048,
    });
  });

  test("never reset a binding's entity to the defaults, and are tried again after a failure", async () => {
    const { start, admin, bus } = await namespace();
    const { app } = await start({
      dynamicDestinations: true,
      provisioning: { mode: 'update' },
      defaults: { entityType: 'queue', queue: { maxDeliveryCount: 9 } },
      bindings: {
        work: { destination: 'jobs', producer: { maxDeliveryCount: 2 } },
        news: { destination: 'events', entityType: 'topic' },
      },
    });
    const send = (name: string) => app.get(ChannelBridge).channel(name).send(1);

    await send('jobs');
    expect((await admin.getQueue('jobs')).maxDeliveryCount).toBe(2);
    expect(await failureOf(send('events'))).toContain('the topic of the channel "news"');

    bus.faults.refuse('managementWrite', { reason: 'unauthorized', count: 1 });
    expect(await failureOf(send('fresh'))).toContain('Manage right');
    await send('fresh');
    expect(bus.counts('fresh').active).toBe(1);
  });
});

describe.each(APIS)('topic consumers with no group, through the %s API', (api) => {
  const bindings = { news: { entityType: 'topic', consumer: { selector: "region = 'EU'" } } };

  test('each get every message, and leave no subscription behind, even after a crash', async () => {
    const { start, send, bus, traffic } = await namespace(api);
    const collectors = [1, 2, 3].map(() => collector('news'));
    const replicas = await Promise.all(collectors.map((each) => start({ bindings }, each)));
    const subscriptions = () => bus.entities().filter(({ kind }) => kind === 'subscription').length;

    await send('news', order('US1'), order('EU1'));
    for (const { received } of collectors) await expect.poll(() => received).toEqual([{ id: 'EU1' }]);
    expect(await replicas[0]?.plan()).toEqual({ changes: [] });

    await replicas[0]?.app.close();
    await replicas[1]?.app.close();
    expect(subscriptions()).toBe(1);
    traffic.gate = () => 401;
    await replicas[2]?.app.close();
    expect(subscriptions()).toBe(1);
    await bus.advance('6m');
    expect(subscriptions()).toBe(0);
  });

  test('get their subscription back, with its filter, after it is gone', async () => {
    const { start, send, bus, admin } = await namespace(api);
    const { received, providers } = collector('news');
    await start({ bindings }, { providers });
    const subscription = () => bus.entities().find(({ kind }) => kind === 'subscription');
    await expect.poll(() => subscription()?.receivers).toBe(1);

    await admin.deleteSubscription('news', subscription()?.path.split('/').at(-1) ?? '');
    await expect.poll(() => subscription()?.receivers).toBe(1);

    await send('news', order('US1'), order('EU1'));
    await expect.poll(() => received).toEqual([{ id: 'EU1' }]);
  });
});

describe('an option that one management API carries', () => {
  const affinity = {
    isClientAffine: true,
    clientAffineProperties: { clientId: 'jms', isDurable: true, isShared: false },
  };
  const subscribed = (subscription) => ({ bindings: { orders: { group: 'billing', consumer: { subscription } } } });

  test('is client affinity for Resource Manager', async () => {
    const { bus, start, failure } = await namespace('resourceManager', { tier: 'Premium' });
    expect(await failure(subscribed({ userMetadata: 'ours' }))).toContain('cannot set userMetadata');
    const { plan } = await start(subscribed(affinity));
    const { resourceGroup, namespaceName } = bus.resourceManager;
    expect(
      await bus.resourceManagerClient().subscriptions.get(resourceGroup, namespaceName, 'orders', 'billing'),
    ).toMatchObject(affinity);
    expect(await plan()).toEqual({ changes: [] });
  });

  test('is userMetadata for the administration client', async () => {
    const { admin, start, failure } = await namespace();
    expect(await failure(subscribed(affinity))).toContain('cannot set isClientAffine');
    const { plan } = await start(subscribed({ userMetadata: 'ours' }));
    expect(await admin.getSubscription('orders', 'billing')).toMatchObject({ userMetadata: 'ours' });
    expect(await plan()).toEqual({ changes: [] });
  });
});
