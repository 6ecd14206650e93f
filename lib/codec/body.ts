import type { ServiceBusReceivedMessage } from '@azure/service-bus';
import { ServiceBusBinderError } from '../errors/errors.js';
import { fromAmqpValue } from './amqp-values.js';
import { undecodableBody } from './faults.js';
import { stringifyJson } from './json.js';

/** The body as it travelled: bytes, or text where the sender used an AMQP value. A map or a list gives its JSON. */
export function readBody(message: ServiceBusReceivedMessage): Buffer | string {
  const body: unknown = message.body;
  if (Buffer.isBuffer(body) || typeof body === 'string') return body;
  if (body == null) return Buffer.alloc(0);
  if (
    message._rawAmqpMessage.bodyType === 'data' &&
    Array.isArray(body) &&
    body.every((part) => Buffer.isBuffer(part))
  ) {
    return Buffer.concat(body);
  }
  const value = fromAmqpValue(body);
  try {
    return stringifyJson(value);
  } catch {
    throw undecodableBody('its AMQP value holds NaN, Infinity or an impossible date; send null or a string instead');
  }
}

export function toBytes(body: Buffer | string): Buffer {
  return typeof body === 'string' ? Buffer.from(body) : body;
}

/**
 * The bytes of a message that was received with `skipParsingBodyAsJson`. An AMQP string gives its UTF-8, and any
 * other AMQP value its JSON. A value that has no JSON gives no bytes, so that a dead letter can always be listed.
 */
export function bodyBytes(message: ServiceBusReceivedMessage): Buffer {
  try {
    return toBytes(readBody(message));
  } catch (error) {
    if (error instanceof ServiceBusBinderError) return Buffer.alloc(0);
    throw error;
  }
}
