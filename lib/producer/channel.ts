import type { MessageHeaders } from '../codec/headers.js';
import type { Duration } from '../units/duration.js';
import type { Outbound } from './outbound.js';

/** What a message carries beside its payload. */
export interface MessageOptions {
  /** Application properties. Filters see these, and never the body. */
  readonly headers?: MessageHeaders;
  /** A random UUID unless given. It stays the same when the send is retried. */
  readonly messageId?: string;
  /** The message's type, by which handlers on one channel are told apart. */
  readonly subject?: string;
  readonly correlationId?: string;
  readonly replyTo?: string;
  /** Takes the place of what `producer.sessionKey` gives. */
  readonly sessionId?: string;
  /** Takes the place of what `producer.partitionKey` gives. */
  readonly partitionKey?: string;
  /** Picks the codec. The binding's `contentType` unless given. */
  readonly contentType?: string;
  /** At most 49 days: the wire carries no more. */
  readonly timeToLive?: Duration;
}

/** A message's options, and a way to give up on its send. */
export interface SendOptions extends MessageOptions {
  /** Gives up on the send. A message that has already left may still arrive. */
  readonly signal?: AbortSignal;
}

/** Options for every message of a `sendAll`. Give each its own id or options with `outbound()`. */
export type SendAllOptions = Omit<SendOptions, 'messageId'>;

/** Names a scheduled message for `cancel`. It is plain JSON, so it can be stored. */
export interface ScheduledMessage {
  readonly channel: string;
  readonly messageId: string;
  readonly sequenceNumber: string;
}

/** Sends payloads to a binding's queue or topic. */
export interface Channel<Payload = unknown> {
  readonly name: string;
  /** Resolves once the broker has the message. Rejects with a `SendError` that says whether it may have arrived. */
  send(payload: Payload | Outbound<Payload>, options?: SendOptions): Promise<void>;
  /** Streams any number of payloads in bounded memory, and resolves to their count. Rejects with a `SendAllError`. */
  sendAll(
    payloads: Iterable<Payload | Outbound<Payload>> | AsyncIterable<Payload | Outbound<Payload>>,
    options?: SendAllOptions,
  ): Promise<number>;
  /** Has the broker enqueue the message at a date, or after a duration. */
  schedule(
    payload: Payload | Outbound<Payload>,
    when: Date | Duration,
    options?: SendOptions,
  ): Promise<ScheduledMessage>;
  /** Withdraws a scheduled message. Close to its time, it may be delivered all the same. */
  cancel(handle: ScheduledMessage): Promise<void>;
}
