import type { ProvisioningMode } from '../../config/resolved.js';
import { ServiceBusBinderError } from '../../errors/errors.js';
import type { Blueprint } from '../../runtime/blueprint.js';
import type { DeclaredEntity, Topology } from '../../topology/topology.js';

/** The lasting entities of a blueprint, all in one mode whatever is configured. Private subscriptions are left out. */
export async function topologyOf(blueprint: Blueprint, mode: ProvisioningMode): Promise<Topology> {
  const { config, customizers, handlers = [] } = blueprint;
  const { buildTopology } = await import('../../topology/build.js');
  return buildTopology({ config, customizers, handledChannels: new Set(handlers.map(({ input }) => input)), mode });
}

/** Those of one binder, or of all. None is refused, since it would pass for a namespace that is in step. */
export async function declaredEntities(
  blueprint: Blueprint,
  mode: ProvisioningMode,
  binder: string | undefined,
): Promise<DeclaredEntity[]> {
  return entitiesOf(await topologyOf(blueprint, mode), binder);
}

export function entitiesOf(topology: Topology, binder: string | undefined): DeclaredEntity[] {
  const entities = topology.entities.filter((entity) => entity.binder === (binder ?? entity.binder));
  if (entities.length > 0) return entities;
  const binders = [...new Set(topology.entities.map((entity) => entity.binder))];
  const message =
    binders.length > 0
      ? `No binding uses that binder. Give --binder with one of: ${binders.join(', ')}.`
      : 'No bindings are declared. Give --config or --module, with a file that has some.';
  throw new ServiceBusBinderError('INVALID_CONFIGURATION', message);
}
