import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseDefinition } from '../../lib/config/definition.js';
import { outlineOf } from '../../lib/config/outline.js';
import { configSchema } from '../../lib/config/schema.js';
import { CONNECTION, faultsOf } from './support.js';

const queue = (rest) => ({ entityType: 'queue', ...rest });
const topic = (rest) => ({ group: 'g', ...rest });
const only = (path, cure) => [expect.toSatisfy((line) => line.startsWith(`${path}: `) && line.includes(cure))];

describe('one mistake gives one fault, with its path and cure', () => {
  it.each([
    ['entityType', 'Write queue or topic', {}],
    ['entityType', 'Write queue or topic', { entityType: 'stream', consumer: { lockDuration: '1m' } }],
    ['producer.defaultMessageTimeToLive', 'PT5M', topic({ producer: { defaultMessageTimeToLive: 'P5M' } })],
    ['producer.defaultMessageTimeToLive', 'no unit', topic({ producer: { defaultMessageTimeToLive: '3600' } })],
    ['consumer.lockDuration', 'from 5s to 5m', queue({ consumer: { lockDuration: '6m' } })],
    ['producer.maxSizeInMegabytes', '1024 (1GB), 2048 (2GB)', topic({ producer: { maxSizeInMegabytes: '1500MB' } })],
    ['producer.userMetadata', '1024 bytes', topic({ producer: { userMetadata: 'é'.repeat(513) } })],
    ['consumer.concurrency', '1 to 10,000', topic({ consumer: { concurrency: 10_001 } })],
    ['consumer.prefetch', '0 to 10,000', topic({ consumer: { prefetch: 'lots' } })],
    ['consumer.handlerTimeout', 'to 24d', topic({ consumer: { handlerTimeout: '30d' } })],
    ['consumer.redelivery[1]', 'not a duration', topic({ consumer: { redelivery: ['1m', 'soon'] } })],
    ['consumer.sessions', 'true, false or a group', topic({ consumer: { sessions: 'maybe' } })],
    ['consumer.sessions.ids', 'empty', topic({ consumer: { sessions: { ids: [] } } })],
    ['consumer.retry.delay', 'longer than maxDelay', topic({ consumer: { retry: { delay: '1m', maxDelay: '5s' } } })],
    ['consumer.concurency', 'Did you mean concurrency?', topic({ consumer: { concurency: 1 } })],
    ['consumer.max-attempts', 'consumer.retry.attempts', topic({ consumer: { 'max-attempts': 3 } })],
    ['producer.sync', 'Remove it', topic({ producer: { sync: true } })],
    ['selector', 'Did you mean consumer.selector?', topic({ selector: 'a = 1' })],
    ['consumer.group', 'group, one level up', queue({ consumer: { group: 'g' } })],
    ['consumer.subscription.enableExpress', 'queue or topic', topic({ 'consumer.subscription.enableExpress': true })],
    ['contentType', 'set twice', topic({ contentType: 'a/b', 'content-type': 'a/c' })],
    ['contentType', 'media type', topic({ contentType: 'json' })],
    ['group', 'A queue has no groups', queue({ group: 'g' })],
    ['group', 'not "/"', { group: 'a/b' }],
    ['group', '1 to 50', { group: '' }],
    ['group', 'empty', { entityType: 'topic', group: null }],
    ['destination', 'empty', topic({ destination: null })],
    ['binder', 'empty', topic({ binder: null })],
    ['consumer.selector', 'empty', topic({ consumer: { selector: null } })],
    ['consumer.selector', 'empty', topic({ consumer: { selector: ' ' } })],
    ['consumer.rules', 'empty', topic({ consumer: { rules: null } })],
    [
      'consumer.rules.r.correlation.to',
      'empty',
      topic({ consumer: { rules: { r: { correlation: { subject: 's', to: null } } } } }),
    ],
    ['producer.sessionKey', 'empty', queue({ producer: { sessionKey: null } })],
    ['producer.requiredGroups', 'empty', topic({ producer: { requiredGroups: null } })],
    ['binder', 'Write default', topic({ binder: 'eu' })],
    ['destination', 'twice', topic({ destination: 'a,A' })],
    ['destination[0]', 'Write "/"', topic({ destination: 'a~b' })],
    ['consumer.selector', 'cannot filter', queue({ consumer: { selector: 'a = 1' } })],
    ['consumer.selector', '', topic({ consumer: { selector: 'a = ' } })],
    ['consumer.rules', 'cannot filter', queue({ consumer: { rules: { r: { sql: 'a = 1' } } } })],
    ['consumer.rules.r', 'exactly one', topic({ consumer: { rules: { r: {} } } })],
    ['consumer.rules.r.sql', 'line break', topic({ consumer: { rules: { r: { sql: "a = 'x\ny'" } } } })],
    ['consumer.selector', 'line break', topic({ consumer: { selector: "a = 'x\ny'" } })],
    ['consumer.userMetadata', 'line break', topic({ consumer: { userMetadata: 'x\ny' } })],
    ['consumer.rules.r.sql', '', topic({ consumer: { rules: { r: { sql: 'a = ' } } } })],
    ['consumer.rules.r.correlation', 'compares nothing', topic({ consumer: { rules: { r: { correlation: {} } } } })],
    ['consumer.subscription', 'no subscription', queue({ consumer: { subscription: { lockDuration: '1m' } } })],
    ['consumer.lockDuration', 'consumer.subscription.lockDuration', topic({ consumer: { lockDuration: '1m' } })],
    ['consumer.redelivery', 'order of sessions', topic({ consumer: { sessions: true, redelivery: '1m' } })],
    ['consumer.redelivery', 'subQueueType', topic({ consumer: { subQueueType: 'deadLetter', redelivery: '1m' } })],
    ['consumer.sessions', 'subQueueType', topic({ consumer: { subQueueType: 'deadLetter', sessions: true } })],
    ['consumer.subQueueType', 'Set group', { entityType: 'topic', consumer: { subQueueType: 'deadLetter' } }],
    [
      'consumer.maxDeliveryCount',
      'is 3',
      queue({ producer: { maxDeliveryCount: 3 }, consumer: { maxDeliveryCount: 4 } }),
    ],
    [
      'producer.enableExpress',
      'Turn one off',
      queue({ producer: { enableExpress: true, requiresDuplicateDetection: true } }),
    ],
    ['producer.status', 'For a topic', topic({ producer: { status: 'ReceiveDisabled' } })],
    ['producer.forwardTo', 'itself', queue({ producer: { forwardTo: 'Orders' } })],
    ['producer.partitionCount', 'Set producer.sessionKey', queue({ producer: { partitionCount: 4 } })],
    ['producer.partitionKey', 'sessionKey alone', queue({ producer: { sessionKey: 'a', partitionKey: 'b' } })],
    ['producer.sessionKey', 'write id.', queue({ producer: { sessionKey: 'payload.id', partitionCount: 4 } })],
    ['producer.sessionKey', 'pass sessionId', queue({ producer: { sessionKey: "headers['id']" } })],
    ['producer.sessionKey', 'cannot send', queue({ destination: ['a', 'b'], producer: { sessionKey: 'id' } })],
    ['producer.requiredGroups', 'A queue has no groups', queue({ producer: { requiredGroups: ['a'] } })],
    ['producer.requiredGroups.a b', 'not " "', { producer: { requiredGroups: ['a b'] } }],
  ])('in a binding, at %s: %s', (path, cure, orders) => {
    expect(faultsOf({ config: { local: true, bindings: { orders } } })).toEqual(only(`bindings.orders.${path}`, cure));
  });

  it.each([
    ['connectionString', 'No connection is set', { local: false }],
    ['local', 'Keep one', { connectionString: CONNECTION }],
    ['namespace', 'as connectionString', { local: false, namespace: CONNECTION }],
    ['credential', 'TokenCredential', { credential: { clientId: 'x' } }],
    [
      'provisioning.resourceManager',
      'lacks subscriptionId and resourceGroup',
      { provisioning: { resourceManager: null } },
    ],
    [
      'provisioning.resourceManager',
      'lacks resourceGroup.',
      { provisioning: { resourceManager: { subscriptionId: 's' } } },
    ],
    ['provisioning.endpoint', 'host and port', { provisioning: { endpoint: 'a b' } }],
    ['transport', 'amqp or webSockets', { transport: 'tcp', binders: { a: { local: true } } }],
    ['binders.eu.connectionString', 'No connection is set', { binders: { eu: {} } }],
    ['binders.default', 'top-level keys', { binders: { default: { local: true } } }],
    ['bindings', 'map', { bindings: ['orders'] }],
    ['bindings.orders', 'group of settings', { bindings: { orders: 'queue' } }],
    ['bindings.my orders.destination', 'Give one', { bindings: { 'my orders': queue({}) } }],
    ['bindings.orders.destination', '261 characters', { prefix: 'p'.repeat(255), bindings: { orders: queue({}) } }],
    ['prefix', 'cannot start a name', { prefix: '-dev' }],
    ['codecs[0]', 'contentTypes', { codecs: [{}] }],
    ['serviceBus', 'without the key', { serviceBus: {} }],
    [
      'defaults.consumer.concurrency',
      'whole',
      { defaults: { consumer: { concurrency: 0 } }, bindings: { a: topic({}) } },
    ],
    [
      'bindings.a.consumer.redelivery',
      'redelivery: []',
      { defaults: { consumer: { redelivery: '1m' } }, bindings: { a: topic({ consumer: { sessions: true } }) } },
    ],
    ['dynamicDestinations', 'defaults.entityType', { dynamicDestinations: true }],
    ['dynamicDestinations', 'requiredGroups', { dynamicDestinations: true, defaults: { entityType: 'topic' } }],
    [
      'dynamicDestinations',
      'creates nothing',
      { dynamicDestinations: true, defaults: queue({}), provisioning: { mode: 'off' } },
    ],
  ])('at %s: %s', (path, cure, config) => {
    for (const connection of path.includes('transport') ? [undefined, 'local'] : [undefined]) {
      expect(faultsOf({ config: { local: true, ...config }, connection })).toEqual(only(path, cure));
    }
  });

  it.each([
    ['local', 'NODE_ENV=production', { NODE_ENV: 'production' }],
    ['shutdownTimeout', 'Set by SERVICE_BUS_SHUTDOWN_TIMEOUT', { SERVICE_BUS_SHUTDOWN_TIMEOUT: 'soon' }],
    ['bindings', 'could mean a-b or aB', { SERVICE_BUS_BINDINGS__A_B__GROUP: 'h' }],
    [
      'bindings.aB.consumer.rules.r.correlation.applicationProperties.version',
      'compares types',
      { SERVICE_BUS_BINDINGS__aB__CONSUMER__RULES__R__CORRELATION__APPLICATION_PROPERTIES__version: '2' },
    ],
  ])('from the environment, at %s: %s', (path, cure, variables) => {
    const config = { local: true, bindings: { 'a-b': topic({}), aB: topic({}) } };
    expect(faultsOf({ config, variables })).toEqual(only(path, cure));
  });
});

