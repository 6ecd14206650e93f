// The sides of a receiving row.
import { randomUUID } from 'node:crypto';
import { ServiceBusClient, type ServiceBusReceivedMessage, type ServiceBusReceiver } from '@azure/service-bus';
import { Injectable, type Provider, Scope } from '@nestjs/common';
import { BindingsService, ChannelHandler, type ConsumerOptions } from 'nestjs-service-bus-binder';
import { startApplication } from '../support/application.js';
import { Order } from '../support/orders.js';
import { inParallel } from '../support/tools.js';

/** No handler here comes near a lock's end, so an expert turns renewal off. The SDK parses the JSON, once. */
const TUNED = { maxAutoLockRenewalDurationInMs: 0, skipConvertingDate: true };
const LOOP_BATCH = 512;
export const OUTPUT = 'output';

export interface Job {
  readonly connectionString: string;
  readonly queues: readonly [string, ...string[]];
  readonly roundTrip: number;
  readonly slots: number;
  /** Whether the payload is sent on to `OUTPUT` before its message is completed. */
  readonly hasOutput: boolean;
  readonly handle: (payload: unknown) => unknown;
}

export interface Running {
  /** Completions that the broker has acknowledged. */
  completed(): number;
  stop(): Promise<void>;
}

export type Consumer = (job: Job) => Promise<Running>;

interface Features {
  readonly consumer?: ConsumerOptions;
  readonly validates?: boolean;
  readonly requestScoped?: boolean;
}

/** The module, with default settings but for the slots and these features. */
export function binder({ consumer, validates, requestScoped }: Features = {}): Consumer {
  return async ({ connectionString, queues, slots, hasOutput, handle }) => {
    const options = { ...(hasOutput && { output: OUTPUT }), ...(validates && { schema: Order }) };
    const providers = queues.map((queue): Provider => {
      @Injectable({ scope: requestScoped ? Scope.REQUEST : Scope.DEFAULT })
      class Orders {
        @ChannelHandler(queue, options)
        async take(order: unknown): Promise<unknown> {
          await handle(order);
          return hasOutput ? order : undefined;
        }
      }
      return Orders;
    });
    const inputs = queues.map((queue) => [queue, { consumer: { concurrency: slots, ...consumer } }] as const);
    const bindings = { ...Object.fromEntries(inputs), ...(hasOutput && { [OUTPUT]: {} }) };
    const app = await startApplication({ connectionString, defaults: { entityType: 'queue' }, bindings }, providers);
    const service = app.get(BindingsService);
    return {
      completed: () => service.list().reduce((sum, { counts }) => sum + counts.completed, 0),
      stop: () => app.close(),
    };
  };
}

/** What the baselines share: a client, a count, and a stop that waits for the completions under way. */
class Baseline implements Running {
  readonly client: ServiceBusClient;
  isStopped = false;
  #asked = 0;
  #completed = 0;
  #onAnswered = (): void => {};

  constructor(connectionString: string) {
    this.client = new ServiceBusClient(connectionString);
  }

  completed(): number {
    return this.#completed;
  }

  async complete(receiver: ServiceBusReceiver, message: ServiceBusReceivedMessage): Promise<void> {
    if (this.isStopped) return;
    this.#asked++;
    await receiver.completeMessage(message);
    if (++this.#completed === this.#asked) this.#onAnswered();
  }

  /** Closing the client fails whatever still waits. Any earlier error ends the benchmark. */
  readonly failed = (error: unknown): void => {
    if (!this.isStopped) throw error;
  };

  async stop(): Promise<void> {
    this.isStopped = true;
    if (this.#completed < this.#asked) await new Promise<void>((resolve) => (this.#onAnswered = resolve));
    await this.client.close();
  }
}

interface SubscribeOptions {
  /** The job's slots unless given. */
  readonly calls?: number;
  /** Frees the call without waiting for the completion's answer. */
  readonly pipelined?: boolean;
  /** Leaves lock renewal and date conversion on. */
  readonly untuned?: boolean;
}

/** Completes as `autoCompleteMessages` does, but by hand, so that the answers can be counted. */
export function subscribe({ calls, pipelined, untuned }: SubscribeOptions = {}): Consumer {
  return async ({ connectionString, queues: [queue], slots, hasOutput, handle }) => {
    const side = new Baseline(connectionString);
    const receiver = side.client.createReceiver(queue, untuned ? {} : TUNED);
    const sender = side.client.createSender(OUTPUT);
    const processMessage = async (message: ServiceBusReceivedMessage): Promise<void> => {
      const body: unknown = message.body;
      await handle(body);
      if (hasOutput) await sender.sendMessages({ body, contentType: 'application/json', messageId: randomUUID() });
      const completion = side.complete(receiver, message);
      if (!pipelined) await completion;
    };
    receiver.subscribe(
      { processMessage, processError: async ({ error }) => side.failed(error) },
      { autoCompleteMessages: false, maxConcurrentCalls: calls ?? slots },
    );
    return side;
  };
}

/** Fetches the next batch while the slots work on the last, and completes off the slot. */
export function receiveLoop(callSize?: number): Consumer {
  return async ({ connectionString, queues: [queue], slots, handle }) => {
    const side = new Baseline(connectionString);
    const receiver = side.client.createReceiver(queue, TUNED);
    const waiting: ServiceBusReceivedMessage[] = [];
    let fetching: Promise<unknown> | undefined;
    const fetch = async (): Promise<void> => {
      waiting.push(...(await receiver.receiveMessages(LOOP_BATCH)));
      fetching = undefined;
    };
    const slot = async (): Promise<void> => {
      while (!side.isStopped) {
        if (waiting.length <= LOOP_BATCH) fetching ??= fetch().catch(side.failed);
        const messages = waiting.splice(0, callSize ?? 1);
        if (messages.length === 0) await fetching;
        else await handle(callSize ? messages.map(({ body }): unknown => body) : messages[0]?.body);
        for (const message of messages) void side.complete(receiver, message);
      }
    };
    void inParallel(slots, slots, slot);
    return side;
  };
}

/** Each slot takes a session, works through it in batches, and leaves it as soon as a batch comes back short. */
export function sessionLoop(batch: number, pipelined: boolean): Consumer {
  return async ({ connectionString, queues: [queue], roundTrip, slots, handle }) => {
    const side = new Baseline(connectionString);
    const slot = async (): Promise<void> => {
      while (!side.isStopped) {
        const session = await side.client.acceptNextSession(queue, TUNED);
        const completions: Promise<void>[] = [];
        for (let isFull = true; isFull && !side.isStopped;) {
          const messages = await session.receiveMessages(batch, { maxWaitTimeInMs: 10 + 2 * roundTrip });
          isFull = messages.length === batch;
          for (const message of messages) {
            if (side.isStopped) return;
            await handle(message.body);
            completions.push(side.complete(session, message));
            if (!pipelined) await completions.at(-1);
          }
        }
        Promise.all(completions)
          .then(() => session.close())
          .catch(side.failed);
      }
    };
    inParallel(slots, slots, slot).catch(side.failed);
    return side;
  };
}
