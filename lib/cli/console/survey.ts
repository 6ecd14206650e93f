import type { NamespaceClients } from '../../connection/namespace-clients.js';
import type { EntityKind } from '../../entities/definitions.js';
import { ServiceBusBinderError, toError } from '../../errors/errors.js';
import { CallQueue } from '../../provisioning/call-queue.js';
import { classify, ignoreMissing } from '../../provisioning/failures.js';
import { PAGE_SIZE } from '../../provisioning/management-port.js';
import { RIGHTS } from '../../provisioning/provisioning-error.js';
import type { Clock } from '../../time/clock.js';
import { type MessageCounts, readCounts } from '../actions/counts.js';
import { type ListedEntity, listEntities } from '../actions/list.js';
import type { Workspace } from '../actions/workspace.js';
import { entitiesOf, idOf } from './entities.js';
import type { Overview } from './protocol.js';

/** How often a namespace may be read, in milliseconds. */
export interface Pace {
  readonly shortestWait: number;
  readonly waitPerCall: number;
}

/** A management call costs 10 of a Standard namespace's 1,000 credits a second, so a call a second is 1% of them. */
export const AZURE_PACE: Pace = { shortestWait: 15_000, waitPerCall: 1_000 };
export const LOOPBACK_PACE: Pace = { shortestWait: 2_000, waitPerCall: 0 };

const CALL_TIMEOUT = 30_000;
/** A connection that lay idle may be found closed. More failures than that are news for the user. */
const MOST_RECONNECTS = 2;

type Reading = Pick<Overview, 'entities' | 'readAt'> & { readonly staleAt: number };

/**
 * Keeps a picture of the namespace for all open tabs, and reads only when asked. Counts take a call for each topic.
 * Rules take one for each subscription, so they and the properties are read again only when entities come or go.
 */
export class Survey {
  private listed: readonly ListedEntity[] = [];
  private mayListAt = 0;
  private reading: Reading | undefined;
  private turn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly workspace: Workspace,
    private readonly pace: Pace,
    private readonly clock: Pick<Clock, 'now'>,
  ) {}

  /** `fresh` reads everything now. */
  async look(fresh = false): Promise<Pick<Overview, 'entities' | 'readAt' | 'refreshAfter'>> {
    const { staleAt, ...reading } = await this.inTurn(async () => {
      if (fresh || !this.reading || this.clock.now() >= this.reading.staleAt) this.reading = await this.read(fresh);
      return this.reading;
    });
    return { ...reading, refreshAfter: Math.max(0, staleAt - this.clock.now()) };
  }

  /** The console has changed something, which the next look must show. */
  expire(): void {
    void this.inTurn(() => {
      this.reading = undefined;
      this.mayListAt = 0;
    });
  }

  private inTurn<T>(work: () => T | Promise<T>): Promise<T> {
    const result = this.turn.then(work);
    this.turn = result.catch(() => undefined);
    return result;
  }

  private async read(fresh: boolean): Promise<Reading> {
    const { pace, clock } = this;
    const { counts, calls } = await this.count();
    const isSame = counts.size === this.listed.length && this.listed.every((each) => counts.has(idOf(each)));
    if (fresh || (!isSame && clock.now() >= this.mayListAt)) {
      this.listed = (await listEntities(this.workspace)).entities;
      const subscriptions = this.listed.filter(({ kind }) => kind === 'subscription').length;
      this.mayListAt = clock.now() + (2 * calls + subscriptions) * pace.waitPerCall;
    }
    const present = this.listed.flatMap((each) => {
      const found = counts.get(idOf(each));
      return found ? [{ ...each, counts: found }] : [];
    });
    const readAt = clock.now();
    const staleAt = readAt + Math.max(pace.shortestWait, calls * pace.waitPerCall);
    return { entities: entitiesOf(present), readAt, staleAt };
  }

  /** One call at a time: the applications' own traffic comes first. */
  private async count(): Promise<{ counts: Map<string, MessageCounts>; calls: number }> {
    const clients = this.workspace.clientsOf();
    const counts = new Map<string, MessageCounts>();
    const queue = new CallQueue(1, CALL_TIMEOUT);
    let calls = 0;
    let reconnects = 0;
    const onUnavailable = (error: Error): void => {
      if (++reconnects > MOST_RECONNECTS) throw error;
    };
    const add = async (kind: EntityKind, topic?: string): Promise<string[]> => {
      const options = { deadline: AbortSignal.timeout(CALL_TIMEOUT), onUnavailable };
      const reading = queue.run((signal) => readCounts(clients, kind, topic ?? '', signal), options);
      const found = await (topic === undefined ? reading : reading.catch(ignoreMissing)).catch((error: unknown) => {
        throw unreadable(clients, error);
      });
      calls += 1 + Math.floor((found?.size ?? 0) / PAGE_SIZE);
      for (const [name, each] of found ?? []) counts.set(idOf({ name, topic }), each);
      return [...(found?.keys() ?? [])];
    };
    await add('queue');
    for (const topic of await add('topic')) await add('subscription', topic);
    return { counts, calls };
  }
}

function unreadable({ host, managementApi }: NamespaceClients, error: unknown): Error {
  const cure = classify(error) === 'rights' ? RIGHTS[managementApi] : 'The console tries again by itself.';
  return new ServiceBusBinderError(
    'INVALID_OPERATION',
    `Could not list the entities of ${host}. ${cure}\n${toError(error).message}`,
  );
}
