import { createHash } from 'node:crypto';
import { type EntityProperty, propertiesOf } from '../../entities/properties.js';
import { ServiceBusBinderError } from '../../errors/errors.js';
import type { Blueprint } from '../../runtime/blueprint.js';
import { findLoops, type Prerequisites, prerequisitesOf } from '../../topology/order.js';
import type { ConsumerSource } from '../../topology/routes.js';
import { type DeclaredEntity, labelOf } from '../../topology/topology.js';

export interface ExportInput {
  readonly blueprint: Blueprint;
  readonly binder: string;
  /** Those of that binder. */
  readonly entities: readonly DeclaredEntity[];
  readonly sources: ReadonlyMap<string, readonly ConsumerSource[]>;
  /** Hears of what the format cannot say as it is declared. */
  readonly warn: (message: string) => void;
}

/** Gives the lines of a file. */
export type Exporter = (input: ExportInput) => string[];

const HEADING = 'Written by "service-bus-binder export". Change the bindings and export again.';
const DEFAULT_RULE_NOTE = [
  'A subscription is born with the match-all rule $Default, which a template cannot remove.',
  'After deploying, run "service-bus-binder plan", and "apply" if it shows that rule.',
];

const LONGEST_IDENTIFIER = 80;

/** The comment at the head of a template. */
export function notesFor(entities: readonly DeclaredEntity[]): string[] {
  return [HEADING, ...(entities.some(({ rules }) => rules.size > 0) ? DEFAULT_RULE_NOTE : [])];
}

/**
 * A name for the thing at this path, which depends on nothing else: Terraform destroys a resource whose name changes.
 * Characters that match `unsafe` become `_`, and a hash then keeps `a.b` apart from `a/b`.
 */
export function identifier(path: readonly (string | undefined)[], unsafe: RegExp): string {
  const parts = path.flatMap((part) => part?.toLowerCase() ?? []);
  const plain = parts.map((part) => part.replace(unsafe, '_')).join('_');
  if (plain.length <= LONGEST_IDENTIFIER && parts.every((part) => part.search(unsafe) < 0)) return plain;
  return `${plain.slice(0, LONGEST_IDENTIFIER)}_${createHash('sha256').update(parts.join('\n')).digest('hex').slice(0, 8)}`;
}

/** The declared properties that Resource Manager carries. */
export function resourceManagerProperties(
  entity: DeclaredEntity,
  warn: ExportInput['warn'],
): Partial<Record<EntityProperty['name'], unknown>> {
  const declared = propertiesOf(entity.kind).filter(({ name }) => entity.definition[name] !== undefined);
  return Object.fromEntries(
    declared.flatMap(({ name, apis }) => {
      if (apis.includes('resourceManager')) return [[name, entity.definition[name]]];
      warn(`Left out ${name} of ${labelOf(entity)}: Resource Manager does not carry it.`);
      return [];
    }),
  );
}

/** What each entity forwards to, and so has to wait for. Refuses what no deployment could create. */
export function checkDeployable(entities: readonly DeclaredEntity[]): Prerequisites {
  for (const entity of entities) {
    for (const rule of entity.rules.values()) {
      const headers = Object.entries(('correlation' in rule && rule.correlation.applicationProperties) || {});
      const [header, value] = headers.find(([, each]) => typeof each !== 'string') ?? [];
      if (header === undefined) continue;
      const problem = `Resource Manager carries only text in a correlation filter, which never matches a ${typeof value}`;
      throw refusal(entity, `${problem}. Write the sql rule "[${header}] = ${value}".`);
    }
  }
  const prerequisites = prerequisitesOf(entities);
  const [loop] = findLoops(prerequisites);
  if (loop) throw refusal(loop, 'Its forwarding leads back to itself, and a target must exist first. Break the loop.');
  return new Map(
    [...prerequisites].map(([entity, needed]) => [
      entity,
      [...new Set(needed)].filter(({ kind, name }) => kind !== 'topic' || name !== entity.topic),
    ]),
  );
}

function refusal(entity: DeclaredEntity, reason: string): Error {
  return new ServiceBusBinderError('INVALID_CONFIGURATION', `Cannot export ${labelOf(entity)}. ${reason}`);
}

export function definedEntries(record: object): [string, unknown][] {
  return Object.entries(record).filter(([, value]) => value !== undefined);
}

export function indent(lines: readonly string[]): string[] {
  return lines.map((line) => line && `  ${line}`);
}
