import type { ServiceBusReceivedMessage } from '@azure/service-bus';
import { isWorthRetrying, kindOf } from '../../connection/messaging-errors.js';
import { nameOf } from '../../consumer/aftermath.js';
import { Delivery } from '../../consumer/delivery.js';
import type { Inlet } from '../../consumer/inlet.js';
import { LockKeeper } from '../../consumer/locks.js';
import { cannotRead } from '../../consumer/poll.js';
import { Settler } from '../../consumer/settlement.js';
import { Tally } from '../../consumer/tally.js';
import { ServiceBusBinderError, toError } from '../../errors/errors.js';
import { sleep, systemClock } from '../../time/clock.js';
import { endsWithin, Outstanding, recoveryDelay } from '../../time/waiting.js';
import type { Site } from '../site.js';
import { Grip, type GripOwner, LARGEST_QUOTA } from './grip.js';
import { MOST_PASSED, type Targets, tooManyToPass } from './targets.js';

const WIDEST_WINDOW = 500;
const MOST_BYTES_IN_WINDOW = 32 * 2 ** 20;
/** Counted in ticks, so that a busy event loop does not pass for an empty queue. Longer than a throttled pause. */
const TICK = 100;
const QUIET_TICKS = 30;
const LONGEST_STANDSTILL = 60_000;
const MOST_LAPS = 2;
const LONGEST_HAND_BACK = 10_000;

/** What is done with a dead letter before it is removed. */
export interface Treatment {
  readonly keepsSessionOrder: boolean;
  /** The most messages that it should be given at once. */
  readonly window?: number;
  /** Fires when it can take no more, with the reason. */
  readonly ended?: AbortSignal;
  /** If it rejects, the dead letter stays. `sessionBroken` fires when an earlier one of its session has failed. */
  apply(delivery: Delivery, stop: AbortSignal, sessionBroken?: AbortSignal): Promise<void>;
}

export interface SweepObserver {
  done(): void;
  failed(count: number, what: string, error: Error): void;
}

/** An operator's settlements are no part of a consumer's counts and metrics. */
class UncountedTally extends Tally {
  override count(): void {}
}

/**
 * Goes once through a dead-letter queue, treats and removes the targets, and leaves the rest as they were.
 *
 * Service Bus gives a receiver only the first message that is not locked, and a deferred one never becomes active
 * again. So the way past a message that must stay is to keep its lock until the end.
 */
export class Sweep implements GripOwner {
  readonly locks: LockKeeper;
  readonly #settler: Settler;
  readonly #grips: Grip[] = [];
  /** By sequence number. */
  readonly #passed = new Map<string, Delivery>();
  readonly #working = new Outstanding();
  readonly #sessions = new Map<string, { working: number; readonly broken: AbortController }>();
  readonly #fatal = new AbortController();
  readonly #giveUp = new AbortController();
  #stop = this.#fatal.signal;
  /** How many more messages there are up to the last target, as far as that is known. */
  #expected: number;
  /** How many passed messages have come back since the last target. */
  #returns = 0;
  #advancedAt = 0;
  #quietTicks = 0;
  #isTaking = true;
  #trouble: Error | undefined;
  #wake = new AbortController();

  constructor(
    private readonly site: Site,
    private readonly inlet: Inlet,
    private readonly targets: Targets,
    private readonly treatment: Treatment,
    private readonly observer: SweepObserver,
  ) {
    this.#expected = targets.depth;
    this.locks = new LockKeeper(site.clock);
    this.#settler = new Settler(this.locks, new UncountedTally(site.name, site.log, site.clock), this.#giveUp.signal);
  }

  async run(signal: AbortSignal | undefined): Promise<void> {
    this.#stop = AbortSignal.any([this.#fatal.signal, signal, this.treatment.ended].filter((one) => !!one));
    const replaced = (reason: Error): void => {
      void this.#grips.at(-1)?.stopIntake();
      this.failed(reason);
    };
    const unwatch = this.inlet.connection.watch({ probe: () => void this.inlet.probe(), replaced });
    try {
      await this.#take();
    } finally {
      await this.#finish();
      unwatch();
    }
    this.#stop.throwIfAborted();
    const { size } = this.targets;
    if (size > 0) this.observer.failed(size, `${size} dead letters of ${this.inlet.path}`, outOfReach());
  }

