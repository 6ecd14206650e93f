import type { Definition, EntityKind } from '../entities/definitions.js';
import { canonicalName } from '../entities/names.js';
import type { Tier } from '../entities/properties.js';
import { toError } from '../errors/errors.js';
import type { NamespaceState } from '../topology/plan.js';
import {
  keyOf,
  labelOf,
  type ActualEntity,
  type DeclaredEntity,
  type EntityAddress,
  type Rules,
} from '../topology/topology.js';
import { classify, passes, type RestFailure } from './failures.js';
import { PAGE_SIZE, type Page } from './management-port.js';
import type { Management } from './management.js';
import { allOrFail } from './provisioning-error.js';

/** From this many entities on, a list takes fewer calls than a read of each. */
const WORTH_LISTING = 3;

/** Reads what the namespace has of these entities, and writes nothing. */
export async function readNamespace(
  management: Management,
  entities: readonly DeclaredEntity[],
): Promise<NamespaceState> {
  const [tier, found] = await Promise.allSettled([readTier(management), readEntities(management, entities)]);
  // A namespace that cannot be reached fails every read. Saying so once is enough.
  if (tier.status === 'rejected') throw tier.reason;
  if (found.status === 'rejected') throw found.reason;
  return { tier: tier.value, entities: found.value };
}

/** A subscription's rules, where they matter. */
export async function readRules(management: Management, entity: DeclaredEntity): Promise<Rules | undefined> {
  if (!entity.ownsRules) return undefined;
  return management.call(`read the rules of ${labelOf(entity)}`, (signal) => management.port.rules(entity, signal));
}

function readTier({ port, name, call }: Management): Promise<Tier | undefined> {
  // Rights on single entities are enough to go on. The service then has the last word on what its tier allows.
  const unlessOutOfReach = (error: unknown): undefined => {
    const kind = classify(error);
    const { statusCode }: RestFailure = toError(error);
    if (!statusCode || passes(kind) || (kind === 'missing' && port.api === 'resourceManager')) throw error;
    return undefined;
  };
  const hint =
    port.api === 'resourceManager'
      ? 'Check subscriptionId, resourceGroup and namespaceName in provisioning.resourceManager, and the credential.'
      : "Check the namespace's name, the network and the credential.";
  return call(`read ${name}`, (signal) => port.tier(signal).catch(unlessOutOfReach), { hint });
}

async function readEntities(
  management: Management,
  entities: readonly DeclaredEntity[],
): Promise<Map<string, ActualEntity>> {
  const actuals = new Map<string, ActualEntity>();
  const read = async (kind: EntityKind, group: readonly DeclaredEntity[]): Promise<void> => {
    const found = await find(management, kind, group);
    await allOrFail(
      [...found].map(async ([entity, definition]) => {
        actuals.set(keyOf(entity.binder, entity), { kind, definition, rules: await readRules(management, entity) });
      }),
    );
  };
  const ofKind = (kind: EntityKind): DeclaredEntity[] => entities.filter((entity) => entity.kind === kind);
  const unseen = (kind: EntityKind): DeclaredEntity[] =>
    ofKind(kind).filter((entity) => !actuals.has(keyOf(entity.binder, entity)));

  await allOrFail([read('queue', ofKind('queue')), read('topic', ofKind('topic'))]);

  const subscriptions = new Map<string, DeclaredEntity[]>();
  for (const entity of ofKind('subscription')) {
    const key = keyOf(entity.binder, { name: entity.topic ?? '' });
    subscriptions.set(key, subscriptions.get(key) ?? []);
    subscriptions.get(key)?.push(entity);
  }
  for (const topic of unseen('topic')) subscriptions.delete(keyOf(topic.binder, topic));
  await allOrFail([
    // Queues and topics share their names, so one that seems to be missing may be there as the other kind.
    read('topic', unseen('queue')),
    read('queue', unseen('topic')),
    ...[...subscriptions.values()].map((group) => read('subscription', group)),
  ]);
  return actuals;
}

/** Looks for queues, for topics, or for subscriptions of one topic. */
async function find(
  management: Management,
  kind: EntityKind,
  entities: readonly DeclaredEntity[],
): Promise<Map<DeclaredEntity, Definition>> {
  const { port, call } = management;
  const sought = new Map(entities.map((entity) => [canonicalName(entity.name), entity]));
  const found = new Map<DeclaredEntity, Definition>();

  // Pages come one after another, so a namespace that mostly holds others' entities is not listed to its end.
  let pagesLeft = 1 + Math.floor((2 * sought.size) / PAGE_SIZE);
  for (let next: string | undefined; sought.size >= WORTH_LISTING && pagesLeft > 0; pagesLeft--) {
    const page = await listPage(management, kind, entities[0]?.topic, next);
    if (!page) break;
    for (const [spelling, definition] of page.entities) {
      const name = canonicalName(spelling);
      const entity = sought.get(name);
      if (entity) found.set(entity, definition);
      sought.delete(name);
    }
    next = page.next;
    if (!next) return found;
  }

  await allOrFail(
    [...sought.values()].map(async (entity) => {
      const address: EntityAddress = { kind, name: entity.name, topic: entity.topic };
      const definition = await call(`read ${labelOf(entity)}`, (signal) => port.get(address, signal));
      if (definition) found.set(entity, definition);
    }),
  );
  return found;
}

/** `undefined` where listing is refused: a credential may be allowed to read its own entities only. */
function listPage(
  { port, name, call }: Management,
  kind: EntityKind,
  topic: string | undefined,
  next: string | undefined,
): Promise<Page | undefined> {
  return call(`list the ${kind}s of ${topic === undefined ? name : `topic "${topic}"`}`, (signal) =>
    port.list(kind, topic, next, signal).catch((error: unknown) => {
      if (passes(classify(error))) throw error;
      return undefined;
    }),
  );
}
