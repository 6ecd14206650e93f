import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { startHarness } from '../support/app.js';
import { Billing, Ledger } from './fixtures/billing.js';

describe('the idempotent handler of the manual', () => {
  it('is the one that is tested here', () => {
    const example = readFileSync('test/consumer/fixtures/billing.ts', 'utf8');
    expect(readFileSync('docs/guarantees.md', 'utf8')).toContain(example);
  });

  it('charges and invoices once for each order, though every order is handled twice', async () => {
    const charges = new Map<string, number>();
    let calls = 0;
    const ledger: Ledger = {
      async chargeOnce(key) {
        if (!charges.has(key)) charges.set(key, charges.size + 1);
        // The work is done and the output will be sent, but the message cannot be completed.
        if (++calls % 2 === 1) harness.bus.faults.loseLocks();
        return charges.get(key)!;
      },
    };
    const invoices = { entityType: 'queue', producer: { requiresDuplicateDetection: true } } as const;
    const harness = await startHarness({ bindings: { orders: { group: 'billing' }, invoices } }, [
      Billing,
      { provide: Ledger, useValue: ledger },
    ]);
    for (const amount of [10, 10]) {
      await harness.send('orders', { amount }, { messageId: 'a careless sender repeats its ids' });
      await harness.waitUntilIdle();
    }
    expect(calls).toBe(4);
    expect(harness.published('invoices').map(({ payload }) => payload)).toEqual([{ charge: 1 }, { charge: 2 }]);
  });
});
