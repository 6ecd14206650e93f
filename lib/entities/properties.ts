import { formatIsoDuration, parseDuration } from '../units/duration.js';
import type { EntityKind } from './definitions.js';

export type Tier = 'Basic' | 'Standard' | 'Premium';
export type ManagementApi = 'administration' | 'resourceManager';

/** What a property holds. Duration limits are milliseconds; a definition holds the duration in ISO 8601. */
export type PropertyType =
  | { readonly type: 'boolean' }
  | { readonly type: 'integer'; readonly min: number; readonly max: number }
  | { readonly type: 'duration'; readonly min: number; readonly max: number }
  | { readonly type: 'size'; readonly unit: 'MB'; readonly allowed: readonly number[] }
  | { readonly type: 'size'; readonly unit: 'KB'; readonly min: number; readonly max: number }
  | { readonly type: 'status' }
  | { readonly type: 'entityName' }
  | { readonly type: 'text'; readonly maxBytes: number }
  | { readonly type: 'clientAffinity' };

type PropertyFacts = PropertyType & {
  readonly kinds: readonly EntityKind[];
  /** Whether it can change after the entity was created. */
  readonly mutable: boolean;
  /** The tiers that have the feature. `tiersAllowing` also looks at the value. */
  readonly tiers: readonly Tier[];
  /** The APIs that carry it. */
  readonly apis: readonly ManagementApi[];
  /** What the service gives an entity that leaves it unset, as a definition would hold it. */
  readonly serviceDefault?: string | number | boolean;
  readonly description: string;
};

export type PropertyName = keyof typeof PROPERTIES;

/** One writable property of queues, topics or subscriptions. */
export type EntityProperty = PropertyFacts & { readonly name: PropertyName };

export const ENTITY_KINDS = ['queue', 'topic', 'subscription'] as const;

/** The statuses that each kind of entity can be given. */
export const STATUSES = {
  queue: ['Active', 'Disabled', 'SendDisabled', 'ReceiveDisabled'],
  topic: ['Active', 'Disabled', 'SendDisabled'],
  subscription: ['Active', 'Disabled', 'ReceiveDisabled'],
} as const;

const STANDARD_SIZES = [1024, 2048, 3072, 4096, 5120];
const PREMIUM_SIZES = [10240, 20480, 40960, 81920];
const BASIC_TIME_TO_LIVE = parseDuration('14d');
const FOREVER = formatIsoDuration(Infinity);

const RECEIVED_FROM = ['queue', 'subscription'] as const;
const SENT_TO = ['queue', 'topic'] as const;
const ABOVE_BASIC = ['Standard', 'Premium'] as const;
const usual = {
  mutable: true,
  tiers: ['Basic', 'Standard', 'Premium'],
  apis: ['administration', 'resourceManager'],
} as const;
const flag = { ...usual, type: 'boolean', serviceDefault: false } as const;
const duration = (min: string, max: string) =>
  ({ ...usual, type: 'duration', min: parseDuration(min), max: parseDuration(max) }) as const;

