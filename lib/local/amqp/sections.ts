import { Code, codeOf, decode, endOfValue, malformed } from './wire/values.js';

const SMALL_ULONG = 0x53;
const LISTS = [0x45, 0xc0, 0xd0];
const MAPS = [0xc1, 0xd1];
/** The type codes that each section may have. An AMQP value may have any. */
const TYPES = new Map<number | undefined, readonly unknown[] | 'any'>([
  [Code.header, LISTS],
  [Code['delivery-annotations'], MAPS],
  [Code['message-annotations'], MAPS],
  [Code.properties, LISTS],
  [Code['application-properties'], MAPS],
  [Code.data, [0xa0, 0xb0]],
  [Code['amqp-sequence'], LISTS],
  [Code['amqp-value'], 'any'],
  [Code.footer, MAPS],
]);

/** Where things are in an encoded message. */
export interface Sections {
  /** Where the value of each section starts, if there is such a section. */
  header: number | undefined;
  annotations: number | undefined;
  properties: number | undefined;
  application: number | undefined;
  /** The start of the bare message, which no hop may change. */
  bare: number;
  afterProperties: number;
  body: number;
}

/** Checks all of a message, without decoding it. Throws a decode error for bytes that are not one. */
export function findSections(bytes: Buffer): Sections {
  if (bytes.length === 0) throw malformed('A message cannot be empty.');
  const found: Sections = {
    header: undefined,
    annotations: undefined,
    properties: undefined,
    application: undefined,
    bare: 0,
    afterProperties: 0,
    body: 0,
  };
  let lastCode = 0;
  for (let position = 0; position < bytes.length;) {
    if (bytes[position] !== 0) throw malformed('A message must be made of described sections.');
    const start = endOfValue(bytes, position + 1);
    const code = (bytes[position + 1] === SMALL_ULONG ? bytes[position + 2] : codeOf(decode(bytes, position + 1))) ?? 0;
    const allowed = TYPES.get(code);
    // rhea puts the footer before the body.
    const isInOrder = code > lastCode || code >= Code.data;
    if (!isInOrder || !(allowed === 'any' || allowed?.includes(bytes[start]))) {
      throw malformed('A section of the message is unknown, out of order or of the wrong type.');
    }
    lastCode = code;
    position = endOfValue(bytes, start);
    if (code === Code.header) found.header = start;
    else if (code === Code['message-annotations']) found.annotations = start;
    else if (code === Code.properties) found.properties = start;
    else if (code === Code['application-properties']) found.application = start;
    if (code < Code.properties) found.bare = position;
    if (code <= Code.properties) found.afterProperties = position;
    if (code < Code.data) found.body = position;
  }
  return found;
}
