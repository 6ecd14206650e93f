import { Refusal, type RefusalReason } from '../core/descriptions/refusal.js';
import { AmqpError } from './wire/values.js';

/** The condition of each refusal, and its status code in a reply. */
const WIRE_FORMS: Record<RefusalReason, [condition: string, status: number]> = {
  'not-found': ['amqp:not-found', 404],
  'already-exists': ['com.microsoft:entity-already-exists', 409],
  'conflict-in-progress': ['com.microsoft:operation-cancelled', 409],
  'invalid-argument': ['com.microsoft:argument-error', 400],
  'not-allowed': ['amqp:not-allowed', 400],
  unauthorized: ['amqp:unauthorized-access', 401],
  busy: ['com.microsoft:server-busy', 503],
  'quota-exceeded': ['amqp:resource-limit-exceeded', 403],
  'too-large': ['amqp:link:message-size-exceeded', 403],
  disabled: ['com.microsoft:entity-disabled', 403],
  'message-lock-lost': ['com.microsoft:message-lock-lost', 410],
  'session-lock-lost': ['com.microsoft:session-lock-lost', 410],
  'session-cannot-be-locked': ['com.microsoft:session-cannot-be-locked', 410],
  'message-not-found': ['com.microsoft:message-not-found', 404],
  timeout: ['com.microsoft:timeout', 408],
};

/** What to tell the client. Anything but a refusal or a protocol error is thrown on, and closes the connection. */
export function toAmqpError(error: unknown): AmqpError {
  if (error instanceof AmqpError) return error;
  if (error instanceof Refusal) return new AmqpError(WIRE_FORMS[error.reason][0], error.message);
  throw error;
}

export function statusOf(error: unknown): number {
  return error instanceof Refusal ? WIRE_FORMS[error.reason][1] : 400;
}
