import { ChannelBridge, TopicCustomizer, type TopicDefinition } from 'nestjs-service-bus-binder';
import { describe, expect, test, vi, onTestFinished } from 'vitest';
import { APIS, collector, namespace, order } from './support.js';

const update = { provisioning: { mode: 'update' } };
const verify = { provisioning: { mode: 'verify' } };
const queue = (options = {}) => ({ bindings: { jobs: { entityType: 'queue', producer: options } } });
const group = (consumer = {}) => ({ bindings: { orders: { group: 'billing', consumer } } });

describe.each(APIS)('provisioning through the %s API', (api) => {
  describe('creating', () => {
    test('takes properties from variables and from a customizer', async () => {
      @TopicCustomizer()
      class Deduplicate {
        customize(definition: TopicDefinition) {
          definition.requiresDuplicateDetection = true;
        }
      }
      vi.stubEnv('SERVICE_BUS_BINDINGS__ORDERS__PRODUCER__DEFAULT_MESSAGE_TIME_TO_LIVE', '5m');
      vi.stubEnv('SERVICE_BUS_BINDINGS__ORDERS__PRODUCER__MAX_SIZE_IN_MEGABYTES', '2048');
      onTestFinished(() => void vi.unstubAllEnvs());
      const { start, admin } = await namespace(api);

      const { logs } = await start({ bindings: { orders: { entityType: 'topic' } } }, { providers: [Deduplicate] });

      expect(await admin.getTopic('orders')).toMatchObject({
        defaultMessageTimeToLive: 'PT5M',
        maxSizeInMegabytes: 2048,
        requiresDuplicateDetection: true,
      });
      expect(logs).toContain(
        'Created topic "orders" (defaultMessageTimeToLive: 5m, maxSizeInMegabytes: 2048, requiresDuplicateDetection: true)',
      );
    });

    test('gives a consumer its topic, subscription and rules, and outside clients reach them', async () => {
      const { start, send, client } = await namespace(api);
      const { received, providers } = collector('orders');
      const bindings = { ...group({ selector: "region = 'EU'" }).bindings, ...queue().bindings };
      const { app } = await start({ bindings }, { providers });

      await send('orders', order('US1'), order('EU1'));
      await app.get(ChannelBridge).channel('jobs').send({ job: 1 });

      await expect.poll(() => received).toEqual([{ id: 'EU1' }]);
      expect((await client.createReceiver('jobs').receiveMessages(1))[0]?.body).toEqual({ job: 1 });
    });

    test('keeps messages for a required group whose consumer starts later, and with a filter', async () => {
      const { start, send, writes, rules } = await namespace(api);
      const requiredGroups = { billing: { maxDeliveryCount: 3 } };
      const producer = { bindings: { orders: { producer: { requiredGroups } } }, ...update };
      await (await start(producer)).app.get(ChannelBridge).channel('orders').send({ id: 'early' });

      const { received, providers } = collector('orders');
      const consumer = group({ selector: "region = 'EU'", subscription: { maxDeliveryCount: 7 }, concurrency: 1 });
      await start({ ...consumer, ...update }, { providers });
      await send('orders', order('US1'), order('EU1'));
      await expect.poll(() => received).toEqual([{ id: 'early' }, { id: 'EU1' }]);

      writes();
      expect(await (await start(producer)).plan()).toEqual({ changes: [] });
      expect(writes()).toEqual([]);
      expect(Object.values(await rules('orders', 'billing'))).toEqual(["region = 'EU'"]);
    });

    test('creates forwarding targets first, and sees no drift in how the service spells things', async () => {
      const { start, admin, writes, send, held } = await namespace(api);
      const settings = {
        prefix: 'Dev/',
        ...update,
        bindings: {
          inbox: {
            entityType: 'queue',
            producer: { forwardTo: 'EVENTS', autoDeleteOnIdle: '1h', lockDuration: '60s' },
          },
          work: { entityType: 'queue', producer: { forwardDeadLetteredMessagesTo: 'shop/errors' } },
          errors: {
            destination: 'Shop/Errors',
            entityType: 'queue',
            producer: { defaultMessageTimeToLive: 'forever' },
          },
          events: { group: 'Audit', producer: { enablePartitioning: true, maxSizeInMegabytes: '5GB' } },
        },
      };
      await start(settings);
      const created = writes().map(({ path }) => /(inbox|audit)$/i.exec(path)?.[0]);
      expect(created.filter(Boolean)).toEqual(['Audit', 'inbox']);
      expect((await admin.getQueue('Dev/work')).forwardDeadLetteredMessagesTo).toMatch(/dev[/~]shop[/~]errors$/i);
      await send('Dev/inbox', order('EU1'));
      expect(held('Dev/events', 'Audit')).toEqual(['EU1']);

      const second = await start({ ...settings, prefix: 'dev/' });
      expect(await second.plan()).toEqual({ changes: [] });
      expect(writes()).toEqual([]);
      expect(second.logs).toContain('In step: 3 queues, 1 topic, 1 subscription');
    });

    test('names a forwarding target that does not exist', async () => {
      const { failure } = await namespace(api);
      expect(await failure(queue({ forwardTo: 'nowhere' }))).toMatch(/create queue "jobs".*forwards to "nowhere"/);
    });

    test('reads with lists, keeps to maxInFlight, and logs many entities in one line', async () => {
      const { start, traffic, bus } = await namespace(api);
      const bindings = Object.fromEntries(Array.from({ length: 105 }, (_, n) => [`q${n}`, { entityType: 'queue' }]));
      const { logs } = await start({ bindings, provisioning: { maxInFlight: 5 } });
      expect(bus.entities()).toHaveLength(105);
      expect(traffic.peak).toBeLessThanOrEqual(5);
      expect(logs.filter((line) => line.startsWith('Created'))).toEqual(['Created 105 queues']);

      traffic.calls.length = 0;
      await start({ bindings, ...verify });
      expect(traffic.calls.map(({ method }) => method)).toEqual(['GET', 'GET', 'GET']);
    });

    test('reads entities one by one where it may not list them', async () => {
      const { start, traffic } = await namespace(api);
      const bindings = Object.fromEntries(['a', 'b', 'c'].map((name) => [name, { entityType: 'queue' }]));
      await start({ bindings });
      traffic.gate = ({ path }) => (/\/[abc]$/.test(path) ? undefined : 401);
      expect((await start({ bindings, ...verify })).logs).toContain('In step: 3 queues');
    });
  });

  describe('modes', () => {
    test('verify lists all that is missing or different, and writes nothing', async () => {
      const { failure, admin, writes } = await namespace(api);
      await admin.createQueue('jobs');
      const bindings = { ...queue({ lockDuration: '2m' }).bindings, ...group().bindings };

      const message = await failure({ bindings, ...verify });

      expect(message).toContain('queue "jobs": lockDuration is 1m, declared 2m');
      expect(message).toContain('topic "orders": It does not exist');
      expect(message).toContain('subscription "orders/billing": It does not exist');
      expect(writes()).toEqual([]);
    });

    test('create logs a difference with both values, and the plan shows it', async () => {
      const { start, admin, writes } = await namespace(api);
      await admin.createQueue('jobs');

      const { warnings, plan } = await start(queue({ lockDuration: '2m' }));

      expect(warnings).toEqual([expect.stringContaining('lockDuration is 1m, declared 2m')]);
      const differences = [{ property: 'lockDuration', declared: 'PT2M', actual: 'PT1M' }];
      expect(await plan()).toEqual({
        changes: [{ action: 'update', kind: 'queue', name: 'jobs', binder: 'default', differences }],
      });
      expect(writes()).toEqual([]);
    });

    test('a binding overrides the mode', async () => {
      const { start, bus } = await namespace(api);
      const made = { entityType: 'queue', provisioning: { mode: 'create' } };
      await start({ provisioning: { mode: 'off' }, bindings: { made, left: { entityType: 'queue' } } });
      expect(bus.entities().map(({ path }) => path)).toEqual(['made']);
    });

    test.each(['reset', 'kept'] as const)('update keeps all that is undeclared (omitted: %s)', async (omitted) => {
      const { start, admin } = await namespace(api, { armOmittedProperties: omitted });
      await admin.createQueue('errors');
      const key = Buffer.alloc(32, 1).toString('base64');
      const before = await admin.createQueue('jobs', {
        enablePartitioning: true,
        maxSizeInMegabytes: 3072,
        maxDeliveryCount: 4,
        defaultMessageTimeToLive: 'P3D',
        status: 'SendDisabled',
        forwardDeadLetteredMessagesTo: 'errors',
        userMetadata: 'owned by operations',
        authorizationRules: [
          { claimType: 'SharedAccessKey', keyName: 'ops', accessRights: ['Send'], primaryKey: key, secondaryKey: key },
        ],
      });

      const { plan } = await start({ ...queue({ lockDuration: '2m' }), ...update });

      expect({ ...(await admin.getQueue('jobs')) }).toEqual({ ...before, lockDuration: 'PT2M' });
      expect(await plan()).toEqual({ changes: [] });
    });

    test('update never enables what an operator suspended, even just now', async () => {
      const { start, admin, traffic } = await namespace(api);
      const created = await admin.createQueue('jobs');
      let reads = 0;
      traffic.gate = async ({ path }) => {
        if (path.endsWith('/jobs') && ++reads === 2) await admin.updateQueue({ ...created, status: 'Disabled' });
      };
      const settings = { ...queue({ status: 'Active', maxDeliveryCount: 2 }), ...update };

      await start(settings);
      const { warnings, plan } = await start(settings);

      expect(await admin.getQueue('jobs')).toMatchObject({ status: 'Disabled', maxDeliveryCount: 2 });
      expect(warnings).toEqual([expect.stringContaining('status is Disabled, declared Active')]);
      expect((await plan()).changes).toMatchObject([{ action: 'conflict' }]);
    });

    test('update refuses to flip partitioning, with both values, and the messages remain', async () => {
      const { start, failure, send, held, writes } = await namespace(api);
      await start(group());
      await send('orders', ...Array.from({ length: 7 }, (_, n) => order(`EU${n}`)));
      const flipped = { bindings: { ...group({ enablePartitioning: true }).bindings, ...queue().bindings } };
      writes();

      expect(await failure({ ...flipped, ...update })).toContain(
        'topic "orders": enablePartitioning is false, declared true, and cannot change after creation',
      );
      expect(writes()).toEqual([]);
      expect((await start(flipped)).warnings).toEqual([expect.stringContaining('enablePartitioning is false')]);
      expect(held('orders', 'billing')).toHaveLength(7);
    });

    test('a mismatch of entity type or sessions fails even create', async () => {
      const { failure, admin, writes } = await namespace(api);
      await Promise.all([admin.createQueue('orders'), admin.createTopic('jobs'), admin.createQueue('plain')]);
      await admin.createQueue('ordered', { requiresSession: true });
      const bindings = {
        ...group().bindings,
        ...queue().bindings,
        plain: { entityType: 'queue', consumer: { sessions: true } },
        ordered: { entityType: 'queue' },
      };

      const message = await failure({ bindings }, collector('ordered'));

      expect(message).toContain('topic "orders": It is a queue, not a topic');
      expect(message).toContain('queue "jobs": It is a topic, not a queue');
      expect(message).toMatch(/queue "plain": requiresSession is false, declared true/);
      expect(message).toMatch(/queue "ordered": requiresSession is true.*consumer.sessions on/);
      expect(writes()).toEqual([]);
    });
  });

  describe('tiers, rights and trouble', () => {
    test('on Basic a plain queue is created, started again and updated, and the rest names the tier', async () => {
      const { start, failure, admin } = await namespace(api, { tier: 'Basic' });
      await start(queue());
      await start(queue());
      await start({ ...queue({ maxDeliveryCount: 3 }), ...update });
      expect(await admin.getQueue('jobs')).toMatchObject({ maxDeliveryCount: 3, defaultMessageTimeToLive: 'P14D' });

      expect(await failure(group())).toContain('topic "orders": The Basic tier has no topics');
      expect(await failure({ bindings: { s: { entityType: 'queue', consumer: { sessions: true } } } })).toMatch(
        /requiresSession: true needs the Standard or Premium tier, and this namespace is Basic/,
      );
      expect(await failure({ ...queue({ defaultMessageTimeToLive: '30d' }), ...update })).toMatch(
        /defaultMessageTimeToLive: 30d needs .* is Basic/,
      );
    });

    test('on Premium a retry queue takes messages as large as its topic does', async () => {
      const { start, admin } = await namespace(api, { tier: 'Premium' });
      await admin.createTopic('orders', { maxMessageSizeInKilobytes: 20_480, maxSizeInMegabytes: 81_920 });

      const { plan } = await start({ ...group({ redelivery: ['1m'], defaultMessageTimeToLive: '1d' }), ...update });

      expect((await admin.getQueue('orders.billing.retry')).maxMessageSizeInKilobytes).toBe(20_480);
      expect(await admin.getTopic('orders')).toMatchObject({
        maxSizeInMegabytes: 81_920,
        maxMessageSizeInKilobytes: 20_480,
      });
      expect(await plan()).toEqual({ changes: [] });
    });

    test('names the missing right, and a quota', async () => {
      const { failure, bus } = await namespace(api);
      const refusal = bus.faults.refuse('managementWrite', { reason: 'unauthorized' });
      expect(await failure(queue())).toMatch(api === 'administration' ? /Manage right/ : /role Contributor/);
      refusal.end();
      bus.faults.refuse('managementWrite', { reason: 'quota-exceeded' });
      expect(await failure(queue())).toMatch(/create queue "jobs".*A quota of the namespace/);
    });

    test('ten replicas that start together, amid conflicts and throttling, end on one topology', async () => {
      const { start, bus, rules } = await namespace(api);
      const conflicts = bus.faults.refuse('managementWrite', { reason: 'conflict-in-progress', count: 6 });
      const throttling = bus.faults.refuse('managementWrite', { reason: 'busy', retryAfter: 0, count: 6 });
      const consumer = { rules: { eu: { sql: "region = 'EU'" }, uk: { sql: "region = 'UK'" } }, redelivery: ['1m'] };

      const replicas = await Promise.all(Array.from({ length: 10 }, () => start(group(consumer))));

      expect([conflicts.hits, throttling.hits]).toEqual([6, 6]);
      expect(bus.entities()).toHaveLength(3);
      expect(Object.values(await rules('orders', 'billing')).sort()).toEqual(["region = 'EU'", "region = 'UK'"]);
      expect(await replicas[0]?.plan()).toEqual({ changes: [] });
    });

    test('does not overwrite what another replica creates after the namespace was read', async () => {
      const { start, admin, traffic } = await namespace(api);
      traffic.gate = async ({ method }) => {
        if (method !== 'PUT') return;
        traffic.gate = () => undefined;
        await admin.createQueue('jobs', { maxDeliveryCount: 3 });
      };
      await start({ bindings: { ...queue({ forwardTo: 'first' }).bindings, first: { entityType: 'queue' } } });
      expect(await admin.getQueue('jobs')).toMatchObject({ maxDeliveryCount: 3, forwardTo: undefined });
    });

    test('tries a silent call again, and gives up at provisioning.timeout', async () => {
      const { start, failure, bus } = await namespace(api);
      const silence = bus.faults.ignore('managementWrite');
      expect(await failure({ ...queue(), provisioning: { timeout: 100 } })).toMatch(
        /did not answer.*provisioning.timeout/,
      );
      silence.end();

      bus.faults.ignore('managementWrite', { count: 1 });
      const { warnings } = await start({ ...queue(), silenceTimeout: 200 });
      expect(warnings).toEqual([expect.stringContaining('trying until provisioning.timeout')]);
      expect(bus.entities()).toHaveLength(1);
    });
  });
});
