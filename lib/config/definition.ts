import type { Definition, Definitions, EntityKind } from '../entities/definitions.js';
import type { ConfigurationFault } from '../errors/errors.js';
import { entitySchemas } from './entity-schema.js';
import { Faults, type Path } from './faults.js';
import { outlineOf } from './outline.js';
import { check, readTree } from './tree.js';

/** Checks entity options as configuration is checked. The definition holds those that have no fault of their own. */
export function parseDefinition<Kind extends EntityKind>(
  kind: Kind,
  raw: unknown,
  path: string,
): { definition: Definitions[Kind]; faults: ConfigurationFault[] } {
  const faults = new Faults();
  const schema = entitySchemas[kind];
  const definition = check(schema, readTree(outlineOf(schema), raw, [], faults), [], faults);
  checkCombination(definition, [], faults);
  return {
    definition,
    faults: faults.list.map((fault) => ({ ...fault, path: [path, fault.path].filter(Boolean).join('.') })),
  };
}

/** Reports entity options that the service refuses together. */
export function checkCombination(definition: Definition, path: Path, faults: Faults): void {
  if (definition.enableExpress && definition.requiresDuplicateDetection) {
    faults.add([...path, 'enableExpress'], 'An express entity cannot have requiresDuplicateDetection. Turn one off.');
  }
}
