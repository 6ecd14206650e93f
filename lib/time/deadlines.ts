import type { Clock, Timer } from './clock.js';

/** Times out many items after one and the same span, with a single timer. */
export class Deadlines<Item> {
  /** Insertion order is deadline order. */
  readonly #due = new Map<Item, number>();
  #timer: Timer | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly span: number,
    private readonly expire: (item: Item) => void,
  ) {}

  add(item: Item): void {
    this.#due.set(item, this.clock.now() + this.span);
    this.#timer ??= this.clock.after(this.span, () => this.#sweep());
  }

  delete(item: Item): void {
    this.#due.delete(item);
  }

  /** Forgets every item, and returns them. */
  clear(): Item[] {
    const items = [...this.#due.keys()];
    this.#due.clear();
    this.#timer?.cancel();
    this.#timer = undefined;
    return items;
  }

  #sweep(): void {
    const now = this.clock.now();
    for (const [item, due] of this.#due) {
      if (due > now) {
        this.#timer = this.clock.after(due - now, () => this.#sweep());
        return;
      }
      this.#due.delete(item);
      this.expire(item);
    }
    this.#timer = undefined;
  }
}
