import { randomUUID } from 'node:crypto';
import type { Typed } from 'rhea';
import type { Message, MessageFields, MessageId, PropertyChanges } from '../core/message.js';
import { encodeHeader, flagsOf, type HeaderFlags, LONGEST_HEADER_TTL } from './header.js';
import { encodeValue, plainValue } from './property-values.js';
import { findSections, type Sections } from './sections.js';
import { itemsOf, LIST, MAP, NULL, section } from './wire/encoded.js';
import { Code, codeOf, decode, encode, entriesOf, Fields, malformed, types } from './wire/values.js';

const Property = {
  messageId: 0,
  to: 2,
  subject: 3,
  replyTo: 4,
  correlationId: 5,
  contentType: 6,
  expiryTime: 8,
  creationTime: 9,
  sessionId: 10,
  replyToSessionId: 12,
};
const PROPERTY_COUNT = 13;
const PARTITION_KEY = 'x-opt-partition-key';
const SCHEDULED_TIME = 'x-opt-scheduled-enqueue-time';
/** A message that is received and sent on still carries these, and they are no longer true. */
const SET_BY_SERVICE =
  /^x-opt-(sequence-number|enqueue-sequence-number|enqueued-time|locked-until|message-state|deadletter-source)$/;
const NONE: readonly Buffer[] = [];
const NO_FIELDS = new Fields(types.wrap_list([]));

/** A message in its AMQP encoding. The sender's bytes are checked once, kept, and handed on as they are. */
export class AmqpMessage implements Message {
  /** The service gives an id to a message that has none; the JavaScript SDK cannot settle one without. */
  readonly messageId: MessageId;
  readonly correlationId: MessageId | undefined;
  readonly subject: string | undefined;
  readonly to: string | undefined;
  readonly replyTo: string | undefined;
  readonly replyToSessionId: string | undefined;
  readonly sessionId: string | undefined;
  readonly contentType: string | undefined;
  readonly timeToLive: number | undefined;
  partitionKey: string | undefined;
  scheduledEnqueueTime: number | undefined;
  readonly flags: HeaderFlags;
  /** Whether the properties state the expiry too. Clients believe that sooner than the header. */
  readonly hasExpiryTime: boolean;
  /** The sender's annotations: encoded keys and values in turn. */
  readonly annotations: readonly Buffer[];
  readonly #at: Sections;
  readonly #idIsAssigned: boolean;
  #applicationProperties: Record<string, unknown> | undefined;

