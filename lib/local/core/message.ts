import type { Deadline } from './deadlines.js';

/** A message or correlation id. Most clients send strings. */
export type MessageId = string | number | Buffer;

/** The fields of a message that the service reads. */
export interface MessageFields {
  readonly messageId?: MessageId;
  readonly correlationId?: MessageId;
  readonly subject?: string;
  readonly to?: string;
  readonly replyTo?: string;
  readonly replyToSessionId?: string;
  readonly sessionId?: string;
  readonly partitionKey?: string;
  readonly contentType?: string;
  /** Milliseconds. */
  readonly timeToLive?: number;
  /** Milliseconds since 1970. */
  readonly scheduledEnqueueTime?: number;
}

/** Application properties to set. One that is `undefined` is removed. */
export type PropertyChanges = ReadonlyMap<string, unknown>;

/** A message as its sender made it. The protocol that brought it keeps the bytes; the service never reads a body. */
export interface Message extends MessageFields {
  readonly messageId: MessageId;
  /** Bytes, with fields and properties. */
  readonly size: number;
  readonly applicationProperties: Readonly<Record<string, unknown>>;
  /** The bytes of a data body, or else the value or sequence that was sent. */
  readonly body: unknown;
  readonly bodyType: 'data' | 'value' | 'sequence';
  /** A copy with some properties and fields changed. */
  with(properties: PropertyChanges, fields?: MessageFields): Message;
}

/** A message's entry into a queue or topic. The copies in a topic's subscriptions share one. */
export interface Arrival {
  readonly sequenceNumber: number;
  readonly enqueuedAt: number;
  /** The message's own, or the queue's or topic's default if that is shorter. */
  readonly timeToLive: number;
  /** How many times it was forwarded on its way here. */
  readonly hops: number;
  /** The entity whose dead letter it was, if it was forwarded as one. */
  readonly deadLetterSource: string | undefined;
  /** What it adds to the entity's size for as long as any copy is kept. */
  readonly size: number;
  copies: number;
}

export type MessageState = 'active' | 'deferred' | 'scheduled';

/** A message that the service holds, with what the service knows about it. */
export class StoredMessage {
  state: MessageState = 'active';
  /** The deliveries that have ended without completing it: 0 the first time that it is received. */
  deliveryCount = 0;
  lock: Lock | undefined;
  /** When it expires or, if it is scheduled, when it appears. */
  deadline: Deadline | undefined;

  constructor(
    public message: Message,
    readonly arrival: Arrival,
    readonly sequenceNumber: number,
    readonly timeToLive: number,
  ) {}

  get expiresAt(): number {
    return this.arrival.enqueuedAt + this.timeToLive;
  }
}

/** The right to settle one message. */
export interface Lock {
  readonly token: number;
  readonly stored: StoredMessage;
  /** The receiver that took it. A deferred message is fetched without one. */
  readonly holder: object | undefined;
  until: number;
  deadline: Deadline | undefined;
}

/** What a receiver decides about a message that it has locked. */
export interface Settlement {
  /** `release` hands the message back as if it had never been delivered. */
  readonly outcome: 'complete' | 'abandon' | 'release' | 'defer' | 'deadLetter';
  readonly properties?: PropertyChanges;
}

/** Why a message was dead-lettered travels with it as two application properties. */
export function deadLetterProperties(reason: unknown, description: unknown): Map<string, unknown> {
  return new Map([
    ['DeadLetterReason', reason],
    ['DeadLetterErrorDescription', description],
  ]);
}
