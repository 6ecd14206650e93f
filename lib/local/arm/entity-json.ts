import type { Queue } from '../core/queue.js';
import type { Subscription } from '../core/subscription.js';
import type { Topic } from '../core/topic.js';
import type { Settings } from '../http/collections.js';
import { countDetails, isForwarding, isWritable, readProperty, reportProperty } from '../http/properties.js';
import { booleanAt, type JsonObject, objectAt, textAt } from './json.js';

type Entity = Queue | Topic | Subscription;

const COMMON = [
  'defaultMessageTimeToLive',
  'autoDeleteOnIdle',
  'enableBatchedOperations',
  'status',
  'createdAt',
  'updatedAt',
  'accessedAt',
];
const SENDING = [
  'maxSizeInMegabytes',
  'maxMessageSizeInKilobytes',
  'requiresDuplicateDetection',
  'duplicateDetectionHistoryTimeWindow',
  'enablePartitioning',
  'enableExpress',
  'sizeInBytes',
];
const RECEIVING = [
  'lockDuration',
  'maxDeliveryCount',
  'requiresSession',
  'deadLetteringOnMessageExpiration',
  'forwardTo',
  'forwardDeadLetteredMessagesTo',
  'messageCount',
];
const PROPERTIES = {
  queue: [...COMMON, ...SENDING, ...RECEIVING],
  topic: [...COMMON, ...SENDING, 'supportOrdering', 'subscriptionCount'],
  subscription: [...COMMON, ...RECEIVING, 'deadLetteringOnFilterEvaluationExceptions', 'isClientAffine'],
};

/** Versions of the API before this one know nothing of these properties. */
const ADDED = { in: '2021-01-01', properties: ['maxMessageSizeInKilobytes', 'isClientAffine'] };

/** A slash cannot stand in a resource's name, so the resource manager spells it `~`. */
export function fromResourceName(name: string): string {
  return name.replaceAll('~', '/');
}

export function toResourceName(name: string): string {
  return name.replaceAll('/', '~');
}

export function readEntity(kind: Entity['kind'], properties: JsonObject): Settings {
  const settings: Settings = {};
  for (const property of PROPERTIES[kind].filter(isWritable)) {
    const text = textAt(properties, property);
    if (text === undefined) continue;
    Object.assign(settings, readProperty(property, isForwarding(property) ? fromResourceName(text) : text));
  }
  const affinity = objectAt(properties, 'clientAffineProperties');
  if (!affinity) return settings;
  const clientAffineProperties = {
    clientId: textAt(affinity, 'clientId'),
    isDurable: booleanAt(affinity, 'isDurable'),
    isShared: booleanAt(affinity, 'isShared'),
  };
  return { ...settings, clientAffineProperties };
}

export function writeEntity(entity: Entity, apiVersion: string): JsonObject {
  const known = PROPERTIES[entity.kind].filter((name) => apiVersion >= ADDED.in || !ADDED.properties.includes(name));
  return {
    ...Object.fromEntries(known.map((property) => [property, reportProperty(entity, property)])),
    clientAffineProperties: entity.kind === 'subscription' ? entity.description.clientAffineProperties : undefined,
    countDetails: countDetails(entity),
  };
}
