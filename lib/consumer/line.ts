import Denque from 'denque';
import type { BatchSettings } from '../config/resolved.js';
import type { Clock, Timer } from '../time/clock.js';
import type { Delivery } from './delivery.js';
import type { Handler } from './handler.js';

/** Messages for one call of a handler. With no handler, one message that nobody takes. */
export interface Work {
  readonly handler: Handler | undefined;
  readonly deliveries: Delivery[];
}

export interface Worker {
  route(delivery: Delivery): Handler | undefined;
  /** Resolves to whether the messages after these may go on. Never rejects. */
  process(work: Work, line: Line): Promise<boolean>;
  handBack(delivery: Delivery): void;
}

export interface LineOptions {
  /** One call at a time, in order of arrival, through retries. */
  readonly isOrdered: boolean;
  readonly batch: BatchSettings | undefined;
  /** An ordered line began or ended work or a wait. `isBroken`: a message went back, so none after it may run. */
  readonly changed?: (isBroken: boolean) => void;
}

/** Takes messages as they arrive and sets them to work: singly or in batches, at once or in order. */
export class Line {
  readonly isOrdered: boolean;
  /** The work at the head of an ordered line has failed before. */
  isRetrying = false;
  readonly #queue = new Denque<Work>();
  readonly #gathering = new Map<Handler, { work: Work; timer: Timer }>();
  readonly #sleepers = new Set<() => void>();
  #isWorking = false;
  #state: 'open' | 'hurrying' | 'halted' = 'open';

  constructor(
    private readonly worker: Worker,
    private readonly clock: Clock,
    private readonly options: LineOptions,
  ) {
    this.isOrdered = options.isOrdered;
  }

  get isHalted(): boolean {
    return this.#state === 'halted';
  }

  get isEmpty(): boolean {
    return !this.#isWorking && this.#gathering.size === 0;
  }

  get isWaiting(): boolean {
    return this.#sleepers.size > 0;
  }

  add(delivery: Delivery): void {
    if (this.isHalted) return this.worker.handBack(delivery);
    const handler = this.worker.route(delivery);
    const { batch } = this.options;
    if (batch && handler) this.#gather(handler, delivery, batch);
    else this.#start({ handler, deliveries: [delivery] });
  }

  /** Waits with a message's lock held. Resolves to false if the wait was cut short: by a lost lock, or by `hurry`. */
  wait(delay: number, delivery: Delivery): Promise<boolean> {
    const { lease } = delivery;
    if (this.#state !== 'open' || lease.lost) return Promise.resolve(false);
    // Others may pass it, so it need not keep them out.
    if (!this.isOrdered) delivery.release();
    this.isRetrying = true;
    return new Promise((resolve) => {
      const end = (isOver: boolean): void => {
        timer.cancel();
        lease.onLost = undefined;
        this.#sleepers.delete(interrupt);
        resolve(isOver);
        this.options.changed?.(false);
      };
      const interrupt = (): void => end(false);
      const timer = this.clock.after(delay, () => end(true));
      lease.onLost = interrupt;
      this.#sleepers.add(interrupt);
      this.options.changed?.(false);
    });
  }

  /** Runs what it holds, but waits for nothing any more. */
  hurry(): void {
    if (this.#state === 'open') this.#state = 'hurrying';
    this.#startGathered();
    for (const interrupt of this.#sleepers) interrupt();
  }

  /** Starts nothing more, and hands back what has not started. */
  halt(): void {
    this.#state = 'halted';
    this.hurry();
    for (let work = this.#queue.shift(); work; work = this.#queue.shift()) this.#start(work);
  }

  #gather(handler: Handler, delivery: Delivery, { maxSize, maxWait }: BatchSettings): void {
    let gathering = this.#gathering.get(handler);
    if (!gathering) {
      if (this.isOrdered) this.#startGathered();
      const timer = this.clock.after(this.#state === 'open' ? maxWait : 0, () => this.#startBatch(handler));
      this.#gathering.set(handler, (gathering = { work: { handler, deliveries: [] }, timer }));
    }
    if (gathering.work.deliveries.push(delivery) >= maxSize) this.#startBatch(handler);
  }

  #startGathered(): void {
    for (const handler of this.#gathering.keys()) this.#startBatch(handler);
  }

  #startBatch(handler: Handler): void {
    const gathering = this.#gathering.get(handler);
    if (!gathering) return;
    this.#gathering.delete(handler);
    gathering.timer.cancel();
    this.#start(gathering.work);
  }

  #start(work: Work): void {
    if (this.isHalted) return work.deliveries.forEach((delivery) => this.worker.handBack(delivery));
    if (!this.isOrdered) return void this.worker.process(work, this);
    this.#queue.push(work);
    if (!this.#isWorking) void this.#workInOrder();
  }

  async #workInOrder(): Promise<void> {
    this.#isWorking = true;
    for (let work = this.#queue.shift(); work; work = this.#queue.shift()) {
      this.isRetrying = false;
      this.options.changed?.(false);
      if (await this.worker.process(work, this)) continue;
      if (this.#state === 'hurrying') this.halt();
      this.options.changed?.(true);
    }
    this.#isWorking = false;
    this.options.changed?.(false);
  }
}
