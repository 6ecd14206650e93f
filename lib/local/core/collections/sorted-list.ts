const BLOCK_SIZE = 128;

interface Numbered {
  readonly sequenceNumber: number;
}

/** Items by sequence number. They are kept in short blocks, so that no change has to move more than a few. */
export class SortedList<T extends Numbered> {
  /** None is empty. */
  readonly #blocks: T[][] = [];
  #size = 0;

  get size(): number {
    return this.#size;
  }

  get first(): T | undefined {
    return this.#blocks[0]?.[0];
  }

  get(sequenceNumber: number): T | undefined {
    const [item] = this.from(sequenceNumber);
    return item?.sequenceNumber === sequenceNumber ? item : undefined;
  }

  add(item: T): void {
    this.#size++;
    const last = this.#blocks.at(-1);
    if (!last || lastNumberOf(last) < item.sequenceNumber) {
      if (last && last.length < BLOCK_SIZE) last.push(item);
      else this.#blocks.push([item]);
      return;
    }
    const blockIndex = search(this.#blocks, lastNumberOf, item.sequenceNumber);
    const block = this.#blocks[blockIndex] as T[];
    block.splice(search(block, numberOf, item.sequenceNumber), 0, item);
    if (block.length > 2 * BLOCK_SIZE) this.#blocks.splice(blockIndex + 1, 0, block.splice(BLOCK_SIZE));
  }

  /** Does nothing if the item is not here. */
  delete(item: T): void {
    const blockIndex = search(this.#blocks, lastNumberOf, item.sequenceNumber);
    const block = this.#blocks[blockIndex];
    const index = block ? search(block, numberOf, item.sequenceNumber) : 0;
    if (block?.[index] !== item) return;
    this.#size--;
    if (block.length === 1) this.#blocks.splice(blockIndex, 1);
    else if (index === 0) block.shift();
    else block.splice(index, 1);
  }

  /** Do not change the list while iterating. */
  *from(sequenceNumber: number): Generator<T> {
    for (let index = search(this.#blocks, lastNumberOf, sequenceNumber); index < this.#blocks.length; index++) {
      const block = this.#blocks[index] as T[];
      yield* block.slice(search(block, numberOf, sequenceNumber));
    }
  }
}

function numberOf(item: Numbered): number {
  return item.sequenceNumber;
}

function lastNumberOf(block: readonly Numbered[]): number {
  return (block[block.length - 1] as Numbered).sequenceNumber;
}

/** The first index whose number is not below `wanted`. In a queue that is most often 0. */
function search<T>(items: readonly T[], numberAt: (item: T) => number, wanted: number): number {
  let low = 0;
  let high = items.length;
  for (let probe = 0; low < high; probe = (low + high) >>> 1) {
    if (numberAt(items[probe] as T) < wanted) low = probe + 1;
    else high = probe;
  }
  return low;
}
