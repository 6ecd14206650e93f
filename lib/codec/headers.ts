import { types } from 'node:util';
import { fromAmqpValue } from './amqp-values.js';
import { invalidMessage } from './faults.js';
import { stringifyJson } from './json.js';
import { isWellFormed } from './text.js';

/** What a header can hold. A header that is `undefined` is not sent. */
export type HeaderValue = string | number | boolean | Date | null | undefined;

/** A message's headers, which travel as application properties. Filters see these, and never the body. */
export type MessageHeaders = Readonly<Record<string, HeaderValue>>;

type WireValue = Exclude<HeaderValue, undefined>;

/** Names that begin with this, in any letter case, belong to the package. */
export const RESERVED_HEADER_PREFIX = 'x-binder-';

const RESERVED = new RegExp(`^${RESERVED_HEADER_PREFIX}`, 'i');
const MAX_HEADER_BYTES = 32 * 1024;
const MAX_TOTAL_BYTES = 64 * 1024;
const MAX_SCALAR_BYTES = 8;

/** Gives a new object for `applicationProperties`. Throws INVALID_MESSAGE for what would not arrive as it is. */
export function encodeHeaders(headers: MessageHeaders | undefined): Record<string, WireValue> {
  const encoded: Record<string, WireValue> = {};
  if (headers == null) return encoded;
  if (typeof headers !== 'object' || Symbol.iterator in headers) {
    throw invalidMessage('its headers are not a plain object; convert them, as with Object.fromEntries');
  }
  let total = 0;
  for (const name of Object.keys(headers)) {
    const value = headers[name];
    if (value === undefined) continue;
    const bytes = Buffer.byteLength(name) + (typeof value === 'string' ? Buffer.byteLength(value) : MAX_SCALAR_BYTES);
    const fault = sizeFault(bytes) ?? nameFault(name) ?? valueFault(value);
    if (fault) throw invalidMessage(`the header ${JSON.stringify(name.slice(0, 100))} ${fault}`);
    total += bytes;
    encoded[name] = value;
  }
  if (total > MAX_TOTAL_BYTES) {
    throw invalidMessage(`its headers take ${total} bytes and the limit is ${MAX_TOTAL_BYTES}; move some to the body`);
  }
  return encoded;
}

function sizeFault(bytes: number): string | undefined {
  if (bytes <= MAX_HEADER_BYTES) return undefined;
  return `takes ${bytes} bytes and the limit is ${MAX_HEADER_BYTES}; move it to the body`;
}

function nameFault(name: string): string | undefined {
  if (RESERVED.test(name)) return `begins with the reserved ${RESERVED_HEADER_PREFIX}; rename it`;
  // rhea loses `__proto__` on the receiving side.
  return name === '' || name === '__proto__' || !isWellFormed(name)
    ? 'has a name that cannot travel; rename it'
    : undefined;
}

function valueFault(value: unknown): string | undefined {
  if (typeof value === 'string') {
    return isWellFormed(value) ? undefined : 'holds half of a surrogate pair; cut it between characters';
  }
  if (typeof value === 'number') {
    return isExact(value) ? undefined : 'is NaN or a number beyond 2^53; send it as a string';
  }
  if (typeof value === 'boolean' || value === null) return undefined;
  if (types.isDate(value)) return Number.isNaN(value.getTime()) ? 'is an invalid Date; send a valid one' : undefined;
  return `is of type ${typeof value}; send a string, a number, a boolean, a Date or null`;
}

/** rhea sends NaN as null, and every whole number as a 64-bit integer, which it reads back as bytes beyond 2^53. */
function isExact(value: number): boolean {
  return Number.isInteger(value) ? Number.isSafeInteger(value) : !Number.isNaN(value);
}

/** The headers that a handler sees, without the reserved ones. What no header value can hold arrives as a string. */
export function decodeHeaders(applicationProperties: Readonly<Record<string, unknown>> | undefined): MessageHeaders {
  const headers: Record<string, WireValue> = {};
  if (!applicationProperties) return headers;
  for (const name of Object.keys(applicationProperties)) {
    if (!RESERVED.test(name) && name !== '__proto__') headers[name] = toHeaderValue(applicationProperties[name]);
  }
  return headers;
}

function toHeaderValue(received: unknown): WireValue {
  if (typeof received === 'string' || typeof received === 'boolean') return received;
  try {
    const value = fromAmqpValue(received);
    if (typeof value === 'number') return isExact(value) ? value : String(value);
    if (typeof value === 'bigint') return String(value);
    if (types.isDate(value)) return Number.isNaN(value.getTime()) ? null : value;
    return typeof value === 'object' && value !== null ? stringifyJson(value) : (value as WireValue);
  } catch {
    // A list or a map with no JSON form. AMQP forbids both in a header, and a header must not stop its message.
    return null;
  }
}
