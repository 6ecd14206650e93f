import { ServiceBusClient } from '@azure/service-bus';
import { createHmac } from 'node:crypto';
import { type AcceptedMessage, LocalServiceBus } from 'nestjs-service-bus-binder/local';
import { describe, expect, onTestFinished, test } from 'vitest';
import { NO_RENEWAL, NO_RETRIES, receiveOne, refusal, startBroker } from './broker.js';

async function withQueue() {
  const broker = await startBroker();
  await broker.admin.createQueue('orders');
  return broker;
}

describe('faults', () => {
  test('refuse an operation so many times, on one entity', async () => {
    const { bus, admin, send, bodies } = await withQueue();
    await admin.createQueue('others');
    const fault = bus.faults.refuse('send', { count: 1, entity: 'Orders' });
    await send('others', 0);
    await expect(send('orders', 1)).rejects.toEqual(refusal('ServiceBusy', '50009'));
    await send('orders', 2);
    expect([fault.hits, bodies('orders'), bus.stats.sends]).toEqual([1, [2], 3]);
  });

  test('refuse receiving, renewing and settling until they are ended, and leave the lock alone', async () => {
    const { bus, client, send } = await withQueue();
    await send('orders', 1);
    const receiver = client.createReceiver('orders');
    const fault = bus.faults.refuse('receive', { reason: 'unauthorized' });
    await expect(receiveOne(receiver)).rejects.toEqual(refusal('UnauthorizedAccess'));
    fault.end();
    const message = await receiveOne(receiver);
    bus.faults.refuse('renew');
    bus.faults.refuse('settle');
    await expect(receiver.renewMessageLock(message)).rejects.toEqual(refusal('ServiceBusy'));
    await expect(receiver.completeMessage(message)).rejects.toEqual(refusal('ServiceBusy'));
    bus.faults.clear();
    await receiver.renewMessageLock(message);
  });

  test('throttle management, and count its requests', async () => {
    const { bus, admin } = await withQueue();
    const fault = bus.faults.refuse('managementRead', { count: 1, retryAfter: '1s' });
    await admin.getQueue('orders');
    expect(fault.hits).toBe(1);
    expect(bus.stats).toMatchObject({ managementReads: 2, managementWrites: 1 });
  });

  test('leave a send unanswered, with or without storing it', async () => {
    const { bus, client, bodies } = await withQueue();
    const sender = client.createSender('orders');
    const faults = [bus.faults.ignore('send', { count: 1 }), bus.faults.loseAcknowledgements({ count: 1 })];
    const abort = new AbortController();
    const unanswered: Promise<void>[] = [];
    for (const [body, fault] of faults.entries()) {
      unanswered.push(sender.sendMessages({ body }, { abortSignal: abort.signal }));
      await expect.poll(() => fault.hits).toBe(1);
    }
    await sender.sendMessages({ body: 2 });
    abort.abort();
    expect(await Promise.allSettled(unanswered)).toMatchObject([{ status: 'rejected' }, { status: 'rejected' }]);
    expect(bodies('orders')).toEqual([1, 2]);
  });

  test('drop and refuse connections, and detach links', async () => {
    const { bus, connect, send } = await withQueue();
    await send('orders', 1);
    bus.faults.detachLinks({ entity: 'others' });
    expect(bus.stats).toMatchObject({ connections: 1, senders: 1 });
    bus.faults.detachLinks();
    expect(bus.stats).toMatchObject({ connections: 1, senders: 0 });
    bus.faults.dropConnections();
    expect(bus.stats.connections).toBe(0);

    const fault = bus.faults.refuseConnections({ count: 1 });
    const sendAnew = () => connect().createSender('orders').sendMessages({ body: 2 });
    await expect(sendAnew()).rejects.toThrow(/connect|ECONNRESET/);
    await sendAnew();
    expect([fault.hits, bus.stats.connectionAttempts]).toEqual([1, 3]);
  });

  test('swallow the traffic of existing connections, and let it through afterwards', async () => {
    const { bus, client, connect, bodies } = await withQueue();
    const sender = client.createSender('orders');
    await sender.sendMessages({ body: 'before' });
    const fault = bus.faults.blackHoleConnections();
    const held = sender.sendMessages({ body: 'held' });
    await connect().createSender('orders').sendMessages({ body: 'new' });
    fault.end();
    await held;
    expect(bodies('orders')).toEqual(['before', 'new', 'held']);
  });

  test('lose message and session locks', async () => {
    const { bus, admin, client, send } = await withQueue();
    await admin.createQueue('ordered', { requiresSession: true });
    await send('orders', 1);
    const receiver = client.createReceiver('orders', NO_RENEWAL);
    const message = await receiveOne(receiver);
    const session = await client.acceptSession('ordered', 'a');
    bus.faults.loseLocks();
    await expect(receiver.completeMessage(message)).rejects.toEqual(refusal('MessageLockLost'));
    await expect(session.renewSessionLock()).rejects.toEqual(refusal('SessionLockLost'));
  });
});

