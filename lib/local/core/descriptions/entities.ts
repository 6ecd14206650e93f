// A create and an update are one operation: the request replaces the description, and whatever it leaves out takes
// its default. An update also passes the existing description, because some properties are fixed at creation.
// What depends on other entities (a forwarding target exists, a quota is reached) is the namespace's to check.
import { check, checkUnchanged, DAY, MINUTE, SECOND } from './checks.js';
import { ABOVE_BASIC, requireTier, type Tier } from './tiers.js';
import type {
  CommonDescription,
  EntityStatus,
  QueueDescription,
  ReceivingDescription,
  SendingDescription,
  SubscriptionDescription,
  TopicDescription,
} from './types.js';

const SIZES = [1024, 2048, 3072, 4096, 5120];
const PREMIUM_SIZES = [...SIZES, 10240, 20480, 40960, 81920];
const PARTITIONS = 16;
const DUPLICATE_WINDOW = 10 * MINUTE;
const BASIC_TIME_TO_LIVE = 14 * DAY;

/** The queue that a request describes. Throws a `Refusal` where the service would refuse. */
export function describeQueue(
  tier: Tier,
  request: Partial<QueueDescription>,
  existing?: QueueDescription,
): QueueDescription {
  // Basic supplies its shorter default only at creation, so an update that leaves it out is refused.
  const timeToLive = tier === 'Basic' && !existing ? BASIC_TIME_TO_LIVE : Infinity;
  const queue = {
    ...describeCommon(request, ['SendDisabled', 'ReceiveDisabled'], timeToLive),
    ...describeSending(tier, request, existing),
    ...describeReceiving(request),
  };
  checkUnchanged('Queue', ['requiresSession', 'requiresDuplicateDetection', 'enablePartitioning'], queue, existing);
  if (tier === 'Basic') checkBasicQueue(queue);
  return keepIfForwarding(queue);
}

/** The topic that a request describes. Throws a `Refusal` where the service would refuse. */
export function describeTopic(
  tier: Tier,
  request: Partial<TopicDescription>,
  existing?: TopicDescription,
): TopicDescription {
  requireTier(tier, ABOVE_BASIC, 'A topic');
  const topic = { ...describeCommon(request, ['SendDisabled']), ...describeSending(tier, request, existing) };
  checkUnchanged('Topic', ['requiresDuplicateDetection', 'enablePartitioning'], topic, existing);
  return topic;
}

/** The subscription that a request describes. Throws a `Refusal` where the service would refuse. */
export function describeSubscription(
  tier: Tier,
  request: Partial<SubscriptionDescription>,
  existing?: SubscriptionDescription,
): SubscriptionDescription {
  const subscription = {
    ...describeCommon(request, ['ReceiveDisabled']),
    ...describeReceiving(request),
    deadLetteringOnFilterEvaluationExceptions: request.deadLetteringOnFilterEvaluationExceptions ?? true,
    isClientAffine: request.isClientAffine ?? false,
    clientAffineProperties: request.isClientAffine ? request.clientAffineProperties : undefined,
  };
  if (subscription.isClientAffine) requireTier(tier, ['Premium'], "The property 'IsClientAffine'");
  checkUnchanged('Subscription', ['requiresSession'], subscription, existing);
  return keepIfForwarding(subscription);
}

/** Nobody receives from an entity that forwards, so it is never deleted for being idle. */
function keepIfForwarding<T extends CommonDescription & ReceivingDescription>(description: T): T {
  return description.forwardTo ? { ...description, autoDeleteOnIdle: Infinity } : description;
}

function describeCommon(
  request: Partial<CommonDescription>,
  halfStatuses: readonly EntityStatus[],
  timeToLive: number = Infinity,
): CommonDescription {
  const {
    defaultMessageTimeToLive = timeToLive,
    autoDeleteOnIdle = Infinity,
    enableBatchedOperations = true,
    status = 'Active',
    userMetadata,
  } = request;
  const statuses = ['Active', 'Disabled', ...halfStatuses];
  check(defaultMessageTimeToLive >= SECOND, 'defaultMessageTimeToLive', 'The value must be at least 00:00:01.');
  check(autoDeleteOnIdle >= 5 * MINUTE, 'autoDeleteOnIdle', 'The value must be at least 00:05:00.');
  check(statuses.includes(status), 'status', `The value must be one of ${statuses.join(', ')}.`);
  check((userMetadata?.length ?? 0) <= 1024, 'userMetadata', 'The value cannot exceed 1024 characters.');
  return { defaultMessageTimeToLive, autoDeleteOnIdle, enableBatchedOperations, status, userMetadata };
}

