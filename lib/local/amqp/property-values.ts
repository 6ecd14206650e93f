import rhea, { type Typed } from 'rhea';
import type { PropertyChanges } from '../core/message.js';
import { encode, entriesOf, types } from './wire/values.js';

const TypeCode = { boolean: 0x56, ulong: 0x80, long: 0x81, uuid: 0x98 };

/** A value that a client sent, ready to be put into a message with the same AMQP type. */
class Encoded {
  constructor(readonly bytes: Buffer) {}
}

/** A value as rules and observers see it. */
export function plainValue(typed: Typed): unknown {
  const value: unknown = typed.value;
  const { typecode } = typed.type;
  if (typecode === TypeCode.boolean) return Boolean(value);
  if (!Buffer.isBuffer(value)) return types.unwrap(typed);
  if (typecode === TypeCode.long) return value.readBigInt64BE();
  if (typecode === TypeCode.ulong) return value.readBigUInt64BE();
  return typecode === TypeCode.uuid ? rhea.uuid_to_string(value) : value;
}

export function encodeValue(value: unknown): Buffer {
  if (value instanceof Encoded) return value.bytes;
  if (typeof value === 'bigint') return encode(long(value));
  return encode(typeof value === 'number' && !Number.isSafeInteger(value) ? types.wrap_double(value) : value);
}

export function long(value: bigint): Typed {
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(value);
  return types.wrap_long(bytes);
}

/** The properties that a settlement sets. Clients send null for a reason or description that was not given. */
export function changesOf(map: Typed | undefined, more: Iterable<[string, Typed | undefined]> = []): PropertyChanges {
  const changes = new Map<string, Encoded>();
  for (const [name, value] of [...entriesOf(map), ...more]) {
    const isAbsent = !value || (value.value === null && name.startsWith('DeadLetter'));
    if (!isAbsent) changes.set(name, new Encoded(encode(value)));
  }
  return changes;
}
