import type { ServiceBusReceivedMessage } from '@azure/service-bus';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { MessageHeaders } from '../codec/headers.js';
import type { Producer } from '../producer/producer.js';

/** What a handler can know of the message that it is given. */
export interface MessageContext {
  /** The id that the sender gave, also on a redelivery. Empty if it gave none. */
  readonly messageId: string;
  /** Application properties. */
  readonly headers: MessageHeaders;
  /** The message's type: its subject, or the header that `consumer.subjectHeader` names. */
  readonly subject: string | undefined;
  readonly correlationId: string | undefined;
  readonly sessionId: string | undefined;
  /** The queue or topic that it was sent to, without the prefix. */
  readonly destination: string;
  /** From 1, counting on across `consumer.redelivery`. */
  readonly attempt: number;
  /** The same on every delivery of this message to this group, and on no other message. */
  readonly idempotencyKey: string;
  /** The bytes as they arrived. */
  readonly body: Buffer;
  /** The SDK's message. */
  readonly raw: ServiceBusReceivedMessage;
  /** Fires when the lock is lost, at `handlerTimeout`, and at the shutdown deadline. */
  readonly signal: AbortSignal;
  /** What was last stored for this session. Needs `consumer.sessions`. */
  getSessionState<State = unknown>(): Promise<State | undefined>;
  /** Stores a JSON value for this session; `undefined` clears it. Needs `consumer.sessions`. */
  setSessionState(state: unknown): Promise<void>;
}

/** A message that has run out of attempts, as a `@ChannelErrorHandler` hears of it. */
export interface MessageFailure {
  readonly channel: string;
  readonly error: Error;
  /** `undefined` if the body cannot be decoded. */
  readonly payload: unknown;
  readonly context: MessageContext;
  /** `abandoned` for a consumer of the dead-letter queue, which has nowhere further to put it. */
  readonly outcome: 'deadLettered' | 'abandoned';
}

export type FailureListener = (failure: MessageFailure) => unknown;

/** A handler as the engine sees it. */
export interface Handler {
  /** For logs, such as `Billing.bill`. */
  readonly name: string;
  readonly subject: string | undefined;
  readonly schema: StandardSchemaV1 | undefined;
  readonly output: Producer | undefined;
  /** With `consumer.batch`, both are arrays. */
  invoke(payload: unknown, context: MessageContext | MessageContext[]): unknown;
}