  arrived(message: ServiceBusReceivedMessage, grip: Grip, returnCredit: () => void): void {
    const number = String(message.sequenceNumber);
    this.#quietTicks = 0;
    this.#trouble = undefined;
    this.#advancedAt = systemClock.now();
    this.#expected--;
    if (this.#passed.has(number)) this.#noteReturn();
    const turn = this.#isTaking && !this.#stop.aborted ? this.targets.claim(number) : undefined;
    if (turn) this.#returns = 0;
    if (turn) this.#working.track(this.#treat(new Delivery(message, grip, returnCredit), grip, turn === 'early'));
    else this.#pass(number, grip.holdLockOf(message, returnCredit));
    if (this.targets.size === 0) grip.freeze();
    if (this.targets.size === 0 || grip.isFull) this.#wake.abort();
  }

  failed(error: Error): void {
    this.#trouble = error;
    if (!isWorthRetrying(kindOf(error))) this.#fatal.abort(cannotRead(this.inlet, error));
    this.#wake.abort();
  }

  /** Resolves when every target has arrived, or no more messages come. */
  async #take(): Promise<void> {
    this.#advancedAt = systemClock.now();
    while (this.targets.size > 0 && !this.#stop.aborted) {
      const grip = this.#grips.at(-1);
      const stoodStillFor = systemClock.now() - this.#advancedAt;
      if (this.#trouble && stoodStillFor > LONGEST_STANDSTILL) throw cannotRead(this.inlet, this.#trouble);
      if (!grip || grip.isFull) {
        // First, so that messages keep their order.
        await grip?.stopIntake();
        if (this.#trouble) await sleep(systemClock, recoveryDelay(stoodStillFor), this.#stop);
        this.#openGrip();
      } else if (!grip.hasCredit) {
        this.#advancedAt = systemClock.now();
      } else if (++this.#quietTicks > QUIET_TICKS) {
        this.#trouble = await this.inlet.probe();
        if (!this.#trouble && this.#quietTicks > QUIET_TICKS) return;
      }
      this.#wake = new AbortController();
      if (this.targets.size > 0) await sleep(systemClock, TICK, this.#wake.signal);
    }
  }

  #openGrip(): void {
    const { largestBody } = this.targets;
    // No further than the last match, so that nothing behind it is locked.
    const quota = this.#expected > 0 ? Math.min(this.#expected, LARGEST_QUOTA) : LARGEST_QUOTA;
    const window = Math.min(this.treatment.window ?? Infinity, WIDEST_WINDOW, MOST_BYTES_IN_WINDOW / largestBody);
    this.#quietTicks = 0;
    this.#grips.push(new Grip(this.inlet, quota, Math.ceil(window), this));
  }

  /** A passed message's lock has run out, and others are likely to follow. */
  #noteReturn(): void {
    this.#expected = 0;
    if (++this.#returns > MOST_LAPS * this.#passed.size + LARGEST_QUOTA) this.#fatal.abort(overtaken());
  }

  #pass(number: string, stub: Delivery): void {
    // If it was here before, that lock is gone.
    this.#passed.get(number)?.finish();
    this.#passed.set(number, stub);
    if (this.#passed.size > MOST_PASSED + LARGEST_QUOTA) this.#fatal.abort(tooManyToPass());
  }

  async #treat(delivery: Delivery, grip: Grip, isEarly: boolean): Promise<void> {
    const { message } = delivery;
    try {
      await this.#applyInSession(delivery, isEarly);
    } catch (thrown) {
      this.observer.failed(1, nameOf(delivery), toError(thrown));
      if (!delivery.lease.lost) this.#pass(String(message.sequenceNumber), grip.holdLockOf(message));
      return delivery.finish();
    }
    if (await this.#settler.settle(delivery, 'complete')) this.observer.done();
    else this.observer.failed(1, nameOf(delivery), notRemoved());
  }

  /** Once one of a session's dead letters stays, so do those after it. */
  async #applyInSession(delivery: Delivery, isEarly: boolean): Promise<void> {
    const id = this.treatment.keepsSessionOrder ? delivery.message.sessionId : undefined;
    if (id === undefined) return this.treatment.apply(delivery, this.#stop);
    const session = this.#sessions.get(id) ?? { working: 0, broken: new AbortController() };
    const { signal } = session.broken;
    this.#sessions.set(id, session);
    session.working++;
    try {
      if (isEarly || signal.aborted) throw BEHIND_ANOTHER;
      await this.treatment.apply(delivery, this.#stop, signal);
    } catch (error) {
      if (signal.aborted) throw BEHIND_ANOTHER;
      session.broken.abort();
      throw error;
    } finally {
      if (--session.working === 0 && !signal.aborted) this.#sessions.delete(id);
    }
  }

  async #finish(): Promise<void> {
    this.#isTaking = false;
    this.#grips.at(-1)?.freeze();
    await this.#working.none();
    await this.#grips.at(-1)?.stopIntake();
    const isLocked = ({ message }: Delivery): boolean => Number(message.lockedUntilUtc) > this.site.clock.now();
    for (const grip of this.#grips) {
      const held = this.#giveUp.signal.aborted ? [] : [...grip.held].filter(isLocked);
      const handedBack = Promise.all(held.map((delivery) => this.#settler.settle(delivery, 'abandon')));
      // With the broker out of reach, the locks are left to expire.
      if (!(await endsWithin(LONGEST_HAND_BACK, handedBack))) this.#giveUp.abort();
      await grip.close();
    }
    this.locks.close();
  }
}

const BEHIND_ANOTHER = new ServiceBusBinderError(
  'INVALID_OPERATION',
  'An earlier dead letter of its session was not replayed. Replay or purge that one first.',
);

function outOfReach(): Error {
  const message = 'Another receiver has locked, deferred or removed them. Try again once its locks have expired.';
  return new ServiceBusBinderError('LOCK_LOST', message);
}

function notRemoved(): Error {
  return new ServiceBusBinderError('LOCK_LOST', 'The broker did not confirm its removal, so it may still be there.');
}

function overtaken(): Error {
  const fault = 'The locks on the dead letters before one that matches expire before it can be reached.';
  return new ServiceBusBinderError(
    'LOCK_LOST',
    `${fault} Raise lockDuration, or replay or purge the older ones first.`,
  );
}
