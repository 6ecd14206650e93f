import { randomUUID } from 'node:crypto';
import type { ServiceBusReceivedMessage } from '@azure/service-bus';
import type { MessageContext } from '../consumer/handler.js';

/** A `MessageContext` for calling a handler in a unit test. Its session state lives in memory. */
export function createMessageContext(partial: Partial<MessageContext> = {}): MessageContext {
  const { messageId = randomUUID(), headers = {}, body = Buffer.alloc(0), subject, correlationId, sessionId } = partial;
  const raw: ServiceBusReceivedMessage = {
    body,
    messageId,
    subject,
    correlationId,
    sessionId,
    applicationProperties: headers as ServiceBusReceivedMessage['applicationProperties'],
    state: 'active',
    _rawAmqpMessage: { body, bodyType: 'data' },
  };
  let state = 'null';
  return {
    destination: 'test',
    attempt: 1,
    idempotencyKey: `key-of-${messageId}`,
    raw,
    signal: new AbortController().signal,
    getSessionState: async <State>() => (JSON.parse(state) as State | null) ?? undefined,
    setSessionState: async (value) => {
      state = JSON.stringify(value ?? null);
    },
    ...partial,
    messageId,
    headers,
    body,
    subject,
    correlationId,
    sessionId,
  };
}
