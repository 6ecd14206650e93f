export interface HeapItem {
  /** The heap's own note of where the item is; -1 outside a heap. */
  heapIndex: number;
}

/** Keeps the item with the lowest rank in front, and can remove any item in logarithmic time. */
export class Heap<T extends HeapItem> {
  readonly #items: T[] = [];

  constructor(private readonly rankOf: (item: T) => number) {}

  get first(): T | undefined {
    return this.#items[0];
  }

  add(item: T): void {
    this.#items.push(item);
    this.#settle(item, this.#items.length - 1);
  }

  remove(item: T): void {
    const index = item.heapIndex;
    if (index < 0) return;
    item.heapIndex = -1;
    const last = this.#items.pop() as T;
    if (last !== item) this.#settle(last, index);
  }

  /** Moves `item` up or down from the gap at `index`, to where it belongs. */
  #settle(item: T, index: number): void {
    const items = this.#items;
    const rank = this.rankOf(item);
    while (index > 0) {
      const parentIndex = (index - 1) >> 1;
      const parent = items[parentIndex] as T;
      if (this.rankOf(parent) <= rank) break;
      this.#place(parent, index);
      index = parentIndex;
    }
    for (let childIndex = 2 * index + 1; childIndex < items.length; childIndex = 2 * index + 1) {
      const right = items[childIndex + 1];
      if (right && this.rankOf(right) < this.rankOf(items[childIndex] as T)) childIndex++;
      const child = items[childIndex] as T;
      if (this.rankOf(child) >= rank) break;
      this.#place(child, index);
      index = childIndex;
    }
    this.#place(item, index);
  }

  #place(item: T, index: number): void {
    this.#items[index] = item;
    item.heapIndex = index;
  }
}
