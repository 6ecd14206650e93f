import { systemClock } from './clock.js';

/** Shortens a delay by up to a fifth, so that replicas that failed together do not return together. */
export function jittered(delay: number): number {
  return delay * (1 - Math.random() / 5);
}

/** The pause before another try, by how long the trouble has lasted: a second at most for the first 30, never over 30. */
export function recoveryDelay(troubledFor: number): number {
  return jittered(Math.min(Math.max(troubledFor / 5, 200), troubledFor < 30_000 ? 1_000 : 30_000));
}

/** Whether `work` ended within `limit` milliseconds of real time. The work itself goes on. */
export function endsWithin(limit: number, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const timer = systemClock.after(limit, () => resolve(false));
    void work.then(() => resolve(true), reject).finally(() => timer.cancel());
  });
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
