import { parseDefinition } from '../../config/definition.js';
import type { Definition } from '../../entities/definitions.js';
import { nameFault } from '../../entities/names.js';
import { propertiesOf } from '../../entities/properties.js';
import { ConfigurationError } from '../../errors/errors.js';
import { standaloneEntity } from '../../topology/build.js';
import type { ProvisioningDifference } from '../../topology/changes.js';
import type { Workspace } from './workspace.js';

export interface CreateRequest {
  readonly kind: 'queue' | 'topic';
  /** Taken as it is: no prefix, no defaults and no customizers. */
  readonly name: string;
  /** Entity options, in any form that configuration takes. */
  readonly properties: Readonly<Record<string, unknown>>;
  readonly binder?: string;
}

export interface Creation {
  /** False where it was there already. Then it is left as it is. */
  readonly created: boolean;
  /** How the one that was there differs from the request. */
  readonly differences: readonly ProvisioningDifference[];
}

/** Bad input is a `ConfigurationError` whose paths are `name` and the names of properties. */
export async function createEntity(workspace: Workspace, request: CreateRequest): Promise<Creation> {
  const { kind, name } = request;
  const binder = workspace.binder(request.binder);
  const { definition, faults } = parseDefinition(kind, request.properties, '');
  const badName = nameFault(kind, name);
  if (badName) faults.unshift({ path: 'name', message: badName });
  const api = workspace.clientsOf(binder.name).managementApi;
  for (const { name: path, apis } of propertiesOf(kind)) {
    if ((definition as Definition)[path] === undefined || apis.includes(api)) continue;
    faults.push({ path, message: 'The management API in use does not carry this. Leave it out.' });
  }
  if (faults.length > 0) throw new ConfigurationError(faults);

  const [outcome] = await workspace.reconciler.apply([
    standaloneEntity(binder.name, { kind, name }, definition, 'create'),
  ]);
  return {
    created: outcome?.change?.action === 'create',
    differences: outcome?.left.map(({ difference }) => difference) ?? [],
  };
}
