import { z } from 'zod';

export const orderSchema = z.object({
  id: z.string(),
  customerId: z.string(),
  region: z.enum(['EU', 'US']),
  lines: z.array(z.object({ product: z.string(), quantity: z.int().positive(), unitCents: z.int() })).nonempty(),
});

export type Order = z.infer<typeof orderSchema>;
