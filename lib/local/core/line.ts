import { SortedList } from './collections/sorted-list.js';
import type { StoredMessage } from './message.js';

export interface Taker {
  /** Whether it has asked for another message. */
  readonly ready: boolean;
  take(stored: StoredMessage): void;
}

/** Where messages wait for receivers, and receivers for messages. The oldest message goes to each receiver in turn. */
export class Line {
  readonly #messages = new SortedList<StoredMessage>();
  readonly #takers: Taker[] = [];

  get length(): number {
    return this.#messages.size;
  }

  get first(): StoredMessage | undefined {
    return this.#messages.first;
  }

  /** A message that comes back takes its old place, ahead of newer ones. */
  add(stored: StoredMessage): void {
    this.#messages.add(stored);
    this.#serve();
  }

  remove(stored: StoredMessage): void {
    this.#messages.delete(stored);
  }

  join(taker: Taker): void {
    if (!this.#takers.includes(taker)) this.#takers.push(taker);
    this.#serve();
  }

  leave(taker: Taker): void {
    const index = this.#takers.indexOf(taker);
    if (index >= 0) this.#takers.splice(index, 1);
  }

  #serve(): void {
    for (let stored = this.first; stored; stored = this.first) {
      const taker = this.#takers.shift();
      if (!taker) return;
      if (!taker.ready) continue;
      this.#takers.push(taker);
      this.remove(stored);
      taker.take(stored);
    }
  }
}
