// Both APIs treat queues, topics, subscriptions and rules alike. These are the four, behind one shape.
import { describeSubscription } from '../core/descriptions/entities.js';
import type { EntityKind } from '../core/descriptions/names.js';
import type { QueueDescription, RuleDescription, SubscriptionDescription } from '../core/descriptions/types.js';
import type { FirstRule, Namespace } from '../core/namespace.js';
import type { Queue } from '../core/queue.js';
import type { Rule } from '../core/rules.js';
import type { Subscription } from '../core/subscription.js';
import type { Topic } from '../core/topic.js';

export type Member = Queue | Topic | Subscription | Rule;

/** What a request says of a member. Each kind takes the properties that it knows. */
export type Settings = Partial<QueueDescription & SubscriptionDescription & RuleDescription & { firstRule: FirstRule }>;

export interface Collection {
  readonly kind: EntityKind;
  find(name: string): Member | undefined;
  list(): Member[];
  create(name: string, settings: Settings): Member;
  update(name: string, settings: Settings): Member;
  delete(name: string): void;
}

export function queues(namespace: Namespace): Collection {
  return {
    kind: 'queue',
    find: (name) => namespace.findQueue(name),
    list: () => namespace.listQueues(),
    create: (name, settings) => namespace.createQueue(name, settings),
    update: (name, settings) => namespace.updateQueue(name, settings),
    delete: (name) => namespace.deleteQueue(name),
  };
}

export function topics(namespace: Namespace): Collection {
  return {
    kind: 'topic',
    find: (name) => namespace.findTopic(name),
    list: () => namespace.listTopics(),
    create: (name, settings) => namespace.createTopic(name, settings),
    update: (name, settings) => namespace.updateTopic(name, settings),
    delete: (name) => namespace.deleteTopic(name),
  };
}

export function subscriptions(namespace: Namespace, topic: string): Collection {
  return {
    kind: 'subscription',
    find: (name) => namespace.findSubscription(topic, name),
    list: () => namespace.listSubscriptions(topic),
    create: (name, settings) => namespace.createSubscription(topic, name, settings, settings.firstRule),
    update(name, settings) {
      // The service checks the values before it looks for the subscription.
      describeSubscription(namespace.tier, settings);
      return namespace.updateSubscription(topic, name, settings);
    },
    delete: (name) => namespace.deleteSubscription(topic, name),
  };
}

export function rules(namespace: Namespace, topic: string, subscription: string): Collection {
  return {
    kind: 'rule',
    find: (name) => namespace.findRule(topic, subscription, name),
    list: () => namespace.listRules(topic, subscription),
    create: (name, settings) => namespace.createRule(topic, subscription, name, settings),
    update: (name, settings) => namespace.updateRule(topic, subscription, name, settings),
    delete: (name) => namespace.deleteRule(topic, subscription, name),
  };
}

export function isRule(member: Member): member is Rule {
  return 'filter' in member.description;
}

/** Lists give queues and topics in lower case, however they were spelled at creation. */
export function listedName({ kind }: Collection, { name }: Member): string {
  return kind === 'queue' || kind === 'topic' ? name.toLowerCase() : name;
}
