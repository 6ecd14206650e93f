import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { binding, CONNECTION, faultsOf, KEY, resolve } from './support.js';

describe('a binding', () => {
  it('gets the documented defaults', () => {
    expect(binding({ entityType: 'queue' })).toEqual({
      name: 'orders',
      binder: 'default',
      destinations: ['orders'],
      entityType: 'queue',
      contentType: 'application/json',
      provisioningMode: 'create',
      entity: {},
      declaresConsumer: false,
      producer: { requiredGroups: new Map(), sendTimeout: 30_000 },
      consumer: {
        subscription: {},
        rules: new Map(),
        concurrency: 16,
        prefetch: 'auto',
        retry: { attempts: 5, delay: 1000, multiplier: 2, maxDelay: 30_000 },
        redelivery: [],
        handlerTimeout: 300_000,
        unhandled: 'deadLetter',
        autoStartup: true,
        globalEnhancers: ['pipes'],
      },
    });
  });

  it('holds only the entity options that were set, from both sides', () => {
    const { entity } = binding({
      entityType: 'queue',
      producer: {
        defaultMessageTimeToLive: 'forever',
        maxSizeInMegabytes: '2GB',
        lockDuration: '60s',
        status: undefined,
      },
      consumer: { lockDuration: 'PT1M', maxMessageSizeInKilobytes: '2MB', userMetadata: 'billing' },
    });
    expect(entity).toStrictEqual({
      defaultMessageTimeToLive: 'P10675199DT2H48M5.4775807S',
      maxSizeInMegabytes: 2048,
      maxMessageSizeInKilobytes: 2048,
      lockDuration: 'PT1M',
      userMetadata: 'billing',
    });
  });

  it('reads values as people type them', () => {
    const typed = binding({
      'entity-type': 'TOPIC',
      group: 2024,
      destination: 'a, b',
      'provisioning.mode': false,
      consumer: { 'auto-startup': 'FALSE', concurrency: '5000', prefetch: 'Auto', unhandled: 'dead-letter' },
      'consumer.redelivery': '[1m, 00:10:00]',
      'consumer.batch': 'yes',
    });
    expect(typed).toMatchObject({
      entityType: 'topic',
      group: '2024',
      destinations: ['a', 'b'],
      provisioningMode: 'off',
    });
    expect(typed.consumer).toMatchObject({
      autoStartup: false,
      concurrency: 5000,
      prefetch: 'auto',
      redelivery: [60_000, 600_000],
      batch: { maxSize: 100, maxWait: 100 },
    });
  });

  it('inherits defaults key by key, without becoming a consumer', () => {
    const defaults = {
      entityType: 'queue',
      consumer: { retry: { attempts: 2 }, sessions: { maxConcurrent: 4 } },
      producer: { requiredGroups: ['audit'], partitionCount: 8 },
    };
    const plain = binding(null, { defaults });
    expect(plain).toMatchObject({
      entityType: 'queue',
      declaresConsumer: false,
      producer: { partitionCount: undefined },
    });
    expect(plain.producer.requiredGroups.size).toBe(0);
    expect(binding({ consumer: null }, { defaults }).declaresConsumer).toBe(true);

    const grouped = binding({ group: 'g', consumer: { retry: { delay: '1m' }, sessions: true } }, { defaults });
    expect(grouped.entityType).toBe('topic');
    expect([...grouped.producer.requiredGroups.keys()]).toEqual(['audit']);
    expect(grouped.consumer.retry).toEqual({ attempts: 2, delay: 60_000, multiplier: 2, maxDelay: 60_000 });
    expect(grouped.consumer.sessions).toEqual({ maxConcurrent: 4, idleTimeout: 1000, onFailure: 'deadLetter' });
    expect(binding({ consumer: { sessions: false } }, { defaults }).consumer.sessions).toBeUndefined();
  });

  it('keeps the names and types in rules, and translates the selector', () => {
    const correlation = { subject: 'Paid', applicationProperties: { 'schema-version': 2, Zip_Code: '007', vip: true } };
    const rules = { 'eu-Only': { correlation }, large: { sql: 'total > 100', action: 'SET big = TRUE' } };
    const { consumer } = binding({ group: 'g', consumer: { rules, selector: "JMSCorrelationID = 'a'" } });
    expect(Object.fromEntries(consumer.rules)).toStrictEqual(rules);
    expect(consumer.selectorSql).toMatch(/^sys\.CorrelationId = 'a'$/i);
  });

  it.each([
    ['customer.id', 7],
    ['items[0].sku', 'A'],
    ['$.payload.id', 'inner'],
    ['customer.none.deeper', undefined],
    ['gone', undefined],
    [(order) => order.customer.id + 1, 8],
  ])('takes a key from %s', (sessionKey, key) => {
    const order = { customer: { id: 7 }, items: [{ sku: 'A' }], payload: { id: 'inner' }, gone: null };
    expect(binding({ entityType: 'queue', producer: { sessionKey } }).producer.sessionKey!(order)).toBe(key);
  });

  it('is made on demand for a dynamic destination', () => {
    const config = { local: true, defaults: { producer: { requiredGroups: 'audit' } } };
    expect(resolve({ config }).dynamicBinding).toBeUndefined();
    const dynamic = resolve({ config: { ...config, dynamicDestinations: true } }).dynamicBinding!;
    expect(dynamic('tenant/7')).toMatchObject({ destinations: ['tenant/7'], entityType: 'topic' });
    expect(() => dynamic('a/../b')).toThrow('cannot hold');
  });
});

