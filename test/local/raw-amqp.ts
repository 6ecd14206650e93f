// A client that writes whatever frames it is told to, for what no well-behaved library would send.
import { once } from 'node:events';
import { connect } from 'node:net';
import rhea from 'rhea';
import { onTestFinished } from 'vitest';

export const types: any = rhea.types;
export const { wrap_uint: uint, wrap_symbol: symbol, wrap_ubyte: ubyte } = types;
export const described = (code: number, value: unknown) => types.wrap_described(value, code);
export const [OPEN, BEGIN, ATTACH, FLOW, TRANSFER, DISPOSITION, DETACH, END, CLOSE] = Array.from(
  { length: 9 },
  (_, index) => 0x10 + index,
) as [number, number, number, number, number, number, number, number, number];

export function encode(...values: unknown[]): Buffer {
  const writer = new types.Writer();
  for (const value of values) writer.write(types.wrap(value));
  return writer.toBuffer();
}

export function rawFrame(body: Buffer, type = 0): Buffer {
  const header = Buffer.from([0, 0, 0, 0, 2, type, 0, 0]);
  header.writeUInt32BE(8 + body.length);
  return Buffer.concat([header, body]);
}

export const frame = (code: number, fields: unknown[], payload: Buffer = Buffer.alloc(0)) =>
  rawFrame(Buffer.concat([encode(described(code, fields)), payload]), code >= 0x40 ? 1 : 0);

export const handshake = ({ key = 'local', frameSize = 65_536, window = 1000 } = {}) => [
  Buffer.from('AMQP\x03\x01\x00\x00'),
  frame(0x41, [symbol('PLAIN'), Buffer.from(`\0RootManageSharedAccessKey\0${key}`)]),
  Buffer.from('AMQP\x00\x01\x00\x00'),
  frame(OPEN, ['test', null, uint(frameSize)]),
  frame(BEGIN, [null, uint(0), uint(window), uint(1000)]),
];

export const attachSender = (handle: number, address: string) =>
  frame(ATTACH, [`s${handle}`, uint(handle), false, null, null, null, described(0x29, [address]), null, null, uint(0)]);

export const attachReceiver = (handle: number, address: string) =>
  frame(ATTACH, [
    `r${handle}`,
    uint(handle),
    true,
    ubyte(0),
    ubyte(1),
    described(0x28, [address]),
    described(0x29, ['me']),
  ]);

export const flow = (handle: number, credit: number, { drain = false, window = 1000, received = 0 } = {}) =>
  frame(FLOW, [...[received, window, 0, 1000, handle, 0, credit].map(uint), null, drain]);

export const transfer = (handle: number, id: number, payload: Buffer, format = 0) =>
  frame(TRANSFER, [uint(handle), uint(id), Buffer.from([id]), uint(format)], payload);

export interface Frame {
  code: number;
  fields: any[];
  payload: Buffer;
}

export function dial(port: number) {
  const socket = connect(port, '127.0.0.1').setNoDelay();
  onTestFinished(() => void socket.destroy());
  const frames: Frame[] = [];
  let unread: Buffer = Buffer.alloc(0);
  socket.on('error', () => {});
  socket.on('data', (chunk) => {
    unread = Buffer.concat([unread, chunk]);
    while (unread.length >= 8) {
      const isHeader = unread.toString('latin1', 0, 4) === 'AMQP';
      const size = isHeader ? 8 : unread.readUInt32BE();
      if (size > unread.length) return;
      const reader = new types.Reader(unread.subarray(8, size));
      unread = unread.subarray(size);
      if (size === 8) continue;
      const body = reader.read();
      frames.push({
        code: body.descriptor.value,
        fields: types.unwrap(body),
        payload: reader.read_bytes(reader.remaining()),
      });
    }
  });
  return {
    socket,
    closed: new Promise((resolve) => socket.once('close', resolve)),
    write: (...parts: Buffer[]) => socket.write(Buffer.concat(parts)),
    of: (code: number) => frames.filter((one) => one.code === code),
    frames,
    async until(code: number, count = 1) {
      while (this.of(code).length < count) await once(socket, 'data');
      return this.of(code);
    },
  };
}

/** Says everything, hangs up, and gives all that the broker answered. */
export async function converse(port: number, ...parts: Buffer[]) {
  const peer = dial(port);
  peer.socket.end(Buffer.concat(parts));
  await peer.closed;
  return { ...peer, condition: peer.of(CLOSE)[0]?.fields[0]?.condition as string | undefined };
}
