import rhea, { type Typed } from 'rhea';
import type { Reader, Writer } from 'rhea/typings/types.js';

/** rhea's codec for the AMQP type system. Its typings leave out the reader and the writer. */
export const types = rhea.types as typeof rhea.types & {
  Reader: typeof Reader;
  Writer: typeof Writer;
  by_code: Record<number, { width: number } | undefined>;
};

/** An error as AMQP carries it. */
export class AmqpError extends Error {
  constructor(
    readonly condition: string,
    description: string,
  ) {
    super(description);
  }
}

export function malformed(description: string): AmqpError {
  return new AmqpError('amqp:decode-error', description);
}

const DESCRIBED = 0x00;
const FIRST_VARIABLE_WIDTH = 0xa0;
const FIRST_COMPOUND = 0xc0;
const FIRST_ARRAY = 0xe0;
const DEEPEST_NESTING = 1024;

/**
 * Finds where the value at `start` ends, and checks on the way that its sizes and counts are true.
 * rhea believes them, so that ten bytes could make it allocate gigabytes: `decode` takes only what has passed here.
 */
export function endOfValue(bytes: Buffer, start: number, depth = 0): number {
  if (depth > DEEPEST_NESTING) throw malformed(`A value is nested more than ${DEEPEST_NESTING} levels deep.`);
  const code = bytes[start];
  if (code === DESCRIBED) return endOfValue(bytes, endOfValue(bytes, start + 1, depth + 1), depth + 1);
  return endOfContent(bytes, code, start + 1, depth);
}

function endOfContent(bytes: Buffer, code: number | undefined, start: number, depth: number): number {
  const width = code === undefined ? undefined : types.by_code[code]?.width;
  if (code === undefined || width === undefined) throw malformed('A value is cut short, or has an unknown type.');
  if (code < FIRST_VARIABLE_WIDTH) return within(bytes, start + width);
  const size = readSize(bytes, start, width);
  const end = within(bytes, start + width + size);
  if (code < FIRST_COMPOUND) return end;

  const count = readSize(bytes, start + width, width);
  if (count > size || depth > DEEPEST_NESTING) throw malformed('A collection claims more items than it holds.');
  let position = start + 2 * width;
  if (code < FIRST_ARRAY) {
    const isMap = (code & 0x0f) === 1;
    for (let item = 0; item < count; item++) {
      const isKey = isMap && item % 2 === 0;
      if (isKey && (item + 1 === count || (bytes[position] ?? 0) >= FIRST_COMPOUND)) {
        throw malformed('A key of a map has no value, or is itself a collection.');
      }
      position = endOfValue(bytes, position, depth + 1);
    }
  } else {
    if (bytes[position] === DESCRIBED) position = endOfValue(bytes, position + 1, depth + 1);
    const itemCode = bytes[position++];
    for (let item = 0; item < count; item++) position = endOfContent(bytes, itemCode, position, depth + 1);
  }
  if (position !== end) throw malformed('A collection is not as long as it claims.');
  return end;
}

function readSize(bytes: Buffer, start: number, width: number): number {
  within(bytes, start + width);
  return width === 1 ? (bytes[start] as number) : bytes.readUInt32BE(start);
}

function within(bytes: Buffer, end: number): number {
  if (end > bytes.length) throw malformed('A value is cut short.');
  return end;
}

export function decode(bytes: Buffer, start: number): Typed {
  const reader = new types.Reader(bytes);
  reader.position = start;
  return reader.read();
}

/** Encodes values one after another. Plain JavaScript values get the type that rhea picks. */
export function encode(...values: unknown[]): Buffer {
  const writer = new types.Writer(Buffer.allocUnsafe(256));
  for (const value of values) writer.write(types.wrap(value));
  return writer.toBuffer();
}

export function described(code: number, value: unknown): Typed {
  return types.wrap_described(value, code);
}

/** The descriptors that a peer may also spell as symbols, such as `amqp:open:list`. */
export const Code = {
  open: 0x10,
  begin: 0x11,
  attach: 0x12,
  flow: 0x13,
  transfer: 0x14,
  disposition: 0x15,
  detach: 0x16,
  end: 0x17,
  close: 0x18,
  error: 0x1d,
  accepted: 0x24,
  rejected: 0x25,
  released: 0x26,
  modified: 0x27,
  source: 0x28,
  target: 0x29,
  'sasl-mechanisms': 0x40,
  'sasl-init': 0x41,
  'sasl-outcome': 0x44,
  header: 0x70,
  'delivery-annotations': 0x71,
  'message-annotations': 0x72,
  properties: 0x73,
  'application-properties': 0x74,
  data: 0x75,
  'amqp-sequence': 0x76,
  'amqp-value': 0x77,
  footer: 0x78,
} as const;

const codesByName = new Map<string | undefined, number>(Object.entries(Code));

export function codeOf(descriptor: Typed | undefined): number | undefined {
  const name: unknown = descriptor?.value;
  if (typeof name === 'string') return codesByName.get(name.split(':')[1]);
  return typeof name === 'number' ? name : undefined;
}

export function encodeError({ condition, message }: AmqpError): Typed {
  return described(Code.error, [types.wrap_symbol(condition), message, null]);
}

/** The entries of a map, with each value still in its AMQP type. */
export function entriesOf(map: Typed | undefined): Map<string, Typed> {
  const entries = new Map<string, Typed>();
  if (!map || map.value === null) return entries;
  if (!types.is_map(map)) throw malformed('A map was expected.');
  const items = map.value as Typed[];
  for (let index = 1; index < items.length; index += 2) {
    entries.set(String(items[index - 1]?.value), items[index] as Typed);
  }
  return entries;
}

/** The fields of a described list, read by position. A field of the wrong type is a decode error. */
export class Fields {
  readonly code: number | undefined;
  readonly items: readonly Typed[];

  constructor(list: Typed) {
    if (!Array.isArray(list.value)) throw malformed('A list was expected.');
    this.code = codeOf(list.descriptor as Typed | undefined);
    this.items = list.value as Typed[];
  }

  raw(index: number): Typed | undefined {
    const item = this.items[index];
    return item?.value === null ? undefined : item;
  }

  flag(index: number): boolean {
    return Boolean(this.items[index]?.value);
  }

  number(index: number): number | undefined {
    const value: unknown = this.raw(index)?.value;
    if (value === undefined || (typeof value === 'number' && value >>> 0 === value)) return value;
    throw malformed(`Field ${index} must be an unsigned integer.`);
  }

  requiredNumber(index: number): number {
    const value = this.number(index);
    if (value === undefined) throw malformed(`Field ${index} is required.`);
    return value;
  }

  text(index: number): string | undefined {
    const value: unknown = this.raw(index)?.value;
    if (value === undefined || typeof value === 'string') return value;
    throw malformed(`Field ${index} must be a string.`);
  }

  list(index: number): Fields | undefined {
    const item = this.raw(index);
    return item && new Fields(item);
  }
}
