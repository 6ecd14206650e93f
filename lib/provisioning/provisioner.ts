import type { ResolvedBinding, ResolvedConfig } from '../config/resolved.js';
import type { NamespaceClients } from '../connection/namespace-clients.js';
import { once } from '../connection/once.js';
import { toError } from '../errors/errors.js';
import type { Log } from '../telemetry/log.js';
import { buildTopology } from '../topology/build.js';
import type { ProvisioningPlan } from '../topology/changes.js';
import type { EntityCustomizer } from '../topology/customizers.js';
import type { ConsumerSource, EntityTraits } from '../topology/routes.js';
import { keyOf, labelOf, type DeclaredEntity, type Topology } from '../topology/topology.js';
import type { Outcome } from './apply.js';
import { ProvisioningError } from './provisioning-error.js';
import { Reconciler } from './reconciler.js';
import { report } from './report.js';

/** Shutdown does not wait long, since a private subscription also deletes itself. */
const REMOVAL_TIMEOUT = 3000;

export interface ProvisionerInput {
  readonly config: ResolvedConfig;
  readonly handledChannels: ReadonlySet<string>;
  readonly customizers: readonly EntityCustomizer[];
  readonly clients: ReadonlyMap<string, NamespaceClients>;
  readonly log: Log;
}

/** Keeps the entities of one running application. */
export class Provisioner {
  private readonly reconciler: Reconciler;
  private readonly declared: ReadonlyMap<string, DeclaredEntity>;
  private readonly traits = new Map<string, EntityTraits>();
  private readonly dynamic = new Map<string, () => Promise<void>>();
  /** The private subscriptions that this process has made, and not yet removed. */
  private readonly held = new Set<DeclaredEntity>();
  private readonly closing = new AbortController();

  private constructor(
    private readonly input: ProvisionerInput,
    private readonly topology: Topology,
  ) {
    this.reconciler = new Reconciler(input.config.binders, input.clients, input.log, {
      stop: this.closing.signal,
      withoutRights: 'With only Send or Listen rights, set provisioning.mode to off.',
    });
    this.declared = new Map(topology.entities.map((entity) => [keyOf(entity.binder, entity), entity]));
  }

  /** Declares and customizes, with no I/O. Throws a `ConfigurationError` with every fault. */
  static async create(input: ProvisionerInput): Promise<Provisioner> {
    return new Provisioner(input, await buildTopology({ ...input, privateSubscriptions: true }));
  }

  /** How the namespaces differ now from what is declared. Private subscriptions are no part of that. */
  plan(): Promise<ProvisioningPlan> {
    return this.reconciler.plan(this.topology.entities.filter(({ role }) => role !== 'private'));
  }

  /** Provisions once, however often it is called, and resolves to what was done. A failed run may be tried again. */
  readonly provision: () => Promise<ProvisioningPlan> = once(async () => {
    const outcomes = await this.apply(this.topology.entities);
    return { changes: outcomes.flatMap(({ change }) => change ?? []) };
  });

  sourcesOf(channel: string): readonly ConsumerSource[] {
    return this.topology.sources.get(channel) ?? [];
  }

  /** Creates, once, the entities of a name that no binding declares. */
  provisionDynamic(binding: ResolvedBinding): Promise<void> {
    const key = keyOf(binding.binder, binding);
    const run = this.dynamic.get(key) ?? once(() => this.applyDynamic(binding));
    this.dynamic.set(key, run);
    return run();
  }

  /** `entity` is the name of a queue or topic, with the prefix. */
  traitsOf(binder: string, entity: string): EntityTraits | undefined {
    return this.traits.get(keyOf(binder, { name: entity }));
  }

  /** Creates a private subscription again, with its rules, after it expired. */
  async restorePrivateSubscription(channel: string, source: ConsumerSource): Promise<void> {
    const binder = this.input.config.bindings.get(channel)?.binder ?? '';
    const entity = this.declared.get(keyOf(binder, { name: source.subscription ?? '', topic: source.entity }));
    if (entity && this.held.has(entity)) await this.apply([entity]);
  }

  /** Never rejects: what cannot be removed deletes itself when it has been idle. */
  async removePrivateSubscriptions(): Promise<void> {
    const held = [...this.held];
    this.held.clear();
    await this.reconciler.removePrivate(held, REMOVAL_TIMEOUT).catch((error: unknown) => {
      const cause = toError(toError(error).cause ?? error).message;
      this.input.log.warn(`Could not remove ${held.map(labelOf).join(', ')}, which will expire instead: ${cause}`);
    });
  }

  /** Ends whatever is still being provisioned, which would keep the process alive. Call it after the last send. */
  close(): void {
    this.closing.abort();
  }

  private async applyDynamic(binding: ResolvedBinding): Promise<void> {
    const { config, customizers } = this.input;
    const { entities } = await buildTopology({ config, customizers, bindings: [binding] });
    // Where the name is a binding's destination, that binding says what the entity is like, and `defaults` do not.
    const [destination] = entities;
    const declared = destination && this.declared.get(keyOf(destination.binder, destination));
    if (!destination || declared?.kind === destination.kind) {
      await this.provision();
    } else if (declared) {
      throw new ProvisioningError([
        `${labelOf(destination)}: That is the ${declared.kind} of the channel "${declared.bindings[0]}". Send to that channel.`,
      ]);
    } else {
      await this.apply(entities);
    }
  }

  /** Logs what was done even where the run then fails. */
  private async apply(entities: readonly DeclaredEntity[]): Promise<Outcome[]> {
    const finished: Outcome[] = [];
    try {
      const outcomes = await this.reconciler.apply(entities, (outcome) => {
        finished.push(outcome);
        this.remember(outcome);
      });
      report(outcomes, this.input.log);
      return outcomes;
    } catch (error) {
      report(finished, this.input.log);
      throw error;
    }
  }

  private remember({ entity, actual: { definition } }: Outcome): void {
    if (entity.role === 'private') this.held.add(entity);
    if (entity.kind === 'subscription') return;
    this.traits.set(keyOf(entity.binder, entity), {
      partitioned: definition.enablePartitioning === true,
      duplicateDetection: definition.requiresDuplicateDetection === true,
    });
  }
}
