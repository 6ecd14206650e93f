// Generated from the configuration schema by scripts/reference.mjs.
import type { TokenCredential } from '@azure/core-auth';
import type { Codec } from '../codec/codecs.js';
import type { Duration } from '../units/duration.js';
import type { Size } from '../units/size.js';

/** The configuration of the module. */
export interface ServiceBusBinderOptions extends BinderOptions {
  /** More namespaces, by name. */
  binders?: Readonly<Record<string, BinderOptions>>;
  /** The channels, by name. */
  bindings?: Readonly<Record<string, BindingOptions>>;
  /** Put before every queue and topic name, forwarding targets included. */
  prefix?: string | undefined;
  /** What applies where a binding does not say otherwise. */
  defaults?: DefaultOptions;
  /** Sending to an undeclared name creates it from `defaults`. Default: `false`. */
  dynamicDestinations?: boolean;
  /** How long running handlers get at shutdown. Takes a duration from 0s to 24d. Default: `25s`. */
  shutdownTimeout?: Duration;
  /** Encoders and decoders for more content types. */
  codecs?: readonly Codec[];
}

/** How entities are created and checked. */
export interface ProvisioningOptions {
  /** What start-up does about entities that are missing or differ. Default: `create`. */
  mode?: 'off' | 'verify' | 'create' | 'update';
  /** Provision through Azure Resource Manager instead of the administration client. */
  resourceManager?: ResourceManagerOptions;
  /** The administration endpoint, where it differs from the namespace's, as in Microsoft's emulator. */
  endpoint?: string | undefined;
  /** The most management calls at once. Halved on throttling. Takes a whole number from 1 to 1,000. Default: `64`. */
  maxInFlight?: number;
  /** The deadline for all provisioning. Takes a duration from 1ms to 24d. Default: `2m`. */
  timeout?: Duration;
}

/** Provision through Azure Resource Manager instead of the administration client. */
export interface ResourceManagerOptions {
  /** The id of the Azure subscription. Required. */
  subscriptionId?: string | undefined;
  /** The namespace's resource group. Required. */
  resourceGroup?: string | undefined;
  /** The namespace's name, if not the first part of its host. */
  namespaceName?: string | undefined;
  /** Resource Manager, outside the public cloud. */
  endpoint?: string | undefined;
}

/** One namespace. Give one of `connectionString`, `namespace` and `local`. */
export interface BinderOptions {
  /** A connection string with a SAS key. */
  connectionString?: string | undefined;
  /** The namespace, reached with Entra ID. */
  namespace?: string | undefined;
  /** For `namespace` and `provisioning.resourceManager`. Unset, it is a `DefaultAzureCredential`. */
  credential?: TokenCredential | undefined;
  /** Start the embedded broker. Refused when `NODE_ENV` is `production`. */
  local?: boolean;
  /** `webSockets` needs only port 443. Default: `amqp`. */
  transport?: 'amqp' | 'webSockets';
  /**
   * How long the broker may leave a call unanswered before the connection is replaced. Takes a duration from 1ms to
   * 24d. Default: `10s`.
   */
  silenceTimeout?: Duration;
  /** How entities are created and checked. */
  provisioning?: ProvisioningOptions;
}

/** Binds one channel to a queue or topic. */
export interface BindingOptions {
  /** The queue or topic; unset, the channel's name. A consumer may give several. */
  destination?: readonly string[] | string;
  /** Required, unless `group` or `requiredGroups` implies a topic. */
  entityType?: 'queue' | 'topic';
  /** The durable subscription. A topic consumer without one gets a private subscription. */
  group?: string | undefined;
  /** One of `binders`; unset, the top-level connection. */
  binder?: string | undefined;
  /** For sending, and for received messages that carry none. Default: `application/json`. */
  contentType?: string | undefined;
  /** How this binding's entities are created and checked. */
  provisioning?: BindingProvisioningOptions;
  /** How the binding sends, and entity options of its queue or topic. */
  producer?: ProducerOptions;
  /** How the binding consumes, and entity options of its queue or topic. Declares a consumer. */
  consumer?: ConsumerOptions;
}

/** How this binding's entities are created and checked. */
export interface BindingProvisioningOptions {
  /** Overrides the binder's mode. */
  mode?: 'off' | 'verify' | 'create' | 'update';
}

