import type { ServiceBusReceivedMessage } from '@azure/service-bus';
import { ServiceBusBinderError, toError } from '../../errors/errors.js';
import type { MessageOptions } from '../../producer/channel.js';
import type { WireMessage } from '../../producer/compose.js';
import { SendAllError } from '../../producer/send-errors.js';
import { SendStream } from '../../producer/send-stream.js';
import { producerOf, type Target } from './target.js';
import type { Workspace } from './workspace.js';

export interface Sent {
  /** The queue or topic. */
  readonly entity: string;
  readonly count: number;
  /** Of the last message. */
  readonly messageId: string | undefined;
}

/**
 * Sends each body byte for byte, and stops at the first that fails. A body that its content type cannot decode is
 * refused, since its consumer would only dead-letter it. A binding's session and partition keys apply.
 */
export async function sendBodies(
  workspace: Workspace,
  target: Target,
  bodies: Iterable<Buffer> | AsyncIterable<Buffer>,
  options: MessageOptions = {},
): Promise<Sent> {
  const { producer, entity, binding } = producerOf(workspace, target);
  const contentType = options.contentType ?? binding.contentType;
  let messageId: string | undefined;
  const decode = (body: Buffer): unknown => {
    try {
      return workspace.runtime.codecs.decode({ body } as ServiceBusReceivedMessage, contentType);
    } catch (cause) {
      const message = `The body is not valid ${contentType}. Mend it, or give another content type, such as text/plain.`;
      throw new ServiceBusBinderError('INVALID_MESSAGE', message, { cause });
    }
  };
  const compose = (body: unknown): WireMessage => {
    const message = { ...producer.compose(decode(body as Buffer), options), body };
    ({ messageId } = message);
    return message;
  };
  const stream = new SendStream(compose, (message) => producer.dispatch(message));
  try {
    await stream.pour(bodies);
    return { entity, count: await stream.confirmed(), messageId };
  } catch (error) {
    throw error instanceof SendAllError ? explain(error) : error;
  } finally {
    producer.outbox.close();
  }
}

function explain({ code, taken, sent, unsent, unknown, cause }: SendAllError): Error {
  if (taken <= 1 && sent === 0) return toError(cause);
  const first = Math.min(unsent[0]?.index ?? taken, unknown[0]?.index ?? taken) + 1;
  const counts = `${sent} sent, ${unsent.length} not sent, ${unknown.length} unknown; nothing was read past message ${taken}`;
  return new ServiceBusBinderError(code, `Message ${first} failed (${counts}). ${toError(cause).message}`, { cause });
}
