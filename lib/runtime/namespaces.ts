import type { ResolvedBinder, ResolvedConfig } from '../config/resolved.js';
import { MessagingConnection } from '../connection/messaging-connection.js';
import {
  type LocalEndpoint,
  NamespaceClients,
  type ServiceBusClientCustomizer,
} from '../connection/namespace-clients.js';
import type { Log } from '../telemetry/log.js';

/** Gives the embedded broker of a binder. Whoever started it closes it. */
export type BrokerSupplier = (binder: string) => Promise<LocalEndpoint>;

/** The clients of every binder, and the embedded brokers that `local: true` asked for. */
export class Namespaces {
  readonly clients = new Map<string, NamespaceClients>();
  readonly connections = new Map<string, MessagingConnection>();
  readonly #ownBrokers: { close(): Promise<void> }[] = [];

  private constructor(
    private readonly customizers: readonly ServiceBusClientCustomizer[],
    private readonly log: Log,
  ) {}

  /** Dials nothing yet. */
  static async open(
    config: ResolvedConfig,
    customizers: readonly ServiceBusClientCustomizer[],
    log: Log,
    brokerOf?: BrokerSupplier,
  ): Promise<Namespaces> {
    const namespaces = new Namespaces(customizers, log);
    try {
      for (const binder of config.binders.values()) await namespaces.#add(binder, brokerOf);
    } catch (error) {
      await namespaces.close();
      throw error;
    }
    return namespaces;
  }

  connectionOf(binder: string): MessagingConnection {
    return this.connections.get(binder) as MessagingConnection;
  }

  async close(): Promise<void> {
    await Promise.all([...this.connections.values()].map((connection) => connection.close()));
    await Promise.all(this.#ownBrokers.map((broker) => broker.close()));
  }

  async #add(binder: ResolvedBinder, brokerOf: BrokerSupplier | undefined): Promise<void> {
    const local =
      binder.connection.kind === 'local' ? await (brokerOf?.(binder.name) ?? this.#startBroker()) : undefined;
    const clients = new NamespaceClients(binder, this.customizers, local);
    const createClient = await clients.messagingFactory();
    this.clients.set(binder.name, clients);
    this.connections.set(
      binder.name,
      new MessagingConnection(clients.host, createClient, binder.silenceTimeout, this.log),
    );
  }

  async #startBroker(): Promise<LocalEndpoint> {
    const { LocalServiceBus } = await import('../local/index.js');
    const bus = await LocalServiceBus.start();
    this.#ownBrokers.push(bus);
    this.log.log(`Started the embedded broker on port ${bus.port}. It keeps everything in memory.`);
    return bus;
  }
}
