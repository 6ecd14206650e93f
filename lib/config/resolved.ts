import type { TokenCredential } from '@azure/core-auth';
import type { Codec } from '../codec/codecs.js';
import type {
  QueueDefinition,
  RuleDefinition,
  SubscriptionDefinition,
  TopicDefinition,
} from '../entities/definitions.js';

// The configuration after parsing: defaults are filled in, and run-time durations are milliseconds.

/** The name of the binder that the top-level keys describe. */
export const DEFAULT_BINDER = 'default';

/** What start-up does about entities that are missing or differ from what is declared. */
export type ProvisioningMode = 'off' | 'verify' | 'create' | 'update';

export interface ResolvedConfig {
  readonly binders: ReadonlyMap<string, ResolvedBinder>;
  readonly bindings: ReadonlyMap<string, ResolvedBinding>;
  readonly prefix: string;
  readonly entityDefaults: {
    readonly queue: QueueDefinition;
    readonly topic: TopicDefinition;
    readonly subscription: SubscriptionDefinition;
  };
  /** The binding for an undeclared name. Absent unless `dynamicDestinations` is on. Throws for an invalid name. */
  readonly dynamicBinding: ((name: string) => ResolvedBinding) | undefined;
  readonly shutdownTimeout: number;
  readonly codecs: readonly Codec[];
}

export type ResolvedConnection =
  | { readonly kind: 'connectionString'; readonly connectionString: string }
  | { readonly kind: 'namespace'; readonly host: string }
  | { readonly kind: 'local' };

export interface ResolvedBinder {
  readonly name: string;
  readonly connection: ResolvedConnection;
  readonly credential: TokenCredential | undefined;
  readonly transport: 'amqp' | 'webSockets';
  /** How long the broker may leave a call unanswered before the connection is replaced. */
  readonly silenceTimeout: number;
  readonly provisioning: {
    readonly resourceManager: ResourceManagerSettings | undefined;
    readonly endpoint: string | undefined;
    readonly maxInFlight: number;
    readonly timeout: number;
  };
}

export interface ResourceManagerSettings {
  readonly subscriptionId: string;
  readonly resourceGroup: string;
  readonly namespaceName?: string;
  readonly endpoint?: string;
}

export interface ResolvedBinding {
  readonly name: string;
  readonly binder: string;
  /** Entity names, without the prefix. */
  readonly destinations: readonly string[];
  readonly entityType: 'queue' | 'topic';
  readonly group: string | undefined;
  readonly contentType: string;
  readonly provisioningMode: ProvisioningMode;
  /** The queue's or topic's options, from both `producer.*` and `consumer.*`, without `defaults`. */
  readonly entity: QueueDefinition & TopicDefinition;
  /** Whether `group` or `consumer` was written. A handler declares a consumer too. */
  readonly declaresConsumer: boolean;
  readonly producer: ResolvedProducer;
  readonly consumer: ResolvedConsumer;
}

/** Gives a payload's key, or `undefined` where it has none. Paths have been turned into functions. */
export type KeyOf = (payload: unknown) => unknown;

export interface ResolvedProducer {
  readonly requiredGroups: ReadonlyMap<string, SubscriptionDefinition>;
  readonly sessionKey: KeyOf | undefined;
  readonly partitionCount: number | undefined;
  readonly partitionKey: KeyOf | undefined;
  readonly sendTimeout: number;
}

export type GlobalEnhancer = 'pipes' | 'guards' | 'interceptors' | 'filters';

export interface ResolvedConsumer {
  readonly subscription: SubscriptionDefinition;
  /** `selector`, translated to a Service Bus SQL filter. */
  readonly selectorSql: string | undefined;
  /** By the names that the user gave them. */
  readonly rules: ReadonlyMap<string, RuleDefinition>;
  readonly concurrency: number;
  readonly prefetch: number | 'auto';
  readonly retry: RetrySettings;
  readonly redelivery: readonly number[];
  readonly handlerTimeout: number;
  readonly sessions: SessionSettings | undefined;
  readonly batch: BatchSettings | undefined;
  readonly circuitBreaker: CircuitBreakerSettings | undefined;
  readonly maxPerSecond: number | undefined;
  readonly subjectHeader: string | undefined;
  readonly unhandled: 'deadLetter' | 'ignore';
  readonly subQueueType: 'deadLetter' | undefined;
  readonly autoStartup: boolean;
  readonly globalEnhancers: readonly GlobalEnhancer[];
}

export interface RetrySettings {
  readonly attempts: number;
  readonly delay: number;
  readonly multiplier: number;
  readonly maxDelay: number;
}

export interface SessionSettings {
  readonly maxConcurrent: number;
  readonly idleTimeout: number;
  readonly ids: readonly string[] | undefined;
  readonly onFailure: 'deadLetter' | 'block';
}

export interface BatchSettings {
  readonly maxSize: number;
  readonly maxWait: number;
}

export interface CircuitBreakerSettings {
  readonly failureRatio: number;
  readonly minimumCalls: number;
  readonly openFor: number;
}
