import { randomBytes } from 'node:crypto';
import type { MessageState, StoredMessage } from '../core/message.js';
import type { AmqpMessage } from './amqp-message.js';
import { encodeHeader } from './header.js';
import { MAP, section } from './wire/encoded.js';
import { lengthOf } from './wire/outbox.js';
import { Code, encode, types } from './wire/values.js';

const STATE_CODES = { active: 0, deferred: 1, scheduled: 2 };
const DEAD_LETTER_SOURCE = encode(types.wrap_symbol('x-opt-deadletter-source'));
const NO_CHANGES = new Map<string, never>();

/** The service's annotations, encoded once with values of a fixed width, to be copied and filled in. */
class AnnotationForm {
  readonly #blank: Buffer;
  readonly #itemCount: number;
  /** Where each value ends. */
  readonly #ends: number[] = [];

  constructor(placeholders: Record<string, unknown>) {
    const items = Object.entries(placeholders).flatMap(([name, value]) => [
      encode(types.wrap_symbol(`x-opt-${name}`)),
      encode(value),
    ]);
    const parts = section(Code['message-annotations'], MAP, items);
    for (let count = 3; count <= parts.length; count += 2) this.#ends.push(lengthOf(parts.slice(0, count)));
    this.#blank = Buffer.concat(parts);
    this.#itemCount = items.length;
  }

  /** `values` are 64-bit but for the first, a byte. The items of `more` must follow the result. */
  fill(values: readonly number[], more: readonly Buffer[]): Buffer {
    const bytes = Buffer.allocUnsafe(this.#blank.length);
    bytes.set(this.#blank);
    bytes.writeUInt32BE(bytes.length - 8 + lengthOf(more), 4);
    bytes.writeUInt32BE(this.#itemCount + more.length, 8);
    bytes[(this.#ends[0] as number) - 1] = values[0] as number;
    for (let index = 1; index < this.#ends.length; index++) {
      const [value, end] = [values[index] as number, this.#ends[index] as number];
      bytes.writeInt32BE(Math.floor(value / 2 ** 32), end - 8);
      bytes.writeUInt32BE(value >>> 0, end - 4);
    }
    return bytes;
  }
}

const ALWAYS = {
  'message-state': types.wrap_int(0),
  'enqueued-time': new Date(0),
  'sequence-number': types.wrap_long(2 ** 32),
  'enqueue-sequence-number': types.wrap_long(2 ** 32),
};
const UNLOCKED = new AnnotationForm(ALWAYS);
const LOCKED = new AnnotationForm({ ...ALWAYS, 'locked-until': new Date(0) });

/** A message as a receiver gets it, in parts: a new header and annotations, then the sender's own bytes. */
export function encodeStored(stored: StoredMessage, withBody = true): Buffer[] {
  const { arrival, lock, timeToLive } = stored;
  let message = stored.message as AmqpMessage;
  if (message.hasExpiryTime && timeToLive !== (message.timeToLive ?? Infinity)) {
    message = message.with(NO_CHANGES, { timeToLive });
  }
  const values = [
    STATE_CODES[stateOf(stored)],
    arrival.enqueuedAt,
    stored.sequenceNumber,
    arrival.sequenceNumber,
    lock?.until ?? 0,
  ];
  const more = arrival.deadLetterSource
    ? [...message.annotations, DEAD_LETTER_SOURCE, encode(arrival.deadLetterSource)]
    : message.annotations;
  return [
    encodeHeader(message.flags, timeToLive, stored.deliveryCount),
    (lock ? LOCKED : UNLOCKED).fill(values, more),
    ...more,
    ...message.bare(withBody),
  ];
}

/** Azure goes on calling a message scheduled after it has appeared. */
function stateOf({ state, message, arrival }: StoredMessage): MessageState {
  return state === 'active' && message.scheduledEnqueueTime === arrival.enqueuedAt ? 'scheduled' : state;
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
