import type { Faults, Path } from './faults.js';
import { outlineOf } from './outline.js';
import {
  DEFAULT_BINDER,
  type ProvisioningMode,
  type ResolvedBinder,
  type ResolvedConnection,
  type ResourceManagerSettings,
} from './resolved.js';
import { binderSchema, type BinderSettings } from './schema.js';
import { check, isTree, merge, type Tree, treeAt } from './tree.js';
import { flag } from './values.js';

export interface Binder {
  readonly resolved: ResolvedBinder;
  readonly mode: ProvisioningMode;
  /** The one entity that the connection string is for. */
  readonly entityPath: string | undefined;
}

export interface BinderRules {
  /** Every binder is the embedded broker, whatever its connection says. */
  readonly forceLocal: boolean;
  readonly isProduction: boolean;
  /** Something uses the top-level connection. */
  readonly needsDefault: boolean;
}

const CONNECTION_KEYS = ['connectionString', 'namespace', 'local'] as const;

function choicesIn(binder: Tree): string[] {
  return CONNECTION_KEYS.filter((key) =>
    key === 'local' ? flag.safeParse(binder.local).data === true : binder[key] !== undefined,
  );
}

/** Takes out of the earlier source each connection for which the later one makes its own choice. */
export function replaceConnections(earlier: Tree, later: Tree): void {
  const places = [[], ...Object.keys(treeAt(later, 'binders')).map((name) => ['binders', name])];
  for (const place of places) {
    const [replaced, binder] = [treeAt(earlier, ...place), treeAt(later, ...place)];
    // `process.env.X ?? ''` is no choice of connection.
    for (const key of CONNECTION_KEYS) if (typeof binder[key] === 'string' && !binder[key].trim()) delete binder[key];
    if (choicesIn(binder).length > 0) for (const key of CONNECTION_KEYS) delete replaced[key];
  }
}

export function resolveBinders(tree: Tree, rules: BinderRules, faults: Faults): Map<string, Binder> {
  const binders = new Map<string, Binder>();
  const others = Object.entries(treeAt(tree, 'binders'));
  const hasOwnPlace = choicesIn(tree).length > 0 || treeAt(tree, 'provisioning').resourceManager !== undefined;
  if (rules.needsDefault || hasOwnPlace || others.length === 0) {
    binders.set(DEFAULT_BINDER, resolveBinder(DEFAULT_BINDER, tree, [], rules, faults));
  } else {
    check(binderSchema, tree, [], faults);
  }

  const { credential, transport, silenceTimeout } = tree;
  const { mode, maxInFlight, timeout } = treeAt(tree, 'provisioning');
  const inherited = { credential, transport, silenceTimeout, provisioning: { mode, maxInFlight, timeout } };
  for (const [name, own] of others) {
    const path = ['binders', name];
    if (name === DEFAULT_BINDER) {
      faults.add(
        path,
        'The top-level keys are the binder of this name. Move these keys there, or choose another name.',
      );
    } else {
      binders.set(name, resolveBinder(name, merge(outlineOf(binderSchema), inherited, own), path, rules, faults));
    }
  }
  return binders;
}

function resolveBinder(name: string, tree: unknown, path: Path, rules: BinderRules, faults: Faults): Binder {
  if (rules.forceLocal) moveToEmbeddedBroker(treeAt(tree));
  const choices = choicesIn(treeAt(tree));
  const settings = check(binderSchema, tree, path, faults);
  if (choices.length > 1) {
    faults.add([...path, choices[1] ?? ''], `${choices.join(' and ')} each choose a connection. Keep one.`);
  } else if (choices.length === 0 && isTree(tree) && !faults.has([...path, 'local'])) {
    const variable = name === DEFAULT_BINDER ? ' (or SERVICE_BUS_CONNECTION_STRING)' : '';
    faults.add(
      [...path, 'connectionString'],
      `No connection is set. Give connectionString${variable}, or namespace for Entra ID, or local: true in development.`,
    );
  }
  if (settings.local && rules.isProduction && !rules.forceLocal) {
    faults.add(
      [...path, 'local'],
      'The embedded broker keeps messages in memory, so NODE_ENV=production refuses it. Give connectionString or namespace.',
    );
  }

  const { mode, endpoint, maxInFlight, timeout } = settings.provisioning;
  const resourceManager = resolveResourceManager(settings, [...path, 'provisioning', 'resourceManager'], faults);
  const resolved: ResolvedBinder = {
    name,
    connection: connectionOf(settings),
    credential: settings.credential,
    transport: settings.transport,
    silenceTimeout: settings.silenceTimeout,
    provisioning: { resourceManager, endpoint, maxInFlight, timeout },
  };
  return { resolved, mode, entityPath: settings.connectionString?.entityPath };
}

/** Replaces all that says where the namespace is, which tests and exports often lack the variables for. */
function moveToEmbeddedBroker(binder: Tree): void {
  for (const key of ['connectionString', 'namespace', 'credential']) delete binder[key];
  binder.local = true;
  const provisioning = treeAt(binder, 'provisioning');
  delete provisioning.endpoint;
  provisioning.resourceManager &&= { subscriptionId: 'local', resourceGroup: 'local' };
}

function connectionOf({ connectionString, namespace }: BinderSettings): ResolvedConnection {
  if (connectionString) return { kind: 'connectionString', connectionString: connectionString.text };
  return namespace === undefined ? { kind: 'local' } : { kind: 'namespace', host: namespace };
}

function resolveResourceManager(
  settings: BinderSettings,
  path: Path,
  faults: Faults,
): ResourceManagerSettings | undefined {
  const { resourceManager } = settings.provisioning;
  if (!resourceManager) return undefined;
  const missing = (['subscriptionId', 'resourceGroup'] as const).filter(
    (key) => resourceManager[key] === undefined && !faults.has([...path, key]),
  );
  if (missing.length > 0) {
    faults.add(
      path,
      `It lacks ${missing.join(' and ')}. Complete it, or remove it to provision through the administration client.`,
    );
  }
  return resourceManager as ResourceManagerSettings;
}
