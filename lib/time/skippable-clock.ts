import { type Clock, systemClock, type Timer } from './clock.js';

interface PendingTimer {
  readonly due: number;
  readonly callback: () => void;
  real: Timer;
}

/** Runs with real time, and can also jump forward. Meant for few timers: keep one for each queue of deadlines. */
export class SkippableClock implements Clock {
  #skipped = 0;
  readonly #pending = new Set<PendingTimer>();

  now(): number {
    return Date.now() + this.#skipped;
  }

  after(delay: number, callback: () => void): Timer {
    const timer: PendingTimer = {
      due: this.now() + delay,
      callback,
      real: systemClock.after(delay, () => this.#fire(timer)),
    };
    this.#pending.add(timer);
    return { cancel: () => this.#remove(timer) };
  }

  /** When the next timer is due; `Infinity` with none pending. */
  nextDue(): number {
    return this.#earliest()?.due ?? Infinity;
  }

  /** Jumps to `time`, firing each timer on the way at its own moment. */
  skipTo(time: number): void {
    for (let next = this.#earliest(); next && next.due <= time; next = this.#earliest()) {
      this.#skipped += Math.max(0, next.due - this.now());
      this.#fire(next);
    }
    this.#skipped += Math.max(0, time - this.now());
    for (const timer of this.#pending) {
      timer.real.cancel();
      timer.real = systemClock.after(timer.due - this.now(), () => this.#fire(timer));
    }
  }

  #earliest(): PendingTimer | undefined {
    let earliest: PendingTimer | undefined;
    for (const timer of this.#pending) if (!earliest || timer.due < earliest.due) earliest = timer;
    return earliest;
  }

  #fire(timer: PendingTimer): void {
    this.#remove(timer);
    timer.callback();
  }

  #remove(timer: PendingTimer): void {
    timer.real.cancel();
    this.#pending.delete(timer);
  }
}
