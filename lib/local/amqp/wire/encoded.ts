// Lists and maps as their items' bytes. What passes through this way keeps its exact AMQP type, and cannot fail to encode.
import { lengthOf } from './outbox.js';
import { endOfValue } from './values.js';

export const NULL = Buffer.from([0x40]);
export const LIST = 0xd0;
export const MAP = 0xd1;
const EMPTY_LIST = 0x45;

/** The items of the list or map at `start`, which `endOfValue` has checked. A map's keys and values alternate. */
export function itemsOf(bytes: Buffer, start: number | undefined): Buffer[] {
  if (start === undefined || bytes[start] === EMPTY_LIST) return [];
  const isLarge = bytes[start] === LIST || bytes[start] === MAP;
  const count = isLarge ? bytes.readUInt32BE(start + 5) : bytes.readUInt8(start + 2);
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
