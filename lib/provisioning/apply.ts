import type { Definition } from '../entities/definitions.js';
import type { Tier } from '../entities/properties.js';
import type { ProvisioningChange } from '../topology/changes.js';
import { mergeForUpdate } from '../topology/compare.js';
import { wouldEnable, type Finding } from '../topology/findings.js';
import { prerequisitesOf, targetsOf } from '../topology/order.js';
import { changeOf, planEntity, type EntityPlan } from '../topology/plan.js';
import { compareRules, DEFAULT_RULE } from '../topology/rules.js';
import { labelOf, type ActualEntity, type DeclaredEntity } from '../topology/topology.js';
import type { Management } from './management.js';
import { allOrFail, ProvisioningError } from './provisioning-error.js';
import { readRules } from './read.js';
import { mendRules } from './rule-protocol.js';

/** What became of one entity. */
export interface Outcome {
  readonly entity: DeclaredEntity;
  /** The entity as it was found or created. */
  readonly actual: ActualEntity;
  /** What was written. */
  readonly change: ProvisioningChange | undefined;
  /** The differences that its mode left alone. */
  readonly left: readonly Finding[];
  /** It was created on a topic that may have been in use, and took every message for a moment. */
  readonly wasBrieflyUnfiltered: boolean;
}

/** Throws where any plan's mode does not let the application start. */
export function assertNoRefusal(plans: readonly EntityPlan[]): void {
  const refused = plans.filter(({ refusal }) => refusal !== undefined);
  if (refused.length === 0) return;
  throw new ProvisioningError(
    refused.map(({ entity, refusal }) => `${labelOf(entity)}: ${refusal}`),
    refused.flatMap(({ change }) => change ?? []),
  );
}

/** Carries out the plans of one namespace, each as soon as the entities that it needs are there. */
export function applyPlans(
  management: Management,
  plans: readonly EntityPlan[],
  tier: Tier | undefined,
  onOutcome: (outcome: Outcome) => void,
): Promise<Outcome[]> {
  const prerequisites = prerequisitesOf(plans.map(({ entity }) => entity));
  const missing = new Map(plans.filter(({ actual }) => !actual).map((plan) => [plan.entity, plan]));
  const runs = new Map<EntityPlan, Promise<Outcome>>();
  const carryOut = async (plan: EntityPlan): Promise<Outcome> => {
    const needed = (prerequisites.get(plan.entity) ?? []).flatMap((entity) => missing.get(entity) ?? []);
    await Promise.all(needed.map(run));
    const topicIsNew = needed.some(({ entity }) => entity.name === plan.entity.topic);
    const outcome = plan.actual
      ? await mend(management, plan, plan.actual, tier)
      : await create(management, plan, tier, topicIsNew);
    onOutcome(outcome);
    return outcome;
  };
  const run = (plan: EntityPlan): Promise<Outcome> => {
    const started = runs.get(plan) ?? carryOut(plan);
    runs.set(plan, started);
    return started;
  };
  return allOrFail(plans.map(run));
}

async function create(
  management: Management,
  { entity, change }: EntityPlan,
  tier: Tier | undefined,
  topicIsNew: boolean,
): Promise<Outcome> {
  const { port, call } = management;
  const [firstRule] = entity.rules;
  const { created, definition } = await call(
    `create ${labelOf(entity)}`,
    (signal) => port.create(entity, entity.definition, firstRule, signal),
    { hint: forwardingHint(entity) },
  );
  if (!created) {
    // Another replica was quicker. It may have declared something else, or have died half-way.
    const actual = { kind: entity.kind, definition, rules: await readRules(management, entity) };
    const plan = planEntity(entity, actual, tier);
    assertNoRefusal([plan]);
    return mend(management, plan, actual, tier);
  }
  if (firstRule) {
    const bornWith = new Map([port.createsWithRule ? firstRule : [DEFAULT_RULE, { sql: '1=1' }]]);
    await mendRules(management, entity, bornWith, compareRules(entity.rules, bornWith));
  }
  const wasBrieflyUnfiltered = firstRule !== undefined && !port.createsWithRule && !topicIsNew;
  return { entity, actual: { kind: entity.kind, definition }, change, left: [], wasBrieflyUnfiltered };
}

async function mend(
  management: Management,
  { entity, mended, left }: EntityPlan,
  actual: ActualEntity,
  tier: Tier | undefined,
): Promise<Outcome> {
  const { port, call } = management;
  const properties = mended.filter(({ rule }) => !rule).map(({ difference }) => difference);
  if (properties.length > 0) {
    const changes: Definition = Object.fromEntries(properties.map(({ property, declared }) => [property, declared]));
    const merge = (current: Definition): Definition => {
      const merged = mergeForUpdate(entity.kind, current, changes, tier);
      // An operator may have suspended it since it was read.
      return current.status && wouldEnable(merged.status, current.status)
        ? { ...merged, status: current.status }
        : merged;
    };
    const task = `update ${Object.keys(changes).join(', ')} of ${labelOf(entity)}`;
    await call(task, (signal) => port.update(entity, merge, signal), { hint: forwardingHint(entity) });
  }
  const rules = mended.flatMap(({ rule }) => rule ?? []);
  if (actual.rules && rules.length > 0) await mendRules(management, entity, actual.rules, rules);
  const change = mended.length > 0 ? changeOf(entity, 'update', mended) : undefined;
  return { entity, actual, change, left, wasBrieflyUnfiltered: false };
}

function forwardingHint(entity: DeclaredEntity): string {
  const targets = targetsOf(entity).map((name) => `"${name}"`);
  return targets.length === 0 ? '' : `It forwards to ${targets.join(' and ')}: a target must exist, or have a binding.`;
}
