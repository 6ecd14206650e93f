// Once another rule has been put through the resource manager, Azure no longer lists the match-all `$Default`.
import { DEFAULT_RULE_NAME } from '../core/descriptions/names.js';
import { type Collection, isRule, type Member } from '../http/collections.js';
import type { ArmDefaultRule } from '../http/exchange.js';

const hidden = new WeakSet<Member>();

export function afterRulePut(rules: Collection, put: Member, reading: ArmDefaultRule): void {
  const rule = rules.find(DEFAULT_RULE_NAME);
  if (!rule || rule === put || !isRule(rule)) return;
  if (rule.description.filter.kind !== 'true' || rule.description.action) return;
  if (reading === 'removed') rules.delete(DEFAULT_RULE_NAME);
  if (reading === 'hidden') hidden.add(rule);
}

/** A hidden rule still matches, and can be deleted or replaced. */
export function isVisible(member: Member): boolean {
  return !hidden.has(member);
}
