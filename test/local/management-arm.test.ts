import { ServiceBusManagementClient } from '@azure/arm-servicebus';
import { describe, expect, test } from 'vitest';
import { useHttpForResourceManager } from '../../lib/plain-http/plain-http.js';
import { FOREVER, namesOf, startBroker } from './management-support.js';

describe('the resource manager API', () => {
  test('reports the tier of the namespace, and knows no other', async () => {
    const { arm, at } = await startBroker({ tier: 'Premium' });

    expect((await arm.namespaces.get(...at)).sku).toEqual({ name: 'Premium', tier: 'Premium', capacity: 1 });
    await expect(arm.queues.get(at[0], 'other', 'jobs')).rejects.toMatchObject({ code: 'ParentResourceNotFound' });
    await expect(arm.queues.get('other', at[1], 'jobs')).rejects.toMatchObject({ code: 'ResourceGroupNotFound' });
  });

  test('manages the same entities as the administration API, spelling a slash as a tilde', async () => {
    const { arm, admin, at } = await startBroker();
    await arm.queues.createOrUpdate(...at, 'jobs~eu', { defaultMessageTimeToLive: 'P1Y2M3DT4H' });
    await admin.createTopic('orders/eu');
    await arm.subscriptions.createOrUpdate(...at, 'orders~eu', 'billing', { forwardTo: 'jobs~eu' });

    expect(await admin.getQueue('jobs/eu')).toMatchObject({ defaultMessageTimeToLive: 'P428DT4H' });
    expect(await namesOf(arm.topics.listByNamespace(...at))).toEqual(['orders~eu']);
    expect(await arm.subscriptions.get(...at, 'orders~eu', 'billing')).toMatchObject({
      forwardTo: 'jobs/eu',
      autoDeleteOnIdle: FOREVER,
      countDetails: { activeMessageCount: 0 },
    });
  });

  test('deletes what is there, and accepts deleting what is not', async () => {
    const { arm, at, request, armPath } = await startBroker();
    await arm.queues.createOrUpdate(...at, 'jobs', {});

    expect((await request('DELETE', armPath('queues/jobs'))).status).toBe(200);
    expect((await request('DELETE', armPath('queues/jobs'))).status).toBe(204);
    await expect(arm.queues.get(...at, 'jobs')).rejects.toMatchObject({ statusCode: 404 });
  });

  test.each([
    [undefined, 10],
    ['kept', 3],
  ] as const)('with omitted properties %s, an update leaves a delivery count of %i', async (reading, count) => {
    const { arm, admin, at } = await startBroker({ armOmittedProperties: reading });
    await admin.createQueue('jobs', { maxDeliveryCount: 3, userMetadata: 'ours' });
    await arm.queues.createOrUpdate(...at, 'jobs', { lockDuration: 'PT2M' });

    expect(await admin.getQueue('jobs')).toMatchObject({
      lockDuration: 'PT2M',
      maxDeliveryCount: count,
      userMetadata: 'ours',
    });
  });

  test.each([
    [undefined, ['eu'], ['$Default', 'eu']],
    ['removed', ['eu'], ['eu']],
    ['kept', ['$Default', 'eu'], ['$Default', 'eu']],
  ] as const)('with the default rule %s, it lists %j while %j are in force', async (reading, listed, inForce) => {
    const { arm, admin, at } = await startBroker({ armDefaultRule: reading });
    await admin.createTopic('orders');
    await admin.createSubscription('orders', 'billing');
    await arm.rules.createOrUpdate(...at, 'orders', 'billing', 'eu', { sqlFilter: { sqlExpression: "region = 'EU'" } });

    expect(await namesOf(arm.rules.listBySubscriptions(...at, 'orders', 'billing'))).toEqual(listed);
    expect(await namesOf(admin.listRules('orders', 'billing'))).toEqual(inForce);
    await arm.rules.delete(...at, 'orders', 'billing', '$Default');
    expect(await namesOf(admin.listRules('orders', 'billing'))).toEqual(['eu']);
  });

  test('carries a correlation filter and an action', async () => {
    const { arm, admin, at } = await startBroker();
    const rule = {
      filterType: 'CorrelationFilter',
      correlationFilter: { label: 'paid', properties: { priority: '2' } },
      action: { sqlExpression: 'SET seen = TRUE' },
    } as const;
    await admin.createTopic('orders');
    await admin.createSubscription('orders', 'billing');
    await arm.rules.createOrUpdate(...at, 'orders', 'billing', 'paid', rule);

    expect(await arm.rules.get(...at, 'orders', 'billing', 'paid')).toMatchObject(rule);
    expect((await admin.getRule('orders', 'billing', 'paid')).filter).toMatchObject({
      subject: 'paid',
      applicationProperties: { priority: '2' },
    });
  });

  test('pages a list', async () => {
    const { arm, at } = await startBroker();
    for (const name of ['e', 'd', 'c', 'b', 'a']) await arm.queues.createOrUpdate(...at, name, {});

    expect(
      (
        await arm.queues
          .listByNamespace(...at, { top: 2 })
          .byPage()
          .next()
      ).value,
    ).toHaveLength(2);
    expect(await namesOf(arm.queues.listByNamespace(...at, { skip: 1, top: 2 }))).toEqual(['b', 'c', 'd', 'e']);
  });

  test('answers throttling and races with 429', async () => {
    const { bus, request, armPath } = await startBroker();
    bus.faults.refuse('managementRead', { retryAfter: '3s' });
    bus.faults.refuse('managementWrite', { reason: 'conflict-in-progress', entity: 'jobs' });
    const { status, headers } = await request('GET', armPath('queues'));

    expect([status, headers.get('retry-after')]).toEqual([429, '3']);
    expect(await request('PUT', armPath('queues/jobs'), '{}')).toMatchObject({
      status: 429,
      text: expect.stringContaining('SubCode=40901'),
    });
    expect((await request('PUT', armPath('queues/other'), '{}')).status).toBe(200);
  });

  test('tells a bad token from a missing right', async () => {
    const { bus, request, armPath } = await startBroker();
    const listener = await bus.credentialFor({ rights: ['Listen'] }).getToken([]);
    const put = async (authorization: string) =>
      (await request('PUT', armPath('queues/jobs'), '{}', { authorization })).status;

    expect([await put(''), await put('Bearer wrong'), await put(`Bearer ${listener?.token}`)]).toEqual([401, 401, 403]);
  });

  test('is reached over plain http only on loopback, and without asking the credential', async () => {
    const { bus, at } = await startBroker();
    const credential = { getToken: () => Promise.reject(new Error('The credential was asked')) };
    const { subscriptionId, endpoint } = bus.resourceManager;
    const local = useHttpForResourceManager(new ServiceBusManagementClient(credential, subscriptionId, { endpoint }));
    const httpClient = { sendRequest: () => Promise.reject(new Error('The request was sent')) };
    const options = { endpoint: 'http://elsewhere.invalid', httpClient };
    const remote = useHttpForResourceManager(new ServiceBusManagementClient(credential, subscriptionId, options));

    expect((await local.namespaces.get(...at)).name).toBe(at[1]);
    await expect(remote.namespaces.get(...at)).rejects.toThrow(/loopback only/);
  });
});
