import { ENTITY_KINDS } from '../entities/properties.js';
import type { Log } from '../telemetry/log.js';
import { replaceConnections, resolveBinders } from './binders.js';
import { checkDefinition, checkGroups } from './binding-checks.js';
import { resolveBinding, type Surroundings } from './bindings.js';
import { EMPTY, Faults } from './faults.js';
import { outlineOf } from './outline.js';
import { DEFAULT_BINDER, type ResolvedBinding, type ResolvedConfig } from './resolved.js';
import { configSchema, sharedSchema, type SharedSettings } from './schema.js';
import { check, isTree, merge, newTree, readTree, type Tree, treeAt, valueAt } from './tree.js';
import { readVariables, type Variables } from './variables.js';

/** Where configuration comes from. Later wins: `config`, `variables`, `options`. */
export interface ConfigSources {
  /** The value of the `serviceBus` key. */
  readonly config?: unknown;
  /** The whole environment. */
  readonly variables?: Variables;
  readonly options?: unknown;
  /** Makes every binder the embedded broker, so that no connection is needed: for tests, and for work done offline. */
  readonly connection?: 'local';
}

/** Merges and checks the configuration. Throws one `ConfigurationError` with every fault. */
export function resolveConfig(sources: ConfigSources, log: Log): ResolvedConfig {
  const faults = new Faults();
  const tree = mergeSources(sources, faults, log);
  const shared = check(sharedSchema, tree, [], faults);
  checkDefaults(shared, faults);

  const written = Object.entries(treeAt(tree, 'bindings'));
  const usesDefault = ([, own]: [string, unknown]): boolean =>
    (valueAt(own, ['binder']) ?? DEFAULT_BINDER) === DEFAULT_BINDER;
  const binders = resolveBinders(
    tree,
    {
      forceLocal: sources.connection === 'local',
      isProduction: sources.variables?.NODE_ENV?.trim().toLowerCase() === 'production',
      needsDefault: shared.dynamicDestinations || written.some(usesDefault),
    },
    faults,
  );

  const { producer, consumer } = treeAt(tree, 'defaults');
  const around: Surroundings = { shared, binders, inherited: newTree({ producer, consumer }) };
  const bindings = new Map<string, ResolvedBinding>();
  for (const [name, own] of written) {
    const binding = resolveBinding(name, own, around, faults);
    if (binding) bindings.set(name, binding);
  }
  if (shared.dynamicDestinations) checkDynamicDestinations(around, faults);
  faults.throwIfAny();

  const { queue, topic, subscription } = shared.defaults;
  return {
    binders: new Map([...binders].map(([name, { resolved }]) => [name, resolved])),
    bindings,
    prefix: shared.prefix,
    entityDefaults: { queue, topic, subscription },
    dynamicBinding: shared.dynamicDestinations ? (name) => dynamicBinding(name, around) : undefined,
    shutdownTimeout: shared.shutdownTimeout,
    codecs: shared.codecs,
  };
}

function mergeSources({ config, variables = {}, options }: ConfigSources, faults: Faults, log: Log): Tree {
  const root = outlineOf(configSchema);
  const earlier = readTree(root, config ?? null, [], faults);
  const later = readTree(root, options ?? null, [], faults);
  let tree = newTree();
  for (const source of [earlier, readVariables(root, variables, { earlier, later }, faults, log), later]) {
    if (isTree(source)) {
      replaceConnections(tree, source);
      tree = merge(root, tree, source) as Tree;
    } else {
      faults.add([], 'Give an object with keys such as connectionString and bindings.');
    }
  }
  for (const path of faults.blanks) if (valueAt(tree, path) === undefined) faults.add(path, EMPTY);
  for (const key of ['binders', 'bindings']) {
    if (tree[key] !== undefined && !isTree(tree[key])) faults.add([key], 'Write a map here, with a name as each key.');
  }
  return tree;
}

function checkDefaults({ defaults, prefix }: SharedSettings, faults: Faults): void {
  for (const kind of ENTITY_KINDS) checkDefinition(defaults[kind], prefix, ['defaults', kind], faults);
  checkGroups(defaults.producer?.requiredGroups ?? {}, prefix, ['defaults', 'producer', 'requiredGroups'], faults);
}

function checkDynamicDestinations({ shared: { defaults }, binders }: Surroundings, faults: Faults): void {
  const report = (message: string): void => faults.add(['dynamicDestinations'], message);
  const mode = binders.get(DEFAULT_BINDER)?.mode;
  if (mode === 'off' || mode === 'verify') {
    report(`Provisioning mode ${mode} creates nothing. Set provisioning.mode to create or update, or turn this off.`);
  }
  const hasGroups = Object.keys(defaults.producer?.requiredGroups ?? {}).length > 0;
  if (hasGroups || faults.has(['defaults', 'entityType']) || faults.has(['defaults', 'producer'])) return;
  if (defaults.entityType === undefined) report('Set defaults.entityType, to say what an undeclared name becomes.');
  if (defaults.entityType === 'topic') {
    report('A new topic has no subscription, and would drop every message. Set defaults.producer.requiredGroups.');
  }
}

function dynamicBinding(name: string, around: Surroundings): ResolvedBinding {
  const faults = new Faults();
  const binding = resolveBinding(name, newTree(), around, faults);
  faults.throwIfAny();
  return binding as ResolvedBinding;
}
