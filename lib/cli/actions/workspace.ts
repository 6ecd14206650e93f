import { Codecs } from '../../codec/codecs.js';
import { DEFAULT_BINDER, type ResolvedBinder, type ResolvedConfig } from '../../config/resolved.js';
import { either, printable } from '../../config/spelling.js';
import type { NamespaceClients } from '../../connection/namespace-clients.js';
import { ServiceBusBinderError } from '../../errors/errors.js';
import { Reconciler } from '../../provisioning/reconciler.js';
import type { Blueprint } from '../../runtime/blueprint.js';
import { type BrokerSupplier, Namespaces } from '../../runtime/namespaces.js';
import type { Log } from '../../telemetry/log.js';
import type { Topology } from '../../topology/topology.js';
import { topologyOf } from './declared.js';
import { type ConnectionFlags, readConnected, type SourceFlags } from './source.js';

/** The flags that `addNamespaceOptions` gives a command. */
export type NamespaceFlags = SourceFlags & ConnectionFlags & { readonly binder?: string };

/** What is declared, with clients for its namespaces. Opening one dials nothing and provisions nothing. */
export class Workspace {
  readonly config: ResolvedConfig;
  readonly codecs: Codecs;
  readonly reconciler: Reconciler;

  private constructor(
    readonly blueprint: Blueprint,
    readonly topology: Topology,
    readonly namespaces: Namespaces,
    readonly log: Log,
    private readonly chosenBinder: string | undefined,
  ) {
    this.config = blueprint.config;
    this.codecs = new Codecs(this.config.codecs);
    this.reconciler = new Reconciler(this.config.binders, namespaces.clients, log);
  }

  /** A binder with `local: true` is refused, unless `brokerOf` gives it a broker. */
  static async open(flags: NamespaceFlags, log: Log, brokerOf?: BrokerSupplier): Promise<Workspace> {
    return Workspace.of(await readConnected(flags, log), log, brokerOf, flags.binder);
  }

  /** With a blueprint from `readOffline`, every binder is what `brokerOf` gives. */
  static async of(
    blueprint: Blueprint,
    log: Log,
    brokerOf: BrokerSupplier = refuseEmbeddedBroker,
    binder?: string,
  ): Promise<Workspace> {
    const { config, clientCustomizers = [] } = blueprint;
    if (binder !== undefined) findBinder(config, binder);
    const topology = await topologyOf(blueprint, 'off');
    const namespaces = await Namespaces.open(config, clientCustomizers, log, brokerOf);
    return new Workspace(blueprint, topology, namespaces, log, binder);
  }

  /** The binder of this name; otherwise that of `--binder`, the only one, or the default one. */
  binder(name = this.chosenBinder): ResolvedBinder {
    return findBinder(this.config, name);
  }

  clientsOf(binder: string): NamespaceClients {
    return this.namespaces.clients.get(this.binder(binder).name) as NamespaceClients;
  }

  /** The lasting entities of `--binder`, or of all binders. */
  ownEntities({ entities }: Topology): Topology['entities'] {
    return entities.filter(({ binder }) => binder === (this.chosenBinder ?? binder));
  }

  close(): Promise<void> {
    return this.namespaces.close();
  }
}

export function findBinder({ binders }: ResolvedConfig, name: string | undefined): ResolvedBinder {
  const [first] = binders.values();
  const found = name === undefined && binders.size === 1 ? first : binders.get(name ?? DEFAULT_BINDER);
  if (found) return found;
  const problem = name === undefined ? 'There are several binders' : `No binder is named ${printable(name)}`;
  throw new ServiceBusBinderError('INVALID_VALUE', `${problem}. Give --binder ${either([...binders.keys()])}.`);
}

function refuseEmbeddedBroker(): never {
  throw new ServiceBusBinderError(
    'INVALID_CONFIGURATION',
    'With local: true, the broker lives inside the application. Give the connection string of a running one, such as "service-bus-binder local" prints.',
  );
}
