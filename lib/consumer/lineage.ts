import { hash } from 'node:crypto';
import type { ServiceBusReceivedMessage } from '@azure/service-bus';
import { bodyBytes } from '../codec/body.js';
import { RESERVED_HEADER_PREFIX } from '../codec/headers.js';
import { LONGEST_TIME_TO_LIVE, type WireMessage } from '../producer/compose.js';

// The header names and the hashes here are in stored messages and in users' databases: they must never change.
const ORIGINAL_ID = `${RESERVED_HEADER_PREFIX}message-id`;
const ORIGINAL_SEQUENCE_NUMBER = `${RESERVED_HEADER_PREFIX}sequence-number`;
const ATTEMPTS = `${RESERVED_HEADER_PREFIX}attempts`;
const REDELIVERIES = `${RESERVED_HEADER_PREFIX}redeliveries`;

/** What a message went through before this copy of it was sent. */
export interface History {
  readonly attempts: number;
  readonly redeliveries: number;
}

export function historyOf({ applicationProperties: headers }: ServiceBusReceivedMessage): History {
  return { attempts: count(headers?.[ATTEMPTS]), redeliveries: count(headers?.[REDELIVERIES]) };
}

export function isCopy({ applicationProperties }: Pick<ServiceBusReceivedMessage, 'applicationProperties'>): boolean {
  return applicationProperties?.[ORIGINAL_ID] !== undefined;
}

export function originalIdOf(message: ServiceBusReceivedMessage): string {
  return idText(message.applicationProperties?.[ORIGINAL_ID] ?? message.messageId) ?? '';
}

/** AMQP ids may also be numbers or bytes. */
export function idText(id: string | number | boolean | Date | Buffer | undefined): string | undefined {
  return Buffer.isBuffer(id) ? id.toString('hex') : id?.toString();
}

/** `entity` and `group` are those of the first delivery, also for a copy from a retry queue. */
export function idempotencyKeyOf(
  message: ServiceBusReceivedMessage,
  entity: string,
  group: string | undefined,
): string {
  return digest([entity.toLowerCase(), group?.toLowerCase() ?? '', originalIdOf(message), originalSequenceOf(message)]);
}

/** The same when the same inputs are handled again, so that duplicate detection absorbs the replay and nothing else. */
export function outputId(inputKey: string, channel: string, index: number): string {
  return digest([inputKey, channel, index]);
}

/** Stands for the idempotency keys of a call's inputs. */
export function inputKeyOf(keys: readonly string[]): string {
  return keys.length === 1 ? (keys[0] as string) : digest(keys);
}

/** The message again, under a new id so that duplicate detection lets it in, and knowing where it came from. */
export function copyOf(message: ServiceBusReceivedMessage, idempotencyKey: string, history: History): WireMessage {
  const { contentType, subject, correlationId, sessionId, partitionKey, to, replyTo, replyToSessionId } = message;
  const {
    DeadLetterReason: _reason,
    DeadLetterErrorDescription: _text,
    ...headers
  } = message.applicationProperties ?? {};
  const { bodyType } = message._rawAmqpMessage;
  const copy = {
    contentType,
    subject,
    correlationId,
    sessionId,
    partitionKey,
    to,
    replyTo,
    replyToSessionId,
    messageId: digest([idempotencyKey, 'copy', idText(message.messageId) ?? '', String(message.sequenceNumber)]),
    body: bodyType === 'data' ? bodyBytes(message) : (message.body as unknown),
    // As on a received message, this makes the SDK keep an AMQP value a value.
    _rawAmqpMessage: { bodyType },
    timeToLive: (message.timeToLive ?? Infinity) < LONGEST_TIME_TO_LIVE ? message.timeToLive : undefined,
    applicationProperties: {
      ...headers,
      [ORIGINAL_ID]: originalIdOf(message),
      [ORIGINAL_SEQUENCE_NUMBER]: originalSequenceOf(message),
      [ATTEMPTS]: history.attempts,
      [REDELIVERIES]: history.redeliveries,
    },
  };
  return copy;
}

function originalSequenceOf(message: ServiceBusReceivedMessage): string {
  return String(message.applicationProperties?.[ORIGINAL_SEQUENCE_NUMBER] ?? message.sequenceNumber);
}

function count(header: unknown): number {
  return typeof header === 'number' && Number.isSafeInteger(header) && header > 0 ? header : 0;
}

/** The first 128 bits of the SHA-256 of the parts as a JSON array, in hex. */
function digest(parts: readonly (string | number)[]): string {
  return hash('sha256', JSON.stringify(parts)).slice(0, 32);
}
