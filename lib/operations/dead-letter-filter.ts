import { types } from 'node:util';
import type { ServiceBusReceivedMessage } from '@azure/service-bus';
import { z } from 'zod';
import { originalIdOf } from '../consumer/lineage.js';
import { ServiceBusBinderError } from '../errors/errors.js';
import { lacksUnit, parseDuration } from '../units/duration.js';
import { type Site, subjectIn } from './site.js';

/** Picks dead letters. All that is given must match, and text must match exactly. */
export interface DeadLetterFilter {
  /** The error's name, or the broker's own reason, such as `MaxDeliveryCountExceeded`. */
  readonly reason?: string;
  /** The subject, or the header that `consumer.subjectHeader` names. */
  readonly subject?: string;
  /** The id that the sender gave. */
  readonly messageId?: string;
  readonly sessionId?: string;
  /** Enqueued at or after: a `Date`, an ISO date, or how long ago, such as `2h`. */
  readonly since?: Date | string;
  /** Enqueued before, in the same forms. */
  readonly until?: Date | string;
  /** Stops after this many matches. */
  readonly max?: number;
  /** Says that a purge with no other condition is meant. */
  readonly all?: boolean;
}

/** A filter that has been checked. */
export interface Selection {
  readonly max: number;
  /** It has a condition, or says `all`. */
  readonly isDeliberate: boolean;
  matches(message: ServiceBusReceivedMessage): boolean;
}

const text = z.string('must be a string').optional();
const isoDate = z.union([z.iso.date(), z.iso.datetime({ offset: true })]);
const FIELDS = {
  reason: text,
  subject: text,
  messageId: text,
  sessionId: text,
  since: z.unknown().optional(),
  until: z.unknown().optional(),
  max: z.int('must be a whole number').min(1, 'must be 1 or more').optional(),
  all: z.boolean('must be true or false').optional(),
};
// Strict, since a misspelt condition would widen a purge.
const filterSchema = z.strictObject(
  FIELDS,
  `must be an object with only these keys: ${Object.keys(FIELDS).join(', ')}`,
);

export function selectionOf(site: Site, filter: DeadLetterFilter = {}): Selection {
  const { data, error } = filterSchema.safeParse(filter);
  if (error) throw invalid(error.issues.map(({ path, message }) => `${['filter', ...path].join('.')} ${message}`));
  const { max = Infinity, all = false, ...conditions } = data;
  const { reason, subject, messageId, sessionId } = conditions;
  const now = site.clock.now();
  const since = timeOf('since', conditions.since, now) ?? -Infinity;
  const until = timeOf('until', conditions.until, now) ?? Infinity;
  if (since > until) throw invalid(['filter.since is later than filter.until; swap them']);
  return {
    max,
    isDeliberate: all || Object.values(conditions).some((condition) => condition !== undefined),
    matches: (message) =>
      (reason === undefined || reason === message.deadLetterReason) &&
      (subject === undefined || subject === subjectIn(site, message)) &&
      (messageId === undefined || messageId === originalIdOf(message)) &&
      (sessionId === undefined || sessionId === message.sessionId) &&
      Number(message.enqueuedTimeUtc) >= since &&
      Number(message.enqueuedTimeUtc) < until,
  };
}

/** A bare number is refused: it could be a time or a duration, and a wrong guess would purge the wrong messages. */
function timeOf(key: string, value: unknown, now: number): number | undefined {
  if (value === undefined) return undefined;
  let time = types.isDate(value) ? value.getTime() : NaN;
  if (typeof value === 'string') time = isoDate.safeParse(value).success ? Date.parse(value) : now - ageOf(value);
  if (Number.isFinite(time)) return time;
  throw invalid([`filter.${key} must be a Date, an ISO date such as 2027-01-31T09:00:00Z, or an age such as 2h`]);
}

function ageOf(duration: string): number {
  try {
    // 09:30:00 is a duration elsewhere, but here it would be meant as a time of day.
    return lacksUnit(duration) || duration.includes(':') ? NaN : parseDuration(duration);
  } catch {
    return NaN;
  }
}

function invalid(faults: readonly string[]): Error {
  return new ServiceBusBinderError('INVALID_VALUE', `The dead-letter ${faults.join('; ')}.`);
}
