import type { ServiceBusReceivedMessage } from '@azure/service-bus';
import { bodyBytes } from '../codec/body.js';
import type { Codecs } from '../codec/codecs.js';
import { decodeHeaders, type MessageHeaders } from '../codec/headers.js';
import { idText, originalIdOf } from '../consumer/lineage.js';
import { payloadIfDecodable } from '../consumer/payload.js';
import type { LocalMessage } from '../local/index.js';

/** A message that the harness's broker took in. */
export interface HarnessMessage<Payload = unknown> {
  /** `undefined` if the body cannot be decoded. */
  readonly payload: Payload;
  readonly body: Buffer;
  readonly headers: MessageHeaders;
  readonly messageId: string;
  readonly subject: string | undefined;
  readonly correlationId: string | undefined;
  readonly sessionId: string | undefined;
  readonly partitionKey: string | undefined;
  readonly contentType: string | undefined;
}

/** A message in a dead-letter queue, and why it is there. */
export interface HarnessDeadLetter<Payload = unknown> extends HarnessMessage<Payload> {
  /** The error's name, or the broker's own reason. */
  readonly reason: string | undefined;
  readonly description: string | undefined;
}

/** In the shape that the SDK would give it, as far as the codecs look. */
export function asReceived(message: LocalMessage): ServiceBusReceivedMessage {
  return { ...message, _rawAmqpMessage: { bodyType: message.bodyType } } as unknown as ServiceBusReceivedMessage;
}

export function readMessage<Payload>(
  local: LocalMessage,
  codecs: Codecs,
  fallbackType: string,
): HarnessMessage<Payload> {
  const message = asReceived(local);
  const { subject, sessionId, partitionKey, contentType } = message;
  return {
    payload: payloadIfDecodable(codecs, message, fallbackType) as Payload,
    body: bodyBytes(message),
    headers: decodeHeaders(message.applicationProperties),
    messageId: originalIdOf(message),
    correlationId: idText(message.correlationId),
    subject,
    sessionId,
    partitionKey,
    contentType,
  };
}

export function readDeadLetter<Payload>(
  local: LocalMessage,
  codecs: Codecs,
  fallbackType: string,
): HarnessDeadLetter<Payload> {
  const { DeadLetterReason, DeadLetterErrorDescription, ...applicationProperties } = local.applicationProperties;
  return {
    ...readMessage<Payload>({ ...local, applicationProperties }, codecs, fallbackType),
    reason: DeadLetterReason as string | undefined,
    description: DeadLetterErrorDescription as string | undefined,
  };
}
