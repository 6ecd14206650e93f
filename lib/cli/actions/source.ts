import { readConfigFile } from '../../config/file.js';
import { resolveConfig } from '../../config/resolve.js';
import { DEFAULT_BINDER, type ResolvedBinder } from '../../config/resolved.js';
import { ServiceBusBinderError } from '../../errors/errors.js';
import { type Blueprint, checkBlueprint } from '../../runtime/blueprint.js';
import type { Log } from '../../telemetry/log.js';

/** Where the bindings come from. With neither, `SERVICE_BUS_*` variables are all there is. */
export interface SourceFlags {
  readonly config?: string;
  readonly module?: string;
}

/** Says where the default binder's namespace is, in place of all that the source says about that. */
export interface ConnectionFlags {
  readonly connectionString?: string;
  readonly namespace?: string;
  readonly resourceGroup?: string;
  readonly subscriptionId?: string;
}

/** Reads what is declared, for work that needs no connection. */
export function readOffline(flags: SourceFlags, log: Log): Promise<Blueprint> {
  return read(flags, {}, true, log);
}

/** Reads what is declared, and where its namespaces are. */
export async function readConnected(flags: SourceFlags & ConnectionFlags, log: Log): Promise<Blueprint> {
  const chosen = binderOf(flags, log);
  if (!chosen) return read(flags, {}, false, log);
  // As variables too, since a source that names no connection of its own would be refused.
  const variables = {
    SERVICE_BUS_CONNECTION_STRING: flags.connectionString ?? '',
    SERVICE_BUS_NAMESPACE: flags.namespace ?? '',
    SERVICE_BUS_LOCAL: '',
  };
  const blueprint = await read(flags, variables, false, log);
  const configured = blueprint.config.binders.get(DEFAULT_BINDER) ?? chosen;
  const { resourceManager, endpoint } = chosen.provisioning;
  const binders = new Map(blueprint.config.binders).set(DEFAULT_BINDER, {
    ...configured,
    connection: chosen.connection,
    // Left as configured, these would send management calls to another namespace than the flags name.
    provisioning: { ...configured.provisioning, resourceManager, endpoint },
  });
  return { ...blueprint, config: { ...blueprint.config, binders } };
}

async function read(
  { config, module }: SourceFlags,
  variables: Record<string, string>,
  isOffline: boolean,
  log: Log,
): Promise<Blueprint> {
  if (module !== undefined) {
    Object.assign(process.env, variables);
    const blueprint = await (await import('./nest-module.js')).readModule(module, isOffline);
    checkBlueprint(blueprint);
    return blueprint;
  }
  const written = config === undefined ? undefined : readConfigFile(config);
  const connection = isOffline ? 'local' : undefined;
  return { config: resolveConfig({ config: written, variables: { ...process.env, ...variables }, connection }, log) };
}

function binderOf(flags: ConnectionFlags, log: Log): ResolvedBinder | undefined {
  const { connectionString, namespace, resourceGroup, subscriptionId } = flags;
  const usesResourceManager = resourceGroup !== undefined || subscriptionId !== undefined;
  if (connectionString === undefined && namespace === undefined) {
    if (!usesResourceManager) return undefined;
    throw new ServiceBusBinderError('INVALID_VALUE', 'Resource Manager also needs the namespace. Add --namespace.');
  }
  const provisioning = usesResourceManager ? { resourceManager: { resourceGroup, subscriptionId } } : {};
  return resolveConfig({ options: { connectionString, namespace, provisioning } }, log).binders.get(DEFAULT_BINDER);
}
