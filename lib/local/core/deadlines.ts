import type { Clock, Timer } from '../../time/clock.js';
import { Heap, type HeapItem } from './collections/heap.js';

export interface Deadline extends HeapItem {
  readonly due: number;
  readonly onDue: () => void;
}

/** The namespace's time, and all that is due in it (locks, schedules, expiry, idle deletion) behind one timer. */
export class Deadlines {
  readonly #pending = new Heap<Deadline>((deadline) => deadline.due);
  #timer: Timer | undefined;
  #timerDue = Infinity;
  #stopped = false;

  /** @param offset How far the namespace's time is ahead of the clock's. */
  constructor(
    private readonly clock: Clock,
    private readonly offset: number,
  ) {}

  now(): number {
    return this.clock.now() + this.offset;
  }

  /** Nothing is ever due at `Infinity`, so that sets no deadline. */
  at(due: number, onDue: () => void): Deadline | undefined {
    if (due === Infinity) return undefined;
    const deadline = { due, onDue, heapIndex: -1 };
    this.#pending.add(deadline);
    if (due < this.#timerDue) this.#setTimer(due);
    return deadline;
  }

  /** While other deadlines remain, the timer is left to ring early: that is cheaper than moving it each time. */
  cancel(deadline: Deadline | undefined): void {
    if (!deadline) return;
    this.#pending.remove(deadline);
    if (!this.#pending.first) this.#setTimer(Infinity);
  }

  /**
   * Lets `moveClock` run, and only then does what has fallen due. Going moment by moment would deliver a message and
   * expire its lock before its receiver had any chance to settle it.
   */
  leap(moveClock: () => void): void {
    this.#setTimer(Infinity);
    moveClock();
    this.#ring();
  }

  stop(): void {
    this.#stopped = true;
    this.#setTimer(Infinity);
  }

  #setTimer(due: number): void {
    this.#timer?.cancel();
    this.#timerDue = due;
    if (due !== Infinity && !this.#stopped) this.#timer = this.clock.after(Math.max(0, due - this.now()), this.#ring);
  }

  readonly #ring = (): void => {
    const now = this.now();
    for (let next = this.#pending.first; next && next.due <= now; next = this.#pending.first) {
      this.#pending.remove(next);
      next.onDue();
    }
    this.#setTimer(this.#pending.first?.due ?? Infinity);
  };
}
