import type { ServiceBusReceivedMessage } from '@azure/service-bus';
import Long from 'long';
import { bodyBytes } from '../codec/body.js';
import { decodeHeaders, type MessageHeaders } from '../codec/headers.js';
import { isWorthRetrying, kindOf, sdkError } from '../connection/messaging-errors.js';
import { cannotRead } from '../consumer/poll.js';
import type { Inlet } from '../consumer/inlet.js';
import { idText, originalIdOf } from '../consumer/lineage.js';
import { payloadIfDecodable } from '../consumer/payload.js';
import { ServiceBusBinderError } from '../errors/errors.js';
import { sleep, systemClock } from '../time/clock.js';
import { recoveryDelay } from '../time/waiting.js';
import { inletsOf, type Site, subjectIn } from './site.js';

/** The most that Service Bus gives for one peek. */
const PAGE_SIZE = 250;
/** Throttling is to be expected in a long read. An outage is reported soon, since somebody is waiting. */
const PATIENCE = { busy: 60_000, other: 3_000 };

/** A message that an entity holds, read without a lock. */
export interface BrowsedMessage<Payload = unknown> {
  /** Where it is, such as `orders`, `orders/billing` or `orders/$DeadLetterQueue`. */
  readonly entity: string;
  /** In digits, since it may be beyond 2^53. */
  readonly sequenceNumber: string;
  readonly enqueuedAt: Date;
  readonly state: 'active' | 'deferred' | 'scheduled';
  /** The deliveries that ended without completing it. */
  readonly deliveryCount: number;
  /** The id that the sender gave, also for a redelivered or replayed copy. */
  readonly messageId: string;
  /** Its subject, or the header that `consumer.subjectHeader` names. */
  readonly subject: string | undefined;
  readonly correlationId: string | undefined;
  readonly sessionId: string | undefined;
  readonly contentType: string | undefined;
  readonly headers: MessageHeaders;
  /** `undefined` if the body cannot be decoded. */
  readonly payload: Payload | undefined;
  readonly body: Buffer;
}

/** Where `browse` begins, and how far it reads. */
export interface BrowseOptions {
  /** `'beginning'` (the default), or the first sequence number to read. */
  readonly from?: string | number | bigint;
  /** The most messages to give (all). */
  readonly max?: number;
  /** Reads only this one of the binding's entities, as `BrowsedMessage.entity` spells it. */
  readonly entity?: string;
}

/** Reads what a site holds, one page in memory at a time. */
export async function* browse(site: Site, options: BrowseOptions = {}): AsyncGenerator<BrowsedMessage, void> {
  const { from = 'beginning', max = Infinity } = options;
  if (max !== Infinity && !(Number.isSafeInteger(max) && max >= 1)) {
    throw new ServiceBusBinderError('INVALID_VALUE', 'browse() needs a max of 1 or more, as a whole number.');
  }
  const start = from === 'beginning' ? Long.ZERO : sequenceNumberOf(from);
  let left = max;
  for (const inlet of inletsToBrowse(site, from !== 'beginning', options.entity)) {
    for await (const page of peekPages(inlet, start, left)) {
      left -= page.length;
      for (const message of page) yield viewOf(site, inlet, message);
    }
  }
}

/** Up to `max` messages in order of sequence number, locked ones included. */
export async function* peekPages(
  inlet: Inlet,
  from: Long = Long.ZERO,
  max: number = Infinity,
): AsyncGenerator<ServiceBusReceivedMessage[], void> {
  for (let next = from, left = max; left > 0;) {
    const page = await peekPage(inlet, next, Math.min(left, PAGE_SIZE));
    const last = page.at(-1)?.sequenceNumber;
    // A short page is not the end: the broker also cuts pages by size.
    if (!last) return;
    next = Long.fromValue(last).add(1);
    left -= page.length;
    yield page;
  }
}

export function viewOf(site: Site, inlet: Inlet, message: ServiceBusReceivedMessage): BrowsedMessage {
  const { state, deliveryCount = 0, sessionId, contentType } = message;
  return {
    entity: inlet.path,
    sequenceNumber: String(message.sequenceNumber),
    enqueuedAt: message.enqueuedTimeUtc as Date,
    state,
    deliveryCount,
    messageId: originalIdOf(message),
    subject: subjectIn(site, message),
    correlationId: idText(message.correlationId),
    sessionId,
    contentType,
    headers: decodeHeaders(message.applicationProperties),
    payload: payloadIfDecodable(site.codecs, message, site.contentType),
    body: bodyBytes(message),
  };
}

async function peekPage(inlet: Inlet, fromSequenceNumber: Long, count: number): Promise<ServiceBusReceivedMessage[]> {
  for (const startedAt = systemClock.now(); ;) {
    try {
      return await inlet.connection.call(() => inlet.control().peekMessages(count, { fromSequenceNumber }));
    } catch (thrown) {
      const error = sdkError(thrown);
      const kind = kindOf(error);
      const troubledFor = systemClock.now() - startedAt;
      const patience = kind === 'busy' ? PATIENCE.busy : PATIENCE.other;
      if (!isWorthRetrying(kind) || troubledFor > patience) throw cannotRead(inlet, error);
      await sleep(systemClock, recoveryDelay(troubledFor));
    }
  }
}

function inletsToBrowse(site: Site, isNumbered: boolean, entity: string | undefined): Inlet[] {
  const all = inletsOf(site, site.consumesDeadLetters ? 'deadLetter' : undefined);
  if (entity === undefined && !isNumbered) return all;
  const chosen = all.filter(({ path, address }) => (entity === undefined ? !address.retryQueue : path === entity));
  if (chosen.length === 1) return chosen;
  const fault =
    entity === undefined
      ? `Each entity of "${site.name}" numbers its messages separately.`
      : `"${site.name}" has no entity "${entity}".`;
  const paths = all.map(({ path }) => path).join(', ');
  throw new ServiceBusBinderError('INVALID_VALUE', `${fault} Set entity to one of: ${paths}.`);
}

function sequenceNumberOf(from: string | number | bigint): Long {
  const digits = String(from);
  const isExact = typeof from !== 'number' || Number.isSafeInteger(from);
  if (isExact && /^\d{1,19}$/.test(digits) && BigInt(digits) < 2n ** 63n) return Long.fromString(digits);
  const message = "browse() starts from 'beginning' or a sequence number. Give one beyond 2^53 as a string.";
  throw new ServiceBusBinderError('INVALID_VALUE', message);
}
