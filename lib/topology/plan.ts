import { PROPERTIES, type Tier } from '../entities/properties.js';
import type { ProvisioningChange } from './changes.js';
import { describeDifference } from './describe.js';
import { findingsForExisting, findingsForMissing, type Finding, type Remedy } from './findings.js';
import { findLoops, prerequisitesOf } from './order.js';
import { keyOf, pathOf, type ActualEntity, type DeclaredEntity } from './topology.js';

/** What was read of one namespace. */
export interface NamespaceState {
  /** Unknown where the credential may not ask. */
  readonly tier: Tier | undefined;
  /** By `keyOf`. An entity that is not here is missing. */
  readonly entities: ReadonlyMap<string, ActualEntity>;
}

/** What is to become of one entity. */
export interface EntityPlan {
  readonly entity: DeclaredEntity;
  readonly actual: ActualEntity | undefined;
  /** How it differs, whatever its mode. */
  readonly change: ProvisioningChange | undefined;
  /** Why its mode stops the start-up. */
  readonly refusal: string | undefined;
  /** What its mode writes. */
  readonly mended: readonly Finding[];
  /** What its mode leaves as it is. */
  readonly left: readonly Finding[];
}

const LOOP: Finding = {
  difference: { property: 'forwardTo', declared: 'a loop', actual: undefined },
  remedy: 'unusable',
  reason:
    'Its forwarding leads back to itself, and a target must exist first. Create it without forwarding, then add that in the mode "update".',
};

/** Plans every entity of one namespace. */
export function planNamespace(entities: readonly DeclaredEntity[], state: NamespaceState): EntityPlan[] {
  const actualOf = (entity: DeclaredEntity): ActualEntity | undefined =>
    state.entities.get(keyOf(entity.binder, entity));
  const loops = findLoops(prerequisitesOf(entities.filter((entity) => !actualOf(entity))));
  return entities.map((entity) => {
    if (loops.has(entity)) return decide(entity, undefined, [LOOP]);
    const actual = actualOf(entity);
    return planEntity(actual ? entity : sizedForItsTopic(entity, state), actual, state.tier);
  });
}

export function planEntity(
  entity: DeclaredEntity,
  actual: ActualEntity | undefined,
  tier: Tier | undefined,
): EntityPlan {
  return decide(entity, actual, actual ? findingsForExisting(entity, actual, tier) : findingsForMissing(entity, tier));
}

export function changeOf(
  entity: DeclaredEntity,
  action: ProvisioningChange['action'],
  findings: readonly Finding[],
): ProvisioningChange {
  const reason = findings.flatMap((finding) => finding.reason ?? []).join(' ');
  const differences = findings.map(({ difference }) => difference);
  const { kind, binder } = entity;
  return { action, kind, name: pathOf(entity), binder, differences, ...(reason !== '' && { reason }) };
}

function decide(entity: DeclaredEntity, actual: ActualEntity | undefined, findings: readonly Finding[]): EntityPlan {
  const having = (...remedies: Remedy[]): Finding[] => findings.filter(({ remedy }) => remedies.includes(remedy));
  const updates = entity.mode === 'update';
  const action = findings.some(({ reason }) => reason) ? 'conflict' : actual ? 'update' : 'create';
  const change = actual && findings.length === 0 ? undefined : changeOf(entity, action, findings);
  const obstacles = updates ? having('unusable', 'impossible') : having('unusable');
  const mended = updates ? having('create', 'update') : having('create');

  let refusal: string | undefined;
  if (obstacles.length > 0) {
    refusal = obstacles.map(({ reason }) => reason).join(' ');
  } else if (entity.mode === 'verify' && change) {
    refusal = actual
      ? `${change.differences.map(describeDifference).join('; ')}. The mode "verify" changes nothing: mend the entity or the configuration.`
      : 'It does not exist, and the mode "verify" creates nothing. Create it, or use the mode "create".';
  }
  return { entity, actual, change, refusal, mended, left: findings.filter((finding) => !mended.includes(finding)) };
}

/** A topic that someone else set up may take larger messages than is declared here. Its retry queues must too. */
function sizedForItsTopic(entity: DeclaredEntity, state: NamespaceState): DeclaredEntity {
  const name = entity.retries?.topic;
  const topic = name === undefined ? undefined : state.entities.get(keyOf(entity.binder, { name }));
  const needed = topic?.definition.maxMessageSizeInKilobytes ?? 0;
  if (needed <= PROPERTIES.maxMessageSizeInKilobytes.min) return entity;
  return { ...entity, definition: { maxMessageSizeInKilobytes: needed, ...entity.definition } };
}
