import type { DeadLetterOptions } from '@azure/service-bus';
import { isWorthRetrying, kindOf, sdkError } from '../connection/messaging-errors.js';
import { sleep, systemClock } from '../time/clock.js';
import { recoveryDelay } from '../time/waiting.js';
import type { Delivery } from './delivery.js';
import type { LockKeeper } from './locks.js';
import type { Tally } from './tally.js';

export type Outcome = 'complete' | 'abandon' | DeadLetterOptions;

/** After this the lock is left to expire, and the message comes again. */
const LONGEST_TROUBLE = 60_000;

/** Node reads megabytes from a socket before a turn ends, and the broker would stand idle meanwhile. */
const ENOUGH_COMPLETES = 32;

/**
 * The only place that settles messages.
 *
 * When settlements of consecutive deliveries leave in one turn of the event loop, the SDK's AMQP library may give the
 * second the outcome of the first, and report success: a failed message would be completed. So completes leave
 * together, and every other outcome leaves alone in its own turn.
 */
export class Settler {
  #completes: (() => void)[] = [];
  /** While there are any, this may be the turn of another outcome. */
  #loneTurns = 0;
  readonly #lastInSession = new WeakMap<object, Promise<boolean>>();

  constructor(
    private readonly locks: LockKeeper,
    private readonly tally: Tally,
    private readonly giveUp: AbortSignal,
  ) {}

  /** Finishes the delivery, and resolves to whether the broker confirmed the outcome. Never rejects. */
  settle(delivery: Delivery, outcome: Outcome): Promise<boolean> {
    const { session } = delivery.link;
    if (!session) return this.#settleNow(delivery, outcome);
    // One at a time: were a later message settled and an earlier one not, the earlier would be replayed out of order.
    const previous = this.#lastInSession.get(session) ?? Promise.resolve(true);
    const settled = previous.then((isConfirmed) => {
      if (isConfirmed) return this.#settleNow(delivery, outcome);
      delivery.finish();
      return false;
    });
    this.#lastInSession.set(session, settled);
    return settled;
  }

  #settleNow(delivery: Delivery, outcome: Outcome): Promise<boolean> {
    return new Promise((resolve) => {
      const end = (isConfirmed: boolean): void => {
        delivery.finish();
        resolve(isConfirmed);
      };
      this.#inTurn(outcome, () => this.#send(delivery, outcome, end));
    });
  }

  #inTurn(outcome: Outcome, send: () => void): void {
    if (outcome !== 'complete') return void setImmediate(() => this.#sendAlone(send));
    const waiting = this.#completes.push(send);
    if (waiting >= ENOUGH_COMPLETES && this.#loneTurns === 0) this.#sendCompletes();
    else if (waiting === 1) setImmediate(() => this.#sendCompletes());
  }

  #sendAlone(send: () => void): void {
    this.#loneTurns++;
    setImmediate(() => this.#loneTurns--);
    send();
  }

  #sendCompletes(): void {
    const sends = this.#completes;
    this.#completes = [];
    for (const send of sends) send();
  }

  #send(delivery: Delivery, outcome: Outcome, end: (isConfirmed: boolean) => void, troubledSince?: number): void {
    const { link, message, trace } = delivery;
    const name = typeof outcome === 'string' ? outcome : 'dead_letter';
    const operation = trace && link.inlet.telemetry.settling(name, message, trace);
    const sentAt = performance.now();
    // Here and not sooner, so that the request for the next message shares a packet with this settlement.
    delivery.release();
    link.inlet.connection
      .call(() => request(delivery, outcome))
      .then(
        () => {
          operation?.end();
          link.answeredIn(performance.now() - sentAt);
          this.tally.count(COUNTS[name], link.inlet);
          end(true);
        },
        async (thrown: unknown) => {
          const error = sdkError(thrown);
          operation?.end(error);
          const since = troubledSince ?? systemClock.now();
          if (!(await this.#awaitRetry(delivery, name, error, systemClock.now() - since))) return end(false);
          this.#inTurn(outcome, () => this.#send(delivery, outcome, end, since));
        },
      );
  }

  /** Resolves to whether the settlement, and only that, is worth another try. */
  async #awaitRetry(delivery: Delivery, name: string, error: Error, troubledFor: number): Promise<boolean> {
    const kind = kindOf(error);
    const wasOnLink = !delivery.isOffLink;
    delivery.isOffLink = true;
    if (kind === 'lockLost') this.locks.lose(delivery.lease, error);
    else if (wasOnLink && kind !== 'busy') delivery.link.stuck();
    if (delivery.lease.lost) return false;

    if ((isWorthRetrying(kind) || kind === 'unauthorized') && troubledFor < LONGEST_TROUBLE && !this.giveUp.aborted) {
      await sleep(systemClock, recoveryDelay(troubledFor), this.giveUp);
      return true;
    }
    this.tally.trouble(
      'warn',
      'settle',
      `Could not ${name.replace('_', '-')} a message, so it will come again.`,
      error,
    );
    delivery.link.stuck();
    return false;
  }
}

const COUNTS = { complete: 'completed', abandon: 'abandoned', dead_letter: 'deadLettered' } as const;

function request(delivery: Delivery, outcome: Outcome): Promise<void> {
  const [receiver, message] = delivery.address();
  if (outcome === 'complete') return receiver.completeMessage(message);
  if (outcome === 'abandon') return receiver.abandonMessage(message);
  return receiver.deadLetterMessage(message, { ...outcome });
}
