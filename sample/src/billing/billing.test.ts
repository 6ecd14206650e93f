import { createMessageContext } from 'nestjs-service-bus-binder/testing';
import { expect, it } from 'vitest';
import type { Order } from '../orders/order.js';
import { Billing } from './billing.js';
import { Payments } from './payments.js';

const order: Order = {
  id: 'o-1',
  customerId: 'c-17',
  region: 'EU',
  lines: [
    { product: 'kettle', quantity: 1, unitCents: 3900 },
    { product: 'mug', quantity: 2, unitCents: 850 },
  ],
};

it('invoices the total, and charges once however often the order is delivered', async () => {
  const payments = new Payments();
  const billing = new Billing(payments);

  await billing.bill(order, createMessageContext({ messageId: 'o-1' }));
  const invoice = await billing.bill(order, createMessageContext({ messageId: 'o-1', attempt: 2 }));

  expect(invoice).toEqual({ orderId: 'o-1', customerId: 'c-17', totalCents: 5600 });
  expect([...payments.charges.values()]).toEqual([{ customerId: 'c-17', cents: 5600 }]);
});
