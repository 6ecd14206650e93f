import { ENTITY_KINDS } from '../entities/properties.js';
import type { Log } from '../telemetry/log.js';
import { describeChange, describeDifference } from '../topology/describe.js';
import { labelOf } from '../topology/topology.js';
import type { Outcome } from './apply.js';
import { capped } from './provisioning-error.js';

const MOST_CREATIONS_NAMED = 12;

/** Logs what a run did, and what it left alone, in a few lines however many entities there are. */
export function report(outcomes: readonly Outcome[], log: Log): void {
  const changes = outcomes.flatMap(({ change }) => change ?? []);
  const created = changes.filter(({ action }) => action === 'create');
  if (created.length > MOST_CREATIONS_NAMED) log.log(`Created ${countByKind(created)}`);
  else for (const change of created) log.log(`Created ${describeChange(change)}`);

  const updated = changes.filter(({ action }) => action === 'update');
  for (const line of capped(updated.map((change) => `Updated ${describeChange(change)}`))) log.log(line);
  for (const line of capped(outcomes.flatMap(warningsOf))) log.warn(line);

  const inStep = outcomes.filter(({ change, left }) => !change && left.length === 0).map(({ entity }) => entity);
  if (inStep.length > 0) log.log(`In step: ${countByKind(inStep)}`);
}

/** What an operator should know of an entity that provisioning has finished with. */
export function warningsOf({ entity, actual, left, wasBrieflyUnfiltered }: Outcome): string[] {
  const label = labelOf(entity);
  const warnings = left.flatMap(({ reason }) => (reason ? `Left ${label} as it is: ${reason}` : []));
  const mendable = left.filter(({ reason }) => !reason).map(({ difference }) => describeDifference(difference));
  if (mendable.length > 0) {
    warnings.push(`Left ${label} as it is: ${mendable.join('; ')}. The provisioning mode "update" would mend that.`);
  }
  if (actual.rules?.size === 0 && entity.rules.size === 0) {
    warnings.push(`The ${label} has no rules, so it gets no messages. Add a rule to it, or declare a selector.`);
  }
  if (wasBrieflyUnfiltered) {
    warnings.push(
      `The ${label} may hold messages that its filter rejects, if any were sent just as it was created: Resource Manager adds rules only afterwards. The administration client has no such gap.`,
    );
  }
  return warnings;
}

function countByKind(entities: readonly { kind: string }[]): string {
  return ENTITY_KINDS.flatMap((kind) => {
    const count = entities.filter((entity) => entity.kind === kind).length;
    return count === 0 ? [] : `${count} ${kind}${count === 1 ? '' : 's'}`;
  }).join(', ');
}
