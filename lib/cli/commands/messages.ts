import { isUtf8 } from 'node:buffer';
import type { BrowsedMessage } from '../../operations/browse.js';
import type { DeadLetter } from '../../operations/dead-letters.js';
import { print } from '../terminal.js';

export const MESSAGES_SHOWN = 10;

const MOST_BODY_BYTES_SHOWN = 2_000;

type Shown = BrowsedMessage & Partial<DeadLetter>;

/** For programs: the whole body, as text where it is UTF-8. Parsing it here would round large integers. */
function toJson({ body, ...fields }: Shown): object {
  const bodyEncoding = isUtf8(body) ? 'utf8' : 'base64';
  return { ...fields, payload: undefined, bodyEncoding, body: body.toString(bodyEncoding) };
}

function printMessage(message: Shown): void {
  const { sequenceNumber, entity, enqueuedAt, state, deliveryCount, headers, body } = message;
  const { reason, description, messageId, subject, sessionId, correlationId, contentType } = message;
  const fields = {
    reason,
    description,
    messageId,
    subject,
    sessionId,
    correlationId,
    contentType,
    state: state === 'active' ? undefined : state,
    deliveryCount: deliveryCount || undefined,
    headers: Object.keys(headers).length > 0 ? JSON.stringify(headers) : undefined,
    body: describeBody(body),
  };
  const lines = Object.entries(fields).flatMap(([name, value]) => (value == null ? [] : `  ${name}: ${value}`));
  print([`#${sequenceNumber} in ${entity}, enqueued ${enqueuedAt.toISOString()}`, ...lines, '']);
}

function describeBody(body: Buffer): string {
  const cure = `${body.length} bytes; --json gives them all`;
  if (!isUtf8(body)) return `(not UTF-8: ${cure})`;
  return body.toString('utf8', 0, MOST_BODY_BYTES_SHOWN) + (body.length > MOST_BODY_BYTES_SHOWN ? `... (${cure})` : '');
}

/** Prints messages as they come, so that any number takes little memory. Resolves to their count. */
export async function printMessages(messages: AsyncIterable<Shown>, json: boolean | undefined): Promise<number> {
  let count = 0;
  for await (const message of messages) {
    if (json) print(JSON.stringify(toJson(message)));
    else printMessage(message);
    count++;
  }
  return count;
}
