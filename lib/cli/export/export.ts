import type { Blueprint } from '../../runtime/blueprint.js';
import { findBinder } from '../actions/binder.js';
import { entitiesOf, topologyOf } from '../actions/declared.js';
import { toBicep } from './bicep.js';
import { toEmulator } from './emulator.js';
import type { Exporter } from './exporter.js';
import { toMermaid } from './mermaid.js';
import { toTerraform } from './terraform.js';

const EXPORTERS = {
  bicep: toBicep,
  terraform: toTerraform,
  emulator: toEmulator,
  mermaid: toMermaid,
} satisfies Record<string, Exporter>;

export type ExportFormat = keyof typeof EXPORTERS;

/** The lines of a file that describes one binder's entities. */
export async function exportEntities(
  blueprint: Blueprint,
  { format, binder: chosen }: { readonly format: ExportFormat; readonly binder?: string },
  warn: (message: string) => void,
): Promise<string[]> {
  const binder = findBinder(blueprint.config, chosen).name;
  const topology = await topologyOf(blueprint, 'off');
  const entities = entitiesOf(topology, binder);
  const others = new Set(topology.entities.map((entity) => entity.binder).filter((name) => name !== binder));
  for (const other of chosen === undefined ? others : []) {
    warn(`Left out the entities of another namespace. Export them with --binder ${other}.`);
  }
  return EXPORTERS[format]({ blueprint, binder, entities, sources: topology.sources, warn });
}
