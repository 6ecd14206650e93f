import { ServiceBusAdministrationClient } from '@azure/service-bus';
import { NestFactory } from '@nestjs/core';
import { ServiceBusBinderModule } from 'nestjs-service-bus-binder';
import { useHttpForAdministration } from '../lib/plain-http/plain-http.js';

interface Topic {
  readonly name: string;
  readonly subscriptions: readonly { readonly name: string; readonly filter: string }[];
}

/** Starts and closes a Nest application that declares the topics, each with its filtered subscriptions. */
export async function provisionWithModule(
  connectionString: string,
  topics: number,
  subscriptionsPerTopic: number,
  prefix: string,
): Promise<void> {
  const bindings = topology(topics, subscriptionsPerTopic).flatMap(({ name: destination, subscriptions }) =>
    subscriptions.map(
      ({ name: group, filter: selector }) =>
        [`${destination}-${group}`, { destination, group, consumer: { selector } }] as const,
    ),
  );
  const module = ServiceBusBinderModule.forRoot({ connectionString, prefix, bindings: Object.fromEntries(bindings) });
  const app = await NestFactory.createApplicationContext(module, { logger: false, abortOnError: false });
  await app.close();
}

/** The same entities with the plain SDK: one get-then-create after another, each subscription born with its rule. */
export async function provisionSerially(
  connectionString: string,
  topics: number,
  subscriptionsPerTopic: number,
  prefix: string,
): Promise<void> {
  const client = useHttpForAdministration(new ServiceBusAdministrationClient(connectionString));
  for (const { name: destination, subscriptions } of topology(topics, subscriptionsPerTopic)) {
    const topic = prefix + destination;
    if (!(await client.topicExists(topic))) await client.createTopic(topic);
    for (const { name, filter } of subscriptions) {
      if (await client.subscriptionExists(topic, name)) continue;
      const defaultRuleOptions = { name: 'selector', filter: { sqlExpression: filter } };
      await client.createSubscription(topic, name, { defaultRuleOptions });
    }
  }
}

function topology(topics: number, subscriptionsPerTopic: number): Topic[] {
  return Array.from({ length: topics }, (_, topic) => ({
    name: `topic${topic}`,
    subscriptions: Array.from({ length: subscriptionsPerTopic }, (_each, group) => ({
      name: `group${group}`,
      filter: `region = 'region${group}'`,
    })),
  }));
}
