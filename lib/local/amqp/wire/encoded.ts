// Lists and maps as their items' bytes. What passes through this way keeps its exact AMQP type, and cannot fail to encode.
import { lengthOf } from './outbox.js';
import { endOfValue, malformed } from './values.js';

export const NULL = Buffer.from([0x40]);
export const LIST = 0xd0;
export const MAP = 0xd1;
const EMPTY = new Set<unknown>([0x40, 0x45]);
const SMALL_TO_LARGE = 0x10;

/** The items of the list or map at `start`, which `endOfValue` has checked. A map's keys and values alternate. */
export function itemsOf(bytes: Buffer, start: number | undefined, kind: typeof LIST | typeof MAP): Buffer[] {
  if (start === undefined || EMPTY.has(bytes[start])) return [];
  const isLarge = bytes[start] === kind;
  if (!isLarge && bytes[start] !== kind - SMALL_TO_LARGE)
    throw malformed('A section of the message has the wrong type.');
  const count = isLarge ? bytes.readUInt32BE(start + 5) : bytes.readUInt8(start + 2);
  if (kind === MAP && count % 2 === 1) throw malformed('A map has a key with no value.');
  const items: Buffer[] = [];
  let position = start + (isLarge ? 9 : 3);
  while (items.length < count) items.push(bytes.subarray(position, (position = endOfValue(bytes, position))));
  return items;
}

/** A described list or map, in parts to be joined. */
export function section(code: number, kind: typeof LIST | typeof MAP, items: readonly Buffer[]): Buffer[] {
  const head = Buffer.from([0x00, 0x53, code, kind, 0, 0, 0, 0, 0, 0, 0, 0]);
  head.writeUInt32BE(4 + lengthOf(items), 4);
  head.writeUInt32BE(items.length, 8);
  return [head, ...items];
}
