import type { ResolvedBinder, ResolvedConfig } from '../../config/resolved.js';
import type { NamespaceClients } from '../../connection/namespace-clients.js';
import { ServiceBusBinderError } from '../../errors/errors.js';
import { Reconciler } from '../../provisioning/reconciler.js';
import type { Blueprint } from '../../runtime/blueprint.js';
import type { BrokerSupplier } from '../../runtime/namespaces.js';
import { Runtime } from '../../runtime/runtime.js';
import type { Log } from '../../telemetry/log.js';
import type { Topology } from '../../topology/topology.js';
import { findBinder } from './binder.js';
import { topologyOf } from './declared.js';
import { type ConnectionFlags, readConnected, type SourceFlags } from './source.js';

/** The flags that `addNamespaceOptions` gives a command. */
export type NamespaceFlags = SourceFlags & ConnectionFlags & { readonly binder?: string };

/** What is declared, with clients for its namespaces. Opening one dials nothing and provisions nothing. */
export class Workspace {
  readonly blueprint: Blueprint;
  readonly config: ResolvedConfig;
  readonly reconciler: Reconciler;

  private constructor(
    /** It is never provisioned or started. */
    readonly runtime: Runtime,
    readonly topology: Topology,
    readonly log: Log,
    private readonly chosenBinder: string | undefined,
  ) {
    this.blueprint = runtime.blueprint;
    this.config = runtime.config;
    this.reconciler = new Reconciler(this.config.binders, runtime.namespaces.clients, log);
  }

  /** A binder with `local: true` is refused. */
  static async open(flags: NamespaceFlags, log: Log): Promise<Workspace> {
    return Workspace.of(await readConnected(flags, log), log, refuseEmbeddedBroker, flags.binder);
  }

  /** With a blueprint from `readOffline`, every binder is what `brokerOf` gives. */
  static async of(
    blueprint: Blueprint,
    log: Log,
    brokerOf: BrokerSupplier = refuseEmbeddedBroker,
    binder?: string,
  ): Promise<Workspace> {
    if (binder !== undefined) findBinder(blueprint.config, binder);
    const topology = await topologyOf(blueprint, 'off');
    return new Workspace(await Runtime.create(blueprint, { log, brokerOf }), topology, log, binder);
  }

  /** The binder of this name; otherwise that of `--binder`, the only one, or the default one. */
  binder(name = this.chosenBinder): ResolvedBinder {
    return findBinder(this.config, name);
  }

  clientsOf(binder?: string): NamespaceClients {
    return this.runtime.namespaces.clients.get(this.binder(binder).name) as NamespaceClients;
  }

  /** Where a binder's management calls go, for people. */
  placeOf(binder?: string): string {
    const { host, resourceManagerScope: scope } = this.clientsOf(binder);
    return scope ? `${scope.namespaceName} (resource group ${scope.resourceGroup})` : host;
  }

  close(): Promise<void> {
    return this.runtime.close();
  }
}

function refuseEmbeddedBroker(): never {
  throw new ServiceBusBinderError(
    'INVALID_CONFIGURATION',
    'With local: true, the broker lives inside the application. Give the connection string of a running one, such as "service-bus-binder local" prints.',
  );
}
