import type { Clock } from '../../time/clock.js';
import { Deadlines } from './deadlines.js';
import { describeQueue, describeSubscription, describeTopic } from './descriptions/entities.js';
import { checkName, DEFAULT_RULE_NAME, nameKey } from './descriptions/names.js';
import { Refusal } from './descriptions/refusal.js';
import { describeRule } from './descriptions/rules.js';
import type { Tier } from './descriptions/tiers.js';
import type {
  QueueDescription,
  ReceivingDescription,
  RuleDescription,
  SubscriptionDescription,
  TopicDescription,
} from './descriptions/types.js';
import { type LocksAfterClose, notFound, type ReceivingEntity, type Surroundings } from './entity.js';
import type { Entrance } from './entrance.js';
import type { Forwarding } from './inbox.js';
import type { Arrival, Message } from './message.js';
import { Queue } from './queue.js';
import { Rule } from './rules.js';
import { Subscription } from './subscription.js';
import { Topic } from './topic.js';

const MOST_ENTITIES = { Basic: 10_000, Standard: 10_000, Premium: 1000 };
const MOST_PARTITIONED = 100;
const MOST_SUBSCRIPTIONS = 2000;
const MOST_FILTERS: Partial<Record<string, number>> = { sql: 2000, correlation: 100_000 };

export interface NamespaceOptions {
  readonly tier: Tier;
  readonly clock: Clock;
  /** How many milliseconds the namespace's time is ahead of the clock's. */
  readonly clockOffset?: number;
  readonly locksAfterClose?: LocksAfterClose;
}

/** The rule that a subscription is born with, in place of `$Default`. */
export interface FirstRule {
  readonly name: string;
  readonly description: Partial<RuleDescription>;
}

/**
 * A namespace: queues and topics, which share one set of names, and all that is under them. Names ignore case.
 * `find…` gives `undefined` for what is absent; every other method throws a `Refusal`. Lists are sorted by name.
 */
export class Namespace implements Surroundings {
  readonly tier: Tier;
  readonly deadlines: Deadlines;
  readonly locksAfterClose: LocksAfterClose;
  readonly observers = new Set<Surroundings['accepted']>();
  readonly #entities = new Map<string, Queue | Topic>();

  constructor({ tier, clock, clockOffset = 0, locksAfterClose = 'kept' }: NamespaceOptions) {
    this.tier = tier;
    this.deadlines = new Deadlines(clock, clockOffset);
    this.locksAfterClose = locksAfterClose;
  }

  now(): number {
    return this.deadlines.now();
  }

  accepted(entity: string, message: Message, arrival: Arrival): void {
    for (const observer of this.observers) observer(entity, message, arrival);
  }

  /** The queue or topic of that name. */
  find(name: string): Queue | Topic | undefined {
    return this.#entities.get(nameKey(name));
  }

