import { Refusal } from '../core/descriptions/refusal.js';
import { AmqpMessage } from './amqp-message.js';
import { AmqpError, malformed } from './wire/values.js';

const BATCH_FORMAT = 0x80013700;
const LARGEST_PROPERTY = 32 * 1024;
const LARGEST_HEADER = 64 * 1024;

/** The messages of one transfer. A batch is an envelope with a data section for each. */
export function messagesOf(payload: Buffer, format: number): AmqpMessage[] {
  if (format === 0) return [messageOf(payload)];
  if (format !== BATCH_FORMAT)
    throw new AmqpError('amqp:not-implemented', `Message format ${format} is not supported.`);
  return new AmqpMessage(payload).bodySections.map(({ value }) => messageOf(value));
}

export function messageOf(bytes: unknown): AmqpMessage {
  if (!Buffer.isBuffer(bytes)) throw malformed('An encoded message must be binary.');
  const message = new AmqpMessage(bytes);
  const { headerSize } = message;
  if (headerSize > LARGEST_HEADER) throw overQuota('The properties of the message together', LARGEST_HEADER);
  if (headerSize > LARGEST_PROPERTY && message.encodedProperties.some(({ length }) => length > LARGEST_PROPERTY)) {
    throw overQuota('A property of the message', LARGEST_PROPERTY);
  }
  return message;
}

function overQuota(what: string, limit: number): Refusal {
  return new Refusal('quota-exceeded', `${what} cannot be larger than ${limit} bytes.`);
}
