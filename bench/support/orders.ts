import * as z from 'zod';
import { times } from './tools.js';

const BYTES_A_LINE = 72;

export const Order = z.object({
  id: z.string(),
  lines: z.array(z.object({ sku: z.string(), name: z.string(), quantity: z.int(), price: z.number() })),
  note: z.string(),
});
export type Order = z.infer<typeof Order>;

/** An order whose JSON is this long. */
export function orderOf(bytes: number): Order {
  const lines = times(Math.floor((bytes - 40) / BYTES_A_LINE), (line) => ({
    sku: `SKU-${10_000 + line}`,
    name: 'Walnut shelves',
    quantity: 1 + (line % 9),
    price: 12.5,
  }));
  const order = { id: 'order-1', lines, note: '' };
  return { ...order, note: '.'.repeat(bytes - JSON.stringify(order).length) };
}
