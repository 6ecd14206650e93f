import { createHash } from 'node:crypto';

export function times<Item>(count: number, make: (index: number) => Item): Item[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

/** A number from 0 up to 1, the same for the same keys. */
export function chance(...keys: (string | number)[]): number {
  return createHash('sha256').update(keys.join()).digest().readUInt32BE() / 2 ** 32;
}

export function percentile(values: readonly number[], share: number): number {
  return values.toSorted((one, other) => one - other)[Math.floor(values.length * share)] ?? NaN;
}

/** Runs `work` for 0 to `count` - 1, in order, with `callers` calls under way at once. */
export async function inParallel(callers: number, count: number, work: (index: number) => unknown): Promise<void> {
  let next = 0;
  await Promise.all(
    times(callers, async () => {
      while (next < count) await work(next++);
    }),
  );
}

/** Megabytes of heap and buffers that survive a full collection. */
export function liveMegabytes(): number {
  if (!globalThis.gc) throw new Error('Run node with --expose-gc.');
  // Buffers are freed after the collection that finds them dead.
  globalThis.gc();
  globalThis.gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return (heapUsed + arrayBuffers) / 2 ** 20;
}

export function markdownTable(head: readonly string[], rows: readonly (readonly (string | number)[])[]): string {
  const show = (cell: string | number): string => cell.toLocaleString('en-US');
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.map(show).join(' | ')} |`).join('\n');
}

/** The same connection string, for another port of this machine. */
export function throughPort(connectionString: string, port: number): string {
  return connectionString.replace(/:\d+;/, `:${port};`);
}
