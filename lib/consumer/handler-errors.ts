import { type Duration, parseDuration } from '../units/duration.js';

// Registered symbols, so that the ESM and CommonJS builds recognise each other's errors.
const NON_RETRYABLE = Symbol.for('nestjs-service-bus-binder:non-retryable');
const RETRY_LATER = Symbol.for('nestjs-service-bus-binder:retry-later');

/** Throw it, or a subclass, to dead-letter the message at once. */
export class NonRetryableError extends Error {
  override name = this.constructor.name;

  get [NON_RETRYABLE](): true {
    return true;
  }
}

/** Throw it to set the wait before the next attempt. The attempt still counts. */
export class RetryLaterError extends Error {
  override name = this.constructor.name;
  /** In milliseconds. */
  readonly delay: number;

  constructor(delay: Duration, message = 'The handler asked for a later attempt.', options?: ErrorOptions) {
    super(message, options);
    this.delay = parseDuration(delay);
    if (!Number.isFinite(this.delay)) throw new RangeError('RetryLaterError needs a finite delay.');
  }

  get [RETRY_LATER](): true {
    return true;
  }
}

/** A message that never reached its handler. Its `name` becomes the dead letter's reason. */
export class RejectedMessageError extends NonRetryableError {
  readonly #detail: string | undefined;

  constructor(
    override readonly name: 'UndecodableBody' | 'InvalidPayload' | 'RefusedByGuard' | 'NoHandler',
    message: string,
    detail?: string,
  ) {
    super(message);
    this.#detail = detail;
  }

  /** What the validator said. It may quote the payload, so it goes to the dead letter and to no log. */
  get detail(): string | undefined {
    return this.#detail;
  }
}

export function isNonRetryable(error: Error): boolean {
  return NON_RETRYABLE in error;
}

export function requestedDelay(error: Error): number | undefined {
  return RETRY_LATER in error ? (error as RetryLaterError).delay : undefined;
}
