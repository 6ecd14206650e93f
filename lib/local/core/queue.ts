import type { QueueDescription } from './descriptions/types.js';
import { Entity, type RuntimeFacts } from './entity.js';
import { Entrance } from './entrance.js';
import { Inbox } from './inbox.js';
import type { MessageLog, Usage } from './message-log.js';
import { StoredMessage } from './message.js';

/** A queue is an entrance that leads straight to one inbox. */
export class Queue extends Entity<QueueDescription> {
  readonly kind = 'queue';
  readonly #usage: Usage = { bytes: 0 };
  readonly inbox = new Inbox(this, this.#usage);
  readonly log: MessageLog = this.inbox.messages.log;
  readonly entrance = new Entrance(this, this.log, this.#usage, (message, arrival) =>
    this.inbox.add(new StoredMessage(message, arrival, arrival.sequenceNumber, arrival.timeToLive)),
  );

  get runtime(): RuntimeFacts {
    return {
      sizeInBytes: this.#usage.bytes,
      activeMessageCount: this.inbox.messages.size,
      scheduledMessageCount: this.entrance.scheduledCount,
      deadLetterMessageCount: this.inbox.deadLetters.size,
    };
  }

  protected get isInUse(): boolean {
    return this.inbox.isInUse || this.entrance.scheduledCount > 0;
  }

  purge(): void {
    this.entrance.purge();
    this.inbox.purge();
  }
}
