import type { ServiceBusReceivedMessage } from '@azure/service-bus';
import { ServiceBusBinderError } from '../../errors/errors.js';

/** The most dead letters that one sweep keeps locked in order to get past them. */
export const MOST_PASSED = 200_000;

/**
 * The sequence numbers that matched when a sweep began. A boundary would not do: a message keeps its number when it is
 * dead-lettered, so a late one can come before it.
 */
export class Targets {
  /** How many dead letters there are up to the last match. */
  depth = 0;
  largestBody = 0;
  /** Each with the one before it in its session. */
  readonly #awaited = new Map<string, string | undefined>();
  readonly #lastOfSession = new Map<string, string>();
  #noted = 0;

  constructor(private readonly keepsSessionOrder: boolean) {}

  /** How many have not arrived yet. */
  get size(): number {
    return this.#awaited.size;
  }

  /** Takes each dead letter of the queue in turn. */
  note(message: ServiceBusReceivedMessage, isMatch: boolean): void {
    this.#noted++;
    if (Buffer.isBuffer(message.body)) this.largestBody = Math.max(this.largestBody, message.body.length);
    if (!isMatch) return;
    const number = String(message.sequenceNumber);
    const session = this.keepsSessionOrder ? message.sessionId : undefined;
    this.#awaited.set(number, session === undefined ? undefined : this.#lastOfSession.get(session));
    if (session !== undefined) this.#lastOfSession.set(session, number);
    this.depth = this.#noted;
    if (this.depth - this.size > MOST_PASSED) throw tooManyToPass();
  }

  /** Crosses one off. It is `early` if the one before it in its session has not come. */
  claim(number: string): 'due' | 'early' | undefined {
    const previous = this.#awaited.get(number);
    if (!this.#awaited.delete(number)) return undefined;
    return previous !== undefined && this.#awaited.has(previous) ? 'early' : 'due';
  }
}

export function tooManyToPass(): Error {
  const fault = `More than ${MOST_PASSED} dead letters that are to stay stand before one that matches, and each would have to be locked.`;
  return new ServiceBusBinderError('INVALID_OPERATION', `${fault} Replay or purge the older ones first.`);
}
