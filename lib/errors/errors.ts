import { types } from 'node:util';

/** What went wrong, for programs to branch on. */
export type ServiceBusBinderErrorCode =
  | 'INVALID_VALUE'
  | 'INVALID_CONFIGURATION'
  | 'INVALID_FILTER'
  | 'PROVISIONING_FAILED'
  | 'UNKNOWN_CHANNEL'
  | 'INVALID_MESSAGE'
  | 'MESSAGE_TOO_LARGE'
  | 'SEND_REFUSED'
  | 'SEND_TIMEOUT'
  | 'SEND_ABORTED'
  | 'SEND_INCOMPLETE'
  | 'UNDECODABLE_BODY'
  | 'INVALID_PAYLOAD'
  | 'NO_HANDLER'
  | 'HANDLER_TIMEOUT'
  | 'LOCK_LOST'
  | 'READ_FAILED'
  | 'ABORTED'
  | 'BROKER_SILENT'
  | 'SHUTTING_DOWN'
  | 'INVALID_OPERATION'
  | 'WAIT_TIMEOUT';

/** The base of every error that this package throws. Its message holds no secret and no message body. */
export class ServiceBusBinderError extends Error {
  override name = 'ServiceBusBinderError';

  constructor(
    readonly code: ServiceBusBinderErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** One thing to mend in the configuration. */
export interface ConfigurationFault {
  /** Where it is, such as `bindings.orders.producer.lockDuration`. */
  readonly path: string;
  /** What is wrong, and the cure. */
  readonly message: string;
}

/** Stops the start-up, with every fault that was found. */
export class ConfigurationError extends ServiceBusBinderError {
  override name = 'ConfigurationError';

  constructor(readonly faults: readonly ConfigurationFault[]) {
    const lines = faults.map(({ path, message }) => `\n  - ${path}: ${message}`);
    const count = faults.length === 1 ? '1 fault' : `${faults.length} faults`;
    super('INVALID_CONFIGURATION', `The Service Bus configuration has ${count}:${lines.join('')}`);
  }
}

/** Handlers may throw anything; the rest of the code deals in errors. */
export function toError(thrown: unknown): Error {
  const isError = types.isNativeError(thrown) || thrown instanceof Error;
  if (isError && typeof thrown.name === 'string' && typeof thrown.message === 'string') return thrown;
  const message = typeof thrown === 'string' ? thrown : `A value of type ${typeof thrown} was thrown`;
  return new Error(message, { cause: thrown });
}