/** Every writable property, by name. */
export const PROPERTIES = {
  defaultMessageTimeToLive: {
    ...duration('1s', 'forever'),
    kinds: ENTITY_KINDS,
    serviceDefault: FOREVER,
    description: 'How long a message lives before it expires. At most 14d on Basic.',
  },
  maxSizeInMegabytes: {
    ...usual,
    type: 'size',
    unit: 'MB',
    allowed: [...STANDARD_SIZES, ...PREMIUM_SIZES],
    kinds: SENT_TO,
    serviceDefault: 1024,
    description: 'How much the entity may hold. Sizes above 5GB need Premium.',
  },
  maxMessageSizeInKilobytes: {
    ...usual,
    type: 'size',
    unit: 'KB',
    min: 1024,
    max: 102_400,
    kinds: SENT_TO,
    tiers: ['Premium'],
    description: 'The largest message that the entity accepts.',
  },
  lockDuration: {
    ...duration('5s', '5m'),
    kinds: RECEIVED_FROM,
    serviceDefault: 'PT1M',
    description: 'How long a received message stays locked without a renewal.',
  },
  maxDeliveryCount: {
    ...usual,
    type: 'integer',
    min: 1,
    max: 2 ** 31 - 1,
    kinds: RECEIVED_FROM,
    serviceDefault: 10,
    description: 'Deliveries after which the broker dead-letters a message.',
  },
  requiresSession: {
    ...flag,
    kinds: RECEIVED_FROM,
    mutable: false,
    tiers: ABOVE_BASIC,
    description: 'Whether messages are received in sessions.',
  },
  requiresDuplicateDetection: {
    ...flag,
    kinds: SENT_TO,
    mutable: false,
    tiers: ABOVE_BASIC,
    description: 'Whether the broker drops a message whose id it has seen lately.',
  },
  duplicateDetectionHistoryTimeWindow: {
    ...duration('20s', '7d'),
    kinds: SENT_TO,
    tiers: ABOVE_BASIC,
    serviceDefault: 'PT10M',
    description: 'How long duplicate detection remembers an id.',
  },
  deadLetteringOnMessageExpiration: {
    ...flag,
    kinds: RECEIVED_FROM,
    description: 'Whether an expired message is dead-lettered instead of dropped.',
  },
  deadLetteringOnFilterEvaluationExceptions: {
    ...flag,
    kinds: ['subscription'],
    serviceDefault: true,
    description: 'Whether a message on which a filter fails is dead-lettered.',
  },
  autoDeleteOnIdle: {
    ...duration('5m', 'forever'),
    kinds: ENTITY_KINDS,
    tiers: ABOVE_BASIC,
    serviceDefault: FOREVER,
    description: 'Idle time after which the broker deletes the entity, with its messages.',
  },
  enablePartitioning: {
    ...flag,
    kinds: SENT_TO,
    mutable: false,
    description: 'Whether the entity is spread over partitions. On Premium it must agree with the namespace.',
  },
  enableExpress: {
    ...flag,
    kinds: SENT_TO,
    tiers: ['Standard'],
    description: 'Whether messages wait in memory before they are stored, where a broker failure can lose them.',
  },
  enableBatchedOperations: {
    ...flag,
    kinds: ENTITY_KINDS,
    serviceDefault: true,
    description: 'Whether the broker batches its writes to storage.',
  },
  supportOrdering: {
    ...flag,
    kinds: ['topic'],
    serviceDefault: true,
    description: 'Whether the topic passes messages to its subscriptions in order.',
  },
  forwardTo: {
    ...usual,
    type: 'entityName',
    kinds: RECEIVED_FROM,
    tiers: ABOVE_BASIC,
    description: 'The queue or topic to which every message is passed on.',
  },
  forwardDeadLetteredMessagesTo: {
    ...usual,
    type: 'entityName',
    kinds: RECEIVED_FROM,
    tiers: ABOVE_BASIC,
    description: 'The queue or topic to which dead letters are passed on.',
  },
  status: {
    ...usual,
    type: 'status',
    kinds: ENTITY_KINDS,
    serviceDefault: 'Active',
    description: 'Whether the entity accepts sends and receives.',
  },
  userMetadata: {
    ...usual,
    type: 'text',
    maxBytes: 1024,
    kinds: ENTITY_KINDS,
    apis: ['administration'],
    description: 'Free text kept with the entity.',
  },
  isClientAffine: {
    ...flag,
    kinds: ['subscription'],
    apis: ['resourceManager'],
    description: 'Whether the subscription belongs to one JMS client.',
  },
  clientAffineProperties: {
    ...usual,
    type: 'clientAffinity',
    kinds: ['subscription'],
    apis: ['resourceManager'],
    description: 'The JMS client that the subscription belongs to.',
  },
} as const satisfies Record<string, PropertyFacts>;

/** Every writable property, in the order in which they are shown. */
export const ENTITY_PROPERTIES: readonly EntityProperty[] = Object.entries(PROPERTIES).map(([name, facts]) => ({
  ...facts,
  name: name as PropertyName,
}));

/** The properties that name another entity. */
export const FORWARDING = ['forwardTo', 'forwardDeadLetteredMessagesTo'] as const;

/** The writable properties of one kind of entity. */
export function propertiesOf(kind: EntityKind): readonly EntityProperty[] {
  return ENTITY_PROPERTIES.filter(({ kinds }) => kinds.includes(kind));
}

/** The tiers on which a property may hold this value, given as in a definition. */
export function tiersAllowing({ name, tiers }: EntityProperty, value: unknown): readonly Tier[] {
  if (value === false) return usual.tiers;
  if (name === 'maxSizeInMegabytes' && PREMIUM_SIZES.includes(Number(value))) return ['Premium'];
  if (name === 'defaultMessageTimeToLive' && parseDuration(String(value)) > BASIC_TIME_TO_LIVE) return ABOVE_BASIC;
  return tiers;
}
