import type { ProvisioningMode } from '../../config/resolved.js';
import type { Blueprint } from '../../runtime/blueprint.js';
import { buildTopology } from '../../topology/build.js';
import type { Topology } from '../../topology/topology.js';

/** The lasting entities of a blueprint, all in one mode whatever is configured. Private subscriptions are left out. */
export function topologyOf(
  { config, customizers, handlers = [] }: Blueprint,
  mode: ProvisioningMode,
): Promise<Topology> {
  return buildTopology({ config, customizers, handledChannels: new Set(handlers.map(({ input }) => input)), mode });
}
