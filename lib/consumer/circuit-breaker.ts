import Denque from 'denque';
import type { CircuitBreakerSettings } from '../config/resolved.js';
import type { Clock, Timer } from '../time/clock.js';

/** `neither`: the call says nothing of the handler's dependencies. */
export type Verdict = 'success' | 'failure' | 'neither';

/** Stops calls when too many of the last `minimumCalls` failed, then lets one through at a time until one succeeds. */
export class CircuitBreaker {
  #state: 'closed' | 'open' | 'readyToProbe' | 'probing' = 'closed';
  /** Tells the probe from calls that began before the circuit opened. */
  #era = 0;
  readonly #recent = new Denque<boolean>();
  #failures = 0;
  #timer: Timer | undefined;

  constructor(
    private readonly settings: CircuitBreakerSettings,
    private readonly clock: Clock,
    private readonly changed: () => void,
  ) {}

  get isClosed(): boolean {
    return this.#state === 'closed';
  }

  get admits(): boolean {
    return this.#state === 'closed' || this.#state === 'readyToProbe';
  }

  /** Lets a call through, and returns its ticket for `record`. */
  admit(): number {
    // Timed, so that a probe that hangs does not keep out the next.
    if (this.#state === 'readyToProbe') this.#pause('probing');
    return this.#era;
  }

  record(ticket: number, verdict: Verdict): void {
    if (ticket !== this.#era) return;
    if (this.#state !== 'closed') {
      if (verdict === 'failure') return this.#open();
      if (verdict === 'success') this.reset();
      else this.#state = 'readyToProbe';
      return this.changed();
    }
    if (verdict === 'neither') return;
    const { minimumCalls, failureRatio } = this.settings;
    if (verdict === 'failure') this.#failures++;
    if (this.#recent.push(verdict === 'failure') > minimumCalls && this.#recent.shift()) this.#failures--;
    const hasEvidence = this.#recent.length >= minimumCalls && this.#failures > 0;
    if (hasEvidence && this.#failures >= failureRatio * minimumCalls) this.#open();
  }

  /** Forgets the calls so far. */
  reset(): void {
    this.#timer?.cancel();
    this.#state = 'closed';
    this.#era++;
    this.#recent.clear();
    this.#failures = 0;
  }

  #open(): void {
    this.reset();
    this.#pause('open');
    this.changed();
  }

  #pause(state: 'open' | 'probing'): void {
    this.#timer?.cancel();
    this.#state = state;
    this.#timer = this.clock.after(this.settings.openFor, () => {
      this.#state = 'readyToProbe';
      this.changed();
    });
  }
}
