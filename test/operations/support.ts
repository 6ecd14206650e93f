import type { ServiceBusMessage } from '@azure/service-bus';
import type { Provider } from '@nestjs/common';
import { DeadLetterService, type ServiceBusBinderOptions } from 'nestjs-service-bus-binder';
import type { LocalServiceBus } from 'nestjs-service-bus-binder/local';
import { outsideClient, startApp } from '../support/app.js';

export async function startOperated(bus: LocalServiceBus, options: ServiceBusBinderOptions, providers?: Provider[]) {
  const started = await startApp(bus, options, providers);
  return { ...started, deadLetters: started.app.get(DeadLetterService) };
}

/** Fills a dead-letter queue by letting messages expire. The entity needs `deadLetteringOnMessageExpiration`. */
export async function expire(bus: LocalServiceBus, entity: string, messages: ServiceBusMessage[]) {
  const sender = outsideClient(bus).createSender(entity);
  for (let start = 0; start < messages.length; start += 500) {
    await sender.sendMessages(
      messages.slice(start, start + 500).map((message) => ({ ...message, timeToLive: 60_000 })),
    );
  }
  await bus.advance('61s');
}

export const bodiesIn = (bus: LocalServiceBus, path: string) =>
  bus.messages(path).map(({ body }) => JSON.parse(String(body)));

export async function collect<Item>(items: AsyncIterable<Item>) {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}
