import Long from 'long';
import { describe, expect, test } from 'vitest';
import { NO_RENEWAL, receiveOne, refusal, startBroker } from './broker.js';

const DEAD = { subQueueType: 'deadLetter' } as const;

describe('a queue', () => {
  test('delivers a message with its fields and typed properties, and forgets it when completed', async () => {
    const { bus, admin, client } = await startBroker();
    await admin.createQueue('orders');
    const fields = { messageId: 'm', correlationId: 7, subject: 's', to: 't', replyTo: 'r', contentType: 'a/b' };
    const applicationProperties = { text: 'é', whole: -3, half: 0.5, yes: true, none: null, at: new Date(5) };
    await client
      .createSender('ORDERS')
      .sendMessages({ body: { id: 1 }, ...fields, applicationProperties, partitionKey: 'p', timeToLive: 90_000 });

    const receiver = client.createReceiver('orders', { skipConvertingDate: true });
    const message = await receiveOne(receiver);
    expect(message).toMatchObject({
      body: { id: 1 },
      ...fields,
      applicationProperties,
      partitionKey: 'p',
      timeToLive: 90_000,
      deliveryCount: 0,
    });
    expect(message.sequenceNumber?.toNumber()).toBe(1);
    expect(bus.counts('orders')).toMatchObject({ active: 0, locked: 1, receivers: 1 });
    await receiver.completeMessage(message);
    expect(bus.messages('orders')).toEqual([]);
  });

  test('passes on the header, annotations and footer of an AMQP message', async () => {
    const { admin, client } = await startBroker();
    await admin.createQueue('orders');
    const header = { durable: false, firstAcquirer: false, priority: 20, timeToLive: 100 * 86_400_000 };
    const parts = { header, messageAnnotations: { mine: 1 }, footer: { last: 2 } };
    await client.createSender('orders').sendMessages({ body: [[1], [2]], bodyType: 'sequence', ...parts });
    const message = await receiveOne(client.createReceiver('orders'));
    expect(message).toMatchObject({ body: [[1], [2]], _rawAmqpMessage: parts });
  });

  test('gives an id to a message that has none, and keeps it across deliveries', async () => {
    const { admin, client, send } = await startBroker();
    await admin.createQueue('orders');
    await send('orders', 1);
    const receiver = client.createReceiver('orders');
    const first = await receiveOne(receiver);
    await receiver.abandonMessage(first, { changed: true });
    expect(first.messageId).toMatch(/^[0-9a-f]{32}$/);
    expect((await receiveOne(receiver)).messageId).toBe(first.messageId);
  });

  test('keeps thousands of batched messages in order, and shares them between receivers', async () => {
    const { bus, admin, client, send } = await startBroker();
    await admin.createQueue('orders');
    const seen: number[][] = [[], []];
    for (const own of seen) {
      client
        .createReceiver('orders', { receiveMode: 'receiveAndDelete' })
        .subscribe(
          { processMessage: async ({ body }) => void own.push(body), processError: async () => {} },
          { maxConcurrentCalls: 50 },
        );
    }
    await expect.poll(() => bus.stats.receivers).toBe(2);
    const all = Array.from({ length: 2200 }, (_, index) => index);
    await send('orders', ...all.slice(0, 1100));
    await send('orders', ...all.slice(1100));
    await expect.poll(() => seen.flat().length).toBe(all.length);
    expect(seen.flat().sort((a, b) => a - b)).toEqual(all);
    for (const own of seen) expect([own.length > 0, own]).toEqual([true, own.toSorted((a, b) => a - b)]);
  });

  test('puts an abandoned message back in front, and dead-letters it after the last delivery', async () => {
    const { admin, client, send } = await startBroker();
    await admin.createQueue('orders', { maxDeliveryCount: 2 });
    await send('orders', 'first', 'second');
    const receiver = client.createReceiver('orders');
    await receiver.abandonMessage(await receiveOne(receiver), { tried: 1 });
    const again = await receiveOne(receiver);
    expect(again).toMatchObject({ body: 'first', deliveryCount: 1, applicationProperties: { tried: 1 } });
    await receiver.abandonMessage(again);

    expect((await receiveOne(receiver)).body).toBe('second');
    const dead = await receiveOne(client.createReceiver('orders', DEAD));
    expect(dead).toMatchObject({ body: 'first', deadLetterReason: 'MaxDeliveryCountExceeded' });
  });

  test('dead-letters with a reason, once, and counts no more deliveries', async () => {
    const { admin, client, send } = await startBroker();
    await admin.createQueue('orders');
    await send('orders', 1);
    const receiver = client.createReceiver('orders');
    const why = { deadLetterReason: 'Bad', deadLetterErrorDescription: 'Very' };
    await receiver.deadLetterMessage(await receiveOne(receiver), { ...why, by: 'me' });
    const deadLetters = client.createReceiver('orders', DEAD);
    const dead = await receiveOne(deadLetters);
    expect(dead).toMatchObject({ ...why, applicationProperties: { by: 'me' } });
    await deadLetters.abandonMessage(dead);
    const again = await receiveOne(deadLetters);
    expect(again.deliveryCount).toBe(0);
    await expect(deadLetters.deadLetterMessage(again)).rejects.toThrow('cannot be dead-lettered again');
    await expect(send('orders/$DeadLetterQueue', 1)).rejects.toThrow('cannot be sent');
  });

  test('answers each of several settlements of one tick with its own outcome', async () => {
    const { bus, admin, client, send } = await startBroker();
    await admin.createQueue('orders');
    await send('orders', 1);
    const receiver = client.createReceiver('orders', NO_RENEWAL);
    const stale = await receiveOne(receiver);
    await bus.advance('61s');
    const fresh = await receiveOne(receiver);
    const results = await Promise.allSettled([receiver.completeMessage(stale), receiver.completeMessage(fresh)]);
    expect(results).toMatchObject([{ reason: { code: 'MessageLockLost' } }, { status: 'fulfilled' }]);
  });

  test('renews a lock, and takes the message back when it runs out', async () => {
    const { bus, admin, client, send } = await startBroker({ clockOffset: -20_000 });
    await admin.createQueue('orders');
    await send('orders', 1);
    const receiver = client.createReceiver('orders', NO_RENEWAL);
    const before = Date.now();
    const message = await receiveOne(receiver);
    expect(message.lockedUntilUtc?.getTime()).toSatisfy(
      (until) => until >= before + 40_000 && until <= Date.now() + 40_000,
    );
    await bus.advance('40s');
    await receiver.renewMessageLock(message);
    await bus.advance('40s');
    expect(bus.counts('orders').locked).toBe(1);
    await bus.advance('21s');
    expect(bus.messages('orders')).toMatchObject([{ state: 'active', deliveryCount: 1 }]);
    await expect(receiver.renewMessageLock(message)).rejects.toEqual(refusal('MessageLockLost'));
  });

  test.each([
    ['kept', 'locked'],
    ['released', 'active'],
  ] as const)('has the locks of a closed receiver %s', async (locksAfterClose, state) => {
    const { bus, admin, client, send } = await startBroker({ locksAfterClose });
    await admin.createQueue('orders');
    await send('orders', 1);
    const receiver = client.createReceiver('orders');
    const message = await receiveOne(receiver);
    await receiver.close();
    expect(bus.messages('orders')).toMatchObject([{ state, deliveryCount: 0 }]);
    const [late] = await Promise.allSettled([client.createReceiver('orders').completeMessage(message)]);
    expect(late.status).toBe(locksAfterClose === 'kept' ? 'fulfilled' : 'rejected');
  });

  test('sets a deferred message aside until it is asked for by number', async () => {
    const { bus, admin, client, send } = await startBroker();
    await admin.createQueue('orders');
    await send('orders', 'later', 'now');
    const receiver = client.createReceiver('orders');
    await receiver.deferMessage(await receiveOne(receiver));
    expect(bus.counts('orders')).toMatchObject({ active: 1, deferred: 1 });
    expect(await receiver.peekMessages(5)).toMatchObject([{ state: 'deferred' }, { state: 'active' }]);

    const [deferred] = await receiver.receiveDeferredMessages(Long.ONE);
    await expect(receiver.receiveDeferredMessages(Long.ONE)).rejects.toEqual(refusal('MessageNotFound'));
    await receiver.abandonMessage(deferred!);
    const [again] = await receiver.receiveDeferredMessages(Long.ONE);
    await receiver.deadLetterMessage(again!, { deadLetterReason: 'Late', deadLetterErrorDescription: 'Too' });
    expect(bus.counts('orders')).toMatchObject({ active: 1, locked: 0, deferred: 0, deadLettered: 1 });
    expect(await client.createReceiver('orders', DEAD).peekMessages(1)).toMatchObject([{ deadLetterReason: 'Late' }]);
  });

  test('peeks at no more than 250, and goes on from there', async () => {
    const { admin, client, send } = await startBroker();
    await admin.createQueue('orders');
    await send('orders', ...Array.from({ length: 260 }, (_, index) => index));
    const receiver = client.createReceiver('orders');
    expect(await receiver.peekMessages(1000)).toHaveLength(250);
    expect(await receiver.peekMessages(1000)).toHaveLength(10);
    expect(await receiver.peekMessages(1000)).toEqual([]);
  });

  test('holds a scheduled message until it is due, and then gives it a new number and a whole lock', async () => {
    const { bus, admin, client } = await startBroker();
    await admin.createQueue('orders');
    const sender = client.createSender('orders');
    const numbers = await sender.scheduleMessages(
      [{ body: 'kept' }, { body: 'cancelled' }],
      new Date(Date.now() + 60_000),
    );
    await sender.cancelScheduledMessages(numbers[1]!);
    const receiver = client.createReceiver('orders', NO_RENEWAL);
    expect(await receiver.peekMessages(5)).toMatchObject([{ body: 'kept', state: 'scheduled' }]);

    const receiving = receiveOne(receiver);
    await expect.poll(() => bus.stats.receivers).toBe(1);
    await bus.advance('1h');
    const message = await receiving;
    expect([message.body, message.sequenceNumber?.toNumber(), message.deliveryCount]).toEqual(['kept', 3, 0]);
    expect(message.state).toBe('scheduled');
    await receiver.completeMessage(message);
    await expect(sender.cancelScheduledMessages(numbers[0]!)).rejects.toEqual(refusal('MessageNotFound'));
  });

  test('expires messages by the shortest time to live, and spares one that is locked', async () => {
    const { bus, admin, client, bodies } = await startBroker();
    await admin.createQueue('orders', {
      defaultMessageTimeToLive: 'PT2M',
      lockDuration: 'PT5M',
      deadLetteringOnMessageExpiration: true,
    });
    await client
      .createSender('orders')
      .sendMessages([
        { body: 'locked', timeToLive: 3_600_000 },
        { body: 'default' },
        { body: 'short', timeToLive: 30_000 },
      ]);
    const receiver = client.createReceiver('orders', NO_RENEWAL);
    const locked = await receiveOne(receiver);
    expect(locked.timeToLive).toBe(120_000);
    await bus.advance('1m');
    expect(bodies('orders')).toEqual(['locked', 'default']);
    await bus.advance('2m');
    expect(bodies('orders')).toEqual(['locked']);
    await receiver.abandonMessage(locked);
    await bus.advance('30d');
    const reasons = bus.messages('orders/$DeadLetterQueue').map((dead) => dead.applicationProperties.DeadLetterReason);
    expect(reasons).toEqual(Array(3).fill('TTLExpiredException'));
  });

  test('keeps dead letters by sequence number, in whatever order they expire', async () => {
    const { bus, admin, client, bodies } = await startBroker();
    await admin.createQueue('orders', { deadLetteringOnMessageExpiration: true });
    const minutesOf = (body: number) => 10 + ((body * 37) % 100) * 10;
    const all = Array.from({ length: 1000 }, (_, index) => index);
    await client
      .createSender('orders')
      .sendMessages(all.map((body) => ({ body, timeToLive: minutesOf(body) * 60_000 })));
    await bus.advance('505m');
    expect(bodies('orders')).toEqual(all.filter((body) => minutesOf(body) > 505));
    await bus.advance('505m');
    expect(bodies('orders/$DeadLetterQueue')).toEqual(all);
  });

  test('drops a repeated id within the window, and tells nobody', async () => {
    const { bus, admin, client, bodies } = await startBroker();
    await admin.createQueue('orders', {
      requiresDuplicateDetection: true,
      duplicateDetectionHistoryTimeWindow: 'PT1M',
    });
    const sender = client.createSender('orders');
    for (const body of [0, 40, 80, 120]) {
      await sender.sendMessages({ body, messageId: 'same' });
      await bus.advance('40s');
    }
    expect(bodies('orders')).toEqual([0, 80]);
  });

  test('is deleted when idle, but not while a receiver waits', async () => {
    const { bus, admin, client, send } = await startBroker();
    for (const name of ['idle', 'awaited']) await admin.createQueue(name, { autoDeleteOnIdle: 'PT5M' });
    const seen: unknown[] = [];
    client
      .createReceiver('awaited')
      .subscribe(
        { processMessage: async ({ body }) => void seen.push(body), processError: async () => {} },
        { maxConcurrentCalls: 2 },
      );
    await send('awaited', 1);
    // Completed, or its lock would run out in the jump, and its redelivery use up the credit.
    await expect.poll(() => [seen, bus.messages('awaited')]).toEqual([[1], []]);
    await bus.advance('6m');
    expect(bus.entities().map(({ path }) => path)).toEqual(['awaited']);
  });
});

