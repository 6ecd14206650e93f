import type { AmqpServer } from './amqp/server.js';
import type { Checkpoint } from './core/faults.js';
import type { Arrival, Message, MessageFields, MessageState, StoredMessage } from './core/message.js';
import type { Queue } from './core/queue.js';
import type { Subscription } from './core/subscription.js';
import type { Topic } from './core/topic.js';

/** A message as the broker has it. */
export interface LocalMessage extends MessageFields {
  /** A `Buffer` if `bodyType` is `data`; otherwise the AMQP value or sequence. */
  readonly body: unknown;
  readonly bodyType: 'data' | 'value' | 'sequence';
  /** A dead letter has `DeadLetterReason` and `DeadLetterErrorDescription` among them. */
  readonly applicationProperties: Readonly<Record<string, unknown>>;
  readonly sequenceNumber: number;
  /** Milliseconds since 1970, by the broker's clock. */
  readonly enqueuedTime: number;
}

/** A message that a queue or topic has taken in. */
export interface AcceptedMessage extends LocalMessage {
  /** The queue or topic. */
  readonly entity: string;
  /** Whether it came by auto-forwarding, and not from a client. */
  readonly forwarded: boolean;
}

/** A message that an entity holds. */
export interface HeldMessage extends LocalMessage {
  readonly state: MessageState | 'locked';
  /** 0 until a delivery has ended without completing it. */
  readonly deliveryCount: number;
}

/** What a queue, topic or subscription holds now. Each message is counted once. */
export interface EntityCounts {
  /** The name, or `topic/Subscriptions/name`. */
  readonly path: string;
  readonly kind: 'queue' | 'topic' | 'subscription';
  /** Waiting for a receiver. */
  readonly active: number;
  readonly locked: number;
  readonly deferred: number;
  /** A topic keeps its scheduled messages itself, so this is 0 for a subscription. */
  readonly scheduled: number;
  /** All dead letters, locked or not. */
  readonly deadLettered: number;
  /** Attached receivers, with those that wait for a session. */
  readonly receivers: number;
  /** The dead-letter queue's own figures. */
  readonly deadLetterQueue: { readonly active: number; readonly locked: number; readonly receivers: number };
}

/** What clients have open now, and what they have asked for since the start. Refused requests count too. */
export interface BrokerStats {
  /** AMQP connections that are open. */
  readonly connections: number;
  /** Open links to entities: senders, receivers, and two for each `$management` client. */
  readonly links: number;
  readonly senders: number;
  readonly receivers: number;
  readonly connectionAttempts: number;
  /** Tokens presented on AMQP connections. */
  readonly authorizations: number;
  /** Transfers and schedule requests: a batch counts once. */
  readonly sends: number;
  readonly settlements: number;
  readonly renewals: number;
  readonly peeks: number;
  readonly managementReads: number;
  readonly managementWrites: number;
}

export function viewOf(message: Message, { sequenceNumber, enqueuedAt }: Arrival): LocalMessage {
  const { body, bodyType, applicationProperties, messageId, correlationId, subject, to, replyTo, replyToSessionId } =
    message;
  const { sessionId, partitionKey, contentType, timeToLive, scheduledEnqueueTime } = message;
  return {
    body,
    bodyType,
    applicationProperties: { ...applicationProperties },
    messageId,
    correlationId,
    subject,
    to,
    replyTo,
    replyToSessionId,
    sessionId,
    partitionKey,
    contentType,
    timeToLive,
    scheduledEnqueueTime,
    sequenceNumber,
    enqueuedTime: enqueuedAt,
  };
}

export function heldViewOf({
  message,
  arrival,
  sequenceNumber,
  state,
  lock,
  deliveryCount,
}: StoredMessage): HeldMessage {
  return { ...viewOf(message, arrival), sequenceNumber, state: lock ? 'locked' : state, deliveryCount };
}

export function countsOf(entity: Queue | Topic | Subscription): EntityCounts {
  const inbox = entity.kind === 'topic' ? undefined : entity.inbox;
  const { waiting = 0, locked = 0, deferred = 0 } = inbox?.messages.counts ?? {};
  const dead = inbox?.deadLetters;
  return {
    path: entity.path,
    kind: entity.kind,
    active: waiting,
    locked,
    deferred,
    scheduled: entity.runtime.scheduledMessageCount,
    deadLettered: dead?.size ?? 0,
    receivers: inbox?.messages.receivers.size ?? 0,
    deadLetterQueue: {
      active: dead?.counts.waiting ?? 0,
      locked: dead?.counts.locked ?? 0,
      receivers: dead?.receivers.size ?? 0,
    },
  };
}

export function statsOf({ clients, attachments }: AmqpServer, checkpoint: Checkpoint): BrokerStats {
  return {
    connections: clients.size,
    links: attachments.length,
    senders: attachments.filter(({ role }) => role === 'sender').length,
    receivers: attachments.filter(({ role }) => role === 'receiver').length,
    connectionAttempts: checkpoint.count('connect'),
    authorizations: checkpoint.count('authorize'),
    sends: checkpoint.count('send'),
    settlements: checkpoint.count('settle'),
    renewals: checkpoint.count('renew'),
    peeks: checkpoint.count('peek'),
    managementReads: checkpoint.count('managementRead'),
    managementWrites: checkpoint.count('managementWrite'),
  };
}
