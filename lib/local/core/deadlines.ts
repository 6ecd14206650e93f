import type { Clock, Timer } from '../../time/clock.js';
import { Heap, type HeapItem } from './collections/heap.js';

/** Deadlines that were set in the order in which they fall due form a chain. */
export interface Deadline extends HeapItem {
  readonly due: number;
  readonly subject: unknown;
  readonly onDue: (subject: never) => void;
  previous: Deadline | undefined;
  next: Deadline | undefined;
}

/** The namespace's time, and all that is due in it (locks, schedules, expiry, idle deletion) behind one timer. */
export class Deadlines {
  /** Only the first of each chain is here, so a long backlog with one time to live costs no more than a short one. */
  readonly #firsts = new Heap<Deadline>((deadline) => deadline.due);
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
    return due === Infinity ? undefined : this.#add(due, onDue, undefined, undefined);
  }

  /** Gives a function that sets many deadlines of one kind, at no cost for their number while they come in order. */
  series<T>(onDue: (subject: T) => void): (due: number, subject: T) => Deadline {
    let last: Deadline | undefined;
    return (due, subject) => (last = this.#add(due, onDue, subject, last));
  }

  /** While other deadlines remain, the timer is left to ring early: that is cheaper than moving it each time. */
  cancel(deadline: Deadline | undefined): void {
    if (!deadline) return;
    this.#remove(deadline);
    if (!this.#firsts.first) this.#setTimer(Infinity);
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

  #add(due: number, onDue: Deadline['onDue'], subject: unknown, last: Deadline | undefined): Deadline {
    const deadline: Deadline = { due, onDue, subject, heapIndex: -1, previous: undefined, next: undefined };
    if (last && last.due <= due && (last.previous || last.heapIndex >= 0)) {
      last.next = deadline;
      deadline.previous = last;
    } else {
      this.#firsts.add(deadline);
      if (due < this.#timerDue) this.#setTimer(due);
    }
    return deadline;
  }

  #remove(deadline: Deadline): void {
    const { previous, next } = deadline;
    deadline.previous = deadline.next = undefined;
    this.#firsts.remove(deadline);
    if (next) next.previous = previous;
    if (previous) previous.next = next;
    else if (next) this.#firsts.add(next);
  }

  #setTimer(due: number): void {
    this.#timer?.cancel();
    this.#timerDue = due;
    if (due !== Infinity && !this.#stopped) this.#timer = this.clock.after(Math.max(0, due - this.now()), this.#ring);
  }

  readonly #ring = (): void => {
    const now = this.now();
    for (let next = this.#firsts.first; next && next.due <= now; next = this.#firsts.first) {
      this.#remove(next);
      next.onDue(next.subject as never);
    }
    this.#setTimer(this.#firsts.first?.due ?? Infinity);
  };
}