describe('sources', () => {
  it('lets options win over variables, and variables over the file, key by key', () => {
    const config = {
      local: true,
      bindings: { a: { group: 'g', consumer: { retry: { attempts: 1, delay: 1, multiplier: 1 } } } },
    };
    const before = structuredClone(config);
    const { bindings } = resolve({
      config,
      variables: {
        SERVICE_BUS_BINDINGS__A__CONSUMER__RETRY__ATTEMPTS: '2',
        SERVICE_BUS_BINDINGS__A__CONSUMER__RETRY__DELAY: '"2"',
        SERVICE_BUS_BINDINGS__A__GROUP: '',
      },
      options: { bindings: { a: { group: undefined, consumer: { retry: { attempts: 3 } } } } },
    });
    expect(bindings.get('a')).toMatchObject({
      group: 'g',
      consumer: { retry: { attempts: 3, delay: 2, multiplier: 1 } },
    });
    expect(config).toEqual(before);
  });

  it.each(['orderEvents', 'order-events', 'order_events', 'Order.Events'])('finds %s from a variable', (name) => {
    const variables = { SERVICE_BUS_BINDINGS__ORDER_EVENTS__PRODUCER__MAX_SIZE_IN_MEGABYTES: '2048' };
    for (const source of ['config', 'options']) {
      const { bindings } = resolve({ [source]: { local: true, bindings: { [name]: { group: 'g' } } }, variables });
      expect([...bindings.values()]).toMatchObject([{ name, entity: { maxSizeInMegabytes: 2048 } }]);
    }
  });

  it('needs nothing but variables', () => {
    const variables = { SERVICE_BUS_LOCAL: 'TRUE', SERVICE_BUS_BINDINGS__ORDER_EVENTS__GROUP: 'Billing' };
    expect(resolve({ variables }).bindings.get('order-events')?.group).toBe('Billing');
  });

  it('replaces a list of required groups, and adds options to one', () => {
    const config = { local: true, bindings: { a: { producer: { requiredGroups: ['auditLog', 'mail'] } } } };
    const groups = (variables) =>
      Object.fromEntries(resolve({ config, variables }).bindings.get('a')!.producer.requiredGroups);
    const name = 'SERVICE_BUS_BINDINGS__A__PRODUCER__REQUIRED_GROUPS';
    expect(groups({ [name]: 'x,y' })).toEqual({ x: {}, y: {} });
    expect(groups({ [`${name}__AUDIT_LOG__LOCK_DURATION`]: '2m' })).toEqual({
      auditLog: { lockDuration: 'PT2M' },
      mail: {},
    });
  });

  it('only warns of unknown variables, without their values', () => {
    const warnings = [];
    const variables = {
      SERVICE_BUS_PORT: 'tcp://x',
      SERVICE_BUS_PROVISIONING_MODE: 'off',
      SERVICE_BUS_CONECTION_STRING: CONNECTION,
    };
    resolve({ config: { local: true }, variables }, warnings);
    expect(warnings).toEqual([
      'Ignored variables that match no setting: SERVICE_BUS_CONECTION_STRING (did you mean SERVICE_BUS_CONNECTION_STRING?), ' +
        'SERVICE_BUS_PORT, SERVICE_BUS_PROVISIONING_MODE (did you mean SERVICE_BUS_PROVISIONING__MODE?)',
    ]);
  });

  it('passes objects from code through untouched', () => {
    const credential = { getToken: () => null, 'my-field': 1 };
    const codec = { contentTypes: ['x/y'], encode() {}, decode() {} };
    const config = resolve({
      config: { credential: { getToken() {} } },
      options: { namespace: 'shop', credential, codecs: [codec] },
    });
    expect(config.binders.get('default')!.credential).toBe(credential);
    expect(config.codecs[0]).toBe(codec);
  });

  it('gives one result for camelCase, kebab-case and variables', () => {
    const setting = fc.constantFrom(
      ['producer.defaultMessageTimeToLive', '7d'],
      ['producer.maxSizeInMegabytes', 2048],
      ['producer.requiredGroups', ['a', 'b']],
      ['consumer.subscription.deadLetteringOnMessageExpiration', true],
      ['consumer.circuitBreaker.failureRatio', 0.25],
      ['consumer.retry.maxDelay', 5000],
      ['consumer.sessions', true],
      ['consumer.sessions.onFailure', 'block'],
      ['consumer.globalEnhancers', ['guards', 'pipes']],
      ['consumer.selector', "region = 'EU'"],
      ['contentType', 'text/plain'],
    );
    fc.assert(
      fc.property(fc.uniqueArray(setting, { selector: ([path]) => path }), (settings) => {
        const spelt = (spell) => Object.fromEntries(settings.map(([path, value]) => [spell(path), value]));
        const camel = binding({ group: 'g', ...spelt((path) => path) });
        expect(binding({ group: 'g', ...spelt((path) => path.replace(/[A-Z]/g, '-$&').toLowerCase()) })).toEqual(camel);
        const variables = spelt(
          (path) =>
            `SERVICE_BUS_BINDINGS__ORDERS__${path.replace(/[A-Z]/g, '_$&').replaceAll('.', '__').toUpperCase()}`,
        );
        const config = { local: true, bindings: { orders: { group: 'g' } } };
        expect(resolve({ config, variables }).bindings.get('orders')).toEqual(camel);
      }),
    );
  });
});

