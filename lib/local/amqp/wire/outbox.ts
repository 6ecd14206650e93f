import type { Writable } from 'node:stream';
import { Code, described, encode } from './values.js';

export const FRAME_HEADER_SIZE = 8;
const CHUNK_SIZE = 64 * 1024;

// The two frames that go out for every message are filled in, not encoded. The offsets count from the frame's start.
// prettier-ignore
const TRANSFER = Buffer.from([
  0x00, 0x53, Code.transfer, 0xc0, 37, 11,
  0x70, 0, 0, 0, 0, // handle
  0x70, 0, 0, 0, 0, // delivery id
  0xa0, 16, ...Buffer.alloc(16), // delivery tag
  0x43, 0x42, 0x42, // format, settled, more
  0x40, 0x40, 0x42, 0x42, 0x42,
]);
const TransferAt = { handle: 15, id: 20, tag: 26, settled: 43, more: 44 };
export const TRANSFER_OVERHEAD = FRAME_HEADER_SIZE + TRANSFER.length;

// prettier-ignore
const ACCEPTED = Buffer.from([
  0x00, 0x53, Code.disposition, 0xc0, 18, 6,
  0x42, // role
  0x70, 0, 0, 0, 0, // first
  0x70, 0, 0, 0, 0, // last
  0x41, 0x00, 0x53, Code.accepted, 0x45, 0x42,
]);
const AcceptedAt = { channel: 6, role: 14, first: 16, last: 21 };
const TRUE = 0x41;
const FALSE = 0x42;

export interface Transfer {
  readonly handle: number;
  readonly id: number;
  /** 16 bytes. */
  readonly tag: Buffer;
  readonly settled: boolean;
  readonly more: boolean;
  readonly payload: readonly Buffer[];
}

/** Gathers the frames of one tick, and hands them to the stream together. */
export class Outbox {
  #chunk = Buffer.allocUnsafe(0);
  #start = 0;
  #end = 0;
  #filled: Buffer[] = [];
  #flushDue = false;
  /** Where the last frame starts, if it is a range of acceptances that could still grow. */
  #openRange = -1;

  constructor(private readonly stream: Writable) {}

  bytes(bytes: Buffer): void {
    const at = this.#reserve(bytes.length);
    this.#chunk.set(bytes, at);
  }

  /** `fields` lists every field, nulls at the end included: some clients index them by position. */
  frame(channel: number, code: number, fields: unknown[]): void {
    const isSasl = code >= Code['sasl-mechanisms'];
    this.#begin(channel, encode(described(code, fields)), 0, isSasl ? 1 : 0);
  }

  heartbeat(): void {
    this.#begin(0, Buffer.alloc(0));
  }

  transfer(channel: number, { handle, id, tag, settled, more, payload }: Transfer): void {
    const at = this.#begin(channel, TRANSFER, lengthOf(payload));
    const chunk = this.#chunk;
    chunk.writeUInt32BE(handle, at + TransferAt.handle);
    chunk.writeUInt32BE(id, at + TransferAt.id);
    chunk.set(tag, at + TransferAt.tag);
    if (settled) chunk[at + TransferAt.settled] = TRUE;
    if (more) chunk[at + TransferAt.more] = TRUE;
    let position = at + TRANSFER_OVERHEAD;
    for (const part of payload) {
      chunk.set(part, position);
      position += part.length;
    }
  }

  /** Settles a delivery as accepted. Neighbours share one frame; no other outcome ever joins it. */
  accepted(channel: number, asReceiver: boolean, id: number): void {
    const role = asReceiver ? TRUE : FALSE;
    let at = this.#openRange;
    const extendsRange =
      at >= 0 &&
      this.#chunk.readUInt32BE(at + AcceptedAt.last) === id - 1 &&
      this.#chunk.readUInt16BE(at + AcceptedAt.channel) === channel &&
      this.#chunk[at + AcceptedAt.role] === role;
    if (!extendsRange) {
      at = this.#begin(channel, ACCEPTED);
      this.#chunk[at + AcceptedAt.role] = role;
      this.#chunk.writeUInt32BE(id, at + AcceptedAt.first);
      this.#openRange = at;
    }
    this.#chunk.writeUInt32BE(id, at + AcceptedAt.last);
  }

  readonly flush = (): void => {
    this.#flushDue = false;
    this.#cut();
    const filled = this.#filled;
    this.#filled = [];
    if (!this.stream.writable) return;
    this.stream.cork();
    for (const bytes of filled) this.stream.write(bytes);
    this.stream.uncork();
  };

  #begin(channel: number, performative: Buffer, payloadSize = 0, type = 0): number {
    const size = FRAME_HEADER_SIZE + performative.length + payloadSize;
    const at = this.#reserve(size);
    this.#chunk.writeUInt32BE(size, at);
    this.#chunk[at + 4] = FRAME_HEADER_SIZE / 4;
    this.#chunk[at + 5] = type;
    this.#chunk.writeUInt16BE(channel, at + 6);
    this.#chunk.set(performative, at + FRAME_HEADER_SIZE);
    return at;
  }

  #reserve(size: number): number {
    this.#openRange = -1;
    if (this.#end + size > this.#chunk.length) {
      this.#cut();
      this.#chunk = Buffer.allocUnsafe(Math.max(size, CHUNK_SIZE));
      this.#start = this.#end = 0;
    }
    if (!this.#flushDue) process.nextTick(this.flush);
    this.#flushDue = true;
    this.#end += size;
    return this.#end - size;
  }

  #cut(): void {
    if (this.#end > this.#start) this.#filled.push(this.#chunk.subarray(this.#start, this.#end));
    this.#start = this.#end;
    this.#openRange = -1;
  }
}

export function lengthOf(parts: readonly Buffer[]): number {
  let length = 0;
  for (const part of parts) length += part.length;
  return length;
}
