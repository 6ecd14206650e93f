import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { ServiceBusAdministrationClient } from '@azure/service-bus';
import { type INestApplicationContext, Logger } from '@nestjs/common';
import { Ledger } from './billing/ledger.js';
import { Checkout } from './orders/checkout.js';
import type { Order } from './orders/order.js';
import { Shipping } from './shipping/shipping.js';

const PATIENCE = 30_000;
const SHOWN = [
  'defaultMessageTimeToLive',
  'maxSizeInMegabytes',
  'requiresDuplicateDetection',
  'requiresSession',
  'deadLetteringOnMessageExpiration',
];
const logger = new Logger('Demo');

/** Reads every entity back from the broker with the plain SDK. */
export async function printEntities(client: ServiceBusAdministrationClient): Promise<void> {
  const print = (what: string, entity: object): void => {
    const shown = Object.entries(entity).filter(([name]) => SHOWN.includes(name));
    logger.log(`The broker has ${what}: ${shown.map(([name, value]) => `${name}=${value}`).join(', ')}`);
  };
  for await (const topic of client.listTopics()) {
    print(`topic ${topic.name}`, topic);
    for await (const subscription of client.listSubscriptions(topic.name)) {
      print(`subscription ${topic.name}/${subscription.subscriptionName}`, subscription);
    }
  }
  for await (const queue of client.listQueues()) print(`queue ${queue.name}`, queue);
}

/** Plays the customers: places a few orders, and waits until they have gone through. */
export async function runDemo(app: INestApplicationContext): Promise<void> {
  // New ids for each run, or a real namespace would drop the second run's orders as repeats.
  const run = randomUUID().slice(0, 4);
  const orders: Order[] = [
    { id: `${run}-1`, customerId: 'c-17', region: 'EU', lines: [{ product: 'kettle', quantity: 1, unitCents: 3900 }] },
    { id: `${run}-2`, customerId: 'c-42', region: 'US', lines: [{ product: 'mug', quantity: 4, unitCents: 850 }] },
    { id: `${run}-3`, customerId: 'c-17', region: 'EU', lines: [{ product: 'tea', quantity: 3, unitCents: 475 }] },
  ];
  for (const order of orders) await app.get(Checkout).place(order);

  const isDone = ({ id, region }: Order): boolean =>
    app.get(Ledger).invoices.has(id) && (region !== 'EU' || app.get(Shipping).shipped.has(id));
  for (const deadline = Date.now() + PATIENCE; !orders.every(isDone); await setTimeout(20)) {
    if (Date.now() > deadline) throw new Error('The orders have not gone through. The log above says why.');
  }
  logger.log(`All ${orders.length} orders are invoiced, and the European ones are shipped.`);
}