function describeSending(
  tier: Tier,
  request: Partial<SendingDescription>,
  existing: SendingDescription | undefined,
): SendingDescription {
  const {
    requiresDuplicateDetection = false,
    duplicateDetectionHistoryTimeWindow = DUPLICATE_WINDOW,
    enablePartitioning = false,
    enableExpress = false,
    supportOrdering = !enablePartitioning,
    authorizationRules = [],
  } = request;
  check(
    duplicateDetectionHistoryTimeWindow >= 20 * SECOND && duplicateDetectionHistoryTimeWindow <= 7 * DAY,
    'duplicateDetectionHistoryTimeWindow',
    'The value supplied must be between 00:00:20 and 7.00:00:00.',
  );
  if (enableExpress) requireTier(tier, ['Standard'], "The property 'EnableExpress'");
  check(!(enableExpress && requiresDuplicateDetection), 'enableExpress', 'An express entity cannot detect duplicates.');
  check(
    !(enablePartitioning && tier === 'Premium'),
    'enablePartitioning',
    "In the 'Premium' tier partitioning is chosen for the whole namespace, and this one is not partitioned.",
  );
  check(authorizationRules.length <= 12, 'authorizationRules', 'An entity can have at most 12 authorization rules.');
  check(
    authorizationRules.every(({ rights }) => !rights.includes('Manage') || new Set(rights).size === 3),
    'authorizationRules',
    'Manage permission should also include Send and Listen.',
  );
  return {
    maxSizeInMegabytes: entitySize(tier, request, existing),
    maxMessageSizeInKilobytes: messageSize(tier, request.maxMessageSizeInKilobytes),
    requiresDuplicateDetection,
    duplicateDetectionHistoryTimeWindow,
    enablePartitioning,
    enableExpress,
    supportOrdering,
    authorizationRules,
  };
}

function entitySize(
  tier: Tier,
  { maxSizeInMegabytes: size = 1024, enablePartitioning }: Partial<SendingDescription>,
  existing: SendingDescription | undefined,
): number {
  // A partitioned entity's multiplied size may be written back as it was read.
  if (size === existing?.maxSizeInMegabytes) return size;
  const sizes = tier === 'Premium' ? PREMIUM_SIZES : SIZES;
  check(
    sizes.includes(size),
    'maxSizeInMegabytes',
    `The specified value ${size} is invalid. In the '${tier}' tier it must be one of ${sizes.join(';')}.`,
  );
  return enablePartitioning ? size * PARTITIONS : size;
}

function messageSize(tier: Tier, size: number | undefined): number {
  if (tier !== 'Premium' && (size ?? 256) === 256) return 256;
  requireTier(tier, ['Premium'], "The property 'MaxMessageSizeInKilobytes'");
  size ??= 1024;
  check(
    size >= 1024 && size <= 102400,
    'maxMessageSizeInKilobytes',
    "The value for 'MaxMessageSizeInKilobytes' must be between 1024 and 102400.",
  );
  return size;
}

function describeReceiving(request: Partial<ReceivingDescription>): ReceivingDescription {
  const {
    lockDuration = MINUTE,
    maxDeliveryCount = 10,
    requiresSession = false,
    deadLetteringOnMessageExpiration = false,
    forwardTo,
    forwardDeadLetteredMessagesTo,
  } = request;
  check(lockDuration >= 5 * SECOND, 'lockDuration', "The supplied lock time is below the minimum of '5' seconds.");
  check(
    lockDuration <= 5 * MINUTE,
    'lockDuration',
    "The supplied lock time exceeds the allowed maximum of '5' minutes.",
  );
  check(
    maxDeliveryCount >= 1 && maxDeliveryCount < 2 ** 31,
    'maxDeliveryCount',
    'The value must be between 1 and 2147483647.',
  );
  check(forwardTo !== '', 'forwardTo', 'The value cannot be empty.');
  check(forwardDeadLetteredMessagesTo !== '', 'forwardDeadLetteredMessagesTo', 'The value cannot be empty.');
  return {
    lockDuration,
    maxDeliveryCount,
    requiresSession,
    deadLetteringOnMessageExpiration,
    forwardTo,
    forwardDeadLetteredMessagesTo,
  };
}

function checkBasicQueue(queue: QueueDescription): void {
  const used = {
    RequiresSession: queue.requiresSession,
    RequiresDuplicateDetection: queue.requiresDuplicateDetection,
    DuplicateDetectionHistoryTimeWindow: queue.duplicateDetectionHistoryTimeWindow !== DUPLICATE_WINDOW,
    AutoDeleteOnIdle: queue.autoDeleteOnIdle !== Infinity,
    ForwardTo: queue.forwardTo !== undefined,
    ForwardDeadLetteredMessagesTo: queue.forwardDeadLetteredMessagesTo !== undefined,
  };
  for (const [property, isUsed] of Object.entries(used)) {
    if (isUsed) requireTier('Basic', ABOVE_BASIC, `The property '${property}'`);
  }
  check(
    queue.defaultMessageTimeToLive <= BASIC_TIME_TO_LIVE,
    'defaultMessageTimeToLive',
    "In the 'Basic' tier the value must be between 00:00:01 and 14.00:00:00.",
  );
}
