import type { QueueProperties, SubscriptionProperties, TopicProperties } from '@azure/service-bus';
import type { INestApplicationContext } from '@nestjs/common';
import type { TestingModule, TestingModuleBuilder } from '@nestjs/testing';
import { isCopy } from '../consumer/lineage.js';
import { canonicalName } from '../entities/names.js';
import { ServiceBusBinderError } from '../errors/errors.js';
import type { EntityCounts, LocalServiceBus, LocalServiceBusOptions } from '../local/index.js';
import type { BinderHost, Environment } from '../module/binder-host.js';
import { ENVIRONMENT, HOST } from '../module/tokens.js';
import type { SendOptions } from '../producer/channel.js';
import type { Producer } from '../producer/producer.js';
import { anyBinding } from '../runtime/blueprint.js';
import type { Runtime } from '../runtime/runtime.js';
import { type Duration, parseDuration } from '../units/duration.js';
import { brokerPathOf, Brokers } from './brokers.js';
import { asReceived, type HarnessDeadLetter, type HarnessMessage, readDeadLetter, readMessage } from './messages.js';
import { Timekeeper } from './timekeeper.js';

/** How to create a `ServiceBusHarness`. */
export interface HarnessOptions<App extends INestApplicationContext = TestingModule> {
  /** For the embedded broker, such as `{ tier: 'Premium' }`. */
  readonly bus?: LocalServiceBusOptions;
  /** Makes the application before it is initialised, such as `(module) => module.createNestApplication()`. */
  readonly createApp?: (module: TestingModule) => App | Promise<App>;
  /** How long a wait may take, in real time (4s: less than test runners allow a test). */
  readonly timeout?: Duration;
}

/** The options of `waitUntilIdle`. */
export interface WaitOptions {
  /** In place of the harness's. */
  readonly timeout?: Duration;
}

/** The options of `advance`. */
export interface AdvanceOptions extends WaitOptions {
  /** `false` lets time pass while handlers are still running, to test a long one (`true`). */
  readonly waitForHandlers?: boolean;
}

/** The options of the harness's `send`. */
export interface HarnessSendOptions extends SendOptions {
  /** Which one, where the binding has several (the first). */
  readonly destination?: string;
}

/** An entity's properties as the administration client reads them, and what it holds. */
export type HarnessEntity = Partial<QueueProperties & TopicProperties & SubscriptionProperties> & {
  readonly counts: EntityCounts;
};

/** Runs a Nest application on an embedded broker of its own, and lets a test wait on facts and skip time. */
export class ServiceBusHarness<App extends INestApplicationContext = TestingModule> {
  readonly #runtime: Runtime;
  readonly #brokers: Brokers;
  readonly #timekeeper: Timekeeper;
  readonly #timeout: Duration;
  readonly #producers = new Map<string, Producer>();
  #closing: Promise<void> | undefined;

  private constructor(
    readonly app: App,
    runtime: Runtime,
    brokers: Brokers,
    timeout: Duration,
  ) {
    this.#runtime = runtime;
    this.#brokers = brokers;
    this.#timekeeper = new Timekeeper(runtime, brokers);
    this.#timeout = timeout;
  }

  /** Takes the result of `Test.createTestingModule()`, and starts it whatever connection its configuration names. */
  static async create<App extends INestApplicationContext = TestingModule>(
    builder: TestingModuleBuilder,
    { bus = {}, createApp, timeout = '4s' }: HarnessOptions<App> = {},
  ): Promise<ServiceBusHarness<App>> {
    const brokers = await Brokers.start(bus);
    let host: BinderHost | undefined;
    let app: App | undefined;
    try {
      const environment: Environment = { brokerOf: (binder) => brokers.supply(binder), clock: brokers.first.clock };
      const module = await builder.overrideProvider(ENVIRONMENT).useValue(environment).compile();
      host = hostOf(module);
      app = createApp ? await createApp(module) : (module as INestApplicationContext as App);
      await app.init();
      return new ServiceBusHarness(app, await host.ready(), brokers, timeout);
    } catch (error) {
      // Lets the other providers release what they hold. Nest 11 rejects here with the same error.
      await app?.close().catch(() => {});
      await host?.onApplicationShutdown();
      await brokers.close();
      throw error;
    }
  }

  /** The default binder's broker. */
  get bus(): LocalServiceBus {
    return this.#brokers.first;
  }

  /** Each binder has a broker of its own. */
  busOf(binder: string): LocalServiceBus {
    const bus = this.#brokers.of(binder);
    if (bus) return bus;
    throw new ServiceBusBinderError('INVALID_VALUE', `No binder is named "${binder}".`);
  }

