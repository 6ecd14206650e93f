import { Refusal } from './descriptions/refusal.js';
import type { ReceivingEntity } from './entity.js';
import type { Entrance } from './entrance.js';
import type { Usage } from './message-log.js';
import { MessageStore } from './message-store.js';
import { deadLetterProperties, type PropertyChanges, StoredMessage } from './message.js';

const MOST_HOPS = 4;

/** Targets are looked up when the source is written, so one that is deleted and made again stays out of reach. */
export interface Forwarding {
  readonly messages?: Entrance;
  readonly deadLetters?: Entrance;
}

/** The receiving side of a queue or subscription: its messages, its dead letters, and where either is forwarded. */
export class Inbox {
  readonly messages: MessageStore;
  readonly deadLetters: MessageStore;
  /** Only transactions could fill it. */
  readonly transferDeadLetters: MessageStore;
  #forwarding: Forwarding = {};

  constructor(
    private readonly entity: ReceivingEntity,
    usage: Usage,
  ) {
    this.messages = new MessageStore(entity, usage, (stored, why) => this.deadLetter(stored, why));
    this.deadLetters = new MessageStore(entity, usage);
    this.transferDeadLetters = new MessageStore(entity, usage);
  }

  get isInUse(): boolean {
    return this.#forwarding.messages !== undefined || this.messages.isAwaited || this.deadLetters.isAwaited;
  }

  add(stored: StoredMessage): void {
    if (this.#forwarding.messages) {
      const failure = forward(stored, this.#forwarding.messages, stored.arrival.deadLetterSource);
      if (failure) this.deadLetter(stored, failure);
    } else if (this.messages.sessions && stored.message.sessionId === undefined) {
      const description = "Session enabled entity doesn't allow a message whose session identifier is null.";
      this.deadLetter(stored, deadLetterProperties('Session id is null.', description));
    } else {
      this.messages.add(stored);
    }
  }

  /** A dead letter keeps its sequence number and its delivery count, and never expires. */
  deadLetter(
    { message, arrival, sequenceNumber, timeToLive, deliveryCount }: StoredMessage,
    why?: PropertyChanges,
  ): void {
    const dead = new StoredMessage(why ? message.with(why) : message, arrival, sequenceNumber, timeToLive);
    dead.deliveryCount = deliveryCount;
    this.#addDeadLetter(dead);
  }

  /** What was already waiting follows too. */
  forwardTo(forwarding: Forwarding): void {
    this.#forwarding = forwarding;
    if (forwarding.messages) for (const stored of this.messages.takeWaiting()) this.add(stored);
    if (forwarding.deadLetters) for (const stored of this.deadLetters.takeWaiting()) this.#addDeadLetter(stored);
  }

  loseLocks(): void {
    this.messages.loseLocks();
    this.deadLetters.loseLocks();
  }

  purge(): void {
    this.messages.purge();
    this.deadLetters.purge();
  }

  #addDeadLetter(stored: StoredMessage): void {
    const target = this.#forwarding.deadLetters;
    const staysHere = !target || forward(stored, target, this.entity.path) !== undefined;
    if (staysHere) this.deadLetters.add(stored);
  }
}

/** Returns why the message could not go, if it could not. */
function forward(stored: StoredMessage, target: Entrance, deadLetterSource?: string): PropertyChanges | undefined {
  const hops = stored.arrival.hops + 1;
  if (hops > MOST_HOPS) {
    return deadLetterProperties('MaxTransferHopCountExceeded', `The maximum number of allowed hops is ${MOST_HOPS}.`);
  }
  try {
    target.send([stored.message], { hops, deadLetterSource });
    return undefined;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return deadLetterProperties('ForwardingFailed', error.message);
  }
}
