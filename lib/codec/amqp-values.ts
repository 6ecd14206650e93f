import { types } from 'node:util';
import { MAX_JSON_DEPTH, tooDeepToDecode } from './json.js';

/** How rhea hands over a value of a type that it does not know. */
interface Described {
  readonly descriptor: { readonly value: unknown };
  readonly value: unknown;
  readonly type: { readonly name: string };
}

const TICKS_PER_MILLISECOND = 10_000n;
const TICKS_AT_1970 = 621_355_968_000_000_000n;

/** Turns what rhea decoded into strings, numbers, bigints, booleans, dates, null, arrays and plain objects. */
export function fromAmqpValue(value: unknown, depth: number = 0): unknown {
  if (typeof value !== 'object' || value === null || types.isDate(value)) return value ?? null;
  if (Buffer.isBuffer(value)) return fromBytes(value);
  if (isRheaTyped(value)) return fromDescribed(value, depth);
  if (depth === MAX_JSON_DEPTH) throw tooDeepToDecode();
  if (Array.isArray(value)) return value.map((item) => fromAmqpValue(item, depth + 1));
  const entries: [string, unknown][] = Object.entries(value);
  // rhea assigns a map's keys, so a map under the key `__proto__` has become the prototype.
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === null || Object.getPrototypeOf(prototype) !== null) entries.push(['__proto__', prototype]);
  return Object.fromEntries(entries.map(([key, item]) => [key, fromAmqpValue(item, depth + 1)]));
}

function isRheaTyped(value: object): value is Described {
  return 'toRheaTyped' in value && typeof value.toRheaTyped === 'function';
}

/** rhea gives a UUID, a long beyond 2^53 and binary data all as bytes, so the length has to tell. */
function fromBytes(bytes: Buffer): string | bigint {
  if (bytes.length === 16) return bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  const long = bytes.length === 8 ? bytes.readBigInt64BE() : 0n;
  return Number.isSafeInteger(Number(long)) ? bytes.toString('base64') : long;
}

function fromDescribed({ descriptor, type, value }: Partial<Described>, depth: number): unknown {
  const content = fromAmqpValue(value, depth);
  if (type?.name.startsWith('Map') && Array.isArray(content)) {
    return Object.fromEntries(content.flatMap((key, index) => (index % 2 ? [] : [[key, content[index + 1]]])));
  }
  if (typeof content !== 'bigint' && !Number.isInteger(content)) return content;
  const ticks = BigInt(content as bigint | number);
  switch (descriptor?.value) {
    case 'com.microsoft:datetime-offset':
      return new Date(Number((ticks - TICKS_AT_1970) / TICKS_PER_MILLISECOND));
    case 'com.microsoft:timespan':
      return Number(ticks / TICKS_PER_MILLISECOND);
    default:
      return content;
  }
}
