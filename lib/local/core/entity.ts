import type { Deadline, Deadlines } from './deadlines.js';
import { Refusal } from './descriptions/refusal.js';
import type { Tier } from './descriptions/tiers.js';
import type { CommonDescription, QueueDescription, SubscriptionDescription } from './descriptions/types.js';
import type { Arrival, Message } from './message.js';

/** What becomes of a receiver's message locks when its link or connection closes. */
export type LocksAfterClose = 'kept' | 'released';

/** What every entity knows of the namespace around it. */
export interface Surroundings {
  readonly tier: Tier;
  readonly deadlines: Deadlines;
  readonly locksAfterClose: LocksAfterClose;
  /** A queue or topic has taken a message in. */
  accepted(entity: string, message: Message, arrival: Arrival): void;
}

/** What the management APIs report about an entity's contents. Locked and deferred messages count as active. */
export interface RuntimeFacts {
  readonly sizeInBytes: number;
  readonly activeMessageCount: number;
  readonly scheduledMessageCount: number;
  readonly deadLetterMessageCount: number;
}

export type ReceivingEntity = Entity<QueueDescription | SubscriptionDescription>;

export function notFound(path: string): Refusal {
  return new Refusal('not-found', `The messaging entity '${path}' could not be found.`);
}

/** The life of a queue, topic or subscription: created, updated, used, and deleted on request or when idle. */
export abstract class Entity<Description extends CommonDescription = CommonDescription> {
  readonly createdAt: number;
  updatedAt: number;
  /** The last send, receive or peek, if there was one. */
  accessedAt: number | undefined;
  /** Each is called after an update and after deletion, so that a link can see whether it may stay. */
  readonly watchers = new Set<() => void>();
  #deleted = false;
  #activeAt: number;
  #idleCheck: Deadline | undefined;

  constructor(
    readonly surroundings: Surroundings,
    /** As it was spelled at creation. */
    readonly name: string,
    /** The name, or `topic/Subscriptions/name`. */
    readonly path: string,
    public description: Description,
    private readonly onDeleted: () => void,
  ) {
    this.createdAt = this.updatedAt = this.#activeAt = surroundings.deadlines.now();
    this.#watchForIdleness();
  }

  abstract get runtime(): RuntimeFacts;
  /** Removes every message. */
  abstract purge(): void;
  /** Whether something, such as a waiting receiver or a scheduled message, keeps it from being idle. */
  protected abstract get isInUse(): boolean;

  /** Notes an activity, which puts off idle deletion. */
  touch(): void {
    this.accessedAt = this.#activeAt = this.surroundings.deadlines.now();
  }

  update(description: Description): void {
    this.description = description;
    this.updatedAt = this.#activeAt = this.surroundings.deadlines.now();
    this.#watchForIdleness();
    for (const watcher of this.watchers) watcher();
  }

  delete(): void {
    this.#deleted = true;
    this.surroundings.deadlines.cancel(this.#idleCheck);
    this.onDeleted();
    this.purge();
    for (const watcher of this.watchers) watcher();
  }

  checkExists(): void {
    if (this.#deleted) throw notFound(this.path);
  }

  checkEnabled(direction: 'Send' | 'Receive'): void {
    this.checkExists();
    const { status } = this.description;
    if (status === 'Active' || (status !== 'Disabled' && status !== `${direction}Disabled`)) return;
    throw new Refusal('disabled', `Messaging entity '${this.path}' is currently disabled.`);
  }

  #watchForIdleness(): void {
    const { deadlines } = this.surroundings;
    deadlines.cancel(this.#idleCheck);
    this.#idleCheck = deadlines.at(this.#activeAt + this.description.autoDeleteOnIdle, () => {
      if (this.isInUse) this.#activeAt = deadlines.now();
      if (deadlines.now() >= this.#activeAt + this.description.autoDeleteOnIdle) this.delete();
      else this.#watchForIdleness();
    });
  }
}
