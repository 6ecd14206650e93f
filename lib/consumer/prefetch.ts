import type { ResolvedConsumer } from '../config/resolved.js';

const MOST_AUTO_PREFETCH = 1_024;
const MOST_WORKING = 10_000;
/** Messages that hold a lock and no credit: those that wait for a retry or for their settlement's answer. */
const MOST_LINGERING = 4_096;
const MOST_LINGERING_BYTES = 64 * 2 ** 20;
const MOST_PREFETCHED_BYTES = 8 * 2 ** 20;
const SHORTEST_SAMPLE = 10;
const LONGEST_ROUND_TRIP = 1_000;
/** How far ahead of the present rate to plan, since too little prefetch may itself be what limits that rate. */
const FIRST_HEADROOM = 8;
const HEADROOM = 2;
/** The rate that is planned for falls slowly, so that a hiccup, or a lane that is still opening, does not undo the growth. */
const RATE_DECAY = 0.85;
/** Allows for the turns of the event loop at both ends, which the quickest answer had little of. */
const TURNAROUND = 2;
/** By this much for each sample, so that a broker that has become slower for good is believed in the end. */
const QUICKEST_DECAY = 1.01;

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
  roundTrip = 0;
  readonly callTime = new Mean();
  readonly outputTime = new Mean();
  readonly #size = new Mean();
  readonly #answerTime = new Mean();
  readonly #working: number;
  #quickestAnswer = Infinity;
  #plannedRate = 0;
  #arrivals = 0;
  /** When the sample before this one ended, or else when the first message arrived. */
  #sampleStart: number | undefined;

  constructor(private readonly settings: ResolvedConsumer) {
    const { concurrency, batch, maxPerSecond = Infinity, prefetch } = settings;
    const perCall = batch?.maxSize ?? 1;
    this.#working = Math.max(perCall, Math.min(concurrency * perCall, Math.ceil(maxPerSecond), MOST_WORKING));
    this.base = this.wanted = this.#working + (prefetch === 'auto' ? 0 : prefetch);
  }

  arrived(size: number): void {
    this.#sampleStart ??= performance.now();
    this.#size.add(size);
    this.#arrivals++;
  }

  /** Takes in a settlement's round trip. */
  answeredIn(milliseconds: number): void {
    this.#answerTime.add(milliseconds);
    this.#quickestAnswer = Math.min(this.#quickestAnswer, milliseconds);
    // Fewer say nothing of whether credit is short.
    if (this.#arrivals < this.base || this.#sampleStart === undefined) return;
    const now = performance.now();
    const elapsed = now - this.#sampleStart;
    // Long enough for more than one burst, since messages come in one for each round trip.
    if (elapsed < Math.max(SHORTEST_SAMPLE, 2 * this.roundTrip)) return;
    this.#plan(this.#arrivals / elapsed);
    this.#arrivals = 0;
    this.#sampleStart = now;
  }

  reset(): void {
    this.wanted = this.base;
    this.#plannedRate = this.#arrivals = 0;
    this.#sampleStart = undefined;
  }

  #plan(observedRate: number): void {
    const size = this.#size.read() || 1;
    this.mostLingering = Math.max(this.base, Math.min(MOST_LINGERING, MOST_LINGERING_BYTES / size));
    // The mean alone would count the queue that prefetching makes, and so call for ever more of it.
    const unqueued = 1.5 * this.#quickestAnswer + TURNAROUND;
    this.roundTrip = Math.min(this.#answerTime.read() ?? 0, unqueued, LONGEST_ROUND_TRIP);
    this.#quickestAnswer *= QUICKEST_DECAY;
    if (this.settings.prefetch !== 'auto') return;

    const possibleRate = this.#working / (this.callTime.read() ?? Infinity);
    const headroom = this.#plannedRate === 0 ? FIRST_HEADROOM : HEADROOM;
    this.#plannedRate = Math.max(observedRate * headroom, this.#plannedRate * RATE_DECAY);
    const rate = Math.min(possibleRate, this.#plannedRate, (this.settings.maxPerSecond ?? Infinity) / 1000);
    // Twice the round trip, because the SDK leaves Nagle's algorithm on, and a request may wait for an acknowledgement.
    const delay = 2 * this.roundTrip + Math.min(this.outputTime.read() ?? 0, LONGEST_ROUND_TRIP);
    this.wanted = this.base + Math.floor(Math.min(rate * delay, MOST_AUTO_PREFETCH, MOST_PREFETCHED_BYTES / size));
  }
}