  /** Sends as the application's own channel would. A Buffer goes as it is. */
  async send(channel: string, payload: unknown, { destination, ...options }: HarnessSendOptions = {}): Promise<void> {
    const binding = anyBinding(this.#runtime.config, channel);
    const { producers } = this.#runtime;
    if (destination !== undefined && !binding.destinations.includes(destination)) {
      const message = `"${channel}" has no destination "${destination}". Use one of: ${binding.destinations.join(', ')}.`;
      throw new ServiceBusBinderError('INVALID_VALUE', message);
    }
    if (binding.destinations.length === 1) return (await producers.of(channel)).send(payload, options);
    const key = JSON.stringify([channel, destination]);
    const producer = this.#producers.get(key) ?? producers.create(binding, destination);
    this.#producers.set(key, producer);
    return producer.send(payload, options);
  }

  /**
   * Resolves when nothing more will happen until time passes. Waits of up to half a second, such as a batch's
   * `maxWait`, are skipped; for longer ones, call `advance`. Rejects at the deadline with what is still pending.
   */
  waitUntilIdle({ timeout = this.#timeout }: WaitOptions = {}): Promise<void> {
    return this.#timekeeper.waitUntilIdle(parseDuration(timeout));
  }

  /** Moves the brokers' and the module's time forward, timer by timer, letting the application react to each. */
  advance(duration: Duration, { timeout = this.#timeout, waitForHandlers = true }: AdvanceOptions = {}): Promise<void> {
    return this.#timekeeper.advance(parseDuration(duration), parseDuration(timeout), waitForHandlers);
  }

  /** All that was sent to the channel's destinations, by anyone, since the start or the last `reset`. */
  published<Payload = unknown>(channel: string): HarnessMessage<Payload>[] {
    const { binder, destinations, contentType } = anyBinding(this.#runtime.config, channel);
    const { config, codecs } = this.#runtime;
    const entities = destinations.map((destination) => canonicalName(config.prefix + destination));
    return this.#brokers
      .acceptedBy(this.busOf(binder))
      .filter((message) => entities.includes(canonicalName(message.entity)) && !isCopy(asReceived(message)))
      .map((message) => readMessage(message, codecs, contentType));
  }

  /** What is now in the dead-letter queues of the channel's queues, subscriptions and retry queues. */
  deadLetters<Payload = unknown>(channel: string): HarnessDeadLetter<Payload>[] {
    const { binder, entityType, destinations, contentType } = anyBinding(this.#runtime.config, channel);
    const { config, codecs, consumers } = this.#runtime;
    const queues = entityType === 'queue' ? destinations.map((destination) => config.prefix + destination) : undefined;
    const paths = consumers.get(channel)?.inlets.map(brokerPathOf) ?? queues;
    if (!paths) {
      throw new ServiceBusBinderError(
        'INVALID_OPERATION',
        `A topic keeps no dead letters. Name a binding that consumes "${channel}".`,
      );
    }
    return paths
      .flatMap((path) => this.busOf(binder).messages(`${path}/$DeadLetterQueue`))
      .map((message) => readDeadLetter(message, codecs, contentType));
  }

  /** Reads `queue`, `topic` or `topic/subscription`, named without the prefix. A channel's name stands for its destination. */
  async entity(name: string): Promise<HarnessEntity> {
    const { bindings, binders, prefix } = this.#runtime.config;
    const binding = bindings.get(name);
    const wanted = canonicalName(binding?.destinations[0] ?? name);
    const known: string[] = [];
    for (const bus of (binding ? [binding.binder] : [...binders.keys()]).map((binder) => this.busOf(binder))) {
      for (const counts of bus.entities()) {
        const [entity = '', subscription = ''] =
          counts.kind === 'subscription' ? counts.path.split('/Subscriptions/') : [counts.path];
        known.push((subscription ? `${entity}/${subscription}` : entity).slice(prefix.length));
        if (canonicalName(known.at(-1) as string) !== wanted) continue;
        const client = bus.administrationClient();
        if (counts.kind === 'subscription') return { ...(await client.getSubscription(entity, subscription)), counts };
        return { ...(await (counts.kind === 'queue' ? client.getQueue(entity) : client.getTopic(entity))), counts };
      }
    }
    throw new ServiceBusBinderError('INVALID_VALUE', `No entity is named "${name}". There are: ${known.join(', ')}.`);
  }

  /** Forgets every message, those that wait to retry too, and ends every fault. Entities and the application stay. */
  async reset(): Promise<void> {
    this.#brokers.purge();
    for (const consumer of this.#runtime.consumers.values()) consumer.forgetHeldMessages();
    await this.waitUntilIdle();
    this.#brokers.purge();
  }

  /** Shuts the application down, and then its brokers. Safe to repeat. */
  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  async #close(): Promise<void> {
    try {
      await this.app.close();
    } finally {
      await this.#brokers.close();
    }
  }
}

function hostOf(module: TestingModule): BinderHost {
  try {
    return module.get<BinderHost>(HOST);
  } catch (cause) {
    const message = 'The testing module does not import ServiceBusBinderModule.forRoot(), or a module that does.';
    throw new ServiceBusBinderError('INVALID_CONFIGURATION', message, { cause });
  }
}
