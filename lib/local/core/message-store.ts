import type { Deadline } from './deadlines.js';
import { Refusal } from './descriptions/refusal.js';
import type { ReceivingEntity } from './entity.js';
import { Line } from './line.js';
import { Locks } from './locks.js';
import { MessageLog, type Usage } from './message-log.js';
import {
  deadLetterProperties,
  type Lock,
  type PropertyChanges,
  type Settlement,
  type StoredMessage,
} from './message.js';
import type { Receiver } from './receiver.js';
import { type Session, Sessions } from './sessions.js';

/**
 * The messages of a queue, a subscription or a dead-letter queue, and their life there:
 *
 *     waiting ──receive──▶ locked
 *                            ├──complete──▶ gone
 *                            ├──abandon, or the lock expires──▶ waiting again; dead-lettered after too many times
 *                            ├──defer──▶ set aside until it is asked for by number
 *                            └──dead-letter──▶ the dead-letter queue
 */
export class MessageStore {
  readonly log: MessageLog;
  readonly receivers = new Set<Receiver>();
  /** With sessions, each has a line of its own and `line` stays empty. */
  readonly line = new Line();
  readonly sessions: Sessions | undefined;
  readonly #locks: Locks;
  readonly #setExpiry: (due: number, stored: StoredMessage) => Deadline;
  #size = 0;
  #deferred = 0;