  /** Every queue, topic and subscription. */
  entities(): (Queue | Topic | Subscription)[] {
    return [...this.#entities.values()].flatMap((entity) => [
      entity,
      ...(entity.kind === 'topic' ? entity.subscriptions.values() : []),
    ]);
  }

  createQueue(name: string, request: Partial<QueueDescription> = {}): Queue {
    checkName('queue', name);
    const description = describeQueue(this.tier, request);
    this.#checkRoomFor(name, description);
    const forwarding = this.#forwardingOf(description);
    const queue = new Queue(this, name, name, description, () => this.#entities.delete(nameKey(name)));
    queue.inbox.forwardTo(forwarding);
    this.#entities.set(nameKey(name), queue);
    return queue;
  }

  findQueue(name: string): Queue | undefined {
    const entity = this.find(name);
    return entity?.kind === 'queue' ? entity : undefined;
  }

  getQueue(name: string): Queue {
    return found(this.findQueue(name), name);
  }

  listQueues(): Queue[] {
    return sorted(this.#entities).filter((entity) => entity.kind === 'queue');
  }

  updateQueue(name: string, request: Partial<QueueDescription>): Queue {
    const queue = this.getQueue(name);
    return this.#updateReceiving(queue, describeQueue(this.tier, request, queue.description));
  }

  deleteQueue(name: string): void {
    this.getQueue(name).delete();
  }

  createTopic(name: string, request: Partial<TopicDescription> = {}): Topic {
    checkName('topic', name);
    const description = describeTopic(this.tier, request);
    this.#checkRoomFor(name, description);
    const topic = new Topic(this, name, name, description, () => this.#entities.delete(nameKey(name)));
    this.#entities.set(nameKey(name), topic);
    return topic;
  }

  findTopic(name: string): Topic | undefined {
    const entity = this.find(name);
    return entity?.kind === 'topic' ? entity : undefined;
  }

  getTopic(name: string): Topic {
    return found(this.findTopic(name), name);
  }

  listTopics(): Topic[] {
    return sorted(this.#entities).filter((entity) => entity.kind === 'topic');
  }

  updateTopic(name: string, request: Partial<TopicDescription>): Topic {
    const topic = this.getTopic(name);
    topic.update(describeTopic(this.tier, request, topic.description));
    return topic;
  }

  deleteTopic(name: string): void {
    this.getTopic(name).delete();
  }

  createSubscription(
    topicName: string,
    name: string,
    request: Partial<SubscriptionDescription> = {},
    firstRule: FirstRule = { name: DEFAULT_RULE_NAME, description: {} },
  ): Subscription {
    checkName('subscription', name);
    const topic = this.getTopic(topicName);
    const description = describeSubscription(this.tier, request);
    checkAbsent(topic.subscriptions.get(nameKey(name))?.path);
    checkQuota(topic.subscriptionCount, MOST_SUBSCRIPTIONS, 'subscriptions of a topic');
    const rule = this.#makeRule(topic, firstRule.name, firstRule.description);
    const forwarding = this.#forwardingOf(description);
    const subscription = new Subscription(topic, name, description);
    subscription.inbox.forwardTo(forwarding);
    subscription.rules.set(nameKey(rule.name), rule);
    topic.subscriptions.set(nameKey(name), subscription);
    return subscription;
  }

  findSubscription(topicName: string, name: string): Subscription | undefined {
    return this.findTopic(topicName)?.subscriptions.get(nameKey(name));
  }

  getSubscription(topicName: string, name: string): Subscription {
    return found(this.findSubscription(topicName, name), `${topicName}/Subscriptions/${name}`);
  }

  listSubscriptions(topicName: string): Subscription[] {
    return sorted(this.getTopic(topicName).subscriptions);
  }

  updateSubscription(topicName: string, name: string, request: Partial<SubscriptionDescription>): Subscription {
    const subscription = this.getSubscription(topicName, name);
    return this.#updateReceiving(subscription, describeSubscription(this.tier, request, subscription.description));
  }

  deleteSubscription(topicName: string, name: string): void {
    this.getSubscription(topicName, name).delete();
  }

  createRule(topicName: string, subscriptionName: string, name: string, request: Partial<RuleDescription>): Rule {
    const subscription = this.getSubscription(topicName, subscriptionName);
    const rule = this.#makeRule(subscription.topic, name, request);
    if (subscription.rules.has(nameKey(name))) checkAbsent(`${subscription.path}/Rules/${name}`);
    subscription.rules.set(nameKey(name), rule);
    subscription.touch();
    return rule;
  }

  findRule(topicName: string, subscriptionName: string, name: string): Rule | undefined {
    return this.findSubscription(topicName, subscriptionName)?.rules.get(nameKey(name));
  }

  getRule(topicName: string, subscriptionName: string, name: string): Rule {
    const { path, rules } = this.getSubscription(topicName, subscriptionName);
    return found(rules.get(nameKey(name)), `${path}/Rules/${name}`);
  }

  listRules(topicName: string, subscriptionName: string): Rule[] {
    return sorted(this.getSubscription(topicName, subscriptionName).rules);
  }

  updateRule(topicName: string, subscriptionName: string, name: string, request: Partial<RuleDescription>): Rule {
    const old = this.getRule(topicName, subscriptionName, name);
    const { topic, rules } = this.getSubscription(topicName, subscriptionName);
    const rule = this.#makeRule(topic, old.name, request, old);
    rules.set(nameKey(name), rule);
    return rule;
  }

  deleteRule(topicName: string, subscriptionName: string, name: string): void {
    this.getRule(topicName, subscriptionName, name);
    this.getSubscription(topicName, subscriptionName).rules.delete(nameKey(name));
  }

  /** An update costs receivers their locks. */
  #updateReceiving<T extends Queue | Subscription>(entity: T, description: T['description']): T {
    const forwarding = this.#forwardingOf(description);
    (entity as ReceivingEntity).update(description);
    entity.inbox.loseLocks();
    entity.inbox.forwardTo(forwarding);
    return entity;
  }

  #checkRoomFor(name: string, { enablePartitioning }: QueueDescription | TopicDescription): void {
    checkAbsent(this.find(name)?.path);
    checkQuota(this.#entities.size, MOST_ENTITIES[this.tier], 'queues and topics');
    if (!enablePartitioning) return;
    const partitioned = [...this.#entities.values()].filter(({ description }) => description.enablePartitioning);
    checkQuota(partitioned.length, MOST_PARTITIONED, 'partitioned queues and topics');
  }

  #forwardingOf(description: ReceivingDescription): Forwarding {
    const { forwardTo, forwardDeadLetteredMessagesTo, requiresSession } = description;
    if (forwardTo !== undefined && requiresSession) {
      throw new Refusal('invalid-argument', 'An entity that requires sessions cannot forward its messages.');
    }
    return { messages: this.#target(forwardTo), deadLetters: this.#target(forwardDeadLetteredMessagesTo) };
  }

  #target(name: string | undefined): Entrance | undefined {
    if (name === undefined) return undefined;
    const target = this.find(name);
    if (target) return target.entrance;
    throw new Refusal('invalid-argument', `The messaging entity '${name}' to forward to could not be found.`);
  }

  #makeRule(topic: Topic, name: string, request: Partial<RuleDescription>, replaced?: Rule): Rule {
    checkName('rule', name);
    const description = describeRule(request);
    const { kind } = description.filter;
    if (kind !== replaced?.description.filter.kind) {
      checkQuota(topic.filterCount(kind), MOST_FILTERS[kind] ?? Infinity, `${kind} filters of a topic`);
    }
    return new Rule(name, description, replaced?.createdAt ?? this.now());
  }
}

function found<T>(entity: T | undefined, path: string): T {
  if (entity === undefined) throw notFound(path);
  return entity;
}

function checkAbsent(existingPath: string | undefined): void {
  if (existingPath) throw new Refusal('already-exists', `The messaging entity '${existingPath}' already exists.`);
}

function checkQuota(count: number, most: number, what: string): void {
  if (count >= most) throw new Refusal('quota-exceeded', `The maximum number of ${what} (${most}) has been reached.`);
}

function sorted<T>(byKey: ReadonlyMap<string, T>): T[] {
  return [...byKey].sort(([one], [other]) => (one < other ? -1 : 1)).map(([, value]) => value);
}
