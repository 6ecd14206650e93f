import type { SBQueue, SBSubscription, SBTopic } from '@azure/arm-servicebus';

type ServiceSet =
  | 'id'
  | 'name'
  | 'type'
  | 'location'
  | 'systemData'
  | 'countDetails'
  | 'createdAt'
  | 'updatedAt'
  | 'accessedAt'
  | 'sizeInBytes'
  | 'messageCount'
  | 'subscriptionCount';

interface AdministrationOnly {
  /** Free text kept with the entity. Only the administration client carries it. */
  userMetadata?: string;
}

/** The properties that were set for a queue. Durations are ISO 8601. */
export type QueueDefinition = Omit<SBQueue, ServiceSet> & AdministrationOnly;
/** The properties that were set for a topic. Durations are ISO 8601. */
export type TopicDefinition = Omit<SBTopic, ServiceSet> & AdministrationOnly;
/** The properties that were set for a subscription. Durations are ISO 8601. */
export type SubscriptionDefinition = Omit<SBSubscription, ServiceSet> & AdministrationOnly;

/** The properties of an entity of any kind. */
export type Definition = QueueDefinition & TopicDefinition & SubscriptionDefinition;

export type EntityKind = 'queue' | 'topic' | 'subscription';

/** The definition of each kind of entity. */
export interface Definitions {
  queue: QueueDefinition;
  topic: TopicDefinition;
  subscription: SubscriptionDefinition;
}

/** Equalities that must all hold, under the administration client's names. */
export interface CorrelationFilter {
  correlationId?: string;
  messageId?: string;
  to?: string;
  replyTo?: string;
  subject?: string;
  sessionId?: string;
  replyToSessionId?: string;
  contentType?: string;
  applicationProperties?: Record<string, string | number | boolean>;
}

/** A subscription rule, with an optional SQL action. */
export type RuleDefinition = { sql: string; action?: string } | { correlation: CorrelationFilter; action?: string };
