import { describe, expect, test } from 'vitest';
import { resolveConfig } from '../../lib/config/resolve.js';
import { buildTopology, type TopologyInput } from '../../lib/topology/build.js';
import { planNamespace } from '../../lib/topology/plan.js';

const log = { log() {}, warn() {}, error() {} };

function build(options: object, input: Partial<TopologyInput> = {}) {
  return buildTopology({
    config: resolveConfig({ options, connection: 'local' }, log),
    privateSubscriptions: true,
    ...input,
  });
}

function customizer(kind: 'queue' | 'subscription', written: object) {
  return {
    kind,
    name: 'Custom',
    options: {},
    customize: (definition: object) => void Object.assign(definition, written),
  };
}

describe('declaring', () => {
  test('stored names stay as they are', async () => {
    const rules = {
      EU: { sql: "region = 'EU'", action: 'SET seen = 1' },
      ['long'.repeat(12)]: { correlation: { subject: 'created', applicationProperties: { b: 'x', a: 2 } } },
    };
    const consumer = { selector: 'amount BETWEEN 1 AND 5', rules, redelivery: ['1m'] };
    const { entities, sources } = await build({ prefix: 'dev-', bindings: { orders: { group: 'billing', consumer } } });

    expect([...(entities[1]?.rules.keys() ?? [])]).toMatchInlineSnapshot(`
      [
        "binder-selector-ddef36878439",
        "binder-eu-fcc2c51cd42d",
        "binder-longlonglonglonglonglonglonglo-092946de3544",
      ]
    `);
    expect(sources.get('orders')).toEqual([
      {
        destination: 'orders',
        entity: 'dev-orders',
        subscription: 'billing',
        isPrivate: false,
        retryQueue: 'dev-orders.billing.retry',
      },
    ]);
  });

  test('a retry queue takes after its subscription, and nothing can make it lose a copy', async () => {
    const { entities } = await build(
      {
        defaults: {
          queue: {
            defaultMessageTimeToLive: '1m',
            requiresSession: true,
            enableBatchedOperations: false,
            lockDuration: '5s',
          },
        },
        bindings: {
          orders: {
            group: 'billing',
            producer: { maxSizeInMegabytes: 2048 },
            consumer: {
              redelivery: ['1h'],
              subscription: { lockDuration: '2m', forwardDeadLetteredMessagesTo: 'errors' },
            },
          },
        },
      },
      {
        customizers: [
          customizer('queue', { autoDeleteOnIdle: '5m', forwardTo: 'elsewhere', enablePartitioning: true }),
          customizer('subscription', { maxDeliveryCount: 4 }),
        ],
      },
    );
    expect(entities.find(({ role }) => role === 'retry')?.definition).toEqual({
      enableBatchedOperations: false,
      enablePartitioning: true,
      maxSizeInMegabytes: 2048,
      lockDuration: 'PT2M',
      maxDeliveryCount: 4,
      forwardDeadLetteredMessagesTo: 'errors',
    });
  });

  test('each kind of consumer gets its sources', async () => {
    const { sources } = await build({
      bindings: {
        out: { entityType: 'topic' },
        jobs: { entityType: 'queue', destination: 'a, b', consumer: { redelivery: ['1m'] } },
        dead: { destination: 'orders', group: 'billing', consumer: { subQueueType: 'deadLetter' } },
        orders: { group: 'billing', consumer: { redelivery: ['1m'] } },
      },
    });
    expect(sources.get('out')).toEqual([]);
    expect(sources.get('jobs')).toMatchObject([
      { entity: 'a', retryQueue: 'a' },
      { entity: 'b', retryQueue: 'b' },
    ]);
    expect(sources.get('dead')).toMatchObject([
      { entity: 'orders', subscription: 'billing', retryQueue: undefined },
      { entity: 'orders.billing.retry', subscription: undefined },
    ]);
  });

  test('a private subscription always expires, and is left out for a process that does not consume', async () => {
    const options = {
      defaults: { subscription: { autoDeleteOnIdle: '30d' } },
      bindings: { news: { entityType: 'topic', consumer: { concurrency: 1 } } },
    };
    const { entities } = await build(options, {
      customizers: [customizer('subscription', { autoDeleteOnIdle: 'forever' })],
    });
    expect(entities[1]).toMatchObject({ role: 'private', definition: { autoDeleteOnIdle: 'PT5M' } });

    const offline = await build(
      { ...options, provisioning: { mode: 'off' } },
      { privateSubscriptions: false, mode: 'update' },
    );
    expect(offline.entities).toMatchObject([{ kind: 'topic', mode: 'update' }]);
  });

  const queue = (producer: object, more = {}) => ({ entityType: 'queue', destination: 'jobs', producer, ...more });
  const group = (name: string, consumer: object, destination = 'orders') => ({ destination, group: name, consumer });
  test.each<[string, object, RegExp]>([
    [
      'two values for one property',
      { a: queue({ lockDuration: '1m' }), b: queue({ lockDuration: '2m' }), c: queue({ lockDuration: '60s' }) },
      /1 fault:\s+- bindings.b: lockDuration of queue "jobs" is 2m here, but 1m in bindings.a/,
    ],
    [
      'two types for one name',
      { a: queue({}), b: { destination: 'JOBS', entityType: 'topic' } },
      /bindings.b.entityType: .*bindings.a/,
    ],
    [
      'two filters for one group',
      { a: group('g', { selector: 'x = 1' }), b: group('g', { selector: 'x = 2' }) },
      /bindings.b.consumer: .*bindings.a/,
    ],
    ['a plain handler on sessions', { handled: queue({ sessionKey: 'id' }) }, /needs consumer.sessions: true/],
    ['a handler on an entity that forwards', { handled: queue({ forwardTo: 'b' }) }, /would get nothing/],
    ['sessions with forwarding', { a: queue({ sessionKey: 'id', forwardTo: 'b' }) }, /requiresSession and forwardTo/],
    [
      'express with duplicate detection',
      { a: queue({ enableExpress: true }), b: queue({ requiresDuplicateDetection: true }) },
      /express entity/,
    ],
    [
      'no group under verify',
      { handled: { entityType: 'topic', provisioning: { mode: 'verify' } } },
      /handled.group: .*"verify"/,
    ],
    [
      'redelivery with no group',
      { a: { entityType: 'topic', consumer: { redelivery: ['1m'] } } },
      /a.group: Redelivery/,
    ],
    [
      'two groups with one retry queue',
      { a: group('c', { redelivery: ['1m'] }, 'a.b'), b: group('b.c', { redelivery: ['1m'] }, 'a') },
      /would share the retry queue "a.b.c.retry"/,
    ],
    [
      'a retry queue with too long a name',
      { a: group('g', { redelivery: ['1m'] }, 'x'.repeat(255)) },
      /needs a shorter name/,
    ],
    [
      'a property that the API lacks',
      { a: group('g', { subscription: { isClientAffine: true } }) },
      /cannot set isClientAffine/,
    ],
  ])('refuses %s', async (_, bindings, fault) => {
    await expect(build({ bindings }, { handledChannels: new Set(['handled']) })).rejects.toThrow(fault);
  });

  test('refuses a customizer that takes sessions from a binding that uses them', async () => {
    const bindings = { a: queue({}, { consumer: { sessions: true } }) };
    const customizers = [customizer('queue', { requiresSession: false })];
    await expect(build({ bindings }, { customizers })).rejects.toThrow(
      /uses sessions, but requiresSession is turned off/,
    );
  });

  test('a forwarding loop among missing queues is a conflict', async () => {
    const { entities } = await build({
      defaults: { entityType: 'queue' },
      bindings: {
        a: { producer: { forwardDeadLetteredMessagesTo: 'b' } },
        b: { producer: { forwardDeadLetteredMessagesTo: 'a' } },
      },
    });
    const plans = planNamespace(entities, { tier: 'Standard', entities: new Map() });
    expect(plans.map(({ refusal }) => refusal)).toEqual([expect.stringContaining('leads back to itself'), undefined]);
  });
});
