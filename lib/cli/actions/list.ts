import type { Definition, EntityKind, RuleDefinition } from '../../entities/definitions.js';
import { canonicalName, plainName } from '../../entities/names.js';
import { CallQueue } from '../../provisioning/call-queue.js';
import { ignoreMissing } from '../../provisioning/failures.js';
import type { NamedDefinition, Page } from '../../provisioning/management-port.js';
import { type Management, withManagement } from '../../provisioning/management.js';
import { allOrFail } from '../../provisioning/provisioning-error.js';
import { type EntityAddress, keyOf, labelOf } from '../../topology/topology.js';
import { type MessageCounts, readCounts } from './counts.js';
import type { Workspace } from './workspace.js';

/** An entity as the namespace has it now. It is plain JSON. */
export interface ListedEntity extends EntityAddress {
  readonly counts: MessageCounts;
  readonly properties: Definition;
  /** The channels that declare it. */
  readonly channels: readonly string[];
  /** For a subscription, by name. */
  readonly rules?: Readonly<Record<string, RuleDefinition>>;
}

export interface Listing {
  readonly binder: string;
  readonly host: string;
  /** The queues, then each topic followed by its subscriptions, by name. */
  readonly entities: readonly ListedEntity[];
}

/** Everything in one namespace. What is deleted meanwhile is left out. */
export async function listEntities(workspace: Workspace, binderName?: string): Promise<Listing> {
  const { name: binder, provisioning, silenceTimeout } = workspace.binder(binderName);
  const clients = workspace.clientsOf(binder);
  const declared = new Map(workspace.topology.entities.map((each) => [keyOf(each.binder, each), each.bindings]));
  const queue = new CallQueue(provisioning.maxInFlight, silenceTimeout);

  const list = async (management: Management, kind: EntityKind, topic?: string): Promise<ListedEntity[]> => {
    const task = `list the ${kind}s of ${topic === undefined ? management.name : `topic "${topic}"`}`;
    const ask = <T>(request: (signal: AbortSignal) => Promise<T>): Promise<T | undefined> =>
      management.call(task, (signal) => (topic === undefined ? request(signal) : request(signal).catch(ignoreMissing)));
    const found: NamedDefinition[] = [];
    let page: Page | undefined;
    do {
      const next = page?.next;
      page = await ask((signal) => management.port.list(kind, topic, next, signal));
      found.push(...(page?.entities ?? []));
    } while (page?.next);
    const counts = found.length > 0 ? await ask((signal) => readCounts(clients, kind, topic ?? '', signal)) : undefined;
    const entities = found.map(([spelling, properties]): ListedEntity => {
      const address = { kind, name: plainName(spelling), topic };
      const channels = declared.get(keyOf(binder, address)) ?? [];
      return { ...address, counts: counts?.get(canonicalName(spelling)) ?? {}, properties, channels };
    });
    return entities.sort((a, b) => a.name.localeCompare(b.name, 'en'));
  };

  const input = { clients, queue, timeout: provisioning.timeout, log: workspace.log };
  const entities = await withManagement(input, async (management) => {
    const queues = await list(management, 'queue');
    const families = (await list(management, 'topic')).map(async (topic) => {
      const subscriptions = await list(management, 'subscription', topic.name);
      return [topic, ...(await allOrFail(subscriptions.map((each) => withRules(management, each)))).flat()];
    });
    return [...queues, ...(await allOrFail(families)).flat()];
  });
  return { binder, host: clients.host, entities };
}

async function withRules({ call, port }: Management, subscription: ListedEntity): Promise<ListedEntity[]> {
  const rules = await call(`read the rules of ${labelOf(subscription)}`, (signal) =>
    port.rules(subscription, signal).catch(ignoreMissing),
  );
  return rules ? [{ ...subscription, rules: Object.fromEntries(rules) }] : [];
}
