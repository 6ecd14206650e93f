import Denque from 'denque';
import type { EntityTraits } from '../topology/routes.js';

/** What the queue needs to know of a waiting message. */
export interface Queued {
  /** Its session or partition key. */
  readonly key: string | undefined;
  readonly size: number;
  /** The most messages that it may travel with, itself included. */
  readonly company: number;
  /** Its caller has had an answer. */
  readonly ended: boolean;
}

interface KeyLine<Item> {
  readonly key: string | undefined;
  readonly items: Denque<Item>;
  parcelsInFlight: number;
}

/** Messages that leave together. */
export interface Parcel<Item> {
  readonly items: Item[];
  readonly lines: KeyLine<Item>[];
  readonly size: number;
}

/** Few, so that what waits behind them gathers into large batches. */
const SHARED_PARCELS_IN_FLIGHT = 8;
/** Where messages cannot share a batch. The SDK stalls past 2,048. */
const SMALL_PARCELS_IN_FLIGHT = 512;
const MOST_BYTES_IN_FLIGHT = 16 * 2 ** 20;

/** Decides which waiting messages leave together, and when. A key has one parcel in flight, so retries keep its order. */
export class SendQueue<Item extends Queued> {
  /** A partitioned entity with duplicate detection takes the message id for a key, so no two can share a batch. */
  unkeyedTravelAlone: boolean;
  readonly #keysMix: boolean;
  readonly #lines = new Map<string | undefined, KeyLine<Item>>();
  readonly #ready = new Set<KeyLine<Item>>();
  #parcelsInFlight = 0;
  #bytesInFlight = 0;

  constructor(traits: EntityTraits | undefined) {
    this.#keysMix = traits?.partitioned === false;
    this.unkeyedTravelAlone = traits !== undefined && traits.partitioned && traits.duplicateDetection;
  }

  push(item: Item): void {
    let line = this.#lines.get(item.key);
    if (!line) this.#lines.set(item.key, (line = { key: item.key, items: new Denque(), parcelsInFlight: 0 }));
    if (line.items.push(item) === 1) this.#review(line);
  }

  /** The next parcel, of about `sizeLimit` bytes at most; nothing while enough is in flight. */
  take(sizeLimit: number): Parcel<Item> | undefined {
    const mostParcels = this.#keysMix ? SHARED_PARCELS_IN_FLIGHT : SMALL_PARCELS_IN_FLIGHT;
    if (this.#parcelsInFlight >= mostParcels || this.#bytesInFlight >= MOST_BYTES_IN_FLIGHT) return undefined;

    const items: Item[] = [];
    const lines: KeyLine<Item>[] = [];
    let size = 0;
    let mostItems = Infinity;
    let full = false;
    for (const line of this.#ready) {
      const before = items.length;
      for (let item = line.items.peekFront(); item; item = line.items.peekFront()) {
        if (!item.ended) {
          mostItems = Math.min(mostItems, this.#travelsAlone(line) ? 1 : item.company);
          full = items.length > 0 && (items.length >= mostItems || size + item.size > sizeLimit);
          if (full) break;
          items.push(item);
          size += item.size;
        }
        line.items.shift();
      }
      if (items.length > before) lines.push(line);
      else if (!full) this.#review(line);
      if (full || (lines.length > 0 && !this.#keysMix)) break;
    }
    if (items.length === 0) return undefined;

    for (const line of lines) {
      line.parcelsInFlight++;
      // To the back, so that a busy key does not hold up the others.
      this.#ready.delete(line);
      this.#review(line);
    }
    this.#parcelsInFlight++;
    this.#bytesInFlight += size;
    return { items, lines, size };
  }

  /** Ends a parcel's flight. Its items that have not ended go back to the front. */
  land({ items, lines, size }: Parcel<Item>): void {
    for (const item of items.toReversed()) if (!item.ended) this.#lines.get(item.key)?.items.unshift(item);
    for (const line of lines) {
      line.parcelsInFlight--;
      this.#review(line);
    }
    this.#parcelsInFlight--;
    this.#bytesInFlight -= size;
  }

  #travelsAlone(line: KeyLine<Item>): boolean {
    return line.key === undefined && this.unkeyedTravelAlone;
  }

  #review(line: KeyLine<Item>): void {
    const mostUnkeyed = this.unkeyedTravelAlone ? SMALL_PARCELS_IN_FLIGHT : SHARED_PARCELS_IN_FLIGHT;
    const hasRoom = line.parcelsInFlight < (line.key === undefined ? mostUnkeyed : 1);
    if (hasRoom && !line.items.isEmpty()) this.#ready.add(line);
    else this.#ready.delete(line);
    if (line.items.isEmpty() && line.parcelsInFlight === 0) this.#lines.delete(line.key);
  }
}