  /** A store with no `deadLetter` is a dead-letter queue: it has no sessions and no expiry, and counts no deliveries. */
  constructor(
    readonly entity: ReceivingEntity,
    usage: Usage,
    private readonly deadLetter?: (stored: StoredMessage, why?: PropertyChanges) => void,
  ) {
    this.log = new MessageLog(usage);
    this.#locks = new Locks(entity.surroundings.deadlines, (lock) => this.end(lock, { outcome: 'abandon' }));
    // A message that is locked or deferred when it expires is spared until it next comes up.
    this.#setExpiry = entity.surroundings.deadlines.series((stored: StoredMessage) => {
      if (isWaiting(stored)) this.#expire(stored);
    });
    if (deadLetter && entity.description.requiresSession) this.sessions = new Sessions(entity);
  }

  get size(): number {
    return this.#size;
  }

  get counts(): { waiting: number; locked: number; deferred: number } {
    const locked = this.#locks.size;
    return { waiting: this.#size - locked - this.#deferred, locked, deferred: this.#deferred };
  }

  /** Whether a receiver is waiting for a message or a session. */
  get isAwaited(): boolean {
    return [...this.receivers].some((receiver) => receiver.isWaiting);
  }

  checkCanReceive(): void {
    this.entity.checkEnabled('Receive');
    if (this.deadLetter && this.entity.description.forwardTo !== undefined) {
      throw new Refusal('not-allowed', 'Cannot create a message receiver on an entity with auto-forwarding enabled.');
    }
  }

  add(stored: StoredMessage): void {
    this.#size++;
    this.log.add(stored);
    if (this.deadLetter && stored.timeToLive !== Infinity) stored.deadline = this.#setExpiry(stored.expiresAt, stored);
    this.#lineUp(stored);
  }

  /** Gives a message to a receiver, which either locks it or, in receive-and-delete mode, ends it there and then. */
  handOver(stored: StoredMessage, locking: boolean, holder?: Receiver, session?: Session): void {
    if (!locking) return this.#remove(stored);
    if (stored.state === 'deferred') this.#deferred--;
    const lock = this.#locks.add(stored, holder);
    if (session) session.cover(lock);
    else this.#locks.expireAt(lock, this.#lockEnd());
  }

  /** Returns when the locks now end. */
  renew(tokens: readonly number[]): number {
    if (this.sessions)
      throw new Refusal('not-allowed', 'A message in a session has no lock to renew. Renew the session lock.');
    const until = this.#lockEnd();
    for (const lock of tokens.map((token) => this.#locks.get(token))) this.#locks.expireAt(lock, until);
    return until;
  }

  settle(token: number, settlement: Settlement): void {
    const lock = this.#locks.get(token);
    if (settlement.outcome === 'deadLetter' && !this.deadLetter) {
      throw new Refusal('not-allowed', 'A message in a dead-letter queue cannot be dead-lettered again.');
    }
    this.end(lock, settlement);
  }

  end(lock: Lock, { outcome, properties }: Settlement): void {
    const { stored } = lock;
    this.#unlock(lock);
    if (outcome === 'complete') return this.#remove(stored);
    if (outcome === 'deadLetter') return this.#moveToDeadLetters(stored, properties);
    if (properties?.size) stored.message = stored.message.with(properties);
    if (outcome !== 'release' && this.deadLetter) stored.deliveryCount++;
    if (outcome !== 'defer') return this.#putBack(stored);
    if (stored.state === 'active') this.#deferred++;
    stored.state = 'deferred';
  }

  receiveDeferred(sequenceNumbers: readonly number[], locking: boolean, session?: Session): StoredMessage[] {
    this.checkCanReceive();
    this.entity.touch();
    const found = [...new Set(sequenceNumbers)].map((number) => {
      const stored = this.log.get(number);
      if (
        stored?.state === 'deferred' &&
        !stored.lock &&
        (!this.sessions || stored.message.sessionId === session?.id)
      ) {
        if (!this.#hasExpired(stored)) return stored;
        this.#expire(stored);
      }
      throw new Refusal(
        'message-not-found',
        `Failed to lock one or more specified messages. The message ${number} does not exist.`,
      );
    });
    for (const stored of found) this.handOver(stored, locking, undefined, session);
    return found;
  }

  /** Removes and returns messages that nobody has locked or deferred, oldest first. */
  takeWaiting(most = Infinity, matches: (stored: StoredMessage) => boolean = () => true): StoredMessage[] {
    const taken: StoredMessage[] = [];
    for (const stored of this.log.from(0)) {
      if (taken.length >= most) break;
      if (isWaiting(stored) && matches(stored)) taken.push(stored);
    }
    for (const stored of taken) this.#remove(stored);
    return taken;
  }

  releaseLocksOf(holder: Receiver): void {
    for (const lock of this.#locks.all()) if (lock.holder === holder) this.end(lock, { outcome: 'release' });
  }

  /** As if every lock had run out. */
  loseLocks(): void {
    if (this.sessions) for (const holder of this.sessions.holders()) holder.loseSession();
    else for (const lock of this.#locks.all()) this.end(lock, { outcome: 'abandon' });
  }

  purge(): void {
    for (const lock of this.#locks.all()) this.#unlock(lock);
    for (const stored of Array.from(this.log.from(0))) if (stored.state !== 'scheduled') this.#remove(stored);
    this.sessions?.clearStates();
  }

  #lockEnd(): number {
    return this.entity.surroundings.deadlines.now() + this.entity.description.lockDuration;
  }

  #unlock(lock: Lock): void {
    this.#locks.remove(lock);
    this.sessions?.uncover(lock);
    if (lock.stored.state === 'deferred') this.#deferred++;
  }

  #putBack(stored: StoredMessage): void {
    const { maxDeliveryCount } = this.entity.description;
    if (this.deadLetter && stored.deliveryCount >= maxDeliveryCount) {
      const description = `Message could not be consumed after ${maxDeliveryCount} delivery attempts.`;
      this.#moveToDeadLetters(stored, deadLetterProperties('MaxDeliveryCountExceeded', description));
    } else if (stored.state === 'active') {
      if (this.#hasExpired(stored)) this.#expire(stored);
      else this.#lineUp(stored);
    }
  }

  #lineUp(stored: StoredMessage): void {
    (this.sessions ?? this.line).add(stored);
  }

  #hasExpired(stored: StoredMessage): boolean {
    return this.deadLetter !== undefined && stored.expiresAt <= this.entity.surroundings.deadlines.now();
  }

  #expire(stored: StoredMessage): void {
    if (!this.entity.description.deadLetteringOnMessageExpiration) return this.#remove(stored);
    this.#moveToDeadLetters(
      stored,
      deadLetterProperties('TTLExpiredException', 'The message expired and was dead lettered.'),
    );
  }

  #moveToDeadLetters(stored: StoredMessage, why: PropertyChanges | undefined): void {
    this.#remove(stored);
    this.deadLetter?.(stored, why);
  }

  #remove(stored: StoredMessage): void {
    this.#size--;
    if (stored.state === 'deferred') this.#deferred--;
    this.entity.surroundings.deadlines.cancel(stored.deadline);
    this.log.remove(stored);
    (this.sessions ?? this.line).remove(stored);
  }
}

function isWaiting(stored: StoredMessage): boolean {
  return stored.state === 'active' && !stored.lock;
}