describe('what Azure refuses', () => {
  test('an entity that is missing or disabled', async () => {
    const { admin, client, send } = await startBroker();
    await expect(send('nowhere', 1)).rejects.toEqual(refusal('MessagingEntityNotFound', 'nowhere'));
    await admin.createQueue('deaf', { status: 'SendDisabled' });
    await admin.createQueue('mute', { status: 'ReceiveDisabled' });
    await expect(send('deaf', 1)).rejects.toEqual(refusal('MessagingEntityDisabled'));
    await send('mute', 1);
    await expect(receiveOne(client.createReceiver('mute'))).rejects.toEqual(refusal('MessagingEntityDisabled'));
  });

  test('a receiver whose entity is disabled or deleted under it, and a lock from before an update', async () => {
    const { bus, admin, client, send } = await startBroker();
    const queue = await admin.createQueue('orders');
    await send('orders', 1);
    const receiver = client.createReceiver('orders');
    const message = await receiveOne(receiver);
    await admin.updateQueue({ ...queue, maxDeliveryCount: 5 });
    await expect(receiver.completeMessage(message)).rejects.toEqual(refusal('MessageLockLost'));
    await admin.updateQueue({ ...queue, status: 'ReceiveDisabled' });
    expect(bus.stats).toMatchObject({ senders: 1, receivers: 0 });
    await admin.deleteQueue('orders');
    expect(bus.stats.links).toBe(0);
  });

  test('messages, properties and batches past the limits of the tier', async () => {
    const { admin, client, send } = await startBroker();
    await admin.createQueue('orders');
    const sender = client.createSender('orders');
    await expect(sender.sendMessages({ body: Buffer.alloc(300_000) })).rejects.toEqual(refusal('MessageSizeExceeded'));
    const large = { body: 1, applicationProperties: { large: 'x'.repeat(33_000) } };
    await expect(sender.sendMessages(large)).rejects.toEqual(refusal('QuotaExceeded'));
    await expect(send('orders', ...Array(4501).fill(0))).rejects.toEqual(refusal('QuotaExceeded', '4500'));
    await sender.sendMessages({ body: Buffer.alloc(250_000) });
  });

  test('nothing about a message of many frames that Premium allows', async () => {
    const { admin, client } = await startBroker({ tier: 'Premium' });
    await admin.createQueue('orders', { maxMessageSizeInKilobytes: 10_240 });
    const body = Buffer.alloc(5_000_000, 'abcdefg');
    await client.createSender('orders').sendMessages({ body });
    const received = await receiveOne(client.createReceiver('orders', { skipParsingBodyAsJson: true }));
    expect(body.equals(received.body)).toBe(true);
  });

  test('a batch with several keys on a partitioned entity', async () => {
    const { admin, client } = await startBroker();
    await admin.createQueue('orders', { enablePartitioning: true });
    const sender = client.createSender('orders');
    const batchOf = (...keys: string[]) => keys.map((partitionKey) => ({ body: 1, partitionKey }));
    await sender.sendMessages(batchOf('a', 'a'));
    await sender.sendMessages({ body: 1, sessionId: '', partitionKey: 'a' });
    await expect(sender.sendMessages(batchOf('a', 'b'))).rejects.toThrow('distinct SessionId, PartitionKey');
  });
});

