import type { MessageCountDetails } from '@azure/arm-servicebus';
import type { NamespaceClients } from '../../connection/namespace-clients.js';
import type { EntityKind } from '../../entities/definitions.js';
import { canonicalName, resourceManagerName } from '../../entities/names.js';

/** A count is absent where an entity of that kind has none. */
export interface MessageCounts {
  readonly active?: number;
  readonly deadLetters?: number;
  readonly scheduled?: number;
}

/** The counts of all queues, all topics or a topic's subscriptions, by canonical name. */
export async function readCounts(
  clients: NamespaceClients,
  kind: EntityKind,
  topic: string,
  signal: AbortSignal,
): Promise<Map<string, MessageCounts>> {
  const list = clients.resourceManagerScope ? fromResourceManager : fromAdministration;
  const counts = new Map<string, MessageCounts>();
  for await (const [name, details] of list(clients, kind, topic, signal)) {
    const { activeMessageCount = 0, deadLetterMessageCount = 0, scheduledMessageCount = 0 } = details;
    counts.set(canonicalName(name), {
      ...(kind !== 'topic' && { active: activeMessageCount, deadLetters: deadLetterMessageCount }),
      ...(kind !== 'subscription' && { scheduled: scheduledMessageCount }),
    });
  }
  return counts;
}

async function* fromAdministration(
  clients: NamespaceClients,
  kind: EntityKind,
  topic: string,
  abortSignal: AbortSignal,
): AsyncGenerator<[string, MessageCountDetails]> {
  const client = await clients.administration();
  const list = {
    queue: () => client.listQueuesRuntimeProperties({ abortSignal }),
    topic: () => client.listTopicsRuntimeProperties({ abortSignal }),
    subscription: () => client.listSubscriptionsRuntimeProperties(topic, { abortSignal }),
  }[kind]();
  for await (const each of list) yield ['name' in each ? each.name : each.subscriptionName, each];
}

async function* fromResourceManager(
  clients: NamespaceClients,
  kind: EntityKind,
  topic: string,
  abortSignal: AbortSignal,
): AsyncGenerator<[string, MessageCountDetails]> {
  const { queues, topics, subscriptions } = await clients.resourceManager();
  const { resourceGroup = '', namespaceName = '' } = clients.resourceManagerScope ?? {};
  const scope = [resourceGroup, namespaceName] as const;
  const list = {
    queue: () => queues.listByNamespace(...scope, { abortSignal }),
    topic: () => topics.listByNamespace(...scope, { abortSignal }),
    subscription: () => subscriptions.listByTopic(...scope, resourceManagerName(topic), { abortSignal }),
  }[kind]();
  for await (const { name = '', countDetails = {} } of list) yield [name, countDetails];
}
