import { Code, described, encode, types } from './wire/values.js';

export const LONGEST_HEADER_TTL = 0xffffffff;

/** What a sender sets in the header, and the service passes on. */
interface Flags {
  readonly durable: boolean;
  readonly priority: number | undefined;
}

/** Nearly every delivery has the same header as the one before. */
let last: (Flags & { timeToLive: number; deliveryCount: number; bytes: Buffer }) | undefined;

export function encodeHeader({ durable, priority }: Flags, timeToLive: number, deliveryCount: number): Buffer {
  const isSame =
    last?.durable === durable &&
    last.priority === priority &&
    last.timeToLive === timeToLive &&
    last.deliveryCount === deliveryCount;
  if (last && isSame) return last.bytes;
  const fields = [
    durable || null,
    priority === undefined ? null : types.wrap_ubyte(Math.min(priority, 0xff)),
    timeToLive === Infinity ? null : types.wrap_uint(Math.min(Math.max(1, Math.ceil(timeToLive)), LONGEST_HEADER_TTL)),
    null,
    types.wrap_uint(deliveryCount),
  ];
  last = { durable, priority, timeToLive, deliveryCount, bytes: encode(described(Code.header, fields)) };
  return last.bytes;
}
