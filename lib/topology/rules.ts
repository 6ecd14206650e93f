import { createHash } from 'node:crypto';
import type { ResolvedConsumer } from '../config/resolved.js';
import type { RuleDefinition } from '../entities/definitions.js';
import type { Rules } from './topology.js';

// These names are a stored format: every later release must recognise them.

/** The match-all rule with which the service creates a subscription. */
export const DEFAULT_RULE = '$Default';
/** Matches all once a filter is withdrawn. `$Default` cannot: a replica that still has the filter would delete it. */
export const MATCH_ALL_RULE = 'binder-all';
/** Stands while `$Default` is being replaced through Resource Manager, so that unfinished work can be seen. */
export const PENDING_RULE = 'binder-pending';

const OWN_PREFIX = 'binder-';
const LABEL_LENGTH = 30;
const HASH_LENGTH = 12;

/** One rule that is not as declared. */
export interface RuleDifference {
  readonly name: string;
  readonly declared: RuleDefinition | undefined;
  readonly actual: RuleDefinition | undefined;
  /** Whether `create` mends it too, and not only `update`. */
  readonly onCreate: boolean;
}

/** A consumer's rules under their stored names. A name holds a hash of the rule, so an edited rule is a new rule. */
export function rulesOf({ selectorSql, rules }: Pick<ResolvedConsumer, 'selectorSql' | 'rules'>): Rules {
  const labelled = [...rules];
  if (selectorSql !== undefined) labelled.unshift(['selector', { sql: selectorSql }]);
  return new Map(
    labelled.map(([label, rule]) => {
      const name = label.toLowerCase();
      const hash = createHash('sha256')
        .update(`${name}\n${canonical(rule)}`)
        .digest('hex');
      return [`${OWN_PREFIX}${name.slice(0, LABEL_LENGTH)}-${hash.slice(0, HASH_LENGTH)}`, rule];
    }),
  );
}

export function isOwnRule(name: string): boolean {
  return name === DEFAULT_RULE || name.startsWith(OWN_PREFIX);
}

/** The name under which a rule that was read is looked up. The service may answer in another letter case. */
export function storedRuleName(spelling: string): string {
  const name = spelling.toLowerCase();
  return name === '$default' || name === '%24default' ? DEFAULT_RULE : name;
}

/** How the module's own rules differ from those declared. Rules of others are never mentioned. */
export function compareRules(declared: Rules, actual: Rules): RuleDifference[] {
  const filtered = declared.size > 0;
  const wanted = filtered ? declared : unfilteredRules(actual);
  const differences: RuleDifference[] = [];
  for (const [name, rule] of wanted) {
    const found = actual.get(name);
    if (found && canonical(found) === canonical(rule)) continue;
    differences.push({ name, declared: rule, actual: found, onCreate: !found });
  }
  for (const [name, rule] of actual) {
    if (!isOwnRule(name) || wanted.has(name)) continue;
    const isStopgap = name === DEFAULT_RULE || name === PENDING_RULE;
    differences.push({ name, declared: undefined, actual: rule, onCreate: filtered && isStopgap });
  }
  return differences;
}

/** With no filter declared, a match-all rule is added only where nothing but a withdrawn filter decides. */
function unfilteredRules(actual: Rules): Rules {
  const kept = [...actual].filter(([name]) => name === DEFAULT_RULE || name === MATCH_ALL_RULE);
  const onlyWithdrawn = kept.length === 0 && actual.size > 0 && [...actual.keys()].every(isOwnRule);
  return new Map(onlyWithdrawn ? [[MATCH_ALL_RULE, { sql: '1=1' }]] : kept);
}

/** A rule on one line, for people. */
export function describeRule(rule: RuleDefinition): string {
  const filter = 'sql' in rule ? rule.sql : JSON.stringify(rule.correlation);
  return rule.action === undefined ? filter : `${filter} then ${rule.action}`;
}

/** The same for a rule as it is typed and as it is read back: XML changes line ends, and order means nothing. */
function canonical(rule: RuleDefinition): string {
  const text = (sql = ''): string => sql.trim().replaceAll(/\r\n?/g, '\n');
  if ('sql' in rule) return JSON.stringify([text(rule.sql), text(rule.action)]);
  const { applicationProperties = {}, ...fields } = rule.correlation;
  return JSON.stringify([sortedEntries(fields), sortedEntries(applicationProperties), text(rule.action)]);
}

function sortedEntries(record: object): [string, unknown][] {
  return Object.entries(record)
    .filter(([, value]) => value !== undefined)
    .sort(([a], [b]) => (a < b ? -1 : 1));
}
