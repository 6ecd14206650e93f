import fc from 'fast-check';
import { once } from 'node:events';
import { get } from 'node:https';
import rhea from 'rhea';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import WebSocket from 'ws';
import { receiveOne, startBroker } from './broker.js';
import { selfSigned } from './certificate.js';
import {
  ATTACH,
  attachReceiver,
  attachSender,
  BEGIN,
  CLOSE,
  converse,
  described,
  DETACH,
  dial,
  DISPOSITION,
  encode,
  END,
  flow,
  FLOW,
  frame,
  handshake,
  OPEN,
  rawFrame,
  symbol,
  transfer,
  TRANSFER,
  types,
  uint,
} from './raw-amqp.js';

const [ACCEPTED, REJECTED, RELEASED, MODIFIED] = [0x24, 0x25, 0x26, 0x27];
const message = (body: unknown, more = {}) => rhea.message.encode({ body, ...more });
const request = (operation: string, body: unknown) =>
  message(body, { message_id: 1, reply_to: 'me', application_properties: { operation: `com.microsoft:${operation}` } });
const settle = (first: number, last: number, outcome: unknown) =>
  frame(DISPOSITION, [true, uint(first), uint(last), false, outcome]);
const managementLinks = (path: string) => [
  attachSender(2, `${path}/$management`),
  attachReceiver(3, `${path}/$management`),
  flow(3, 100),
];

async function withQueue() {
  const broker = await startBroker();
  await broker.admin.createQueue('orders');
  return broker;
}