/** How the binding sends, and entity options of its queue or topic. */
export type ProducerOptions = ProducerDefaults &
  Pick<
    EntityOptions,
    | 'defaultMessageTimeToLive'
    | 'maxSizeInMegabytes'
    | 'maxMessageSizeInKilobytes'
    | 'lockDuration'
    | 'maxDeliveryCount'
    | 'requiresSession'
    | 'requiresDuplicateDetection'
    | 'duplicateDetectionHistoryTimeWindow'
    | 'deadLetteringOnMessageExpiration'
    | 'autoDeleteOnIdle'
    | 'enablePartitioning'
    | 'enableExpress'
    | 'enableBatchedOperations'
    | 'supportOrdering'
    | 'forwardTo'
    | 'forwardDeadLetteredMessagesTo'
    | 'status'
    | 'userMetadata'
  >;

/** Entity options of a subscription. */
export type SubscriptionOptions = Pick<
  EntityOptions,
  | 'defaultMessageTimeToLive'
  | 'lockDuration'
  | 'maxDeliveryCount'
  | 'requiresSession'
  | 'deadLetteringOnMessageExpiration'
  | 'deadLetteringOnFilterEvaluationExceptions'
  | 'autoDeleteOnIdle'
  | 'enableBatchedOperations'
  | 'forwardTo'
  | 'forwardDeadLetteredMessagesTo'
  | 'status'
  | 'userMetadata'
  | 'isClientAffine'
  | 'clientAffineProperties'
>;

/** The JMS client that the subscription belongs to. */
export interface ClientAffinityOptions {
  /** The id of the JMS client. */
  clientId?: string | undefined;
  /** Whether the subscription outlives the client. */
  isDurable?: boolean;
  /** Whether several consumers of the client share it. */
  isShared?: boolean;
}

/** How the binding consumes, and entity options of its queue or topic. Declares a consumer. */
export interface ConsumerOptions
  extends
    ConsumerDefaults,
    Pick<
      EntityOptions,
      | 'defaultMessageTimeToLive'
      | 'maxSizeInMegabytes'
      | 'maxMessageSizeInKilobytes'
      | 'lockDuration'
      | 'maxDeliveryCount'
      | 'requiresSession'
      | 'requiresDuplicateDetection'
      | 'duplicateDetectionHistoryTimeWindow'
      | 'deadLetteringOnMessageExpiration'
      | 'autoDeleteOnIdle'
      | 'enablePartitioning'
      | 'enableExpress'
      | 'enableBatchedOperations'
      | 'supportOrdering'
      | 'forwardTo'
      | 'forwardDeadLetteredMessagesTo'
      | 'status'
      | 'userMetadata'
    > {
  /** Entity options of the subscription. */
  subscription?: SubscriptionOptions;
  /** A JMS 1.1 condition that the broker evaluates. It sees headers, never the body. */
  selector?: string | undefined;
  /** Native rules. A message arrives if any of them, or the selector, matches. */
  rules?: Readonly<Record<string, RuleOptions>>;
  /** Consume the dead-letter queue. */
  subQueueType?: 'deadLetter';
}

/** Retries in this process, with the lock held. */
export interface RetryOptions {
  /** Calls in all. The first counts, so `1` means no retry. Takes a whole number from 1 to 1,000,000. Default: `5`. */
  attempts?: number;
  /** The wait before the second call. Takes a duration from 0s to 24d. Default: `1s`. */
  delay?: Duration;
  /** Each wait is this many times the one before. Takes a number from 1 to 100. Default: `2`. */
  multiplier?: number;
  /** The longest wait. Left unset, it is at least `delay`. Takes a duration from 0s to 24d. Default: `30s`. */
  maxDelay?: Duration;
}

/** Receive each session in order. Implies `requiresSession`. */
export interface SessionOptions {
  /** Sessions handled at once. Takes a whole number from 1 to 2,000. Default: `16`. */
  maxConcurrent?: number;
  /** How long an empty session is kept before another is taken. Takes a duration from 1ms to 24d. Default: `1s`. */
  idleTimeout?: Duration;
  /** Receive these sessions only, which pins partitions to this process. */
  ids?: readonly string[] | string;
  /** After the last retry: dead-letter the message and go on, or hold up its session. Default: `deadLetter`. */
  onFailure?: 'deadLetter' | 'block';
}

/** Give the handler arrays. */
export interface BatchOptions {
  /** The most messages in one call. Takes a whole number from 1 to 5,000. Default: `100`. */
  maxSize?: number;
  /** How long a batch waits to fill. Takes a duration from 0s to 24d. Default: `100ms`. */
  maxWait?: Duration;
}

