import { setMaxListeners } from 'node:events';
import { toError } from '../errors/errors.js';
import { onAbort } from '../time/abort.js';
import { sleep, systemClock as clock } from '../time/clock.js';
import { jittered } from '../time/waiting.js';
import { classify, passes, retryAfter } from './failures.js';

/** What the service asks for when it throttles, where it sends no Retry-After. */
const THROTTLE_WAIT = 2000;
const FIRST_BACKOFF = 100;
const LONGEST_BACKOFF = 5000;

export interface CallOptions {
  /** When it fires, the call fails with the last error that it met. */
  readonly deadline: AbortSignal;
  /** Goes ahead of the calls that wait. */
  readonly urgent?: boolean;
  /** Hears that the service could not be reached, before the next try. */
  readonly onUnavailable?: (error: Error) => void;
}

/** Runs `work` with a signal that fires after `timeout`, or with `stop`. */
export async function withDeadline<T>(
  timeout: number,
  stop: AbortSignal | undefined,
  work: (deadline: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const abort = (): void => controller.abort();
  const timer = clock.after(timeout, abort);
  const unlisten = stop && onAbort(stop, abort);
  if (stop?.aborted) abort();
  try {
    return await work(controller.signal);
  } finally {
    unlisten?.();
    timer.cancel();
  }
}

/** Pipelines the management calls of one namespace. Throttling pauses all of them, and halves how many are in flight. */
export class CallQueue {
  private limit: number;
  private inFlight = 0;
  private pausedUntil = 0;
  /** Counts the halvings, so that one burst of refusals halves once. */
  private round = 0;
  private readonly urgent: (() => void)[] = [];
  private readonly waiting: (() => void)[] = [];

  constructor(
    private readonly maxInFlight: number,
    /** How long the first try may go unanswered. Each later one gets twice as long. */
    private readonly patience: number,
  ) {
    this.limit = maxInFlight;
  }

  /** Tries `call` until it succeeds, fails for good, or meets the deadline. */
  async run<T>(call: (signal: AbortSignal) => Promise<T>, options: CallOptions): Promise<T> {
    const { deadline } = options;
    let lastError: unknown;
    for (let attempt = 0; ; attempt++) {
      await this.takeSlot(options.urgent === true || attempt > 0);
      while (clock.now() < this.pausedUntil && !deadline.aborted) {
        await sleep(clock, this.pausedUntil - clock.now(), deadline);
      }
      const { round } = this;
      try {
        const result = await answered(call, this.patience * 2 ** attempt, deadline);
        this.limit = Math.min(this.maxInFlight, this.limit + 1 / this.limit);
        return result;
      } catch (error) {
        if (deadline.aborted) throw lastError ?? error;
        const kind = classify(error);
        if (!passes(kind)) throw error;
        lastError = error;
        if (kind === 'throttled') this.slowDown(round, retryAfter(error, clock.now()) ?? THROTTLE_WAIT);
        if (kind === 'unavailable') options.onUnavailable?.(toError(error));
      } finally {
        this.freeSlot();
      }
      const backoff = jittered(Math.min(LONGEST_BACKOFF, FIRST_BACKOFF * 2 ** attempt));
      await sleep(clock, Math.max(backoff, retryAfter(lastError, clock.now()) ?? 0), deadline);
    }
  }

  private slowDown(round: number, wait: number): void {
    this.pausedUntil = Math.max(this.pausedUntil, clock.now() + wait);
    if (round !== this.round) return;
    this.round++;
    this.limit = Math.max(1, this.limit / 2);
  }

  private takeSlot(urgent: boolean): Promise<void> {
    return new Promise((resolve) => {
      (urgent ? this.urgent : this.waiting).push(resolve);
      this.admit();
    });
  }

  private freeSlot(): void {
    this.inFlight--;
    this.admit();
  }

  private admit(): void {
    while (this.inFlight + 1 <= this.limit) {
      const next = this.urgent.shift() ?? this.waiting.shift();
      if (!next) return;
      this.inFlight++;
      next();
    }
  }
}

/** Gives up on a call that stays silent, even where it does not heed its signal, as a credential may not. */
async function answered<T>(
  call: (signal: AbortSignal) => Promise<T>,
  timeout: number,
  deadline: AbortSignal,
): Promise<T> {
  if (deadline.aborted) throw silence();
  const controller = new AbortController();
  let giveUp = (): void => undefined;
  const givenUp = new Promise<never>((_, reject) => {
    giveUp = () => {
      reject(silence());
      controller.abort();
    };
  });
  const timer = clock.after(timeout, giveUp);
  deadline.addEventListener('abort', giveUp);
  try {
    return await Promise.race([givenUp, call(controller.signal)]);
  } finally {
    timer.cancel();
    deadline.removeEventListener('abort', giveUp);
  }
}

function silence(): Error {
  return Object.assign(new Error('The service did not answer in time'), { code: 'ETIMEDOUT' });
}
