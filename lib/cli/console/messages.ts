import { isUtf8 } from 'node:buffer';
import type { BrowsedMessage } from '../../operations/browse.js';
import type { DeadLetter } from '../../operations/dead-letters.js';
import type { Message, Pair } from './protocol.js';

const MOST_TEXT_BYTES = 32 * 1024;
const MOST_BINARY_BYTES = 1024;

/** A message as text. The body is not decoded, so that the page shows what is on the wire. */
export function messageOf(message: BrowsedMessage & Partial<DeadLetter>): Message {
  const { sequenceNumber, enqueuedAt, messageId, subject, description, headers, body } = message;
  const { entity, state, deliveryCount, correlationId, sessionId, contentType } = message;
  const fields = { messageId, correlationId, sessionId, contentType, deliveryCount, entity };
  const isText = isUtf8(body);
  const shown = body.subarray(0, isText ? MOST_TEXT_BYTES : MOST_BINARY_BYTES);
  const notes = [
    !isText && 'Not UTF-8, so shown in hexadecimal.',
    shown.length < body.length && `The first ${shown.length} of ${body.length} bytes.`,
  ];
  return {
    sequenceNumber,
    enqueuedAt: enqueuedAt.toISOString(),
    title: (subject ?? messageId) + (state === 'active' ? '' : ` (${state})`),
    description,
    fields: Object.entries(fields).flatMap(([name, value]): Pair[] => (value == null ? [] : [[name, String(value)]])),
    // As JSON, since a filter tells the number 5 from the text "5".
    headers: Object.entries(headers).map(([name, value]) => [name, JSON.stringify(value)]),
    body: isText ? shown.toString() : shown.toString('hex').replace(/..(?!$)/g, '$& '),
    bodyNote: notes.filter(Boolean).join(' ') || undefined,
  };
}
