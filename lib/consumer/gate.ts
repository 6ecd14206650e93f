import Denque from 'denque';
import type { ResolvedConsumer } from '../config/resolved.js';
import type { Clock, Timer } from '../time/clock.js';
import { CircuitBreaker, type Verdict } from './circuit-breaker.js';

/** Makes up for timers that fire late, which would otherwise cap the rate near 1,000 a second. */
const RATE_SLACK = 10;

/** Proof of admission, for `record`. */
export type Ticket = number;

interface Waiter {
  readonly messages: number;
  readonly resolve: (ticket: Ticket | undefined) => void;
}

/** Decides when a handler call may start: by free slots, by `maxPerSecond` and by the circuit breaker. */
export class Gate {
  #running = 0;
  readonly #waiters = new Denque<Waiter>();
  readonly #breaker: CircuitBreaker | undefined;
  #nextStartAt = 0;
  #rateTimer: Timer | undefined;
  #patience: 'full' | 'slotsOnly' | 'none' = 'full';

  constructor(
    private readonly settings: ResolvedConsumer,
    private readonly clock: Clock,
    circuitChanged: () => void,
  ) {
    this.#breaker =
      settings.circuitBreaker &&
      new CircuitBreaker(settings.circuitBreaker, clock, () => {
        circuitChanged();
        this.#admitWaiters();
      });
  }

  get running(): number {
    return this.#running;
  }

  get isCircuitOpen(): boolean {
    return this.#breaker?.isClosed === false;
  }

  /** A ticket if the call may start now. */
  tryEnter(messages: number): Ticket | undefined {
    return this.#waiters.isEmpty() && this.#hasSlot() && !this.#mustWaitForTime() ? this.#admit(messages) : undefined;
  }

  /** Resolves to no ticket if the caller is turned away at shutdown. */
  enter(messages: number): Promise<Ticket | undefined> {
    return new Promise((resolve) => {
      this.#waiters.push({ messages, resolve });
      this.#admitWaiters();
    });
  }

  leave(): void {
    this.#running--;
    this.#admitWaiters();
  }

  record(ticket: Ticket, verdict: Verdict): void {
    if (this.#patience !== 'none') this.#breaker?.record(ticket, verdict);
  }

  /** Turns away those who wait, and forgets the calls so far. */
  reset(): void {
    this.#breaker?.reset();
    this.#rateTimer?.cancel();
    this.#rateTimer = undefined;
    this.#nextStartAt = 0;
    for (const waiter of this.#waiters.splice(0, this.#waiters.length) ?? []) waiter.resolve(undefined);
  }

  /** From now on, turns away those who would have to wait for more than a slot. */
  hurry(): void {
    this.#patience = 'slotsOnly';
    this.#admitWaiters();
  }

  close(): void {
    this.#patience = 'none';
    this.reset();
  }

  #hasSlot(): boolean {
    return this.#running < this.settings.concurrency && this.#patience !== 'none';
  }

  #rateDelay(): number {
    return this.settings.maxPerSecond === undefined ? 0 : this.#nextStartAt - this.clock.now();
  }

  #mustWaitForTime(): boolean {
    return this.#breaker?.admits === false || this.#rateDelay() > 0;
  }

  #admit(messages: number): Ticket {
    this.#running++;
    const { maxPerSecond } = this.settings;
    if (maxPerSecond !== undefined) {
      this.#nextStartAt = Math.max(this.#nextStartAt, this.clock.now() - RATE_SLACK) + (messages * 1000) / maxPerSecond;
    }
    return this.#breaker?.admit() ?? 0;
  }

  #admitWaiters(): void {
    for (let waiter = this.#waiters.peekFront(); waiter; waiter = this.#waiters.peekFront()) {
      const mustWaitForTime = this.#mustWaitForTime();
      const isTurnedAway = this.#patience === 'none' || (this.#patience === 'slotsOnly' && mustWaitForTime);
      if (!isTurnedAway && mustWaitForTime) return this.#wakeForRate();
      if (!isTurnedAway && !this.#hasSlot()) return;
      this.#waiters.shift();
      waiter.resolve(isTurnedAway ? undefined : this.#admit(waiter.messages));
    }
  }

  #wakeForRate(): void {
    if (this.#breaker?.admits === false) return;
    this.#rateTimer ??= this.clock.after(Math.max(this.#rateDelay(), 0), () => {
      this.#rateTimer = undefined;
      this.#admitWaiters();
    });
  }
}
