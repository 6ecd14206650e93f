import { type CreateQueueOptions, ServiceBusAdministrationClient } from '@azure/service-bus';
import type { Tier } from 'nestjs-service-bus-binder/local';
import { describe, expect, test } from 'vitest';
import { useHttpForAdministration } from '../../lib/plain-http/plain-http.js';
import { entry, FOREVER, namesOf, startBroker } from './management-support.js';

describe('the administration API', () => {
  test('gives entities the defaults of Azure', async () => {
    const { admin } = await startBroker();
    const common = { defaultMessageTimeToLive: FOREVER, autoDeleteOnIdle: FOREVER, status: 'Active' };
    const sending = { maxSizeInMegabytes: 1024, maxMessageSizeInKilobytes: 256, enablePartitioning: false };
    const receiving = { lockDuration: 'PT1M', maxDeliveryCount: 10, requiresSession: false };

    expect(await admin.createQueue('jobs/eu')).toMatchObject({ name: 'jobs/eu', ...common, ...sending, ...receiving });
    expect(await admin.createTopic('orders')).toMatchObject({ ...common, ...sending, supportOrdering: true });
    expect(await admin.createSubscription('orders', 'billing')).toMatchObject({ ...common, ...receiving });
    expect(await admin.getRule('orders', 'billing', '$Default')).toMatchObject({ filter: { sqlExpression: '1=1' } });
    expect(await admin.getTopicRuntimeProperties('orders')).toMatchObject({ subscriptionCount: 1, sizeInBytes: 0 });
    expect(await admin.getNamespaceProperties()).toMatchObject({ messagingSku: 'Standard' });
  });

  test('reads back every property of a queue, and keeps them through an update', async () => {
    const { admin } = await startBroker();
    const options: CreateQueueOptions = {
      lockDuration: 'PT45S',
      requiresDuplicateDetection: true,
      requiresSession: true,
      defaultMessageTimeToLive: 'P2D',
      deadLetteringOnMessageExpiration: true,
      duplicateDetectionHistoryTimeWindow: 'PT1M',
      enableBatchedOperations: false,
      autoDeleteOnIdle: 'PT1H',
      enablePartitioning: true,
      status: 'ReceiveDisabled',
      userMetadata: '007',
      authorizationRules: [
        { claimType: 'SharedAccessKey', keyName: 'send', accessRights: ['Send'], primaryKey: 'a', secondaryKey: 'b' },
      ],
    };
    await admin.createQueue('jobs', { ...options, maxSizeInMegabytes: 2048 });
    const expected = { ...options, maxSizeInMegabytes: 16 * 2048, maxDeliveryCount: 3 };

    expect(await admin.updateQueue({ ...(await admin.getQueue('jobs')), maxDeliveryCount: 3 })).toMatchObject(expected);
    expect(await admin.getQueue('JOBS')).toMatchObject(expected);
  });

  test('reports a forwarding target as a URL, and never lets its source idle away', async () => {
    const { admin, bus } = await startBroker();
    await admin.createTopic('all');

    expect(await admin.createQueue('jobs', { forwardTo: 'all', autoDeleteOnIdle: 'PT5M' })).toMatchObject({
      forwardTo: `sb://127.0.0.1:${bus.port}/all`,
      autoDeleteOnIdle: FOREVER,
    });
  });

  test('ignores an element that is out of order, yet reads it back', async () => {
    const { admin, arm, at, request, atomPath } = await startBroker();
    const markup = '<EnableExpress>true</EnableExpress><ForwardTo>sb://host/absent</ForwardTo>';
    await request('PUT', atomPath('jobs'), entry('Queue', markup));

    expect(await admin.getQueue('jobs')).toMatchObject({ enableExpress: true, forwardTo: 'sb://host/absent' });
    expect((await arm.queues.get(...at, 'jobs')).forwardTo).toBeUndefined();
  });

  test('keeps the types of the values in a rule', async () => {
    const { admin } = await startBroker();
    const applicationProperties = { text: '2', number: 2, flag: true, time: new Date(1e12) };
    const first = { name: 'first', filter: { sqlExpression: 'a = @a', sqlParameters: { '@a': 1.5 } } };
    await admin.createTopic('orders');
    await admin.createSubscription('orders', 'billing', { defaultRuleOptions: first });
    await admin.createRule('orders', 'billing', 'second', { subject: 'paid', applicationProperties });
    const second = await admin.getRule('orders', 'billing', 'second');
    await admin.updateRule('orders', 'billing', { ...second, action: { sqlExpression: "SET seen = 'yes'" } });

    expect(await namesOf(admin.listRules('orders', 'billing'))).toEqual(['first', 'second']);
    expect(await admin.getRule('orders', 'billing', 'first')).toMatchObject(first);
    expect(await admin.getRule('orders', 'billing', 'second')).toMatchObject({
      filter: { subject: 'paid', applicationProperties },
      action: { sqlExpression: "SET seen = 'yes'" },
    });
  });

  test('lists a hundred at a time, in order and in lower case', async () => {
    const { admin } = await startBroker();
    const names = Array.from({ length: 105 }, (_, index) => `q${1000 + index}`);
    await Promise.all(names.toReversed().map((name) => admin.createQueue(name.toUpperCase())));

    expect((await admin.listQueues().byPage({ maxPageSize: 500 }).next()).value).toHaveLength(100);
    expect(await namesOf(admin.listQueues())).toEqual(names);
  });

  test('answers with the errors that the SDK knows', async () => {
    const { admin } = await startBroker();
    const queue = await admin.createQueue('jobs');
    const topic = await admin.createTopic('orders');
    await admin.createSubscription('orders', 'billing');
    const missing = { code: 'MessageEntityNotFoundError' };

    await expect(admin.createTopic('Jobs')).rejects.toMatchObject({ code: 'MessageEntityAlreadyExistsError' });
    await expect(admin.updateQueue({ ...queue, requiresSession: true })).rejects.toThrow(/RequiresSession.*be changed/);
    await expect(admin.createRule('orders', 'billing', 'r', { sqlExpression: 'a =' })).rejects.toThrow(/40000.*SQL/);
    await expect(admin.createRule('orders', 'billing', 'r', {})).rejects.toThrow(/At least one/);
    await expect(admin.createQueue('a b')).rejects.toThrow(/not a valid queue name/);
    await admin.deleteTopic('orders');
    await expect(admin.getTopic('orders')).rejects.toMatchObject({ ...missing, statusCode: 200 });
    await expect(admin.updateTopic(topic)).rejects.toMatchObject({ ...missing, statusCode: 404 });
    await expect(admin.deleteTopic('orders')).rejects.toMatchObject({ ...missing, statusCode: 404 });
    await expect(admin.getSubscription('orders', 'billing')).rejects.toMatchObject({ ...missing, statusCode: 404 });
  });

  test.each<[Tier, CreateQueueOptions, RegExp]>([
    ['Standard', { lockDuration: 'PT6M' }, /maximum of '5' minutes/],
    ['Standard', { autoDeleteOnIdle: 'PT1M' }, /AutoDeleteOnIdle/],
    ['Standard', { maxDeliveryCount: 0 }, /MaxDeliveryCount/],
    ['Standard', { maxSizeInMegabytes: 10240 }, /1024;2048/],
    ['Standard', { maxSizeInMegabytes: 16384, enablePartitioning: true }, /1024;2048/],
    ['Standard', { maxMessageSizeInKilobytes: 1024 }, /'Premium'/],
    ['Standard', { enableExpress: true, requiresDuplicateDetection: true }, /express/],
    ['Basic', { requiresSession: true }, /RequiresSession.*'Basic'/],
    ['Basic', { defaultMessageTimeToLive: 'P30D' }, /'Basic'.*DefaultMessageTimeToLive/],
    ['Premium', { enableExpress: true }, /EnableExpress.*'Premium'/],
    ['Premium', { maxMessageSizeInKilobytes: 102401 }, /between 1024 and 102400/],
  ])('in the %s tier refuses %j', async (tier, options, message) => {
    const { admin } = await startBroker({ tier });

    await expect(admin.createQueue('jobs', options)).rejects.toThrow(message);
    expect(await namesOf(admin.listQueues())).toEqual([]);
  });

  test('in the Basic tier has no topics, and lets a plain queue be written back', async () => {
    const { admin } = await startBroker({ tier: 'Basic' });

    await expect(admin.createTopic('orders')).rejects.toThrow(/'Basic'/);
    expect(await admin.updateQueue(await admin.createQueue('jobs'))).toMatchObject({
      defaultMessageTimeToLive: 'P14D',
    });
  });

  test('needs the Manage right', async () => {
    const { bus } = await startBroker();
    const listener = useHttpForAdministration(new ServiceBusAdministrationClient(bus.connectionStringFor(['Listen'])));

    await expect(listener.getQueue('jobs')).rejects.toMatchObject({ code: 'UnauthorizedRequestError' });
  });

  test('passes injected throttling and conflicts on', async () => {
    const { bus, admin, request, atomPath } = await startBroker();
    bus.faults.refuse('managementRead', { count: 1, retryAfter: '2s' });
    bus.faults.refuse('managementWrite', { count: 1, reason: 'conflict-in-progress' });
    const { status, headers } = await request('GET', atomPath('jobs'));

    expect([status, headers.get('retry-after')]).toEqual([503, '2']);
    await expect(admin.createQueue('jobs')).rejects.toMatchObject({ statusCode: 409, code: 'ServiceError' });
  });

  test("never sends a credential's token over plain http", async () => {
    const { bus } = await startBroker();
    const credential = { getToken: async () => ({ token: 'secret', expiresOnTimestamp: Date.now() + 3_600_000 }) };
    const admin = useHttpForAdministration(new ServiceBusAdministrationClient(`127.0.0.1:${bus.port}`, credential));
    await admin.createTopic('all');
    const { _response } = await admin.createQueue('jobs', { forwardTo: 'all', forwardDeadLetteredMessagesTo: 'all' });
    const sent = JSON.stringify(_response.request.headers);

    expect(sent).toContain('Bearer local');
    expect(sent).not.toContain('secret');
  });
});