describe('connections', () => {
  const connectionOf = (sources) => resolve(sources).binders.get('default')!.connection;

  it.each([
    `"${CONNECTION}"`,
    `'${CONNECTION}'\r\n`,
    `${CONNECTION};\n`,
    `${CONNECTION};EntityPath=Orders`,
    `endpoint=sb://shop.example/; sharedaccesskeyname=app;\n sharedaccesskey=${KEY}`,
  ])('accepts a connection string as it was pasted (%#)', (connectionString) => {
    const config = { connectionString, bindings: { orders: { entityType: 'queue' } } };
    expect(connectionOf({ config })).toEqual({ kind: 'connectionString', connectionString: CONNECTION });
  });

  it.each([
    ['Endpoint=sb://shop.example/', 'cuts a value at its first ";"'],
    [`${CONNECTION};EntityPath=invoices`, 'limits it to invoices, so it cannot reach orders'],
    [`Endpoint=sb://shop.example/;SharedAccessKey=${KEY}`, 'no SharedAccessKeyName'],
    [`${CONNECTION};${CONNECTION}`, 'appears twice'],
    [`${CONNECTION};SharedAccessSignature=x`, 'both a signature and a key'],
    [`${CONNECTION}"`, 'a quote'],
    [`${CONNECTION};Enti`, 'cut short'],
    [KEY, 'no Endpoint'],
    ['shop.example', 'use namespace'],
    ['${SERVICE_BUS}', 'placeholder'],
    ['', 'No connection is set'],
  ])('says what is wrong with a connection string (%#)', (connectionString, cause) => {
    const config = { connectionString, bindings: { orders: { entityType: 'queue' } } };
    expect(faultsOf({ config })).toEqual([expect.stringContaining(cause)]);
  });

  it.each([
    'Shop',
    'shop.servicebus.windows.net',
    'sb://shop.servicebus.windows.net/',
    'https://shop.servicebus.windows.net:443/',
  ])('reads the namespace %s', (namespace) => {
    expect(connectionOf({ config: { namespace } })).toEqual({ kind: 'namespace', host: 'shop.servicebus.windows.net' });
  });

  it('lets a later choice replace an earlier one, even a malformed one', () => {
    const variables = { SERVICE_BUS_CONNECTION_STRING: CONNECTION, NODE_ENV: 'production' };
    expect(connectionOf({ config: { local: true }, variables }).kind).toBe('connectionString');
    expect(connectionOf({ config: { connectionString: 'unset' }, options: { local: true } }).kind).toBe('local');
    expect(connectionOf({ variables, options: { local: false, namespace: '' } }).kind).toBe('connectionString');
  });

  it('has no default binder when nothing uses it, and passes top-level settings down', () => {
    const { binders, bindings } = resolve({
      config: {
        provisioning: { mode: 'verify' },
        silenceTimeout: '3s',
        bindings: { a: { group: 'g', binder: 'euWest' } },
      },
      variables: { SERVICE_BUS_BINDERS__EU_WEST__NAMESPACE: 'eu' },
    });
    expect([...binders.values()]).toMatchObject([{ name: 'eu-west', silenceTimeout: 3000 }]);
    expect(bindings.get('a')).toMatchObject({ binder: 'eu-west', provisioningMode: 'verify' });
  });

  it('can put every binder on the embedded broker, whatever is configured', () => {
    const { binders } = resolve({
      config: {
        connectionString: 'broken',
        provisioning: { resourceManager: { subscriptionId: undefined }, endpoint: 'https://shop.example' },
        binders: { bare: {}, eu: { namespace: 'eu', credential: 'none' } },
      },
      variables: { NODE_ENV: 'production' },
      connection: 'local',
    });
    expect([...binders.values()].map(({ connection }) => connection.kind)).toEqual(['local', 'local', 'local']);
    expect(binders.get('default')!.provisioning).toMatchObject({ resourceManager: {}, endpoint: undefined });
  });
});
