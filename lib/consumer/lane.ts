import type { ServiceBusReceivedMessage, ServiceBusReceiver } from '@azure/service-bus';
import { sleep, systemClock } from '../time/clock.js';
import { Outstanding } from '../time/waiting.js';
import { Delivery, type Link } from './delivery.js';
import type { Engine } from './engine.js';
import type { Inlet } from './inlet.js';
import type { Line } from './line.js';
import { originalIdOf } from './lineage.js';
import type { Lease } from './locks.js';
import type { Prefetch } from './prefetch.js';
import { pump } from './pump.js';

/** The SDK's link stalls once 2,048 messages have come after its oldest unsettled one. This leaves room for its credit. */
export const MOST_CREDIT = 512;
const LONGEST_SPAN = 1_408;
const SPAN_CHECK_INTERVAL = 128;
const QUIET_PERIOD = 50;
const LONGEST_WAIT_FOR_QUIET = 1_000;

export interface LaneOwner {
  readonly prefetch: Prefetch;
  /** A credit is free to `spend`, or something else that bears on how much to hold has changed. */
  review(): void;
  /** The lane works, but should make way for a new one. */
  wornOut(lane: Lane): void;
  failed(error: Error): void;
}

/** One receiver with a fixed credit, and the messages that came through it until they are finished. */
export class Lane implements Link {
  readonly session = undefined;
  readonly receiver: ServiceBusReceiver;
  arrivals = 0;
  /** Unfinished messages that have given up their credit. */
  lingering = 0;
  readonly #subscription: { close(): Promise<void> };
  /** Each with its number of arrival. */
  readonly #unfinished = new Map<Delivery, number>();
  readonly #unfinishedCount = new Outstanding();
  readonly #freeCredits: (() => void)[] = [];
  #creditsHere = 0;
  #isRetired = false;
  #stopping: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  constructor(
    readonly inlet: Inlet,
    readonly credit: number,
    private readonly engine: Engine,
    private readonly line: Line,
    private readonly owner: LaneOwner,
  ) {
    this.receiver = inlet.createReceiver();
    this.#subscription = pump(
      this.receiver,
      credit,
      (message, returnCredit) => this.#arrived(message, returnCredit),
      (error) => this.#failed(error),
      inlet.connection.clientEnd,
    );
    engine.openLanes.add();
  }

  get freeCredits(): number {
    return this.#freeCredits.length;
  }

  /** The broker may deliver more. */
  get hasCredit(): boolean {
    return this.#creditsHere < this.credit;
  }

  /** Asks for one more message. */
  spend(): void {
    this.#creditsHere--;
    this.#freeCredits.pop()?.();
  }

  /** Resolves when no more messages can arrive. The owner spends none of the lane's credit from now on. */
  stopIntake(): Promise<void> {
    this.#isRetired = true;
    return (this.#stopping ??= this.#stopIntake());
  }

  /** Closes the link once its messages are finished, since closing it may free their locks. */
  close(): Promise<void> {
    this.#isRetired = true;
    return (this.#closing ??= this.#close());
  }

  doubtLocks(): void {
    for (const { lease } of this.#unfinished.keys()) this.engine.locks.doubt(lease);
  }

  leaseFor(delivery: Delivery): Lease {
    return this.engine.locks.keep(delivery, delivery.message.lockedUntilUtc, delivery.message.enqueuedTimeUtc);
  }

  released(delivery: Delivery): void {
    this.lingering++;
    this.#freeCredits.push(delivery.returnCredit);
    this.owner.review();
  }

  finished(delivery: Delivery): void {
    this.engine.locks.drop(delivery.lease);
    this.#unfinished.delete(delivery);
    this.lingering--;
    this.#unfinishedCount.done();
    this.owner.review();
    this.engine.inHand.done();
  }

  lockLost({ message, lease }: Delivery): void {
    const { tally } = this.engine;
    tally.count('locksLost', this.inlet);
    // The timeout has been reported, and explains it.
    if (lease.renewing !== 'steady') return;
    tally.lastError = lease.lost;
    const id = JSON.stringify(originalIdOf(message));
    tally.log.say('warn', 'lock', `The lock on message ${id} was lost, so it will be delivered again.`);
    this.doubtLocks();
  }

  stuck(): void {
    if (!this.#isRetired) this.owner.wornOut(this);
  }

  answeredIn(milliseconds: number): void {
    this.owner.prefetch.answeredIn(milliseconds);
  }

  handledIn(callTime: number, outputTime: number): void {
    this.owner.prefetch.callTime.add(callTime);
    this.owner.prefetch.outputTime.add(outputTime);
  }

  #arrived(message: ServiceBusReceivedMessage, returnCredit: () => void): void {
    this.#creditsHere++;
    const delivery = new Delivery(message, this, returnCredit);
    this.#unfinished.set(delivery, ++this.arrivals);
    this.#unfinishedCount.add();
    this.engine.inHand.add();
    this.engine.tally.count('received', this.inlet);
    this.inlet.connection.heard();
    this.owner.prefetch.arrived(Buffer.isBuffer(message.body) ? message.body.length : 0);
    this.line.add(delivery);

    if (this.arrivals % SPAN_CHECK_INTERVAL !== 0) return;
    const [oldest = this.arrivals] = this.#unfinished.values();
    if (this.arrivals - oldest > LONGEST_SPAN - SPAN_CHECK_INTERVAL) this.stuck();
  }

  #failed(error: Error): void {
    for (const delivery of this.#unfinished.keys()) delivery.isOffLink = true;
    this.doubtLocks();
    // Or the SDK would go on attaching by itself.
    this.#stopping ??= this.#endSubscription();
    if (!this.#isRetired) this.owner.failed(error);
  }

  async #stopIntake(): Promise<void> {
    // The SDK takes back unused credit, and closes the link if that takes 200 ms. Under a backlog, wait until there is none.
    const deadline = performance.now() + LONGEST_WAIT_FOR_QUIET;
    let seen = -1;
    while (this.#unfinished.size > 0 && this.hasCredit && seen !== this.arrivals && performance.now() < deadline) {
      seen = this.arrivals;
      await sleep(systemClock, QUIET_PERIOD + 2 * this.owner.prefetch.roundTrip);
    }
    await this.#endSubscription();
  }

  async #endSubscription(): Promise<void> {
    await this.inlet.connection.unsubscribe(this.inlet.path, this.#subscription);
    this.engine.openLanes.done();
  }

  async #close(): Promise<void> {
    await this.#unfinishedCount.none();
    await this.stopIntake();
    await this.#unfinishedCount.none();
    await this.inlet.connection.dispose(`the receiver of ${this.inlet.path}`, this.receiver);
    while (this.freeCredits > 0) this.spend();
  }
}
