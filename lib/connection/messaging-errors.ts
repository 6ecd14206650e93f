import { isServiceBusError, type ServiceBusErrorCode } from '@azure/service-bus';
import { ServiceBusBinderError, toError } from '../errors/errors.js';

/**
 * What an SDK failure means for the caller:
 * - `unanswered`, `transient`: it may or may not have happened; try again
 * - `busy`: it did not happen; try again
 * - `unauthorized`, `missing`, `unavailable`: the entity takes nothing from us at present
 * - `lockLost`, `lockedElsewhere`, `tooLarge`, `refused`: about this request, and final
 */
export type FailureKind =
  | 'unanswered'
  | 'transient'
  | 'busy'
  | 'unauthorized'
  | 'missing'
  | 'unavailable'
  | 'lockLost'
  | 'lockedElsewhere'
  | 'tooLarge'
  | 'refused';

const KINDS: Partial<Record<ServiceBusErrorCode, FailureKind>> = {
  ServiceTimeout: 'unanswered',
  ServiceCommunicationProblem: 'transient',
  ServiceBusy: 'busy',
  UnauthorizedAccess: 'unauthorized',
  MessagingEntityNotFound: 'missing',
  MessagingEntityDisabled: 'unavailable',
  QuotaExceeded: 'unavailable',
  MessageLockLost: 'lockLost',
  SessionLockLost: 'lockLost',
  SessionCannotBeLocked: 'lockedElsewhere',
  MessageSizeExceeded: 'tooLarge',
};

/** The SDK gathers the errors of its own retries, if a client customizer turned them on. */
export function sdkError(thrown: unknown): Error {
  const error = toError(thrown);
  return error instanceof AggregateError && error.errors.length > 0 ? toError(error.errors.at(-1)) : error;
}

export function kindOf(error: Error): FailureKind {
  if (error instanceof ServiceBusBinderError) return error.code === 'BROKER_SILENT' ? 'unanswered' : 'refused';
  if (isServiceBusError(error)) {
    // Socket errors such as ECONNREFUSED come with their system call, and not all are marked as retryable.
    return KINDS[error.code] ?? (error.retryable || error.syscall ? 'transient' : 'refused');
  }
  return error.name === 'OperationTimeoutError' ? 'unanswered' : 'transient';
}

export function isWorthRetrying(kind: FailureKind): boolean {
  return kind === 'unanswered' || kind === 'transient' || kind === 'busy';
}