describe('rights', () => {
  test('are needed to send and to listen', async () => {
    const { bus, connect } = await withQueue();
    const [sending, listening] = [
      connect(bus.connectionStringFor(['Send'])),
      connect(bus.connectionStringFor(['Listen'])),
    ];
    await sending.createSender('orders').sendMessages({ body: 1 });
    await receiveOne(listening.createReceiver('orders'));
    await expect(listening.createSender('orders').sendMessages({ body: 1 })).rejects.toEqual(
      refusal('UnauthorizedAccess', "'Send'"),
    );
    await expect(receiveOne(sending.createReceiver('orders'))).rejects.toEqual(
      refusal('UnauthorizedAccess', "'Listen'"),
    );
    await expect(sending.createReceiver('orders').peekMessages(1)).rejects.toEqual(
      refusal('UnauthorizedAccess', "'Listen'"),
    );
  });

  test('come from a right key, a signature in date, and only for what it covers', async () => {
    const { bus, admin, connect } = await withQueue();
    const key = Buffer.alloc(32, 1).toString('base64');
    const rule = {
      claimType: 'SharedAccessKey',
      keyName: 'own',
      primaryKey: key,
      secondaryKey: Buffer.alloc(32, 2).toString('base64'),
    };
    await admin.createQueue('own', { authorizationRules: [{ ...rule, accessRights: ['Send'] }] });
    const send = (entity: string, proof: string) =>
      connect(`Endpoint=sb://127.0.0.1:${bus.port};UseDevelopmentEmulator=true;${proof}`)
        .createSender(entity)
        .sendMessages({ body: 1 });
    const signature = (entity: string, seconds: number) => {
      const [resource, expiry] = [
        encodeURIComponent(`sb://127.0.0.1/${entity}`),
        Math.floor(Date.now() / 1000) + seconds,
      ];
      const signed = encodeURIComponent(
        createHmac('sha256', 'local').update(`${resource}\n${expiry}`).digest('base64'),
      );
      return `SharedAccessSignature=SharedAccessSignature sr=${resource}&sig=${signed}&se=${expiry}&skn=RootManageSharedAccessKey`;
    };
    await bus.advance('2h');

    await send('own', `SharedAccessKeyName=own;SharedAccessKey=${key}`);
    await send('orders', signature('orders', 60));
    await expect(send('orders', `SharedAccessKeyName=own;SharedAccessKey=${key}`)).rejects.toThrow('InvalidSignature');
    await expect(send('orders', 'SharedAccessKeyName=RootManageSharedAccessKey;SharedAccessKey=x')).rejects.toThrow(
      'InvalidSignature',
    );
    await expect(send('orders', signature('orders', -1))).rejects.toThrow('ExpiredToken');
    await expect(send('orders', signature('order', 60))).rejects.toThrow('InvalidAudience');
  });

  test('end with a token that is not renewed, and its links with them', async () => {
    const { bus } = await withQueue();
    const shortLived = bus.credentialFor({ lifetime: '1s' });
    // The SDK is told of a longer life, so that it does not renew.
    const getToken = async () => ({ ...(await shortLived.getToken([]))!, expiresOnTimestamp: Date.now() + 3_600_000 });
    // The SDK pastes the host into a connection string, which is the only way to have a credential without TLS.
    const client = new ServiceBusClient(
      `127.0.0.1:${bus.port}/;UseDevelopmentEmulator=true;Rest=`,
      { getToken },
      NO_RETRIES,
    );
    onTestFinished(() => client.close());
    await expect(receiveOne(client.createReceiver('orders'))).rejects.toEqual(refusal('UnauthorizedAccess'));
  });
});

describe('the broker', () => {
  test('tells an observer of each message that it takes in', async () => {
    const { bus, admin, client } = await startBroker();
    await admin.createTopic('unheard');
    await admin.createQueue('orders', { requiresDuplicateDetection: true, forwardTo: 'unheard' });
    const seen: AcceptedMessage[] = [];
    const stop = bus.observe((message) => seen.push(message));
    const sender = client.createSender('orders');
    await sender.sendMessages([
      { body: Buffer.from('hi'), messageId: 'a', applicationProperties: { n: 1 } },
      { body: 'again', messageId: 'a' },
    ]);
    await client.createSender('unheard').sendMessages({ body: { n: [1] }, bodyType: 'value' });
    stop();
    await sender.sendMessages({ body: 1 });
    expect(seen).toMatchObject([
      {
        entity: 'orders',
        forwarded: false,
        body: Buffer.from('hi'),
        bodyType: 'data',
        applicationProperties: { n: 1 },
      },
      { entity: 'unheard', forwarded: true, messageId: 'a' },
      { body: { n: [1] }, bodyType: 'value' },
    ]);
  });

  test('leaves nothing due after a purge', async () => {
    const { bus, admin, client, send } = await startBroker();
    await admin.createQueue('orders', { defaultMessageTimeToLive: 'PT1H' });
    await send('orders', 1, 2, 3, 4);
    await client.createSender('orders').scheduleMessages({ body: 5 }, new Date(Date.now() + 60_000));
    const receiver = client.createReceiver('orders');
    await receiver.deferMessage(await receiveOne(receiver));
    await receiver.deadLetterMessage(await receiveOne(receiver));
    await receiveOne(receiver);
    expect(bus.counts('orders')).toMatchObject({ active: 1, locked: 1, deferred: 1, scheduled: 1, deadLettered: 1 });
    bus.purge();
    expect(bus.counts('orders')).toMatchObject({ active: 0, locked: 0, deferred: 0, scheduled: 0, deadLettered: 0 });
    expect(bus.clock.nextDue()).toBe(Infinity);
  });

  test('names what is wrong with its options', async () => {
    const { bus } = await startBroker();
    await expect(LocalServiceBus.start({ port: bus.port })).rejects.toThrow('Choose another port');
    await expect(LocalServiceBus.start({ tier: 'premium' as never })).rejects.toThrow(
      'one of Basic, Standard, Premium',
    );
    await expect(LocalServiceBus.start({ host: '' })).rejects.toThrow('host must be');
    expect(() => bus.counts('nowhere')).toThrow("no entity 'nowhere'");
  });
});
