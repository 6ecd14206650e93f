import { systemClock, type Timer } from '../time/clock.js';
import type { Engine } from './engine.js';
import type { Inlet } from './inlet.js';
import { Lane, type LaneOwner, MOST_CREDIT } from './lane.js';
import type { Line } from './line.js';
import { Prefetch } from './prefetch.js';
import type { CloseReason, Intake } from './supervisor.js';

/** After this long with no message, credit that a burst called for is taken back, lest slow work be hoarded with it. */
const IDLE_PERIOD = 2_000;
const GROWTH_THRESHOLD = 1.1;
/** Few lanes, since each is another AMQP session with frames of its own. */
const LEAST_GROWTH = 2;
const RESOLVED = Promise.resolve();

/**
 * Keeps as many messages coming from an inlet as `Prefetch` wants. A receiver's credit is fixed when it opens, so this
 * holds fewer by leaving credit unspent, and more by opening lanes.
 */
export class MessageIntake implements Intake, LaneOwner {
  readonly prefetch: Prefetch;
  #active: Lane[] = [];
  readonly #retired = new Set<Lane>();
  #fail: ((error: Error) => void) | undefined;
  #idleTimer: Timer | undefined;
  /** In an ordered line, no lane opens until the one before it can deliver no more. */
  #handovers = 0;
  #isReviewDue = false;

  constructor(
    private readonly inlet: Inlet,
    private readonly engine: Engine,
    private readonly line: Line,
  ) {
    this.prefetch = new Prefetch(engine.settings);
  }

  open(fail: (error: Error) => void): void {
    this.#fail = fail;
    this.prefetch.reset();
    this.#rebalance();
  }

  wants(): boolean {
    return this.#fail !== undefined && (this.#handovers > 0 || this.#active.some((lane) => lane.hasCredit));
  }

  async close(reason: CloseReason): Promise<void> {
    this.#fail = undefined;
    this.#idleTimer?.cancel();
    this.#idleTimer = undefined;
    for (const lane of this.#active) this.#retire(lane);
    if (reason === 'replaced') for (const lane of this.#retired) lane.doubtLocks();
    await Promise.all([...this.#retired].map((lane) => lane.stopIntake()));
  }

  async closed(): Promise<void> {
    await Promise.all([...this.#retired].map((lane) => lane.close()));
  }

  /** Once for all that happened in this tick, and before the SDK writes. */
  review(): void {
    if (this.#isReviewDue) return;
    this.#isReviewDue = true;
    // Several times cheaper than queueMicrotask, and this runs for every message.
    void RESOLVED.then(this.#reviewNow);
  }

  readonly #reviewNow = (): void => {
    this.#isReviewDue = false;
    this.#rebalance();
  };

  wornOut(lane: Lane): void {
    this.#retire(lane);
    this.review();
  }

  failed(error: Error): void {
    this.#fail?.(error);
  }

  #rebalance(): void {
    if (!this.#fail || this.#handovers > 0) return;
    const { wanted, mostLingering } = this.prefetch;
    let capacity = 0;
    let spent = 0;
    let lingering = 0;
    for (const lane of this.#retired) lingering += lane.lingering;
    for (const lane of this.#active) {
      capacity += lane.credit;
      spent += lane.credit - lane.freeCredits;
      lingering += lane.lingering;
    }
    if (lingering > mostLingering) return;

    for (const lane of this.#active) for (; spent < wanted && lane.freeCredits > 0; spent++) lane.spend();
    if (capacity < this.prefetch.base) this.#grow(capacity, wanted);
    else if (wanted > capacity * GROWTH_THRESHOLD)
      this.#grow(capacity, Math.max(wanted, Math.ceil(capacity * LEAST_GROWTH)));
  }

  #grow(capacity: number, target: number): void {
    if (this.line.isOrdered) {
      const [only] = this.#active;
      if (!only) this.#addLane(Math.min(target, MOST_CREDIT));
      else if (only.credit < MOST_CREDIT) this.#retire(only);
    } else {
      for (let left = target - capacity; left > 0; left -= MOST_CREDIT) this.#addLane(Math.min(left, MOST_CREDIT));
    }
    if (target > this.prefetch.base && !this.#idleTimer) this.#watchForIdleness();
  }

  #addLane(credit: number): void {
    try {
      this.#active.push(new Lane(this.inlet, credit, this.engine, this.line, this));
    } catch (error) {
      this.failed(error as Error);
    }
  }

  #retire(lane: Lane): void {
    this.#active = this.#active.filter((other) => other !== lane);
    this.#retired.add(lane);
    void lane.close().then(() => this.#retired.delete(lane));
    if (!this.line.isOrdered) return;
    this.#handovers++;
    void lane.stopIntake().then(() => {
      this.#handovers--;
      this.review();
    });
  }

  #watchForIdleness(): void {
    const arrivals = (): number => this.#active.reduce((sum, lane) => sum + lane.arrivals, 0);
    const before = arrivals();
    this.#idleTimer = systemClock.after(IDLE_PERIOD, () => {
      if (arrivals() !== before || this.engine.inHand.count > 0) return this.#watchForIdleness();
      this.#idleTimer = undefined;
      this.prefetch.reset();
      let room = this.prefetch.base;
      for (const lane of this.#active) {
        if (lane.credit <= room) room -= lane.credit;
        else this.#retire(lane);
      }
      this.review();
    });
  }
}
