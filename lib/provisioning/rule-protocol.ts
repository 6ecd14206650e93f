import type { RuleDefinition } from '../entities/definitions.js';
import {
  compareRules,
  DEFAULT_RULE,
  isOwnRule,
  MATCH_ALL_RULE,
  PENDING_RULE,
  type RuleDifference,
} from '../topology/rules.js';
import { labelOf, type DeclaredEntity, type Rules } from '../topology/topology.js';
import type { Management } from './management.js';
import { allOrFail } from './provisioning-error.js';
import { readRules } from './read.js';

/**
 * Mends a subscription's rules. It adds before it deletes, so that at every step the subscription takes all that the
 * declared rules match, and whatever step it dies at, the next run sees what is left to do.
 */
export async function mendRules(
  management: Management,
  entity: DeclaredEntity,
  existing: Rules,
  differences: readonly RuleDifference[],
): Promise<void> {
  const { port, call } = management;
  // Urgent, because until these calls are through the subscription takes the wrong messages.
  const put = (name: string, rule: RuleDefinition): Promise<void> =>
    call(`add the rule "${name}" to ${labelOf(entity)}`, (signal) => port.putRule(entity, name, rule, signal), {
      urgent: true,
    });
  const remove = (name: string): Promise<void> =>
    call(`remove the rule "${name}" from ${labelOf(entity)}`, (signal) => port.deleteRule(entity, name, signal), {
      urgent: true,
    });
  const putAll = (rules: readonly RuleDifference[]): Promise<void[]> =>
    allOrFail(rules.flatMap(({ name, declared }) => (declared ? put(name, declared) : [])));

  const filtered = entity.rules.size > 0;
  const stale = new Set(differences.filter(({ declared }) => !declared).map(({ name }) => name));
  // At its first rule, Resource Manager may drop `$Default`, or may only stop listing it. A stand-in keeps messages
  // coming in the one case, and in the other tells the next run that `$Default` has yet to be deleted.
  if (filtered && !port.createsWithRule && [...existing.keys()].every(precedesFiltering)) {
    await put(PENDING_RULE, standIn(entity.rules, existing));
    stale.add(PENDING_RULE);
  }
  await putAll(differences);
  const removesDefault = stale.delete(DEFAULT_RULE) || (filtered && stale.has(PENDING_RULE));
  if (removesDefault) await remove(DEFAULT_RULE);
  await allOrFail([...stale].map(remove));

  // Two releases that update at the same moment may each have deleted the other's rule.
  stale.delete(PENDING_RULE);
  if (stale.size === 0) return;
  const left = (await readRules(management, entity)) ?? new Map();
  if (!filtered && left.size === 0) await put(MATCH_ALL_RULE, { sql: '1=1' });
  await putAll(compareRules(entity.rules, left).filter(({ actual }) => !actual));
}

function precedesFiltering(name: string): boolean {
  return !isOwnRule(name) || name === DEFAULT_RULE || name === MATCH_ALL_RULE;
}

/** Matches no less than the declared rules would take from `$Default`, and as little more as one rule can. */
function standIn(declared: Rules, existing: Rules): RuleDefinition {
  const [only] = declared.size === 1 ? declared.values() : [];
  return { ...(only ?? existing.get(DEFAULT_RULE) ?? { sql: '1=0' }), action: undefined };
}
