import { randomBytes } from 'node:crypto';
import type { StoredMessage } from '../core/message.js';
import type { AmqpMessage } from './amqp-message.js';
import { MAP, section } from './wire/encoded.js';
import { Code, encode, types } from './wire/values.js';

const key = (name: string): Buffer => encode(types.wrap_symbol(`x-opt-${name}`));
const Key = {
  enqueuedTime: key('enqueued-time'),
  sequenceNumber: key('sequence-number'),
  enqueueSequenceNumber: key('enqueue-sequence-number'),
  lockedUntil: key('locked-until'),
  state: key('message-state'),
  deadLetterSource: key('deadletter-source'),
};
const STATES = {
  active: encode(types.wrap_int(0)),
  deferred: encode(types.wrap_int(1)),
  scheduled: encode(types.wrap_int(2)),
};
const LONG = 0x81;
const TIMESTAMP = 0x83;
const NO_CHANGES = new Map<string, never>();

/** A message as a receiver gets it, in parts: a new header and annotations, then the sender's own bytes. */
export function encodeStored(stored: StoredMessage, withBody = true): Buffer[] {
  const { arrival, lock, timeToLive } = stored;
  let message = stored.message as AmqpMessage;
  if (message.hasExpiryTime && timeToLive !== (message.timeToLive ?? Infinity))
    message = message.with(NO_CHANGES, { timeToLive });
  const annotations = [
    ...message.annotations,
    Key.enqueuedTime,
    int64(TIMESTAMP, arrival.enqueuedAt),
    Key.sequenceNumber,
    int64(LONG, stored.sequenceNumber),
    Key.enqueueSequenceNumber,
    int64(LONG, arrival.sequenceNumber),
    Key.state,
    STATES[stored.state],
  ];
  if (lock) annotations.push(Key.lockedUntil, int64(TIMESTAMP, lock.until));
  if (arrival.deadLetterSource) annotations.push(Key.deadLetterSource, encode(arrival.deadLetterSource));
  return [
    message.header(timeToLive, stored.deliveryCount),
    ...section(Code['message-annotations'], MAP, annotations),
    ...message.bare(withBody),
  ];
}

function int64(typeCode: number, value: number): Buffer {
  const bytes = Buffer.allocUnsafe(9);
  bytes[0] = typeCode;
  bytes.writeInt32BE(Math.floor(value / 2 ** 32), 1);
  bytes.writeUInt32BE(value >>> 0, 5);
  return bytes;
}

// A lock token is a UUID that ends in the lock's number. As a delivery tag, its first three groups are reversed.
const UUID_PREFIX = randomBytes(10);
const TAG_PREFIX = Buffer.from([3, 2, 1, 0, 5, 4, 7, 6, 8, 9].map((index) => UUID_PREFIX[index] as number));

export function uuidOf(token: number): Buffer {
  return withNumber(UUID_PREFIX, token);
}

export function deliveryTagOf(token: number): Buffer {
  return withNumber(TAG_PREFIX, token);
}

/** No lock has the token 0. */
export function tokenOf(uuid: unknown): number {
  const isOurs = Buffer.isBuffer(uuid) && uuid.length === 16 && UUID_PREFIX.equals(uuid.subarray(0, 10));
  return isOurs ? uuid.readUIntBE(10, 6) : 0;
}

function withNumber(prefix: Buffer, token: number): Buffer {
  const bytes = Buffer.allocUnsafe(16);
  bytes.set(prefix);
  bytes.writeUIntBE(token, 10, 6);
  return bytes;
}
