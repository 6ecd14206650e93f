// Where the end-to-end tests run: on the embedded broker, or on the namespace that END_TO_END_CONNECTION_STRING names.
import { randomUUID } from 'node:crypto';
import { ServiceBusAdministrationClient, ServiceBusClient } from '@azure/service-bus';
import type { Provider } from '@nestjs/common';
import { ChannelBridge, type ServiceBusBinderOptions } from 'nestjs-service-bus-binder';
import { onTestFinished } from 'vitest';
import { useHttpForAdministration } from '../../lib/plain-http/plain-http.js';
import { startBus, testingModule } from '../support/app.js';

/** Everything is made under a prefix of the test's own, and only that is deleted afterwards. */
export async function namespace() {
  const connectionString = process.env.END_TO_END_CONNECTION_STRING || (await startBus()).connectionString;
  const prefix = `binder-test-${randomUUID().slice(0, 8)}-`;
  const admin = new ServiceBusAdministrationClient(connectionString);
  if (/UseDevelopmentEmulator=true/i.test(connectionString)) useHttpForAdministration(admin);
  const client = new ServiceBusClient(connectionString);

  onTestFinished(async () => {
    await client.close();
    const own = async (entities: AsyncIterable<{ name: string }>) => {
      const names = [];
      for await (const { name } of entities) if (name.startsWith(prefix)) names.push(name);
      return names;
    };
    for (const name of await own(admin.listQueues())) await admin.deleteQueue(name);
    for (const name of await own(admin.listTopics())) await admin.deleteTopic(name);
  });

  async function start(options: ServiceBusBinderOptions, providers: Provider[] = []) {
    const app = await testingModule({ connectionString, prefix, ...options }, providers).builder.compile();
    await app.init();
    onTestFinished(() => app.close());
    return { app, channel: (name: string) => app.get(ChannelBridge).channel(name) };
  }
  return { prefix, admin, client, start };
}
