import { SortedList } from './collections/sorted-list.js';
import type { StoredMessage } from './message.js';

const MOST_PEEKED = 250;

/** The space that a queue or topic takes up, with its dead letters and its subscriptions. */
export interface Usage {
  bytes: number;
}

/** Every message that an entity holds, whatever its state, by sequence number. */
export class MessageLog {
  readonly #messages = new SortedList<StoredMessage>();
  #lastNumber = 0;

  constructor(private readonly usage: Usage) {}

  nextNumber(): number {
    return ++this.#lastNumber;
  }

  get(sequenceNumber: number): StoredMessage | undefined {
    return this.#messages.get(sequenceNumber);
  }

  add(stored: StoredMessage): void {
    this.#messages.add(stored);
    if (stored.arrival.copies++ === 0) this.usage.bytes += stored.arrival.size;
  }

  remove(stored: StoredMessage): void {
    this.#messages.delete(stored);
    if (--stored.arrival.copies === 0) this.usage.bytes -= stored.arrival.size;
  }

  from(sequenceNumber: number): Iterable<StoredMessage> {
    return this.#messages.from(sequenceNumber);
  }

  /** Peeking shows locked, deferred and scheduled messages too, and changes nothing. */
  peek(from: number, count: number, sessionId?: string): StoredMessage[] {
    const found: StoredMessage[] = [];
    for (const stored of this.#messages.from(from)) {
      if (found.length >= Math.min(count, MOST_PEEKED)) break;
      if (sessionId === undefined || stored.message.sessionId === sessionId) found.push(stored);
    }
    return found;
  }
}
