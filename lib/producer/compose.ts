import { randomUUID } from 'node:crypto';
import type { ServiceBusMessage } from '@azure/service-bus';
import type { Codecs } from '../codec/codecs.js';
import { encodeHeaders } from '../codec/headers.js';
import { isWellFormed } from '../codec/text.js';
import type { KeyOf, ResolvedBinding } from '../config/resolved.js';
import { ServiceBusBinderError } from '../errors/errors.js';
import { type Duration, parseDuration } from '../units/duration.js';
import type { MessageOptions } from './channel.js';
import { unwrap } from './outbound.js';
import { partitionOf } from './partition.js';

/** A message that is ready for the wire. */
export interface WireMessage extends ServiceBusMessage {
  messageId: string;
}

const LONGEST_ID = 128;
/** The SDK cuts a longer one without a word. */
export const LONGEST_TIME_TO_LIVE = 2 ** 32 - 1;

/** Turns a payload and its options into a message, refusing what the wire would change. */
export function composeMessage(
  binding: ResolvedBinding,
  codecs: Codecs,
  item: unknown,
  shared: MessageOptions,
): WireMessage {
  const { payload, options } = unwrap(item, shared);
  const { sessionKey, partitionCount, partitionKey: partitionKeyOf } = binding.producer;
  const contentType = text('contentType', options.contentType) ?? binding.contentType;

  let sessionId = id('sessionId', options.sessionId);
  if (sessionId === undefined && sessionKey) {
    const key = keyOf('sessionKey', sessionKey, payload);
    if (key === undefined) throw invalid('producer.sessionKey found no key in the payload. Add it, or pass sessionId.');
    sessionId = partitionCount === undefined ? id('sessionKey', key) : partitionOf(key, partitionCount);
  }
  const partitionKey = id('partitionKey', options.partitionKey ?? keyOf('partitionKey', partitionKeyOf, payload));
  if (sessionId !== undefined && partitionKey !== undefined && sessionId !== partitionKey) {
    throw invalid('sessionId and partitionKey differ, and Service Bus needs them equal. Leave out partitionKey.');
  }

  return {
    body: codecs.encode(payload, contentType),
    contentType,
    messageId: id('messageId', options.messageId) ?? randomUUID(),
    subject: text('subject', options.subject),
    correlationId: text('correlationId', options.correlationId),
    replyTo: text('replyTo', options.replyTo),
    sessionId,
    partitionKey,
    timeToLive: options.timeToLive === undefined ? undefined : timeToLive(options.timeToLive),
    applicationProperties: options.headers && encodeHeaders(options.headers),
  };
}

function keyOf(setting: string, read: KeyOf | undefined, payload: unknown): string | undefined {
  const key = read?.(payload) ?? undefined;
  if (key === undefined || typeof key === 'string') return key;
  if (typeof key === 'bigint' || (typeof key === 'number' && Number.isFinite(key))) return String(key);
  throw invalid(`producer.${setting} gave a value of type ${typeof key}. It must give a string or a finite number.`);
}

function text(name: string, value: unknown): string | undefined {
  if (value === undefined || value === null) return undefined;
  if (typeof value !== 'string') throw invalid(`${name} must be a string, and has type ${typeof value}.`);
  if (isWellFormed(value)) return value;
  throw invalid(`${name} holds half of a surrogate pair. Cut it between characters.`);
}

function id(name: string, value: unknown): string | undefined {
  const checked = text(name, value);
  if (checked === undefined || (checked.length > 0 && checked.length <= LONGEST_ID)) return checked;
  throw invalid(`${name} has ${checked.length} characters, and Service Bus takes 1 to ${LONGEST_ID}.`);
}

function timeToLive(duration: Duration): number {
  const milliseconds = Math.ceil(parseDuration(duration));
  if (milliseconds > 0 && milliseconds <= LONGEST_TIME_TO_LIVE) return milliseconds;
  throw invalid("timeToLive must be from 1 ms to 49 days. For longer, set the entity's defaultMessageTimeToLive.");
}

function invalid(message: string): Error {
  return new ServiceBusBinderError('INVALID_MESSAGE', message);
}