describe('a topic', () => {
  test('gives each subscription what its rules select, with a copy for each action', async () => {
    const { bus, admin, client, bodies } = await startBroker();
    await admin.createTopic('orders');
    await admin.createSubscription('orders', 'all');
    await admin.createSubscription('orders', 'eu', {
      defaultRuleOptions: { name: 'eu', filter: { sqlExpression: 'region = @r', sqlParameters: { '@r': 'EU' } } },
    });
    await admin.createRule('orders', 'eu', 'two', { subject: 'new', applicationProperties: { size: 2 } });
    await admin.createRule(
      'orders',
      'eu',
      'mark',
      { sqlExpression: "sys.Label = 'big'" },
      { sqlExpression: "SET size = size + 1; REMOVE region; SET sys.To = 'x'" },
    );
    await client.createSender('orders').sendMessages([
      { body: 'both', subject: 'new', applicationProperties: { region: 'EU', size: 2 } },
      { body: 'text', subject: 'new', applicationProperties: { size: '2' } },
      { body: 'number', subject: 'new', applicationProperties: { SIZE: 2 } },
      { body: 'acted', subject: 'big', applicationProperties: { region: 'EU', size: 9 } },
    ]);
    expect(bodies('orders/Subscriptions/all')).toHaveLength(4);
    expect(bodies('orders/Subscriptions/eu')).toEqual(['both', 'number', 'acted', 'acted']);
    const copies = (await client.createReceiver('orders', 'eu').peekMessages(9)).slice(2);
    expect(copies.map(({ to, applicationProperties }) => [to, applicationProperties])).toEqual([
      ['x', { size: 10, RuleName: 'mark' }],
      [undefined, { region: 'EU', size: 9 }],
    ]);
    await expect(receiveOne(client.createReceiver('orders'))).rejects.toThrow('cannot be received from a topic');
    bus.purge();
    expect((await admin.getTopicRuntimeProperties('orders')).sizeInBytes).toBe(0);
  });

  test('dead-letters a message on which a filter fails, and keeps scheduled messages itself', async () => {
    const { bus, admin, client } = await startBroker();
    await admin.createTopic('orders');
    await admin.createSubscription('orders', 'odd', {
      defaultRuleOptions: { name: 'r', filter: { sqlExpression: '1 / size = 1' } },
    });
    await client
      .createSender('orders')
      .scheduleMessages({ body: 1, applicationProperties: { size: 0 } }, new Date(Date.now() + 60_000));
    expect(bus.entities()).toMatchObject([{ scheduled: 1 }, { scheduled: 0, deadLettered: 0 }]);
    await bus.advance('2m');
    expect(bus.entities()).toMatchObject([{ scheduled: 0 }, { active: 0, deadLettered: 1 }]);
  });

  test('does not keep a subscription from being idle by sending to it', async () => {
    const { bus, admin, client, send } = await startBroker();
    await admin.createTopic('orders', { autoDeleteOnIdle: 'PT5M' });
    for (const name of ['unread', 'peeked'])
      await admin.createSubscription('orders', name, { autoDeleteOnIdle: 'PT5M' });
    await bus.advance('4m');
    await send('orders', 1);
    await client.createReceiver('orders', 'peeked').peekMessages(1);
    await bus.advance('2m');
    expect(bus.entities().map(({ path }) => path)).toEqual(['orders', 'orders/Subscriptions/peeked']);
    await bus.advance('4m');
    expect(bus.entities()).toEqual([]);
  });

  test('has its rules managed over AMQP by a client that may only listen', async () => {
    const { bus, admin, connect } = await startBroker();
    await admin.createTopic('orders');
    await admin.createSubscription('orders', 'billing');
    const rules = connect(bus.connectionStringFor(['Listen'])).createRuleManager('orders', 'billing');
    const correlation = {
      replyToSessionId: 's',
      applicationProperties: { n: 2, half: 0.5, big: 2 ** 40, t: 'x', b: true, at: new Date(9) },
    };
    await rules.createRule('a', { sqlExpression: 'n > 1' }, { sqlExpression: 'SET m = 1' });
    await rules.createRule('b', correlation);
    await expect(rules.createRule('A', { sqlExpression: '1=1' })).rejects.toEqual(
      refusal('MessagingEntityAlreadyExists'),
    );
    await expect(rules.createRule('c', { sqlExpression: 'n >' })).rejects.toThrow('parsing');
    await rules.deleteRule('$Default');
    const listed = [];
    for await (const rule of rules.listRules()) listed.push(rule);
    expect(listed).toMatchObject([
      { name: 'a', filter: { sqlExpression: 'n > 1' }, action: { sqlExpression: 'SET m = 1' } },
      { name: 'b', filter: correlation },
    ]);
  });
});