it('reports unknown keys, bad values and contradictions together', () => {
  const orders = queue({ group: 'g', colour: 'red', consumer: { concurrency: 0, selector: 'a = 1' } });
  expect(faultsOf({ config: { bindings: { orders } } }).map((line) => line.split(':')[0])).toEqual([
    'bindings.orders.colour',
    'connectionString',
    'bindings.orders.consumer.concurrency',
    'bindings.orders.group',
    'bindings.orders.consumer.selector',
  ]);
});

describe('whatever stands at any key', () => {
  const pathsOf = (outline) => {
    if (outline.kind === 'value') return [[]];
    const children = outline.kind === 'named' ? [['x', outline.item]] : [...outline.keys];
    return [[], ...children.flatMap(([key, child]) => pathsOf(child).map((path) => [key, ...path]))];
  };
  const paths = pathsOf(outlineOf(configSchema));
  const nest = (path, value) => path.reduceRight((inner, key) => ({ [key]: inner }), value);

  it('a secret in the wrong place is never shown', () => {
    const strays = paths.flatMap((path) => [nest(path, CONNECTION), nest(path, { [CONNECTION]: CONNECTION })]);
    const refused = strays.filter((options) => faultsOf({ config: { local: true }, options }).length > 0);
    expect(refused.length).toBeGreaterThan(paths.length * 1.9);
  });

  it('the result is a configuration or a list of faults', () => {
    const source = fc.tuple(
      fc.constantFrom(...paths),
      fc.anything({ maxDepth: 2, withBigInt: true, withMap: true, withNullPrototype: true }),
    );
    fc.assert(
      fc.property(source, source, (one, other) => {
        for (const line of faultsOf({
          config: nest(...one),
          options: nest(...other),
          variables: { SERVICE_BUS_LOCAL: '1' },
        })) {
          expect(line).not.toMatch(/Invalid input|Cannot (read|convert)|is not a function/);
        }
      }),
      { numRuns: 1000 },
    );
  });
});

