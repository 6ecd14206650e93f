import type { Provider, Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { ConsumerOptions, ServiceBusBinderOptions } from 'nestjs-service-bus-binder';
import { onTestFinished } from 'vitest';
import { captureLogs, startHarness } from '../support/app.js';

/** A queue `orders`, whose failures are dead-lettered at the first attempt, and a queue `invoices`. */
export function queues(consumer: ConsumerOptions = {}) {
  return {
    bindings: {
      orders: { entityType: 'queue', consumer: { retry: { attempts: 1 }, ...consumer } },
      invoices: { entityType: 'queue' },
    },
  } satisfies ServiceBusBinderOptions;
}

/** Starts an application on `queues`, and lets it handle these payloads. */
export async function handleAll(providers: Provider[], payloads: unknown[], consumer?: ConsumerOptions) {
  const harness = await startHarness(queues(consumer), providers);
  await harness.channel('orders').sendAll(payloads);
  await harness.waitUntilIdle();
  return harness;
}

export async function startStandalone(module: Type) {
  const { lines, logger } = captureLogs();
  const app = await NestFactory.createApplicationContext(module, { logger, abortOnError: false });
  onTestFinished(() => app.close());
  return { app, logs: lines };
}

export const payloadsOf = <Payload>(messages: { payload: Payload }[]) => messages.map(({ payload }) => payload);