describe('forwarding', () => {
  test('goes four hops and no further, and leaves nothing to receive at the source', async () => {
    const { bus, admin, client, send, bodies } = await startBroker();
    await admin.createQueue('q0');
    for (let hop = 1; hop <= 5; hop++) await admin.createQueue(`q${hop}`, { forwardTo: `q${hop - 1}` });
    await send('q4', 'near');
    await send('q5', 'far');
    expect(bodies('q0')).toEqual(['near']);
    expect(bus.messages('q1/$DeadLetterQueue')).toMatchObject([
      { applicationProperties: { DeadLetterReason: 'MaxTransferHopCountExceeded' } },
    ]);
    await expect(receiveOne(client.createReceiver('q1'))).rejects.toThrow('auto-forwarding');
  });

  test('from a subscription to its own topic ends at the limit of hops', async () => {
    const { bus, admin, send } = await startBroker();
    await admin.createTopic('orders');
    await admin.createSubscription('orders', 'loop', { forwardTo: 'orders' });
    await send('orders', 1);
    expect(bus.counts('orders/Subscriptions/loop')).toMatchObject({ active: 0, deadLettered: 1 });
  });

  test('stays broken for a target that was made again, until the source is updated', async () => {
    const { admin, send, bodies } = await startBroker();
    await admin.createQueue('target');
    const source = await admin.createQueue('source', { forwardTo: 'target' });
    await admin.deleteQueue('target');
    await admin.createQueue('target');
    await send('source', 'before');
    await admin.updateQueue(source);
    await send('source', 'after');
    expect([bodies('source/$DeadLetterQueue'), bodies('target')]).toEqual([['before'], ['after']]);
  });

  test('says where a forwarded dead letter came from', async () => {
    const { admin, client, send } = await startBroker();
    await admin.createQueue('failures');
    await admin.createQueue('orders', { forwardDeadLetteredMessagesTo: 'failures' });
    await send('orders', 1);
    const receiver = client.createReceiver('orders');
    await receiver.deadLetterMessage(await receiveOne(receiver));
    expect((await receiveOne(client.createReceiver('failures'))).deadLetterSource).toBe('orders');
  });
});

