import { Refusal } from './descriptions/refusal.js';
import type { Line, Taker } from './line.js';
import type { MessageStore } from './message-store.js';
import type { StoredMessage } from './message.js';
import { type Session, type SessionHolder, sessionLockLost } from './sessions.js';

const MOST_RECEIVERS = 5000;

/** A client's end of a receiver. */
export interface Consumer {
  readonly name: string;
  /** Peek-lock, as opposed to receive-and-delete. */
  readonly locking: boolean;
  /** Whether it has asked for another message. */
  readonly ready: boolean;
  /** It may begin to receive: at once, or when it has been given a session. */
  opened(session?: Session): void;
  deliver(stored: StoredMessage): void;
  evicted(why: Refusal): void;
}

/** Which session a receiver wants: one by name, or whichever is free next. */
export interface SessionRequest {
  readonly id: string | undefined;
}

/** One client receiving from one store. */
export class Receiver implements Taker, SessionHolder {
  #line: Line | undefined;
  #session: Session | undefined;

  constructor(
    private readonly store: MessageStore,
    private readonly consumer: Consumer,
  ) {}

  get name(): string {
    return this.consumer.name;
  }

  get ready(): boolean {
    return this.consumer.ready;
  }

  get isWaiting(): boolean {
    return this.ready || !this.#line;
  }

  open(request: SessionRequest | undefined): void {
    const { store } = this;
    store.checkCanReceive();
    if (store.sessions && !request) {
      throw new Refusal(
        'not-allowed',
        'It is not possible for an entity that requires sessions to create a non-sessionful message receiver.',
      );
    }
    if (request && !store.sessions) {
      throw new Refusal(
        'not-allowed',
        'A sessionful message receiver cannot be created on an entity that does not require sessions.',
      );
    }
    if (store.receivers.size >= MOST_RECEIVERS) {
      throw new Refusal('busy', `An entity cannot have more than ${MOST_RECEIVERS} concurrent receive requests.`);
    }
    store.entity.touch();
    store.receivers.add(this);
    if (!store.sessions) {
      this.#line = store.line;
      this.consumer.opened();
    } else if (request?.id === undefined) {
      store.sessions.acceptNext(this);
    } else {
      store.sessions.accept(request.id, this);
    }
  }

  /** The consumer is ready for more. */
  pull(): void {
    this.store.entity.touch();
    this.#line?.join(this);
  }

  take(stored: StoredMessage): void {
    this.store.handOver(stored, this.consumer.locking, this, this.#session);
    this.consumer.deliver(stored);
  }

  hold(session: Session): void {
    this.#session = session;
    this.#line = session.line;
    this.consumer.opened(session);
  }

  /** Losing a session costs each unsettled message a delivery; closing it does not. */
  loseSession(): void {
    this.#leave('abandon');
    this.consumer.evicted(sessionLockLost());
  }

  close(): void {
    this.#leave('release');
  }

  #leave(outcome: 'abandon' | 'release'): void {
    const { store } = this;
    if (!store.receivers.delete(this)) return;
    if (this.isWaiting) store.entity.touch();
    this.#line?.leave(this);
    store.sessions?.stopSeeking(this);
    if (this.#session) {
      for (const lock of this.#session.locks) store.end(lock, { outcome });
      store.sessions?.release(this.#session);
    } else if (store.entity.surroundings.locksAfterClose === 'released') {
      store.releaseLocksOf(this);
    }
    this.#line = this.#session = undefined;
  }
}
