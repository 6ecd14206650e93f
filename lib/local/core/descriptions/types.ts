// Durations are in milliseconds, and Infinity is the service's "forever".

export type EntityStatus = 'Active' | 'Disabled' | 'SendDisabled' | 'ReceiveDisabled';

/** What a key or token allows. `Manage` includes the other two. */
export type AccessRight = 'Manage' | 'Send' | 'Listen';

/** A pair of shared access keys that opens one queue or topic. */
export interface AuthorizationRule {
  readonly keyName: string;
  readonly primaryKey: string;
  readonly secondaryKey: string;
  readonly rights: readonly AccessRight[];
}

/** What every queue, topic and subscription has. */
export interface CommonDescription {
  readonly defaultMessageTimeToLive: number;
  readonly autoDeleteOnIdle: number;
  readonly enableBatchedOperations: boolean;
  readonly status: EntityStatus;
  readonly userMetadata?: string;
}

/** What an entity that takes sends has: a queue or a topic. */
export interface SendingDescription {
  /** As it reads back: 16 times what was asked for, when the entity is partitioned. */
  readonly maxSizeInMegabytes: number;
  readonly maxMessageSizeInKilobytes: number;
  readonly requiresDuplicateDetection: boolean;
  readonly duplicateDetectionHistoryTimeWindow: number;
  readonly enablePartitioning: boolean;
  readonly enableExpress: boolean;
  readonly supportOrdering: boolean;
  readonly authorizationRules: readonly AuthorizationRule[];
}

/** What an entity that is received from has: a queue or a subscription. */
export interface ReceivingDescription {
  readonly lockDuration: number;
  readonly maxDeliveryCount: number;
  readonly requiresSession: boolean;
  readonly deadLetteringOnMessageExpiration: boolean;
  /** The bare name of a queue or topic. */
  readonly forwardTo?: string;
  /** The bare name of a queue or topic. */
  readonly forwardDeadLetteredMessagesTo?: string;
}

export interface QueueDescription extends CommonDescription, SendingDescription, ReceivingDescription {}

export interface TopicDescription extends CommonDescription, SendingDescription {}

export interface SubscriptionDescription extends CommonDescription, ReceivingDescription {
  readonly deadLetteringOnFilterEvaluationExceptions: boolean;
  readonly isClientAffine: boolean;
  readonly clientAffineProperties?: {
    readonly clientId?: string;
    readonly isDurable?: boolean;
    readonly isShared?: boolean;
  };
}

/** A value in a rule. It keeps its type, because `"2"` does not match 2 and clients read the type back. */
export type RuleValue =
  | { readonly type: 'string'; readonly value: string }
  | { readonly type: 'int' | 'double' | 'duration'; readonly value: number }
  | { readonly type: 'long'; readonly value: bigint }
  | { readonly type: 'boolean'; readonly value: boolean }
  | { readonly type: 'dateTime'; readonly value: Date };

/** The text of a SQL filter or action. */
export interface SqlText {
  readonly expression: string;
  /** By name, `@` included. */
  readonly parameters?: ReadonlyMap<string, RuleValue>;
  /** Kept only to be read back. */
  readonly requiresPreprocessing?: boolean;
}

/** The message fields that a correlation filter can compare. `label` is the subject. */
export const CORRELATION_FIELDS = [
  'correlationId',
  'messageId',
  'to',
  'replyTo',
  'label',
  'sessionId',
  'replyToSessionId',
  'contentType',
] as const;

export type CorrelationField = (typeof CORRELATION_FIELDS)[number];

export interface CorrelationFilter extends Readonly<Partial<Record<CorrelationField, string>>> {
  readonly kind: 'correlation';
  readonly properties?: ReadonlyMap<string, RuleValue>;
}

export type RuleFilter =
  { readonly kind: 'true' } | { readonly kind: 'false' } | ({ readonly kind: 'sql' } & SqlText) | CorrelationFilter;

export interface RuleDescription {
  readonly filter: RuleFilter;
  readonly action?: SqlText;
}
