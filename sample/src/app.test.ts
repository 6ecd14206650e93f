import { Test } from '@nestjs/testing';
import type { TopicDefinition } from 'nestjs-service-bus-binder';
import { ServiceBusHarness } from 'nestjs-service-bus-binder/testing';
import { afterAll, beforeAll, beforeEach, expect, it, vi } from 'vitest';
import { AppModule } from './app.module.js';
import { Payments } from './billing/payments.js';
import { Checkout } from './orders/checkout.js';
import type { Order } from './orders/order.js';
import { Shipping } from './shipping/shipping.js';
import { DeduplicateOrders } from './topology/customizers.js';

const charge = vi.fn<Payments['charge']>();
let harness: ServiceBusHarness;

function place(id: string, region: Order['region']): Promise<void> {
  const lines = [{ product: 'mug', quantity: 2, unitCents: 850 }];
  return harness.app.get(Checkout).place({ id, customerId: 'c-17', region, lines });
}

beforeAll(async () => {
  const builder = Test.createTestingModule({ imports: [AppModule] })
    .overrideProvider(Payments)
    .useValue({ charge })
    .overrideProvider(DeduplicateOrders)
    .useValue({ customize: (topic: TopicDefinition) => (topic.maxSizeInMegabytes = 1024) });
  harness = await ServiceBusHarness.create(builder, { timeout: '20s' });
});

beforeEach(async () => {
  await harness.reset();
  charge.mockReset();
});

afterAll(() => harness.close());

it('creates the topic from the configuration and the overriding customizer', async () => {
  expect(await harness.entity('orders')).toMatchObject({
    defaultMessageTimeToLive: 'P7D',
    maxSizeInMegabytes: 1024,
    requiresDuplicateDetection: false,
  });
});

it('invoices every order, and ships the European ones in order', async () => {
  await place('o-1', 'EU');
  await place('o-2', 'US');
  await place('o-3', 'EU');
  await harness.waitUntilIdle();

  expect(harness.published('invoices')).toHaveLength(3);
  expect([...harness.app.get(Shipping).shipped]).toEqual(['o-1', 'o-3']);
});

it('invoices an order after payments have been down for an hour', async () => {
  charge.mockRejectedValue(new Error('Payments are down'));
  await place('o-4', 'US');
  await harness.advance('1h');
  expect(charge).toHaveBeenCalledTimes(9);
  expect(harness.published('invoices')).toEqual([]);

  charge.mockResolvedValue();
  await harness.advance('12m');
  expect(harness.published('invoices')).toMatchObject([{ payload: { orderId: 'o-4', totalCents: 1700 } }]);
  expect(harness.deadLetters('orders-to-bill')).toEqual([]);
});

it('dead-letters an order with no lines, and charges nothing', async () => {
  await harness.send('orders', { id: 'o-5', customerId: 'c-17', region: 'US', lines: [] });
  await harness.waitUntilIdle();

  expect(harness.deadLetters('orders-to-bill')).toMatchObject([{ reason: 'InvalidPayload', payload: { id: 'o-5' } }]);
  expect(charge).not.toHaveBeenCalled();
});