/** Pause while most calls fail, then probe. */
export interface CircuitBreakerOptions {
  /** The share of failed calls that opens the circuit. Takes a number from 0.01 to 1. Default: `0.5`. */
  failureRatio?: number;
  /** Calls to see before the share counts. Takes a whole number from 1 to 10,000. Default: `10`. */
  minimumCalls?: number;
  /** The pause before a probe. Takes a duration from 1ms to 24d. Default: `30s`. */
  openFor?: Duration;
}

/** A native rule: either `sql` or `correlation`, and an optional action. */
export interface RuleOptions {
  /** A condition on headers and `sys.` fields. */
  sql?: string | undefined;
  /** Equalities that must all hold. */
  correlation?: CorrelationOptions;
  /** Changes the headers of a message that matches. */
  action?: string | undefined;
}

/** Equalities that must all hold. */
export interface CorrelationOptions {
  /** The message's `correlationId` must equal this. */
  correlationId?: string | undefined;
  /** The message's `messageId` must equal this. */
  messageId?: string | undefined;
  /** The message's `to` must equal this. */
  to?: string | undefined;
  /** The message's `replyTo` must equal this. */
  replyTo?: string | undefined;
  /** The message's `subject` must equal this. */
  subject?: string | undefined;
  /** The message's `sessionId` must equal this. */
  sessionId?: string | undefined;
  /** The message's `replyToSessionId` must equal this. */
  replyToSessionId?: string | undefined;
  /** The message's `contentType` must equal this. */
  contentType?: string | undefined;
  /** Headers that must equal these values, type included. */
  applicationProperties?: Readonly<Record<string, string | number | boolean>>;
}

/** What applies where a binding does not say otherwise. */
export interface DefaultOptions {
  /** For bindings that neither give nor imply one. */
  entityType?: 'queue' | 'topic';
  /** For every queue that the module creates. */
  queue?: QueueOptions;
  /** For every topic that the module creates. */
  topic?: TopicOptions;
  /** For every subscription that the module creates. */
  subscription?: SubscriptionOptions;
  /** How every binding sends. */
  producer?: ProducerDefaults;
  /** How every binding consumes. */
  consumer?: ConsumerDefaults;
}

/** For every queue that the module creates. */
export type QueueOptions = Pick<
  EntityOptions,
  | 'defaultMessageTimeToLive'
  | 'maxSizeInMegabytes'
  | 'maxMessageSizeInKilobytes'
  | 'lockDuration'
  | 'maxDeliveryCount'
  | 'requiresSession'
  | 'requiresDuplicateDetection'
  | 'duplicateDetectionHistoryTimeWindow'
  | 'deadLetteringOnMessageExpiration'
  | 'autoDeleteOnIdle'
  | 'enablePartitioning'
  | 'enableExpress'
  | 'enableBatchedOperations'
  | 'forwardTo'
  | 'forwardDeadLetteredMessagesTo'
  | 'status'
  | 'userMetadata'
>;

/** For every topic that the module creates. */
export type TopicOptions = Pick<
  EntityOptions,
  | 'defaultMessageTimeToLive'
  | 'maxSizeInMegabytes'
  | 'maxMessageSizeInKilobytes'
  | 'requiresDuplicateDetection'
  | 'duplicateDetectionHistoryTimeWindow'
  | 'autoDeleteOnIdle'
  | 'enablePartitioning'
  | 'enableExpress'
  | 'enableBatchedOperations'
  | 'supportOrdering'
  | 'status'
  | 'userMetadata'
>;

/** How every binding sends. */
export interface ProducerDefaults {
  /** Subscriptions that exist before the first send. One that exists already is never touched. */
  requiredGroups?: readonly string[] | string | Readonly<Record<string, SubscriptionOptions>>;
  /** Gives the `sessionId`. On a queue it implies `requiresSession`. */
  sessionKey?: string | ((payload: never) => unknown);
  /**
   * Hashes `sessionKey` to one of this many sessions, named from `"0"` up. Takes a whole number from 1 to
   * 2,147,483,647.
   */
  partitionCount?: number;
  /** Gives the native `partitionKey`. */
  partitionKey?: string | ((payload: never) => unknown);
  /** How long a send may take. Takes a duration from 1ms to 24d. Default: `30s`. */
  sendTimeout?: Duration;
}

