import type { Clock, Timer } from './clock.js';

/** A view of a clock that knows when the timers set through it are due. */
export class TrackedClock implements Clock {
  readonly #pending = new Set<{ readonly due: number }>();

  constructor(private readonly clock: Clock) {}

  now(): number {
    return this.clock.now();
  }

  after(delay: number, callback: () => void): Timer {
    const entry = { due: this.now() + delay };
    this.#pending.add(entry);
    const timer = this.clock.after(delay, () => {
      this.#pending.delete(entry);
      callback();
    });
    return {
      cancel: () => {
        this.#pending.delete(entry);
        timer.cancel();
      },
    };
  }

  /** `Infinity` with no timer pending. */
  nextDue(): number {
    let next = Infinity;
    for (const { due } of this.#pending) next = Math.min(next, due);
    return next;
  }
}
