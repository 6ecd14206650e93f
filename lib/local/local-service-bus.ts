import type { ServiceBusManagementClient } from '@azure/arm-servicebus';
import type { TokenCredential } from '@azure/core-auth';
import type { ServiceBusAdministrationClient } from '@azure/service-bus';
import { isIPv6 } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { ServiceBusBinderError } from '../errors/errors.js';
import { SkippableClock } from '../time/skippable-clock.js';
import { type Duration, parseDuration } from '../units/duration.js';
import { AmqpServer } from './amqp/server.js';
import { Access, issueToken, keyNameFor, LOCAL_KEY } from './core/access.js';
import { type Addressee, follow } from './core/address.js';
import type { AccessRight } from './core/descriptions/types.js';
import { Checkpoint, type Faults } from './core/faults.js';
import type { Arrival, Message } from './core/message.js';
import { Namespace } from './core/namespace.js';
import { createAdministrationClient, createResourceManagerClient } from './http/clients.js';
import { createHttpListener } from './http/listener.js';
import { createFaults } from './injected-faults.js';
import {
  checkOptions,
  type CredentialOptions,
  type LocalResourceManager,
  type LocalServiceBusOptions,
} from './options.js';
import { Ports } from './ports.js';
import {
  type AcceptedMessage,
  type BrokerStats,
  countsOf,
  type EntityCounts,
  type HeldMessage,
  heldViewOf,
  statsOf,
  viewOf,
} from './views.js';

const LOOPBACK = '127.0.0.1';
const HOUR = 3_600_000;
const RESOURCE = {
  subscriptionId: '00000000-0000-0000-0000-000000000000',
  resourceGroup: 'local',
  namespaceName: 'local',
};

/**
 * A Service Bus namespace in this process, for development and tests. It speaks the service's own protocols, so the
 * Azure SDKs run against it unchanged, and it keeps everything in memory.
 */
export class LocalServiceBus {
  /** The broker's time. `advance` skips it. */
  readonly clock = new SkippableClock();
  readonly faults: Faults;
  /** Stands in for Entra ID. Its token, `local`, allows everything. */
  readonly credential: TokenCredential = {
    getToken: async () => ({ token: LOCAL_KEY, expiresOnTimestamp: Date.now() + HOUR }),
  };
  readonly #namespace: Namespace;
  readonly #checkpoint = new Checkpoint();
  readonly #amqp: AmqpServer;
  readonly #ports: Ports;
  readonly #host: string;
  #port = 0;
  #tls: LocalServiceBus['tls'];

  private constructor(options: LocalServiceBusOptions) {
    const {
      host = LOOPBACK,
      tier = 'Standard',
      clockOffset,
      locksAfterClose,
      armDefaultRule,
      armOmittedProperties,
    } = options;
    const checkpoint = this.#checkpoint;
    const namespace = new Namespace({ tier, clock: this.clock, clockOffset, locksAfterClose });
    const access = new Access(namespace);
    const listener = createHttpListener({
      namespace,
      access,
      faults: checkpoint,
      resourceManager: RESOURCE,
      armDefaultRule,
      armOmittedProperties,
    });
    this.#namespace = namespace;
    this.#amqp = new AmqpServer({ namespace, access, checkpoint });
    this.#ports = new Ports(host, (stream) => this.#amqp.accept(stream), listener);
    this.#host = hostToDial(host);
    this.faults = createFaults(namespace, checkpoint, this.#amqp);
  }

  /** Resolves when the broker is listening. It starts with no entities. */
  static async start(options: LocalServiceBusOptions = {}): Promise<LocalServiceBus> {
    checkOptions(options);
    const bus = new LocalServiceBus(options);
    const { port = 0, tls } = options;
    try {
      bus.#port = await bus.#ports.listen(port);
      bus.#tls = tls && {
        amqpPort: await bus.#ports.listen(tls.amqpPort ?? 5671, tls),
        httpsPort: await bus.#ports.listen(tls.httpsPort ?? 443, tls),
      };
    } catch (error) {
      await bus.close();
      throw error;
    }
    return bus;
  }

  /** Serves AMQP, HTTP and AMQP over WebSockets. */
  get port(): number {
    return this.#port;
  }