describe('other clients', () => {
  test('sign in with SASL PLAIN, and find every field of every frame', async () => {
    const { bus } = await withQueue();
    const { frames } = await converse(
      bus.port,
      ...handshake(),
      attachSender(0, 'amqps://localhost/orders'),
      transfer(0, 0, message('hello')),
      attachReceiver(1, 'orders'),
      flow(1, 1),
      settle(0, 0, described(ACCEPTED, [])),
      frame(DETACH, [uint(0), true]),
      frame(END, []),
      frame(CLOSE, []),
    );
    const lengths = Object.fromEntries(frames.map(({ code, fields }) => [code, fields.length]));
    expect(lengths).toMatchObject({
      [OPEN]: 10,
      [BEGIN]: 8,
      [ATTACH]: 14,
      [FLOW]: 11,
      [TRANSFER]: 11,
      [DISPOSITION]: 6,
      [DETACH]: 3,
      [END]: 1,
      [CLOSE]: 1,
    });
    expect([bus.stats.sends, bus.messages('orders')]).toEqual([1, []]);
    expect((await converse(bus.port, ...handshake({ key: 'wrong' }))).of(OPEN)).toEqual([]);
  });

  test('get back the AMQP types that they sent, even from a message that was changed', async () => {
    const { bus } = await withQueue();
    const typed = { small: types.wrap_byte(1), real: types.wrap_float(2), id: types.wrap_uuid(Buffer.alloc(16, 3)) };
    const added = types.wrap_long(Buffer.from('7fffffffffffffff', 'hex'));
    const { of } = await converse(
      bus.port,
      ...handshake(),
      attachSender(0, 'orders'),
      transfer(0, 0, message(1, { application_properties: typed })),
      attachReceiver(1, 'orders'),
      flow(1, 2),
      settle(0, 0, described(MODIFIED, [true, false, types.wrap_symbolic_map({ added })])),
    );
    const again = of(TRANSFER)[1]!.payload;
    for (const entry of Object.entries({ ...typed, added })) expect(again.includes(encode(...entry))).toBe(true);
    expect(bus.messages('orders')[0]?.applicationProperties).toMatchObject({ added: 2n ** 63n - 1n, real: 2 });
  });

  test('have a drain answered with no credit left, and a release cost no delivery', async () => {
    const { bus, send } = await withQueue();
    await send('orders', 1);
    const { of } = await converse(
      bus.port,
      ...handshake(),
      attachReceiver(1, 'orders'),
      flow(1, 1, { drain: true }),
      settle(0, 0, described(RELEASED, [])),
    );
    expect(of(FLOW).map(({ fields }) => fields.slice(5, 9))).toEqual([[1, 0, 0, true]]);
    expect(bus.messages('orders')).toMatchObject([{ state: 'active', deliveryCount: 0 }]);
  });

  test('get no more frames than they have room for', async () => {
    const { bus, send } = await withQueue();
    await send('orders', 'x'.repeat(2000), 'next');
    const peer = dial(bus.port);
    peer.write(
      ...handshake({ frameSize: 512, window: 2 }),
      attachReceiver(1, 'orders'),
      flow(1, 5, { window: 2 }),
      attachSender(0, 'orders'),
    );
    await peer.until(ATTACH, 2);
    expect([peer.of(TRANSFER).length, bus.counts('orders').locked]).toEqual([2, 1]);
    peer.write(flow(1, 5, { received: 2, drain: true }));
    await peer.until(FLOW, 2);
    const whole = Buffer.concat(peer.of(TRANSFER).flatMap(({ fields, payload }) => (fields[1] === 0 ? [payload] : [])));
    expect([String(rhea.message.decode(whole).body.content).length, bus.counts('orders').locked]).toEqual([2002, 2]);
  });

  test('list sessions and delete in batches', async () => {
    const { bus, admin, client, send, bodies } = await withQueue();
    await admin.createQueue('ordered', { requiresSession: true });
    await client.createSender('ordered').sendMessages(['a', 'b'].map((sessionId) => ({ body: 1, sessionId })));
    await send('orders', 1, 2, 3);
    const ask = async (path: string, operation: string, body: object) => {
      const { of } = await converse(
        bus.port,
        ...handshake(),
        ...managementLinks(path),
        transfer(2, 0, request(operation, body)),
      );
      return rhea.message.decode(of(TRANSFER)[0]!.payload);
    };
    const live = { 'last-updated-time': new Date(253_402_300_800_000), skip: 1, top: 5 };
    expect((await ask('ordered', 'get-message-sessions', live)).body).toEqual({ skip: 2, 'sessions-ids': ['b'] });
    await ask('orders', 'batch-delete-messages', { 'message-count': 2, 'enqueued-time-utc': new Date() });
    expect(bodies('orders')).toEqual([3]);
    expect((await ask('orders', 'peek-message', {})).application_properties).toMatchObject({ statusCode: 400 });
  });

  test('wait in vain for a close that is to be ignored', async () => {
    const { bus } = await withQueue();
    bus.faults.ignore('close');
    const { frames } = await converse(
      bus.port,
      ...handshake(),
      attachSender(0, 'orders'),
      frame(DETACH, [uint(0), true]),
      frame(END, []),
      frame(CLOSE, []),
    );
    expect(frames.at(-1)?.code).toBe(FLOW);
  });

  test('lose a link that is idle for ten minutes, and then a connection with no links', async () => {
    const { bus } = await withQueue();
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    onTestFinished(() => void vi.useRealTimers());
    const peer = dial(bus.port);
    peer.write(...handshake(), attachSender(0, 'orders'), attachSender(1, '$cbs'));
    await peer.until(FLOW, 2);
    const stayForMinutes = async (minutes: number) => {
      for (let minute = 0; minute < minutes; minute++) {
        peer.write(frame(FLOW, [...[0, 9, 0, 9, 1, 0, 0, 0].map(uint), false, true]));
        await peer.until(FLOW, peer.of(FLOW).length + 1);
        vi.advanceTimersByTime(60_000);
      }
    };
    await stayForMinutes(9);
    expect(bus.stats.links).toBe(1);
    await stayForMinutes(2);
    expect(bus.stats).toMatchObject({ links: 0, connections: 1 });
    await stayForMinutes(4);
    expect((await peer.until(CLOSE))[0]?.fields[0].condition).toBe('amqp:connection:forced');
  });
});

describe('transports', () => {
  test('carry AMQP, HTTP and WebSockets over TLS', async () => {
    const { key, cert } = selfSigned();
    const { bus, admin, connect } = await startBroker({ tls: { key, cert, amqpPort: 0, httpsPort: 0 } });
    await admin.createQueue('orders');
    const secure = { host: '127.0.0.1', servername: 'localhost', ca: cert };
    const signIn = { username: 'Send', password: 'local', reconnect: false };
    const connection = rhea
      .create_container()
      .connect({ ...secure, ...signIn, port: bus.tls!.amqpPort, transport: 'tls' });
    const sender = connection.on('disconnected', () => {}).open_sender('orders');
    await once(sender, 'sendable');
    sender.send({ body: 'by TLS' });

    const webSocketOptions = { webSocket: WebSocket, webSocketConstructorOptions: secure };
    const client = connect(bus.connectionString.replace(`:${bus.port}`, `:${bus.tls!.httpsPort}`), {
      webSocketOptions,
    });
    expect((await receiveOne(client.createReceiver('orders'))).body).toBe('by TLS');
    const [response] = await once(
      get({ ...secure, port: bus.tls!.httpsPort, path: '/orders', headers: { authorization: 'Bearer local' } }),
      'response',
    );
    expect(response.resume().statusCode).toBe(200);
  });

  test('carry WebSockets in the clear on the main port, at the one path', async () => {
    const { bus, connect } = await withQueue();
    class PlainWebSocket extends WebSocket {
      constructor(url: string, protocols: string[]) {
        super(url.replace('wss:', 'ws:'), protocols);
      }
    }
    const client = connect(bus.connectionString, { webSocketOptions: { webSocket: PlainWebSocket as never } });
    await client.createSender('orders').sendMessages({ body: 'x'.repeat(200_000) });
    expect((await receiveOne(client.createReceiver('orders'))).body).toHaveLength(200_000);
    await expect(once(new WebSocket(`ws://127.0.0.1:${bus.port}/other`), 'open')).rejects.toThrow('404');
  });
});