describe('what a customizer wrote', () => {
  it('may use any form of configuration', () => {
    expect(
      parseDefinition('queue', { lockDuration: '2 min', maxSizeInMegabytes: '2GB', status: undefined }, 'q'),
    ).toStrictEqual({
      definition: { lockDuration: 'PT2M', maxSizeInMegabytes: 2048 },
      faults: [],
    });
  });

  it('is checked like configuration', () => {
    const raw = { lockDuration: '1m', autoDeleteOnIdle: 600, enableExpress: true, requiresDuplicateDetection: true };
    expect(parseDefinition('topic', raw, 'topic orders').faults.map(({ path }) => path)).toEqual([
      'topic orders.lockDuration',
      'topic orders.autoDeleteOnIdle',
      'topic orders.enableExpress',
    ]);
  });
});

describe('a blank selector', () => {
  const SELECTOR = 'SERVICE_BUS_BINDINGS__ORDERS__CONSUMER__SELECTOR';
  const config = (selector) => ({ local: true, bindings: { orders: topic({ consumer: { selector } }) } });

  it('is a fault in a variable too, which is named', () => {
    expect(faultsOf({ config: config(undefined), variables: { [SELECTOR]: '' } })).toEqual(
      only('bindings.orders.consumer.selector', SELECTOR),
    );
  });

  it('is none where another source fills it in', () => {
    expect(faultsOf({ config: config(null), variables: { [SELECTOR]: 'a = 1' } })).toEqual([]);
    expect(faultsOf({ config: config('a = 1'), variables: { [SELECTOR]: '' } })).toEqual([]);
  });
});
