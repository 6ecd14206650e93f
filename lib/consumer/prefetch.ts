import type { ResolvedConsumer } from '../config/resolved.js';

const MOST_AUTO_PREFETCH = 1_024;
const MOST_WORKING = 10_000;
/** Messages that hold a lock and no credit: those that wait for a retry or for their settlement's answer. */
const MOST_LINGERING = 4_096;
/** For each of those two kinds. */
const MOST_BYTES = 64 * 2 ** 20;
const SHORTEST_SAMPLE = 10;
const LONGEST_ROUND_TRIP = 1_000;
/** How far ahead of the present rate to plan, since too little prefetch is itself what limits that rate. */
const RATE_HEADROOM = 4;

/** The mean of the values since it was last read, smoothed over the readings. */
class Mean {
  #sum = 0;
  #count = 0;
  #smoothed: number | undefined;

  add(value: number): void {
    this.#sum += value;
    this.#count++;
  }

  read(): number | undefined {
    if (this.#count === 0) return this.#smoothed;
    const mean = this.#sum / this.#count;
    this.#sum = this.#count = 0;
    return (this.#smoothed = this.#smoothed === undefined ? mean : (this.#smoothed + mean) / 2);
  }
}

/** Works out how many messages to hold: those being handled, and as many more as hide the round trip. */
export class Prefetch {
  /** What is held when nothing is known. */
  readonly base: number;
  wanted: number;
  mostLingering = MOST_LINGERING;
  readonly callTime = new Mean();
  readonly outputTime = new Mean();
  readonly size = new Mean();
  readonly #answerTime = new Mean();
  readonly #working: number;
  #roundTrip = 0;
  #answers = 0;
  #sampledAt = performance.now();

  constructor(private readonly settings: ResolvedConsumer) {
    const { concurrency, batch, maxPerSecond = Infinity, prefetch } = settings;
    const perCall = batch?.maxSize ?? 1;
    this.#working = Math.max(perCall, Math.min(concurrency * perCall, Math.ceil(maxPerSecond), MOST_WORKING));
    this.base = this.wanted = this.#working + (prefetch === 'auto' ? 0 : prefetch);
  }

  get roundTrip(): number {
    return this.#roundTrip;
  }

  /** Takes in a settlement's round trip. */
  answeredIn(milliseconds: number): void {
    this.#answerTime.add(milliseconds);
    this.#answers++;
    const now = performance.now();
    const elapsed = now - this.#sampledAt;
    if (elapsed < Math.max(SHORTEST_SAMPLE, this.#roundTrip)) return;
    this.#plan(this.#answers / elapsed);
    this.#answers = 0;
    this.#sampledAt = now;
  }

  reset(): void {
    this.wanted = this.base;
  }

  #plan(observedRate: number): void {
    const fitting = Math.floor(MOST_BYTES / (this.size.read() || 1));
    this.mostLingering = Math.max(this.base, Math.min(MOST_LINGERING, fitting));
    this.#roundTrip = Math.min(this.#answerTime.read() ?? 0, LONGEST_ROUND_TRIP);
    if (this.settings.prefetch !== 'auto') return;

    const possibleRate = this.#working / (this.callTime.read() ?? Infinity);
    const rate = Math.min(possibleRate, observedRate * RATE_HEADROOM, (this.settings.maxPerSecond ?? Infinity) / 1000);
    // Twice the round trip, because the SDK leaves Nagle's algorithm on, and a request may wait for an acknowledgement.
    const delay = 2 * this.#roundTrip + Math.min(this.outputTime.read() ?? 0, LONGEST_ROUND_TRIP);
    this.wanted = this.base + Math.min(Math.floor(rate * delay), MOST_AUTO_PREFETCH, fitting);
  }
}
