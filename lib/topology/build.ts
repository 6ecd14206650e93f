import type { ProvisioningMode, ResolvedBinding, ResolvedConfig } from '../config/resolved.js';
import type { Definition } from '../entities/definitions.js';
import { FORWARDING } from '../entities/properties.js';
import { ConfigurationError, type ConfigurationFault } from '../errors/errors.js';
import { entityFaults } from './checks.js';
import { customize } from './customize.js';
import type { EntityCustomizer } from './customizers.js';
import { declare } from './declare.js';
import type { Draft } from './drafts.js';
import { retryQueueDefaults, withoutUnsafe } from './retry-queue.js';
import type { DeclaredEntity, EntityAddress, Topology } from './topology.js';

/** The shortest that the service allows. The consumer keeps its subscription alive. */
const PRIVATE_IDLE_TIME = 'PT5M';

export interface TopologyInput {
  readonly config: ResolvedConfig;
  readonly handledChannels?: ReadonlySet<string>;
  readonly customizers?: readonly EntityCustomizer[];
  /** Whether a topic consumer with no group gets its subscription. Only a process that will consume wants that. */
  readonly privateSubscriptions?: boolean;
  /** Replaces the mode of every binding. */
  readonly mode?: ProvisioningMode;
  /** Replaces the configured bindings. */
  readonly bindings?: readonly ResolvedBinding[];
}

/** Declares and customizes, with no I/O of its own. Throws a `ConfigurationError` with every fault. */
export async function buildTopology(input: TopologyInput): Promise<Topology> {
  const { config, customizers = [], handledChannels = new Set(), privateSubscriptions = false, mode } = input;
  const bindings = (input.bindings ?? [...config.bindings.values()]).map((binding) =>
    mode ? { ...binding, provisioningMode: mode } : binding,
  );
  const faults: ConfigurationFault[] = [];
  const { drafts, sources } = declare(
    { bindings, prefix: config.prefix, handledChannels, privateSubscriptions },
    faults,
  );

  // Retry queues come last, since they take after entities that are already customized.
  const ordered = drafts.toSorted((a, b) => Number(a.role === 'retry') - Number(b.role === 'retry'));
  for (const draft of ordered) {
    const defaults: Definition = config.entityDefaults[draft.kind];
    const { retries, definition: own } = draft;
    const base = retries
      ? retryQueueDefaults(defaults, retries.topic.definition, retries.subscription.definition)
      : defaults;
    // Neither defaults nor a customizer meant for durable subscriptions may keep a private one for ever.
    const fixed = draft.role === 'private' && { autoDeleteOnIdle: own.autoDeleteOnIdle ?? PRIVATE_IDLE_TIME };
    const customized = await customize(draft, { ...base, ...own, ...fixed }, customizers, faults);
    draft.definition = retries ? withoutUnsafe(customized) : { ...customized, ...fixed };
    const viaResourceManager = config.binders.get(draft.binder)?.provisioning.resourceManager !== undefined;
    faults.push(...entityFaults(draft, viaResourceManager ? 'resourceManager' : 'administration'));
  }
  if (faults.length > 0) throw new ConfigurationError(faults);
  return { entities: ordered.map((draft) => finish(draft, config.prefix)), sources };
}

/** An entity that no binding declares. Its name and its definition are taken as they are. */
export function standaloneEntity(
  binder: string,
  address: EntityAddress,
  definition: Definition,
  mode: ProvisioningMode,
): DeclaredEntity {
  return {
    ...address,
    binder,
    role: 'bound',
    mode,
    bindings: [],
    definition,
    rules: new Map(),
    ownsRules: false,
    receivedWithoutSessions: false,
  };
}

function finish(draft: Draft, prefix: string): DeclaredEntity {
  const { binder, role, mode, rules, retries } = draft;
  const definition = { ...draft.definition };
  for (const name of FORWARDING) definition[name] &&= prefix + definition[name];
  return {
    ...addressOf(draft, prefix),
    binder,
    role,
    mode,
    bindings: [...draft.bindings],
    definition,
    rules: rules ?? new Map(),
    ownsRules: rules !== undefined,
    receivedWithoutSessions: draft.plainFor !== undefined || role === 'retry',
    ...(retries && { retries: addressOf(retries.subscription, prefix) }),
  };
}

function addressOf({ kind, name, topic }: Draft, prefix: string): EntityAddress {
  return topic === undefined ? { kind, name: prefix + name } : { kind, name, topic: prefix + topic };
}