describe('bad input', () => {
  const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');

  test.each([
    ['a frame of four gigabytes', hex('ffffffff 02000000'), 'amqp:connection:framing-error'],
    ['a frame of no size', hex('00000000 02000000'), 'amqp:connection:framing-error'],
    ['an array of four billion nulls', rawFrame(hex('005313 f0 00000005 ffffffff 40')), 'amqp:decode-error'],
    ['a value nested 50,000 deep', rawFrame(Buffer.alloc(50_000)), 'amqp:decode-error'],
    ['a transfer on no link', transfer(9, 0, message(1)), 'amqp:session:unattached-handle'],
    [
      'a settlement of four billion deliveries',
      Buffer.concat([settle(0, 2 ** 32 - 1, described(ACCEPTED, [])), frame(CLOSE, [])]),
      undefined,
    ],
  ])('is answered at once: %s', async (_, bytes, condition) => {
    const { bus } = await startBroker();
    const answer = await converse(bus.port, ...handshake(), bytes);
    expect([answer.of(CLOSE).length, answer.condition]).toEqual([1, condition]);
  });

  test.each([
    ['application properties that are null', '005374 40 005377 40'],
    ['a key with no value', '005374 d1 00000007 00000001 a10161 005377 40'],
    ['a data section that is not binary', '005375 a10161'],
  ])('that would break a receiver is not stored: %s', async (_, bytes) => {
    const { bus } = await withQueue();
    const { of } = await converse(bus.port, ...handshake(), attachSender(0, 'orders'), transfer(0, 0, hex(bytes)));
    expect([of(DISPOSITION)[0]?.fields[4].descriptor.value, bus.messages('orders')]).toEqual([REJECTED, []]);
  });

  test('past the size of a link is refused, however many frames bring it', async () => {
    const { bus } = await withQueue();
    const part = (more: boolean) =>
      frame(TRANSFER, [uint(0), uint(0), Buffer.alloc(1), uint(0), false, more], Buffer.alloc(200_000));
    const { of } = await converse(
      bus.port,
      ...handshake(),
      attachSender(0, 'orders'),
      part(true),
      part(true),
      part(false),
    );
    expect(types.unwrap(of(DISPOSITION)[0]?.fields[4])[0].condition).toBe('amqp:link:message-size-exceeded');
  });

  test('in one message of a batch refuses the batch, and the link goes on', async () => {
    const { bus } = await withQueue();
    const batch = message(rhea.message.data_sections([message('good'), Buffer.from('bad')]));
    const { of } = await converse(
      bus.port,
      ...handshake(),
      attachSender(0, 'orders'),
      transfer(0, 0, batch, 0x80013700),
      transfer(0, 1, message('next')),
    );
    expect(of(DISPOSITION).map(({ fields }) => fields[4].descriptor.value)).toEqual([REJECTED, ACCEPTED]);
    expect(bus.messages('orders')).toMatchObject([{ body: 'next' }]);
  });

  const rich = message(
    { a: [1, 'b'] },
    {
      message_id: 'm',
      subject: 's',
      ttl: 60_000,
      absolute_expiry_time: new Date(1),
      group_id: 'g',
      application_properties: { n: 1, at: new Date(1) },
      message_annotations: { 'x-opt-partition-key': 'g', 'x-opt-scheduled-enqueue-time': new Date(1) },
    },
  );
  const opening = [
    ...handshake(),
    attachSender(0, 'events'),
    attachReceiver(1, 'events/Subscriptions/all'),
    flow(1, 5),
    ...managementLinks('events/Subscriptions/all'),
  ];
  const deadLetter = described(REJECTED, [
    described(0x1d, [symbol('com.microsoft:dead-letter'), null, { DeadLetterReason: 'r' }]),
  ]);
  const conversation = [
    ...opening,
    transfer(0, 0, rich),
    transfer(0, 1, message(rhea.message.data_sections([rich, rich]), {}), 0x80013700),
    settle(0, 0, described(MODIFIED, [true, false, { tried: 1 }])),
    settle(1, 2, deadLetter),
    transfer(2, 2, request('peek-message', { 'from-sequence-number': 0, 'message-count': 5 })),
  ];

  /** Whatever is said, the broker names the fault in the protocol's terms, and all that it stored can still be received. */
  async function expectToSurvive(conversations: fc.Arbitrary<Buffer[]>) {
    const { bus, admin } = await startBroker();
    await admin.createTopic('events', { defaultMessageTimeToLive: 'PT30S' });
    await admin.createSubscription('events', 'all');
    await admin.createRule('events', 'all', 'act', { sqlExpression: 'n > 0' }, { sqlExpression: 'SET n = n + 1' });
    const collect = [
      ...handshake(),
      ...['', '/$DeadLetterQueue'].flatMap((suffix, handle) => [
        attachReceiver(handle, `events/Subscriptions/all${suffix}`),
        flow(handle, 99),
      ]),
    ];
    await fc.assert(
      fc.asyncProperty(conversations, async (parts) => {
        expect((await converse(bus.port, ...parts)).condition).not.toBe('amqp:internal-error');
        bus.faults.loseLocks();
        const { active, deadLettered } = bus.counts('events/Subscriptions/all');
        const { of, condition } = await converse(bus.port, ...collect);
        expect([condition, of(TRANSFER).map(({ payload }) => rhea.message.decode(payload)).length]).toEqual([
          undefined,
          active + deadLettered,
        ]);
        bus.purge();
      }),
      { numRuns: Number(process.env.FUZZ_RUNS ?? 150) },
    );
    await expect.poll(() => bus.stats).toMatchObject({ connections: 0, links: 0 });
    expect(bus.stats.sends).toBeGreaterThan(0);
  }

  test('never breaks the broker: a conversation with damaged bytes', async () => {
    const whole = Buffer.concat(conversation);
    const damage = fc.tuple(fc.noBias(fc.integer({ min: 1, max: whole.length - 1 })), fc.nat(255));
    await expectToSurvive(
      fc.array(damage, { minLength: 1, maxLength: 4 }).map((changes) => {
        const bytes = Buffer.from(whole);
        for (const [index, value] of changes) bytes[index] = value;
        return [bytes];
      }),
    );
  });

  test('never breaks the broker: well-formed frames, sections and requests with any values', async () => {
    const leaf = fc.oneof(
      fc.constant(null),
      fc.boolean(),
      fc.nat(4),
      fc.integer(),
      fc.double({ min: -1e9, max: 1e9 }),
      fc.string(),
      fc.date({ noInvalidDate: true }),
      fc.uint8Array({ maxLength: 16 }),
    );
    const value = fc.oneof(
      leaf,
      fc.array(leaf, { maxLength: 2 }),
      fc.dictionary(fc.constantFrom('expression', 'message', 'n'), leaf),
    );
    const fields = fc.array(value, { maxLength: 14 });
    const names = fc.constantFrom(
      'from-sequence-number',
      'message-count',
      'lock-tokens',
      'messages',
      'sequence-numbers',
      'session-id',
      'rule-name',
      'rule-description',
      'skip',
      'top',
      'disposition-status',
    );
    const operations = fc.constantFrom(
      'peek-message',
      'renew-lock',
      'schedule-message',
      'update-disposition',
      'receive-by-sequence-number',
      'set-session-state',
      'add-rule',
      'enumerate-rules',
      'other',
    );
    const oddFrame = fc.oneof(
      fc.tuple(fc.integer({ min: OPEN, max: CLOSE }), fields).map(([code, items]) => frame(code, items)),
      fc
        .tuple(fc.integer({ min: 0x70, max: 0x78 }), fc.oneof(value, fields))
        .map(([code, content]) => transfer(0, 9, encode(described(code, content)))),
      fc
        .tuple(fc.integer({ min: ACCEPTED, max: MODIFIED }), fields)
        .map(([code, items]) => settle(0, 0, described(code, items))),
      fc
        .tuple(operations, fc.dictionary(names, value))
        .map(([operation, body]) => transfer(2, 9, request(operation, body))),
    );
    await expectToSurvive(
      fc.array(oddFrame, { minLength: 1, maxLength: 4 }).map((odd) => [...opening, transfer(0, 0, rich), ...odd]),
    );
  });
});
