import type { Deadline, Deadlines } from './deadlines.js';
import { Refusal } from './descriptions/refusal.js';
import type { Lock, StoredMessage } from './message.js';

/** Shared by all namespaces, so that a token from one never opens a lock in another. */
let lastToken = 0;

/** The message locks of one store. */
export class Locks {
  readonly #byToken = new Map<number, Lock>();
  readonly #setExpiry: (due: number, lock: Lock) => Deadline;

  constructor(
    private readonly deadlines: Deadlines,
    onExpired: (lock: Lock) => void,
  ) {
    this.#setExpiry = deadlines.series(onExpired);
  }

  get size(): number {
    return this.#byToken.size;
  }

  all(): Lock[] {
    return [...this.#byToken.values()];
  }

  /** The lock lasts until it is removed, unless `expireAt` gives it an end. */
  add(stored: StoredMessage, holder: object | undefined): Lock {
    const lock: Lock = { token: ++lastToken, stored, holder, until: Infinity, deadline: undefined };
    this.#byToken.set(lock.token, lock);
    stored.lock = lock;
    return lock;
  }

  expireAt(lock: Lock, until: number): void {
    this.deadlines.cancel(lock.deadline);
    lock.until = until;
    lock.deadline = this.#setExpiry(until, lock);
  }

  get(token: number): Lock {
    const lock = this.#byToken.get(token);
    if (lock) return lock;
    throw new Refusal(
      'message-lock-lost',
      'The lock supplied is invalid. Either the lock expired, or the message has already been removed from the queue.',
    );
  }

  remove(lock: Lock): void {
    this.deadlines.cancel(lock.deadline);
    this.#byToken.delete(lock.token);
    lock.stored.lock = undefined;
  }
}
