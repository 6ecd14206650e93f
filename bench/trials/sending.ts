import { randomUUID } from 'node:crypto';
import { ServiceBusClient, type ServiceBusMessage, type ServiceBusSender } from '@azure/service-bus';
import { type Channel, ChannelBridge } from 'nestjs-service-bus-binder';
import { startApplication } from '../support/application.js';
import { broker, confirm, freshBroker } from '../support/lab.js';
import { type Order, orderOf } from '../support/orders.js';
import { inParallel } from '../support/tools.js';
import { meter, timeAndMemory, type Trial } from './trial.js';

const BATCHES_IN_FLIGHT = 4;

interface Opened {
  /** Resolves once the broker has acknowledged them all. */
  send(orders: IterableIterator<Order>): Promise<unknown>;
  close(): Promise<void>;
}

export type Producer = (connectionString: string) => Promise<Opened>;

function withModule(send: (channel: Channel<Order>, orders: IterableIterator<Order>) => Promise<unknown>): Producer {
  return async (connectionString) => {
    const app = await startApplication({ connectionString, bindings: { orders: { entityType: 'queue' } } });
    const channel = app.get(ChannelBridge).channel<Order>('orders');
    return { send: (orders) => send(channel, orders), close: () => app.close() };
  };
}

function withSdk(send: (sender: ServiceBusSender, orders: IterableIterator<Order>) => Promise<unknown>): Producer {
  return async (connectionString) => {
    const client = new ServiceBusClient(connectionString);
    const sender = client.createSender('orders');
    return { send: (orders) => send(sender, orders), close: () => client.close() };
  };
}

function eachWith(callers: number, orders: Iterable<Order>, send: (order: Order) => Promise<void>): Promise<void> {
  return inParallel(callers, callers, async () => {
    for (const order of orders) await send(order);
  });
}

function messageOf(body: Order): ServiceBusMessage {
  return { body, contentType: 'application/json', messageId: randomUUID() };
}

export const send = (callers: number): Producer =>
  withModule((channel, orders) => eachWith(callers, orders, (order) => channel.send(order)));

export const sendAll = withModule((channel, orders) => channel.sendAll(orders));

export const singleSends = (callers: number): Producer =>
  withSdk((sender, orders) => eachWith(callers, orders, (order) => sender.sendMessages(messageOf(order))));

export const handBuiltBatches = withSdk((sender, orders) =>
  inParallel(BATCHES_IN_FLIGHT, BATCHES_IN_FLIGHT, async () => {
    let batch = await sender.createMessageBatch();
    for (const order of orders) {
      const message = messageOf(order);
      while (!batch.tryAddMessage(message)) {
        await sender.sendMessages(batch);
        batch = await sender.createMessageBatch();
      }
    }
    if (batch.count > 0) await sender.sendMessages(batch);
  }),
);

function* repeat(order: Order, isMore: () => boolean): Generator<Order> {
  while (isMore()) yield order;
}

/** One message opens the link, as the first delivery does for a consumer. */
async function open(producer: Producer, roundTrip: number): Promise<Opened> {
  const connectionString = await freshBroker(roundTrip);
  await broker.call('fill', ['orders']);
  const opened = await producer(connectionString);
  await opened.send([orderOf(100)].values());
  return opened;
}

/** Offers messages for a fixed time, and is timed until the last is acknowledged. */
export function sending(producer: Producer, roundTrip: number, bytes = 1024, seconds = 2): Trial {
  return async (scale) => {
    const opened = await open(producer, roundTrip);
    const order = orderOf(bytes);
    const end = performance.now() + seconds * scale * 1000;
    let count = 0;
    const read = meter();
    await opened.send(repeat(order, () => performance.now() < end && ++count > 0));
    const sample = read(count);
    await opened.close();
    confirm('sends', count + 1, await broker.call('held'));
    return sample;
  };
}

export function streaming(messages: number): Trial {
  return async (scale) => {
    const opened = await open(sendAll, 2);
    const count = Math.ceil(messages * scale);
    const order = orderOf(1024);
    function* orders(step: () => void): Generator<Order> {
      for (let index = 0; index < count; index++, step()) yield order;
    }
    const sample = await timeAndMemory(count, (step) => opened.send(orders(step)));
    await opened.close();
    confirm('sends', count + 1, await broker.call('held'));
    return sample;
  };
}