describe('sessions', () => {
  async function withSessions(...sessionIds: string[]) {
    const broker = await startBroker();
    await broker.admin.createQueue('orders', { requiresSession: true });
    const sender = broker.client.createSender('orders');
    for (const [body, sessionId] of sessionIds.entries()) await sender.sendMessages({ body, sessionId });
    return { ...broker, sender };
  }

  test('have one holder at a time, and keep their order and state for the next', async () => {
    const { client } = await withSessions('a', 'b', 'a');
    const first = await client.acceptNextSession('orders');
    expect([first.sessionId, (await client.acceptNextSession('orders')).sessionId]).toEqual(['a', 'b']);
    await expect(client.acceptSession('orders', 'a')).rejects.toEqual(refusal('SessionCannotBeLocked'));
    await first.setSessionState({ step: 1 });
    await receiveOne(first);
    await first.close();

    const second = await client.acceptSession('orders', 'a');
    expect(await second.getSessionState()).toEqual({ step: 1 });
    expect(await second.peekMessages(9)).toMatchObject([{ body: 0 }, { body: 2 }]);
    expect(await second.receiveMessages(2)).toMatchObject([{ body: 0, deliveryCount: 0 }, { body: 2 }]);
  });

  test('are waited for, until one comes or the time is up', async () => {
    const { bus, client, connect, sender } = await withSessions();
    const impatient = connect(bus.connectionString, { retryOptions: { maxRetries: 0, timeoutInMs: 300 } });
    await expect(impatient.acceptNextSession('orders')).rejects.toEqual(refusal('ServiceTimeout'));
    const accepting = client.acceptNextSession('orders');
    await expect.poll(() => bus.counts('orders').receivers).toBe(1);
    await sender.sendMessages({ body: 1, sessionId: 'late' });
    expect((await accepting).sessionId).toBe('late');
  });

  test('are lost when their lock runs out, which costs each held message a delivery', async () => {
    const { bus, client } = await withSessions('a');
    const session = await client.acceptSession('orders', 'a', NO_RENEWAL);
    const message = await receiveOne(session);
    await bus.advance('40s');
    await session.renewSessionLock();
    await bus.advance('40s');
    expect(bus.counts('orders').locked).toBe(1);
    await bus.advance('21s');
    const next = await client.acceptNextSession('orders');
    expect((await receiveOne(next)).deliveryCount).toBe(1);
    await expect(session.completeMessage(message)).rejects.toEqual(refusal('SessionLockLost'));
  });

  test('hold deferred messages too', async () => {
    const { bus, client } = await withSessions('a');
    const session = await client.acceptNextSession('orders');
    await session.deferMessage(await receiveOne(session));
    const [deferred] = await session.receiveDeferredMessages(Long.ONE);
    await session.completeMessage(deferred!);
    expect(bus.messages('orders')).toEqual([]);
  });

  test('are required of senders and receivers; a subscription dead-letters what has none', async () => {
    const { bus, admin, client, send } = await withSessions();
    await expect(send('orders', 1)).rejects.toThrow('SessionId was not set');
    await expect(receiveOne(client.createReceiver('orders'))).rejects.toThrow('requires sessions');
    await admin.createTopic('events');
    await admin.createSubscription('events', 'ordered', { requiresSession: true });
    await send('events', 1);
    expect(bus.counts('events/Subscriptions/ordered')).toMatchObject({ active: 0, deadLettered: 1 });
  });
});
