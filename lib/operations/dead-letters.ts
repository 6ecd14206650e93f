import type { ServiceBusReceivedMessage } from '@azure/service-bus';
import type { Inlet } from '../consumer/inlet.js';
import { ServiceBusBinderError } from '../errors/errors.js';
import { type BrowsedMessage, peekPages, viewOf } from './browse.js';
import { type DeadLetterFilter, type Selection, selectionOf } from './dead-letter-filter.js';
import { handOver } from './sweep/hand-over.js';
import { Job, type DeadLetterJobOptions } from './sweep/job.js';
import { resend } from './sweep/resend.js';
import type { Treatment } from './sweep/sweep.js';
import { inletsOf, type Site } from './site.js';

/** A message in a dead-letter queue. */
export interface DeadLetter<Payload = unknown> extends BrowsedMessage<Payload> {
  /** The error's name, or the broker's own reason. */
  readonly reason: string | undefined;
  readonly description: string | undefined;
}

/** How many dead letters match, in all and by reason. */
export interface DeadLetterCounts {
  readonly total: number;
  /** The commonest first. */
  readonly byReason: readonly { readonly reason: string | undefined; readonly count: number }[];
}

/** What a replay sent on, and what it could not. */
export interface ReplayResult {
  readonly replayed: number;
  /** They matched, and this replay did not remove them. */
  readonly failed: number;
}

/** What a purge removed, and what it could not. */
export interface PurgeResult {
  readonly purged: number;
  /** They matched, and this purge did not remove them. */
  readonly failed: number;
}

const DISCARD: Treatment = { keepsSessionOrder: false, apply: () => Promise.resolve() };

/** Every dead letter that matches, one page in memory at a time. Locks nothing. */
export async function* readDeadLetters(site: Site, filter?: DeadLetterFilter): AsyncGenerator<DeadLetter, void> {
  for await (const [inlet, message] of matching(site, selectionOf(site, filter))) {
    const view = viewOf(site, inlet, message);
    const { DeadLetterReason: _reason, DeadLetterErrorDescription: _text, ...headers } = view.headers;
    yield { ...view, headers, reason: message.deadLetterReason, description: message.deadLetterErrorDescription };
  }
}

/** Reads every dead letter to count them, so the Listen right is enough. */
export async function countDeadLetters(site: Site, filter?: DeadLetterFilter): Promise<DeadLetterCounts> {
  const counts = new Map<string | undefined, number>();
  let total = 0;
  for await (const [, { deadLetterReason }] of matching(site, selectionOf(site, filter))) {
    counts.set(deadLetterReason, (counts.get(deadLetterReason) ?? 0) + 1);
    total++;
  }
  const byReason = [...counts].map(([reason, count]) => ({ reason, count })).sort((a, b) => b.count - a.count);
  return { total, byReason };
}

export async function replayDeadLetters(
  site: Site,
  filter?: DeadLetterFilter,
  options: DeadLetterJobOptions = {},
): Promise<ReplayResult> {
  const selection = selectionOf(site, filter);
  if (site.consumesDeadLetters) {
    throw refusal(`"${site.name}" consumes dead letters itself. Replay through the binding that failed on them.`);
  }
  const treatments = new Map(inletsOf(site, 'deadLetter').map((inlet) => [inlet, replayOf(site, inlet)]));
  const { done, failed } = await new Job('replay', site, options).run(selection, treatments);
  return { replayed: done, failed };
}

export async function purgeDeadLetters(
  site: Site,
  filter: DeadLetterFilter,
  options: DeadLetterJobOptions = {},
): Promise<PurgeResult> {
  const selection = selectionOf(site, filter);
  if (!selection.isDeliberate) {
    throw refusal('A purge deletes for good, so it needs a condition such as { reason }, or else { all: true }.');
  }
  const treatments = new Map(inletsOf(site, 'deadLetter').map((inlet) => [inlet, DISCARD]));
  const { done, failed } = await new Job('purge', site, options).run(selection, treatments);
  return { purged: done, failed };
}

/** Never through the topic, where the other groups would get the message again. */
function replayOf(site: Site, inlet: Inlet): Treatment {
  const { entity, subscription, retryQueue } = inlet.source;
  const queue = subscription === undefined ? entity : retryQueue;
  if (queue !== undefined) return resend(site.outboxTo(queue));
  if (site.consumer) return handOver(site.consumer, inlet);
  throw refusal(
    `The subscription ${entity}/${subscription} takes no sends, and neither a retry queue nor a handler of it is known here. ` +
      'Call DeadLetterService.replay() in the application that handles it, or give its binding consumer.redelivery.',
  );
}

async function* matching(site: Site, selection: Selection): AsyncGenerator<[Inlet, ServiceBusReceivedMessage], void> {
  let left = selection.max;
  for (const inlet of inletsOf(site, 'deadLetter')) {
    for await (const page of peekPages(inlet)) {
      for (const message of page) {
        if (!selection.matches(message)) continue;
        yield [inlet, message];
        if (--left === 0) return;
      }
    }
  }
}

function refusal(message: string): Error {
  return new ServiceBusBinderError('INVALID_OPERATION', message);
}
