import { Code, described, encode, type Fields, types } from './wire/values.js';

export const LONGEST_HEADER_TTL = 0xffffffff;

/** What a sender sets in the header, and the service passes on. */
export interface HeaderFlags {
  readonly durable?: boolean;
  readonly priority?: number;
  readonly firstAcquirer?: boolean;
}

const NO_FLAGS: HeaderFlags = {};

/** Nearly every delivery has the same header as the one before. */
let last: { flags: HeaderFlags; timeToLive: number; deliveryCount: number; bytes: Buffer } | undefined;

export function flagsOf(header: Fields): HeaderFlags {
  const durable = header.raw(0) && header.flag(0);
  const priority = header.number(1);
  const firstAcquirer = header.raw(3) && header.flag(3);
  return (durable ?? priority ?? firstAcquirer) === undefined ? NO_FLAGS : { durable, priority, firstAcquirer };
}

export function encodeHeader(flags: HeaderFlags, timeToLive: number, deliveryCount: number): Buffer {
  if (last?.flags === flags && last.timeToLive === timeToLive && last.deliveryCount === deliveryCount)
    return last.bytes;
  const fields = [
    flags.durable,
    flags.priority === undefined ? null : types.wrap_ubyte(Math.min(flags.priority, 0xff)),
    timeToLive === Infinity ? null : types.wrap_uint(Math.min(Math.max(1, Math.ceil(timeToLive)), LONGEST_HEADER_TTL)),
    flags.firstAcquirer,
    types.wrap_uint(deliveryCount),
  ];
  last = { flags, timeToLive, deliveryCount, bytes: encode(described(Code.header, fields)) };
  return last.bytes;
}
