import type { ServiceBusReceivedMessage, ServiceBusSessionReceiver } from '@azure/service-bus';
import { bodyBytes } from '../codec/body.js';
import type { SessionSettings } from '../config/resolved.js';
import { sdkError } from '../connection/messaging-errors.js';
import { systemClock, type Timer } from '../time/clock.js';
import { Outstanding } from '../time/waiting.js';
import { Delivery, type Link } from './delivery.js';
import type { Engine } from './engine.js';
import type { Inlet } from './inlet.js';
import { MOST_CREDIT } from './lane.js';
import { Line, type Worker } from './line.js';
import type { Lease, Lockable } from './locks.js';
import { pump } from './pump.js';

/** A session is ours alone, so holding its messages keeps nothing from other replicas, and closing it costs none a delivery. */
const MOST_AUTO_PREFETCH = 64;
const MOST_PREFETCHED_BYTES = 2 ** 20;
/** After this, a session makes way if another is waiting. */
const TURN = 2_000;

/**
 * - `working`: needs its place
 * - `idle`, `overdue`: gives up its place to a session that is waiting
 * - `blocked`: waits to retry, and needs no place meanwhile
 */
export type SessionRole = 'working' | 'idle' | 'overdue' | 'blocked' | 'closing';

/** One locked session, whose messages are handled in order. */
export class Session implements Link, Lockable {
  role: SessionRole = 'working';
  readonly session: ServiceBusSessionReceiver;
  readonly closed: Promise<void>;
  readonly #lease: Lease;
  readonly #line: Line;
  readonly #unfinished = new Outstanding();
  readonly #acceptedAt = performance.now();
  #idleTimer: Timer | undefined;
  #beginClosing: () => void = () => {};

  constructor(
    readonly inlet: Inlet,
    readonly receiver: ServiceBusSessionReceiver,
    private readonly engine: Engine,
    private readonly settings: SessionSettings,
    worker: Worker,
    private readonly roleChanged: () => void,
  ) {
    const { batch } = engine.settings;
    this.session = receiver;
    this.closed = new Promise<void>((resolve) => (this.#beginClosing = resolve)).then(() => this.#closeWhenFinished());
    this.#lease = engine.locks.keep(this, receiver.sessionLockedUntilUtc);
    this.#line = new Line(worker, engine.waits, {
      isOrdered: true,
      batch,
      changed: (isBroken) => (isBroken ? this.close() : this.#reviewRole()),
    });
  }

  /** Its next message would have to wait behind others. */
  get isBusy(): boolean {
    return !this.#line.isEmpty && this.role !== 'closing';
  }

  /** Never rejects. */
  async start(): Promise<void> {
    this.#watchForIdleness();
    try {
      const sample = await this.#takeSuspectsSingly();
      if (!sample || this.role === 'closing') return;
      pump(
        this.receiver,
        this.#creditLike(sample),
        (message, returnCredit) => this.#arrived(message, returnCredit),
        (error) => this.lose(error),
      );
    } catch (thrown) {
      if (this.role !== 'closing') this.lose(sdkError(thrown));
    }
  }

  /** Lets the running call end, then gives the session up with whatever else it holds. */
  close(): void {
    if (this.role === 'closing') return;
    this.role = 'closing';
    this.#idleTimer?.cancel();
    this.#line.halt();
    this.#beginClosing();
    this.roleChanged();
  }

  lose(cause: Error): void {
    this.engine.locks.lose(this.#lease, cause);
  }

  renewLock(): Promise<unknown> {
    return this.inlet.connection.call(() => this.receiver.renewSessionLock());
  }

  lockLost(): void {
    const { tally } = this.engine;
    tally.count('locksLost', this.inlet);
    tally.lastError = this.#lease.lost;
    if (this.#lease.renewing === 'steady') {
      tally.log.say('warn', 'lock', `The lock on session ${JSON.stringify(this.receiver.sessionId)} was lost.`);
    }
    this.close();
  }

  leaseFor(): Lease {
    return this.#lease;
  }

  released(delivery: Delivery): void {
    if (this.role !== 'closing') delivery.returnCredit();
  }

  finished(): void {
    this.#unfinished.done();
    this.engine.inHand.done();
  }

  stuck(): void {
    this.close();
  }

  answeredIn(): void {}

  handledIn(): void {}

  /**
   * A lock that expires costs every held message a delivery. So nothing is prefetched behind a message that has been
   * through that, or one that crashes the process would take the others with it to the dead-letter queue.
   */
  async #takeSuspectsSingly(): Promise<ServiceBusReceivedMessage | undefined> {
    while (this.role !== 'closing') {
      const [message] = await this.receiver.receiveMessages(1);
      if (!message) continue;
      const released = new Promise<void>((resolve) => this.#arrived(message, resolve));
      if (!message.deliveryCount) return message;
      await Promise.race([released, this.closed]);
    }
    return undefined;
  }

  /** For a session of messages like this one. */
  #creditLike(sample: ServiceBusReceivedMessage): number {
    const { batch, prefetch } = this.engine.settings;
    const perCall = batch?.maxSize ?? 1;
    const fitting = Math.min(MOST_AUTO_PREFETCH, Math.floor(MOST_PREFETCHED_BYTES / bodyBytes(sample).length));
    return Math.min(perCall + (prefetch === 'auto' ? Math.max(fitting, perCall) : prefetch), MOST_CREDIT);
  }

  #arrived(message: ServiceBusReceivedMessage, returnCredit: () => void): void {
    if (this.role === 'closing') return;
    this.#unfinished.add();
    this.engine.inHand.add();
    this.engine.tally.count('received', this.inlet);
    this.inlet.connection.heard();
    this.#line.add(new Delivery(message, this, returnCredit));
    this.#reviewRole();
  }

  #reviewRole(): void {
    if (this.role === 'closing') return;
    const role = this.#currentRole();
    if (role !== 'idle') this.#idleTimer?.cancel();
    if (role === this.role) return;
    this.role = role;
    if (role === 'idle') this.#watchForIdleness();
    this.roleChanged();
  }

  #currentRole(): SessionRole {
    if (this.#line.isWaiting) return 'blocked';
    if (this.#line.isEmpty) return 'idle';
    // Making way between two attempts would start their count again.
    return performance.now() - this.#acceptedAt > TURN && !this.#line.isRetrying ? 'overdue' : 'working';
  }

  #watchForIdleness(): void {
    // A pinned partition is kept, so that no standby takes it between messages.
    if (this.settings.ids) return;
    this.#idleTimer?.cancel();
    // Before the first message the timeout must also cover a round trip, or a short one would never see any.
    const timeout = this.role === 'idle' ? this.settings.idleTimeout : Math.max(this.settings.idleTimeout, TURN);
    this.#idleTimer = systemClock.after(timeout, () => this.close());
  }

  async #closeWhenFinished(): Promise<void> {
    await this.#unfinished.none();
    this.engine.locks.drop(this.#lease);
    await this.inlet.connection.dispose(`a session of ${this.inlet.path}`, this.receiver);
  }
}
