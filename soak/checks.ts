import type { Call } from './journal.js';
import { jobOf } from './workload.js';

/** What a run left behind. Numbers in lists are job ids. */
export interface Evidence {
  readonly acknowledged: readonly number[];
  /** What the broker took in: a send that was repeated after a cut is here twice. */
  readonly inputs: readonly number[];
  readonly outputs: readonly number[];
  readonly deadLetters: readonly { readonly id: number; readonly reason: string }[];
  readonly calls: readonly Call[];
  /** Live megabytes after each round, in the consumer that is never killed. */
  readonly heap: readonly number[];
}

/** Acknowledged sends that ended as neither an output nor a dead letter. */
export function lost({ acknowledged, outputs, deadLetters }: Evidence): number[] {
  const ended = new Set([...outputs, ...deadLetters.map(({ id }) => id)]);
  return acknowledged.filter((id) => !ended.has(id));
}

/** Every occurrence after the first. */
export function repeats(ids: readonly number[]): number[] {
  const seen = new Set<number>();
  return ids.filter((id) => seen.size === seen.add(id).size);
}

export function repeatedSuccesses({ calls }: Evidence): number[] {
  return repeats(calls.filter(({ outcome }) => outcome === 'returned').map(({ id }) => id));
}

/**
 * Jobs whose first call began before the job sent before them in their session was done with, by a call that returned
 * or used the last attempt. A replay after a fault may go back. A job that the broker itself dead-lettered, after too
 * many deliveries, holds up no other.
 */
export function outOfOrder({ acknowledged, calls, deadLetters }: Evidence): number[] {
  const began = new Map<number, number>();
  const done = new Map<number, number>();
  for (const { id, start, end = Infinity, outcome } of calls) {
    if (!began.has(id)) began.set(id, start);
    if (outcome !== 'threw') done.set(id, Math.min(end, done.get(id) ?? Infinity));
  }
  const skipped = new Set(
    deadLetters.filter(({ reason }) => reason === 'MaxDeliveryCountExceeded').map(({ id }) => id),
  );
  const predecessorDone = new Map<string, number>();
  const sent = acknowledged.filter((id) => !skipped.has(id)).sort((one, other) => one - other);
  return sent.filter((id) => {
    const { session } = jobOf(id);
    const isEarly = (began.get(id) ?? Infinity) < (predecessorDone.get(session) ?? -1);
    predecessorDone.set(session, done.get(id) ?? Infinity);
    return isEarly;
  });
}

/**
 * Jobs whose call began while another of their session was running, both under the lock. A call that has lost its
 * lock cannot settle, so its job is delivered again: with `locksAreLost`, only jobs with one delivery are compared.
 */
export function overlapping({ calls, deadLetters }: Evidence, locksAreLost: boolean): number[] {
  const deliveries = new Map(calls.map(({ delivery, id }) => [delivery, id]));
  const exhausted = deadLetters.filter(({ reason }) => reason === 'MaxDeliveryCountExceeded').map(({ id }) => id);
  const inDoubt = new Set(locksAreLost ? [...repeats([...deliveries.values()]), ...exhausted] : []);
  const busyUntil = new Map<string, number>();
  const overlaps: number[] = [];
  for (const { id, start, end = start } of calls) {
    if (inDoubt.has(id)) continue;
    const { session } = jobOf(id);
    const until = busyUntil.get(session) ?? -1;
    if (start < until) overlaps.push(id);
    busyUntil.set(session, Math.max(end, until));
  }
  return overlaps;
}

/** The least of the second quarter, when the code is warm, and of the last. The least, since held messages come and go. */
export function heapFloors({ heap }: Evidence): { early: number; late: number } {
  const quarter = Math.ceil(heap.length / 4);
  return { early: Math.min(...heap.slice(quarter, 2 * quarter)), late: Math.min(...heap.slice(-quarter)) };
}
