import type { Definition } from '../entities/definitions.js';
import type { PropertyName } from '../entities/properties.js';

/** A copy is locked, counted and dead-lettered as it would have been in the subscription. */
const FROM_SUBSCRIPTION: readonly PropertyName[] = [
  'lockDuration',
  'maxDeliveryCount',
  'deadLetteringOnMessageExpiration',
  'forwardDeadLetteredMessagesTo',
];

/** Whatever fitted in the topic must fit here. */
const FROM_TOPIC: readonly PropertyName[] = ['maxSizeInMegabytes', 'maxMessageSizeInKilobytes'];

/** Each of these could lose a waiting copy, or keep it from its consumer. */
const UNSAFE: readonly PropertyName[] = [
  'requiresSession',
  'forwardTo',
  'autoDeleteOnIdle',
  'defaultMessageTimeToLive',
  'enableExpress',
  'status',
];

/** A stored format: messages wait under this name from one release to the next. */
export function retryQueueName(topic: string, group: string): string {
  return `${topic}.${group}.retry`;
}

/** A retry queue's properties before its customizers run. */
export function retryQueueDefaults(defaults: Definition, topic: Definition, subscription: Definition): Definition {
  const { forwardDeadLetteredMessagesTo: _, ...rest } = defaults;
  return withoutUnsafe({ ...rest, ...pick(topic, FROM_TOPIC), ...pick(subscription, FROM_SUBSCRIPTION) });
}

export function withoutUnsafe(definition: Definition): Definition {
  return Object.fromEntries(Object.entries(definition).filter(([name]) => !UNSAFE.includes(name as PropertyName)));
}

function pick(definition: Definition, names: readonly PropertyName[]): Definition {
  return Object.fromEntries(Object.entries(definition).filter(([name]) => names.includes(name as PropertyName)));
}
