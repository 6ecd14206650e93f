/**
 * Items in the order of their numbers. Adding at the end and removing at the front take constant time, whatever
 * the length; a removal leaves a gap, and gaps are closed when they outnumber the items.
 */
export class SortedList<T> {
  #numbers: number[] = [];
  #items: (T | undefined)[] = [];
  /** Everything before this index is a gap. */
  #front = 0;
  #size = 0;

  get size(): number {
    return this.#size;
  }

  get first(): T | undefined {
    return this.#items[this.#front];
  }

  get(number: number): T | undefined {
    const index = this.#indexOf(number);
    return this.#numbers[index] === number ? this.#items[index] : undefined;
  }

  add(number: number, item: T): void {
    this.#size++;
    if (number > (this.#numbers.at(-1) ?? -Infinity)) {
      this.#numbers.push(number);
      this.#items.push(item);
      return;
    }
    const index = this.#indexOf(number);
    if (this.#numbers[index] === number) {
      this.#items[index] = item;
    } else {
      this.#numbers.splice(index, 0, number);
      this.#items.splice(index, 0, item);
    }
    this.#front = Math.min(this.#front, index);
  }

  delete(number: number): boolean {
    const index = this.#indexOf(number);
    if (this.#numbers[index] !== number || this.#items[index] === undefined) return false;
    this.#items[index] = undefined;
    this.#size--;
    while (this.#front < this.#items.length && this.#items[this.#front] === undefined) this.#front++;
    if (this.#items.length > 2 * this.#size + 16) this.#closeGaps();
    return true;
  }

  /** Do not change the list while iterating. */
  *from(number: number): Generator<T> {
    for (let index = Math.max(this.#front, this.#indexOf(number)); index < this.#items.length; index++) {
      const item = this.#items[index];
      if (item !== undefined) yield item;
    }
  }

  /** The first index whose number is not below `number`. */
  #indexOf(number: number): number {
    if (this.#numbers[this.#front] === number) return this.#front;
    let low = 0;
    let high = this.#numbers.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#numbers[middle] as number) < number) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  #closeGaps(): void {
    this.#numbers = this.#numbers.filter((_, index) => this.#items[index] !== undefined);
    this.#items = this.#items.filter((item) => item !== undefined);
    this.#front = 0;
  }
}
