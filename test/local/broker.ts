import { ServiceBusClient, type ServiceBusClientOptions, type ServiceBusReceiver } from '@azure/service-bus';
import { LocalServiceBus, type LocalServiceBusOptions } from 'nestjs-service-bus-binder/local';
import { expect, onTestFinished } from 'vitest';

export const NO_RETRIES = { retryOptions: { maxRetries: 0, timeoutInMs: 10_000 } };
export const NO_RENEWAL = { maxAutoLockRenewalDurationInMs: 0 };

/** A broker and the SDK's clients, closed when the test ends. */
export async function startBroker(options?: LocalServiceBusOptions) {
  const bus = await LocalServiceBus.start(options);
  const clients: ServiceBusClient[] = [];
  onTestFinished(async () => {
    bus.faults.clear();
    await Promise.allSettled(clients.map((client) => client.close()));
    await bus.close();
  });
  const connect = (connectionString = bus.connectionString, more?: ServiceBusClientOptions) => {
    const client = new ServiceBusClient(connectionString, { ...NO_RETRIES, ...more });
    clients.push(client);
    return client;
  };
  const client = connect();
  const send = (entity: string, ...bodies: unknown[]) =>
    client.createSender(entity).sendMessages(bodies.map((body) => ({ body })));
  const bodies = (path: string) => bus.messages(path).map(({ body }) => JSON.parse(String(body)));
  return { bus, admin: bus.administrationClient(), client, connect, send, bodies };
}

export async function receiveOne(receiver: Pick<ServiceBusReceiver, 'receiveMessages'>) {
  const [message] = await receiver.receiveMessages(1, { maxWaitTimeInMs: 10_000 });
  if (!message) throw new Error('No message came');
  return message;
}

/** Matches an SDK error. */
export const refusal = (code: string, text = '') =>
  expect.objectContaining({ code, message: expect.stringContaining(text) });
