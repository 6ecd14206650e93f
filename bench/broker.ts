// The embedded broker's own cost. The client here only writes prepared frames and counts the answers, so that the
// process's CPU time is the broker's; an SDK client would cost several times more and hide any growth.
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { LocalServiceBus } from 'nestjs-service-bus-binder/local';
import rhea from 'rhea';
import type { Writer } from 'rhea/typings/types.js';

const BATCH = 500;
const BODY = Buffer.alloc(256, 'x');
const WARM_UP = 50_000;
/** One long run, which turns the larger backlog over once: a median of short ones would leave out the big collections. */
const MEASURED = 500_000;
const RUNS = 5;
const BATCH_FORMAT = 0x80013700;
const WINDOW = 2 ** 31 - 1;
const Frame = { open: 0x10, begin: 0x11, attach: 0x12, flow: 0x13, transfer: 0x14, disposition: 0x15, saslInit: 0x41 };
const types = rhea.types as typeof rhea.types & { Writer: typeof Writer };
const uint = (value: number): unknown => types.wrap_uint(value);

/** The time to start, and the CPU for one message's whole life (send, deliver, complete) at two backlogs. */
export async function measureBroker(): Promise<{ name: string; value: number; unit: string }[]> {
  const start = await medianOf(async () => {
    const before = performance.now();
    const bus = await LocalServiceBus.start();
    const took = performance.now() - before;
    await bus.close();
    return took;
  });
  return [
    { name: 'Broker start, once loaded', value: start, unit: 'ms' },
    { name: 'Broker CPU per message, backlog of 10,000', value: await costAt(10_000), unit: 'µs' },
    { name: 'Broker CPU per message, backlog of 500,000', value: await costAt(500_000), unit: 'µs' },
  ];
}

async function costAt(backlog: number): Promise<number> {
  const bus = await LocalServiceBus.start();
  try {
    // With a time to live, every message of the backlog also has a deadline.
    await bus.administrationClient().createQueue('backlog', { defaultMessageTimeToLive: 'P7D' });
    const client = new FrameClient(connect(bus.port, '127.0.0.1').setNoDelay(), 'backlog');
    for (let sent = 0; sent < backlog; sent += BATCH) await client.sendBatch();
    const run = async (messages: number): Promise<number> => {
      const before = process.cpuUsage();
      for (let done = 0; done < messages; done += BATCH) {
        await client.sendBatch();
        await client.completeBatch();
      }
      const { user, system } = process.cpuUsage(before);
      return (user + system) / messages;
    };
    await run(WARM_UP);
    const cost = await run(MEASURED);
    const { active, locked } = bus.counts('backlog');
    if (active !== backlog || locked > 0)
      throw new Error(`The backlog is ${active} with ${locked} locked, not ${backlog}.`);
    return cost;
  } finally {
    await bus.close();
  }
}

async function medianOf(measure: () => Promise<number>): Promise<number> {
  const values: number[] = [];
  while (values.length < RUNS) values.push(await measure());
  return values.sort((one, other) => one - other)[RUNS >> 1] as number;
}

class FrameClient {
  readonly #batch: Buffer;
  readonly #seen = new Map<number | undefined, number>();
  #unread: Buffer = Buffer.alloc(0);
  #sent = 0;
  #received = 0;

  constructor(
    private readonly socket: Socket,
    queue: string,
  ) {
    const messages = Array.from({ length: BATCH }, (_, index) =>
      rhea.message.encode({
        message_id: `message-${index}`,
        application_properties: { region: 'EU' },
        body: rhea.message.data_section(BODY),
      }),
    );
    this.#batch = rhea.message.encode({ body: rhea.message.data_sections(messages) });
    socket.on('data', (chunk: Buffer) => this.#count(chunk));
    socket.write('AMQP\x03\x01\x00\x00');
    this.#write(Frame.saslInit, [types.wrap_symbol('PLAIN'), Buffer.from('\0RootManageSharedAccessKey\0local')]);
    socket.write('AMQP\x00\x01\x00\x00');
    this.#write(Frame.open, ['bench']);
    this.#write(Frame.begin, [null, uint(0), uint(WINDOW), uint(WINDOW)]);
    this.#write(Frame.attach, ['out', uint(0), false, null, null, null, types.wrap_described([queue], 0x29)]);
    this.#write(Frame.attach, ['in', uint(1), true, null, types.wrap_ubyte(1), types.wrap_described([queue], 0x28)]);
  }

  async sendBatch(): Promise<void> {
    this.#write(Frame.transfer, [uint(0), uint(this.#sent++), Buffer.alloc(1), uint(BATCH_FORMAT)], this.#batch);
    await this.#expect(Frame.disposition, 1);
  }

  async completeBatch(): Promise<void> {
    const first = this.#received;
    this.#received += BATCH;
    this.#write(Frame.flow, [first, WINDOW, this.#sent, WINDOW, 1, first, BATCH].map(uint));
    await this.#expect(Frame.transfer, BATCH);
    this.#write(Frame.disposition, [
      true,
      uint(first),
      uint(this.#received - 1),
      false,
      types.wrap_described([], 0x24),
    ]);
    await this.#expect(Frame.disposition, 1);
  }

  async #expect(code: number, count: number): Promise<void> {
    this.#seen.clear();
    while ((this.#seen.get(code) ?? 0) < count) await once(this.socket, 'data');
  }

  #write(code: number, fields: unknown[], payload: Buffer = Buffer.alloc(0)): void {
    const writer = new types.Writer();
    writer.write(types.wrap_described(fields, code));
    const header = Buffer.from([0, 0, 0, 0, 2, code === Frame.saslInit ? 1 : 0, 0, 0]);
    const frame = Buffer.concat([header, writer.toBuffer(), payload]);
    frame.writeUInt32BE(frame.length);
    this.socket.write(frame);
  }

  #count(chunk: Buffer): void {
    const bytes = Buffer.concat([this.#unread, chunk]);
    let position = 0;
    while (bytes.length - position >= 8) {
      const isProtocolHeader = bytes[position] !== 0;
      const size = isProtocolHeader ? 8 : bytes.readUInt32BE(position);
      if (position + size > bytes.length) break;
      const code = size > 8 ? bytes[position + 10] : undefined;
      this.#seen.set(code, (this.#seen.get(code) ?? 0) + 1);
      position += size;
    }
    this.#unread = bytes.subarray(position);
  }
}