  /** Throws a decode error for bytes that are not a message. */
  constructor(private readonly bytes: Buffer) {
    this.#at = findSections(bytes);
    const header = fieldsAt(bytes, this.#at.header);
    const properties = fieldsAt(bytes, this.#at.properties);
    const ownId = idOf(properties.raw(Property.messageId));
    this.#idIsAssigned = ownId === undefined;
    this.messageId = ownId ?? randomUUID().replaceAll('-', '');
    this.correlationId = idOf(properties.raw(Property.correlationId));
    this.subject = properties.text(Property.subject);
    this.to = properties.text(Property.to);
    this.replyTo = properties.text(Property.replyTo);
    this.replyToSessionId = properties.text(Property.replyToSessionId);
    this.sessionId = properties.text(Property.sessionId);
    this.contentType = properties.text(Property.contentType);
    this.hasExpiryTime = properties.raw(Property.expiryTime) !== undefined;
    this.flags = flagsOf(header);
    this.timeToLive = timeToLiveOf(header, properties);
    this.annotations = this.#readAnnotations(this.#at.annotations);
  }

  get size(): number {
    return this.bytes.length;
  }

  /** The size of all that comes before the body. */
  get headerSize(): number {
    return this.#at.body;
  }

  /** The message from its properties on, with or without its body. */
  bare(withBody = true): Buffer[] {
    const end = withBody ? undefined : this.#at.body;
    if (!this.#idIsAssigned) return [this.bytes.subarray(this.#at.bare, end)];
    return [
      ...section(Code.properties, LIST, this.#propertyItems()),
      this.bytes.subarray(this.#at.afterProperties, end),
    ];
  }

  get encodedId(): Buffer {
    return this.#propertyItems()[Property.messageId] as Buffer;
  }

  /** Encoded names and values in turn. */
  get encodedProperties(): Buffer[] {
    return itemsOf(this.bytes, this.#at.application);
  }

  get applicationProperties(): Record<string, unknown> {
    if (this.#applicationProperties) return this.#applicationProperties;
    const map = this.#at.application === undefined ? undefined : decode(this.bytes, this.#at.application);
    return (this.#applicationProperties = Object.fromEntries(
      [...entriesOf(map)].map(([name, value]) => [name, plainValue(value)]),
    ));
  }

  get bodySections(): Typed[] {
    const sections: Typed[] = [];
    const reader = new types.Reader(this.bytes);
    for (reader.position = this.#at.body; reader.remaining() > 0;) sections.push(reader.read());
    return sections.filter(({ descriptor }) => codeOf(descriptor as Typed) !== Code.footer);
  }

  get bodyType(): Message['bodyType'] {
    const code = codeOf(this.bodySections[0]?.descriptor as Typed | undefined);
    if (code === Code['amqp-value']) return 'value';
    return code === Code['amqp-sequence'] ? 'sequence' : 'data';
  }

  get body(): unknown {
    const values = this.bodySections.map((one): unknown => types.unwrap(one));
    if (this.bodyType === 'data') return Buffer.concat(values.filter((value) => Buffer.isBuffer(value)));
    return values.length === 1 ? values[0] : values;
  }

  with(changes: PropertyChanges, fields: MessageFields = {}): AmqpMessage {
    const { timeToLive, partitionKey } = { timeToLive: this.timeToLive, partitionKey: this.partitionKey, ...fields };
    const annotations =
      'partitionKey' in fields
        ? changed(this.annotations, new Map([[PARTITION_KEY, partitionKey]]), (name) => types.wrap_symbol(name))
        : this.annotations;
    return new AmqpMessage(
      Buffer.concat([
        encodeHeader(this.flags, timeToLive ?? Infinity, 0),
        ...section(Code['message-annotations'], MAP, annotations),
        ...section(Code.properties, LIST, this.#propertiesWith(fields)),
        ...section(Code['application-properties'], MAP, changed(this.encodedProperties, changes, String)),
        this.bytes.subarray(this.#at.body),
      ]),
    );
  }

  #propertyItems(): Buffer[] {
    const items = itemsOf(this.bytes, this.#at.properties);
    if (this.#idIsAssigned) items[Property.messageId] = encode(this.messageId);
    return items;
  }

  #propertiesWith(fields: MessageFields): Buffer[] {
    const old = this.#propertyItems();
    const items = Array.from({ length: PROPERTY_COUNT }, (_, index) => old[index] ?? NULL);
    for (const [name, value] of Object.entries(fields) as [string, unknown][]) {
      const typed = name === 'contentType' && value !== undefined ? types.wrap_symbol(value) : value;
      if (name in Property) items[Property[name as keyof typeof Property]] = encode(typed);
    }
    if ('timeToLive' in fields) items[Property.expiryTime] = NULL;
    return items;
  }

  #readAnnotations(start: number | undefined): readonly Buffer[] {
    const items = itemsOf(this.bytes, start);
    if (items.length === 0) return NONE;
    return filterPairs(items, (name, encoded) => {
      const value: unknown = name === PARTITION_KEY || name === SCHEDULED_TIME ? decode(encoded, 0).value : undefined;
      if (name === PARTITION_KEY && typeof value === 'string') this.partitionKey = value;
      if (name === SCHEDULED_TIME) this.scheduledEnqueueTime = Number(value) || undefined;
      return !SET_BY_SERVICE.test(name);
    });
  }
}

function fieldsAt(bytes: Buffer, start: number | undefined): Fields {
  return start === undefined ? NO_FIELDS : new Fields(decode(bytes, start));
}

function idOf(typed: Typed | undefined): MessageId | undefined {
  const id: unknown = typed?.value;
  if (id === undefined || typeof id === 'string' || typeof id === 'number' || Buffer.isBuffer(id)) return id;
  throw malformed('An id must be a string, a number, a UUID or bytes.');
}

/** The header has room for 49.7 days. A client that means more says so with the two times. */
function timeToLiveOf(header: Fields, properties: Fields): number | undefined {
  const ttl = header.number(2) || undefined;
  if (ttl !== LONGEST_HEADER_TTL) return ttl;
  const span =
    Number(properties.raw(Property.expiryTime)?.value) - Number(properties.raw(Property.creationTime)?.value);
  return span > ttl ? span : ttl;
}

function filterPairs(items: readonly Buffer[], keeps: (name: string, value: Buffer) => boolean): Buffer[] {
  const kept: Buffer[] = [];
  for (let index = 1; index < items.length; index += 2) {
    const [key, value] = [items[index - 1] as Buffer, items[index] as Buffer];
    if (keeps(String(decode(key, 0).value), value)) kept.push(key, value);
  }
  return kept;
}

function changed(items: readonly Buffer[], changes: PropertyChanges, keyOf: (name: string) => unknown): Buffer[] {
  const result = filterPairs(items, (name) => !changes.has(name));
  for (const [name, value] of changes) if (value !== undefined) result.push(encode(keyOf(name)), encodeValue(value));
  return result;
}