/** How every binding consumes. */
export interface ConsumerDefaults {
  /**
   * Handler calls at once in this process. `1` is strictly sequential, retries included. With `sessions`, it
   * defaults to `maxConcurrent`. Takes a whole number from 1 to 10,000. Default: `16`.
   */
  concurrency?: number;
  /** Messages held beyond those running. Takes `auto` or whole number from 0 to 10,000. Default: `auto`. */
  prefetch?: number | 'auto';
  /** Retries in this process, with the lock held. */
  retry?: RetryOptions;
  /**
   * After `retry`, the waits before each new delivery through the broker, such as `[1m, 10m, 1h]`. Takes a list,
   * each: duration from 1ms to 365d.
   */
  redelivery?: readonly Duration[] | Duration;
  /** The limit for each attempt. The lock is renewed this long. Takes a duration from 1ms to 24d. Default: `5m`. */
  handlerTimeout?: Duration;
  /** Receive each session in order. Implies `requiresSession`. */
  sessions?: boolean | SessionOptions;
  /** Give the handler arrays. */
  batch?: boolean | BatchOptions;
  /** Pause while most calls fail, then probe. */
  circuitBreaker?: boolean | CircuitBreakerOptions;
  /** The rate limit for this process. Takes a number from 0.001 to 1,000,000. */
  maxPerSecond?: number;
  /** The header that holds the message type, if not `subject`. */
  subjectHeader?: string | undefined;
  /** What becomes of a message whose type has no handler. Default: `deadLetter`. */
  unhandled?: 'deadLetter' | 'ignore';
  /** Whether the consumer starts with the application. Default: `true`. */
  autoStartup?: boolean;
  /** Which application-wide enhancers apply to handlers. Default: `[pipes]`. */
  globalEnhancers?:
    readonly ('pipes' | 'guards' | 'interceptors' | 'filters')[] | 'pipes' | 'guards' | 'interceptors' | 'filters';
}

/** The writable properties of queues, topics and subscriptions. A duration needs its unit. */
export interface EntityOptions {
  /** How long a message lives before it expires. At most 14d on Basic. Takes a duration from 1s to forever. */
  defaultMessageTimeToLive?: string;
  /**
   * How much the entity may hold. Sizes above 5GB need Premium. Takes 1024 (1GB), 2048 (2GB), 3072 (3GB), 4096
   * (4GB), 5120 (5GB), 10240 (10GB), 20480 (20GB), 40960 (40GB) or 81920 (80GB).
   */
  maxSizeInMegabytes?: Size;
  /** The largest message that the entity accepts. Takes whole KB from 1024 (1MB) to 102400 (100MB). */
  maxMessageSizeInKilobytes?: Size;
  /** How long a received message stays locked without a renewal. Takes a duration from 5s to 5m. */
  lockDuration?: string;
  /** Deliveries after which the broker dead-letters a message. Takes a whole number from 1 to 2,147,483,647. */
  maxDeliveryCount?: number;
  /** Whether messages are received in sessions. */
  requiresSession?: boolean;
  /** Whether the broker drops a message whose id it has seen lately. */
  requiresDuplicateDetection?: boolean;
  /** How long duplicate detection remembers an id. Takes a duration from 20s to 7d. */
  duplicateDetectionHistoryTimeWindow?: string;
  /** Whether an expired message is dead-lettered instead of dropped. */
  deadLetteringOnMessageExpiration?: boolean;
  /** Whether a message on which a filter fails is dead-lettered. */
  deadLetteringOnFilterEvaluationExceptions?: boolean;
  /** Idle time after which the broker deletes the entity, with its messages. Takes a duration from 5m to forever. */
  autoDeleteOnIdle?: string;
  /** Whether the entity is spread over partitions. On Premium it must agree with the namespace. */
  enablePartitioning?: boolean;
  /** Whether messages wait in memory before they are stored, where a broker failure can lose them. */
  enableExpress?: boolean;
  /** Whether the broker batches its writes to storage. */
  enableBatchedOperations?: boolean;
  /** Whether the topic passes messages to its subscriptions in order. */
  supportOrdering?: boolean;
  /** The queue or topic to which every message is passed on. */
  forwardTo?: string | undefined;
  /** The queue or topic to which dead letters are passed on. */
  forwardDeadLetteredMessagesTo?: string | undefined;
  /** Whether the entity accepts sends and receives. */
  status?: 'Active' | 'Disabled' | 'SendDisabled' | 'ReceiveDisabled';
  /** Free text kept with the entity. */
  userMetadata?: string | undefined;
  /** Whether the subscription belongs to one JMS client. */
  isClientAffine?: boolean;
  /** The JMS client that the subscription belongs to. */
  clientAffineProperties?: ClientAffinityOptions;
}
