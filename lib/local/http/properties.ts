// The plain properties of entities as text. Both APIs use the same names and spellings; ATOM only adds a capital.
import { formatIsoDuration, parseIsoDuration } from '../../units/duration.js';
import { capitalized, DAY } from '../core/descriptions/checks.js';
import { Refusal } from '../core/descriptions/refusal.js';
import type { RuleValue } from '../core/descriptions/types.js';
import type { Queue } from '../core/queue.js';
import type { Subscription } from '../core/subscription.js';
import type { Topic } from '../core/topic.js';
import type { Settings } from './collections.js';

export type Scalar = string | number | boolean;

/** Gives `undefined` for text that is not of its type. */
type Reader<T> = (text: string) => T | undefined;

export const readBoolean: Reader<boolean> = (text) => BOOLEANS.get(text.trim());
export const readInteger: Reader<number> = (text) => (/^[+-]?\d{1,15}$/.test(text.trim()) ? Number(text) : undefined);
const readText: Reader<string> = (text) => text;

const BOOLEANS = new Map(Object.entries({ true: true, false: false, 1: true, 0: false }));

/** The service counts a year as 365 days and a month as 30. */
export const readDuration: Reader<number> = (text) => {
  const [, years = 0, months = 0, rest = ''] = /^P(?=.)(?:(\d+)Y)?(?:(\d+)M)?([\d.DTHMS]*)$/.exec(text.trim()) ?? [];
  if (!years && !months && !rest) return undefined;
  try {
    return (Number(years) * 365 + Number(months) * 30) * DAY + parseIsoDuration(`P${rest || '0D'}`);
  } catch {
    return undefined;
  }
};

const READERS = new Map<string, Reader<Scalar>>(
  Object.entries({
    autoDeleteOnIdle: readDuration,
    deadLetteringOnFilterEvaluationExceptions: readBoolean,
    deadLetteringOnMessageExpiration: readBoolean,
    defaultMessageTimeToLive: readDuration,
    duplicateDetectionHistoryTimeWindow: readDuration,
    enableBatchedOperations: readBoolean,
    enableExpress: readBoolean,
    enablePartitioning: readBoolean,
    forwardDeadLetteredMessagesTo: readText,
    forwardTo: readText,
    isClientAffine: readBoolean,
    lockDuration: readDuration,
    maxDeliveryCount: readInteger,
    maxMessageSizeInKilobytes: readInteger,
    maxSizeInMegabytes: readInteger,
    requiresDuplicateDetection: readBoolean,
    requiresSession: readBoolean,
    status: readText,
    supportOrdering: readBoolean,
    userMetadata: readText,
  } satisfies Partial<Record<keyof Settings, Reader<Scalar>>>),
);

export function isWritable(property: string): boolean {
  return READERS.has(property);
}

export function isForwarding(property: string): boolean {
  return property === 'forwardTo' || property === 'forwardDeadLetteredMessagesTo';
}

/** The setting that a writable property's text stands for. */
export function readProperty(property: string, text: string): Settings {
  return { [property]: READERS.get(property)?.(text) ?? unreadable(property) };
}

export function unreadable(property: string): never {
  throw new Refusal('invalid-argument', `The value of ${capitalized(property)} cannot be parsed as its type.`);
}

/** One property as the service reports it, be it a setting or a fact; `undefined` if it is not set. */
export function reportProperty(entity: Queue | Topic | Subscription, property: string): Scalar | undefined {
  switch (property) {
    case 'createdAt':
    case 'updatedAt':
    case 'accessedAt':
      return timestamp(entity[property]);
    case 'sizeInBytes':
      return entity.runtime.sizeInBytes;
    case 'messageCount':
      return Object.values(countDetails(entity)).reduce((sum, count) => sum + count);
    case 'subscriptionCount':
      return entity.kind === 'topic' ? entity.subscriptionCount : undefined;
    default: {
      const value = Reflect.get(entity.description, property) as Scalar | undefined;
      return READERS.get(property) === readDuration ? formatIsoDuration(Number(value)) : value;
    }
  }
}

export function countDetails({ runtime }: Queue | Topic | Subscription): Record<string, number> {
  const { activeMessageCount, deadLetterMessageCount, scheduledMessageCount } = runtime;
  return {
    activeMessageCount,
    deadLetterMessageCount,
    scheduledMessageCount,
    transferMessageCount: 0,
    transferDeadLetterMessageCount: 0,
  };
}

/** "Never" is the first day of .NET's calendar. */
export function timestamp(time: number | undefined): string {
  return time === undefined ? '0001-01-01T00:00:00Z' : new Date(time).toISOString();
}

export function ruleValueText({ type, value }: RuleValue): string {
  if (type === 'duration') return formatIsoDuration(value);
  return type === 'dateTime' ? value.toISOString() : String(value);
}
