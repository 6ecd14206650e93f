import { onAbort } from './abort.js';
import { sleep, systemClock } from './clock.js';

/** Shortens a delay by up to a fifth, so that replicas that failed together do not return together. */
export function jittered(delay: number): number {
  return delay * (1 - Math.random() / 5);
}

/** The pause before another try, by how long the trouble has lasted: a second at most for the first 30, never over 30. */
export function recoveryDelay(troubledFor: number): number {
  return jittered(Math.min(Math.max(troubledFor / 5, 200), troubledFor < 30_000 ? 1_000 : 30_000));
}

/** Whether `work` ended within `limit` milliseconds of real time, and before `signal` fired. The work itself goes on. */
export async function endsWithin(limit: number, work: Promise<unknown>, signal?: AbortSignal): Promise<boolean> {
  const over = new AbortController();
  const stopListening = signal && onAbort(signal, () => over.abort());
  try {
    return await Promise.race([work.then(() => true), sleep(systemClock, limit, over.signal).then(() => false)]);
  } finally {
    stopListening?.();
    over.abort(null);
  }
}

/** Counts unfinished work, and tells those who wait when there is none. */
export class Outstanding {
  #count = 0;
  readonly #waiters: (() => void)[] = [];

  get count(): number {
    return this.#count;
  }

  add(): void {
    this.#count++;
  }

  done(): void {
    if (--this.#count > 0 || this.#waiters.length === 0) return;
    for (const wake of this.#waiters.splice(0)) wake();
  }

  /** Counts `work`, which must not reject, until it ends. */
  track(work: Promise<unknown>): void {
    this.add();
    void work.then(() => this.done());
  }

  none(): Promise<void> {
    return this.#count === 0 ? Promise.resolve() : new Promise((resolve) => this.#waiters.push(resolve));
  }
}
