import { kindOf } from '../connection/messaging-errors.js';
import { ServiceBusBinderError, type ServiceBusBinderErrorCode, toError } from '../errors/errors.js';

/** A message that the broker has not confirmed. */
export class SendError extends ServiceBusBinderError {
  override name = 'SendError';

  constructor(
    code: ServiceBusBinderErrorCode,
    message: string,
    /** Send again with this id, and duplicate detection absorbs a second copy. */
    readonly messageId: string,
    /** `unknown`: the message left, and the broker may have it. */
    readonly outcome: 'unsent' | 'unknown',
    options?: ErrorOptions,
  ) {
    super(code, message, options);
  }

  /** The fault is with the broker or the entity, and not with this message. */
  get mayPassLater(): boolean {
    if (this.code !== 'SEND_REFUSED') return this.code === 'SEND_TIMEOUT';
    return kindOf(toError(this.cause)) !== 'refused';
  }
}

/** An item of a `sendAll` that the broker has not confirmed. */
export interface UnconfirmedItem {
  /** Its position in the iterable, from 0. */
  readonly index: number;
  readonly item: unknown;
  readonly error: Error;
}

/** Of the first `taken` items, all were sent but those in `unsent` and `unknown`. No later item was read. */
export class SendAllError extends ServiceBusBinderError {
  override name = 'SendAllError';
  /** How many the broker confirmed. */
  readonly sent: number;
  readonly #unconfirmed: readonly UnconfirmedItem[];

  constructor(
    readonly taken: number,
    unconfirmed: readonly UnconfirmedItem[],
    cause: Error,
  ) {
    const sent = taken - unconfirmed.length;
    const unknown = unconfirmed.filter(mayHaveArrived).length;
    const counts = `${sent} sent, ${unconfirmed.length - unknown} unsent, ${unknown} unknown`;
    super('SEND_INCOMPLETE', `sendAll stopped after ${taken} items (${counts}): ${cause.message}`, { cause });
    this.sent = sent;
    this.#unconfirmed = unconfirmed.toSorted((a, b) => a.index - b.index);
  }

  // Getters, so that logging the error prints no payload.

  /** Items that the broker does not have. */
  get unsent(): UnconfirmedItem[] {
    return this.#unconfirmed.filter((item) => !mayHaveArrived(item));
  }

  /** Items that the broker may have. */
  get unknown(): UnconfirmedItem[] {
    return this.#unconfirmed.filter(mayHaveArrived);
  }
}

function mayHaveArrived({ error }: UnconfirmedItem): boolean {
  return error instanceof SendError && error.outcome === 'unknown';
}