  /** The ports that use TLS, if it was asked for. */
  get tls(): { readonly amqpPort: number; readonly httpsPort: number } | undefined {
    return this.#tls;
  }

  /** Has every right. */
  get connectionString(): string {
    return this.connectionStringFor(['Manage']);
  }

  get resourceManager(): LocalResourceManager {
    return { endpoint: `http://${this.#host}:${this.#port}`, ...RESOURCE };
  }

  get stats(): BrokerStats {
    return statsOf(this.#amqp, this.#checkpoint);
  }

  /** A connection string with only these rights. `Manage` includes the other two. */
  connectionStringFor(rights: readonly AccessRight[]): string {
    const key = `SharedAccessKeyName=${keyNameFor(rights)};SharedAccessKey=${LOCAL_KEY}`;
    return `Endpoint=sb://${this.#host}:${this.#port};${key};UseDevelopmentEmulator=true`;
  }

  /** A credential whose tokens have fewer rights, or a short life. */
  credentialFor({ rights = ['Manage'], lifetime = HOUR }: CredentialOptions): TokenCredential {
    const span = parseDuration(lifetime);
    return {
      getToken: async () => {
        const expiresOnTimestamp = Date.now() + span;
        return { token: issueToken(rights, expiresOnTimestamp), expiresOnTimestamp };
      },
    };
  }

  /** The SDK's own client, pointed here. */
  administrationClient(): ServiceBusAdministrationClient {
    return createAdministrationClient(this.connectionString);
  }

  /** The SDK's own client, pointed here. */
  resourceManagerClient(): ServiceBusManagementClient {
    return createResourceManagerClient(this.credential, this.resourceManager);
  }

  /** Jumps ahead: locks run out, scheduled messages appear, messages expire and idle entities are deleted. */
  async advance(duration: Duration): Promise<void> {
    const span = parseDuration(duration);
    if (span === Infinity)
      throw new ServiceBusBinderError('INVALID_VALUE', 'Time cannot advance forever. Give a duration such as 10m.');
    this.#namespace.deadlines.leap(() => this.clock.skipTo(this.clock.now() + span));
    await setImmediate();
  }

  /**
   * Calls `listener` with each message that a queue or topic takes in: a scheduled one when it is sent, and a
   * duplicate never. Returns the function that stops it.
   */
  observe(listener: (message: AcceptedMessage) => void): () => void {
    const observer = (entity: string, message: Message, arrival: Arrival): void =>
      // Outside the send, which a listener that throws must not leave half done.
      queueMicrotask(() => listener({ ...viewOf(message, arrival), entity, forwarded: arrival.hops > 0 }));
    this.#namespace.observers.add(observer);
    return () => void this.#namespace.observers.delete(observer);
  }

  /** The counts of every queue, topic and subscription. */
  entities(): EntityCounts[] {
    return this.#namespace.entities().map(countsOf);
  }

  /** The counts of `queue`, `topic` or `topic/Subscriptions/name`. */
  counts(path: string): EntityCounts {
    return countsOf(this.#follow(path).entity);
  }

  /** All that an entity holds, by sequence number. Add `/$DeadLetterQueue` to the path for its dead letters. */
  messages(path: string): HeldMessage[] {
    const addressee = this.#follow(path);
    const { log } = addressee.store ? addressee.store : addressee.entity;
    return Array.from(log.from(0), heldViewOf);
  }

  /** Removes every message, lock, session state and remembered id. Entities, rules and links stay. */
  purge(): void {
    for (const entity of this.#namespace.entities()) entity.purge();
  }

  /** Cuts every connection and stops listening. Safe to repeat. */
  async close(): Promise<void> {
    this.#namespace.deadlines.stop();
    this.#amqp.dropConnections();
    await this.#ports.close();
  }

  #follow(path: string): Addressee {
    try {
      return follow(this.#namespace, path);
    } catch (cause) {
      const message = `The embedded broker has no entity '${path}'. Give a queue, a topic or topic/Subscriptions/name.`;
      throw new ServiceBusBinderError('INVALID_VALUE', message, { cause });
    }
  }
}

function hostToDial(host: string): string {
  if (host === '0.0.0.0' || host === '::') return LOOPBACK;
  return isIPv6(host) ? `[${host}]` : host;
}
