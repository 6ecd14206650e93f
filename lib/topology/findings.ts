import { PROPERTIES, propertiesOf, tiersAllowing, type EntityProperty, type Tier } from '../entities/properties.js';
import type { ProvisioningDifference } from './changes.js';
import { differingProperties } from './compare.js';
import { describeDifference, showValue } from './describe.js';
import { compareRules, describeRule, type RuleDifference } from './rules.js';
import type { ActualEntity, DeclaredEntity } from './topology.js';

/**
 * What can be done about a difference.
 * - `create`, `update`: the least mode that mends it.
 * - `leave`: an operator's choice, which no mode undoes.
 * - `impossible`: it cannot be written, but the entity works as it is.
 * - `unusable`: the entity cannot serve its bindings.
 */
export type Remedy = 'create' | 'update' | 'leave' | 'impossible' | 'unusable';

export interface Finding {
  readonly difference: ProvisioningDifference;
  readonly remedy: Remedy;
  /** Why no mode mends it, and the cure. */
  readonly reason?: string;
  readonly rule?: RuleDifference;
}

const REPLACE = 'Declare what it has, or use another name, or drain and delete it yourself.';

/** All that is declared for an entity that is not there. */
export function findingsForMissing(entity: DeclaredEntity, tier: Tier | undefined): Finding[] {
  if (tier === 'Basic' && entity.kind !== 'queue') {
    const reason = 'The Basic tier has no topics. Use entityType: queue, or a Standard or Premium namespace.';
    return [
      { difference: { property: 'entityType', declared: 'topic', actual: undefined }, remedy: 'unusable', reason },
    ];
  }
  const properties = propertiesOf(entity.kind).flatMap((property): Finding[] => {
    const declared = entity.definition[property.name];
    if (declared === undefined) return [];
    const reason = tierFault(property, declared, tier);
    const difference = { property: property.name, declared, actual: undefined };
    return [{ difference, remedy: reason ? 'unusable' : 'create', reason }];
  });
  return [...properties, ...compareRules(entity.rules, new Map()).map(ruleFinding)];
}

/** How an entity that is there differs from what is declared. */
export function findingsForExisting(entity: DeclaredEntity, actual: ActualEntity, tier: Tier | undefined): Finding[] {
  if (actual.kind !== entity.kind) {
    const difference = { property: 'entityType', declared: entity.kind, actual: actual.kind };
    const reason = `It is a ${actual.kind}, not a ${entity.kind}. Set entityType: ${actual.kind}, or use another name.`;
    return [{ difference, remedy: 'unusable', reason }];
  }
  if (entity.role === 'required') return [];
  const expected = { ...(entity.receivedWithoutSessions && { requiresSession: false }), ...entity.definition };
  const properties = differingProperties(entity.kind, expected, actual.definition).map((property) => {
    const { name, serviceDefault } = property;
    const difference = { property: name, declared: expected[name], actual: actual.definition[name] ?? serviceDefault };
    return { difference, ...remedyFor(property, difference, tier) };
  });
  return [...properties, ...(actual.rules ? compareRules(entity.rules, actual.rules).map(ruleFinding) : [])];
}

/** Whether writing the declared status would let through what the actual one stops. */
export function wouldEnable(declared: unknown, actual: unknown): boolean {
  return declared !== 'Disabled' && actual !== PROPERTIES.status.serviceDefault;
}

function remedyFor(
  property: EntityProperty,
  difference: ProvisioningDifference,
  tier: Tier | undefined,
): Pick<Finding, 'remedy' | 'reason'> {
  const { declared, actual } = difference;
  const fact = describeDifference(difference);
  if (property.name === 'requiresSession') {
    const cure = `Turn consumer.sessions ${actual ? 'on' : 'off'}, or use another name, or drain and delete it yourself.`;
    return { remedy: 'unusable', reason: `${fact}, and cannot change after creation. ${cure}` };
  }
  if (!property.mutable)
    return { remedy: 'impossible', reason: `${fact}, and cannot change after creation. ${REPLACE}` };
  if (property.name === 'status' && wouldEnable(declared, actual)) {
    return { remedy: 'leave', reason: `${fact}. A suspended entity is never enabled from here: do that in Azure.` };
  }
  const reason = tierFault(property, declared, tier);
  return { remedy: reason ? 'impossible' : 'update', reason };
}

function tierFault(property: EntityProperty, value: unknown, tier: Tier | undefined): string | undefined {
  const tiers = tiersAllowing(property, value);
  if (tier === undefined || tiers.includes(tier)) return undefined;
  const setting = `${property.name}: ${showValue(property.name, value)}`;
  return `${setting} needs the ${tiers.join(' or ')} tier, and this namespace is ${tier}. Change the setting or the tier.`;
}

function ruleFinding(rule: RuleDifference): Finding {
  const difference = {
    property: `rules.${rule.name}`,
    declared: rule.declared && describeRule(rule.declared),
    actual: rule.actual && describeRule(rule.actual),
  };
  return { difference, remedy: rule.onCreate ? 'create' : 'update', rule };
}
