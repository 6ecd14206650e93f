import type { Deadline } from './deadlines.js';
import { Refusal } from './descriptions/refusal.js';
import type { ReceivingEntity } from './entity.js';
import { Line } from './line.js';
import type { Lock, StoredMessage } from './message.js';

export interface SessionHolder {
  readonly name: string;
  hold(session: Session): void;
  loseSession(): void;
}

export function sessionLockLost(): Refusal {
  return new Refusal(
    'session-lock-lost',
    'The session lock has expired on the MessageSession. Accept a new MessageSession.',
  );
}

/** The messages that share a session id. One receiver at a time holds it, and one lock covers all that it takes. */
export class Session {
  readonly line = new Line();
  readonly locks = new Set<Lock>();
  holder: SessionHolder | undefined;
  lockedUntil = 0;
  expiry: Deadline | undefined;
  /** Whatever its receivers want to remember. It outlives the messages. */
  state: Buffer | undefined;
  stateUpdatedAt = 0;

  constructor(readonly id: string) {}

  cover(lock: Lock): void {
    lock.until = this.lockedUntil;
    this.locks.add(lock);
  }
}

/** The sessions of a queue or subscription. A session exists for as long as it has messages, state or a holder. */
export class Sessions {
  readonly #all = new Map<string, Session>();
  /** Those with waiting messages and no holder, in the order in which they became so. */
  readonly #free = new Set<Session>();
  /** Receivers that will take any session, and have found none yet. */
  readonly #seekers = new Set<SessionHolder>();

  constructor(private readonly entity: ReceivingEntity) {}

  add(stored: StoredMessage): void {
    const session = this.#named(idOf(stored));
    session.line.add(stored);
    this.#review(session);
  }

  remove(stored: StoredMessage): void {
    const session = this.#all.get(idOf(stored));
    session?.line.remove(stored);
    if (session) this.#review(session);
  }

  uncover(lock: Lock): void {
    this.#all.get(idOf(lock.stored))?.locks.delete(lock);
  }

  /** A session can be accepted by name even when it has no messages. */
  accept(id: string, holder: SessionHolder): void {
    const session = this.#named(id);
    if (session.holder) {
      throw new Refusal(
        'session-cannot-be-locked',
        `The requested session '${id}' cannot be accepted. It may be locked by another receiver.`,
      );
    }
    this.#lock(session, holder);
  }

  /** Gives `holder` a free session, now or when there is one. */
  acceptNext(holder: SessionHolder): void {
    const [session] = this.#free;
    if (session) this.#lock(session, holder);
    else this.#seekers.add(holder);
  }

  stopSeeking(holder: SessionHolder): void {
    this.#seekers.delete(holder);
  }

  release(session: Session): void {
    this.entity.surroundings.deadlines.cancel(session.expiry);
    session.holder = undefined;
    this.#review(session);
  }

  holders(): SessionHolder[] {
    return [...this.#all.values()].flatMap(({ holder }) => holder ?? []);
  }

  /** The session, provided that it is locked, and by the receiver of that name if one is given. */
  held(id: string, holderName: string | undefined): Session {
    const session = this.#all.get(id);
    if (session?.holder && (holderName ?? session.holder.name) === session.holder.name) return session;
    throw sessionLockLost();
  }

  /** Returns when the lock now ends. */
  renew(session: Session): number {
    const { deadlines } = this.entity.surroundings;
    deadlines.cancel(session.expiry);
    session.lockedUntil = deadlines.now() + this.entity.description.lockDuration;
    session.expiry = deadlines.at(session.lockedUntil, () => session.holder?.loseSession());
    return session.lockedUntil;
  }

  setState(session: Session, state: Buffer | undefined): void {
    session.state = state;
    session.stateUpdatedAt = this.entity.surroundings.deadlines.now();
  }

  /** The sessions that have messages or, given a time, those whose state was set after it. */
  list(updatedAfter?: number): string[] {
    const isListed = ({ line, locks, stateUpdatedAt }: Session): boolean =>
      updatedAfter === undefined ? line.length + locks.size > 0 : stateUpdatedAt > updatedAfter;
    return [...this.#all.values()].filter(isListed).map(({ id }) => id);
  }

  clearStates(): void {
    for (const session of this.#all.values()) {
      session.state = undefined;
      this.#review(session);
    }
  }

  #named(id: string): Session {
    let session = this.#all.get(id);
    if (!session) this.#all.set(id, (session = new Session(id)));
    return session;
  }

  #lock(session: Session, holder: SessionHolder): void {
    this.#free.delete(session);
    this.#seekers.delete(holder);
    session.holder = holder;
    this.renew(session);
    holder.hold(session);
  }

  /** Offers a session that has become free, and forgets one of which nothing is left. */
  #review(session: Session): void {
    if (session.holder) return;
    if (session.line.length === 0) {
      this.#free.delete(session);
      if (!session.state) this.#all.delete(session.id);
      return;
    }
    const [seeker] = this.#seekers;
    if (seeker) this.#lock(session, seeker);
    else this.#free.add(session);
  }
}

function idOf({ message }: StoredMessage): string {
  return message.sessionId ?? '';
}
