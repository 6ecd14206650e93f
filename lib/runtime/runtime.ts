import { Codecs } from '../codec/codecs.js';
import type { ResolvedBinding, ResolvedConfig } from '../config/resolved.js';
import { Consumer } from '../consumer/consumer.js';
import type { Handler } from '../consumer/handler.js';
import { Source } from '../consumer/source.js';
import { Provisioner } from '../provisioning/provisioner.js';
import type { Log } from '../telemetry/log.js';
import { type Clock, systemClock } from '../time/clock.js';
import { type Blueprint, checkBlueprint } from './blueprint.js';
import { type BrokerSupplier, Namespaces } from './namespaces.js';
import { Producers } from './producers.js';
import { describeBindings } from './startup-report.js';

export interface Surroundings {
  readonly log: Log;
  /** For retries, renewals and other timers that a test may want to skip. */
  readonly clock?: Clock;
  readonly brokerOf?: BrokerSupplier;
  readonly stateChanged?: (consumer: Consumer) => void;
}

/** How the services reach a runtime that may not exist yet. */
export interface RuntimeRef {
  /** Once it is provisioned. */
  readonly current: Runtime | undefined;
  /** Before provisioning, if that has not happened yet. */
  declared(): Promise<Runtime>;
  /** Provisions, if that has not happened yet. */
  ready(): Promise<Runtime>;
}

/** What last sends get, however little of `shutdownTimeout` is left. */
const SHORTEST_FLUSH = 2_000;

/** A blueprint at work. Its life is `create`, `provision`, `start`, `drain`, `close`; the middle ones may be left out. */
export class Runtime {
  readonly config: ResolvedConfig;
  readonly codecs: Codecs;
  readonly clock: Clock;
  readonly producers: Producers;
  /** By channel. Filled by `provision`. */
  readonly consumers = new Map<string, Consumer>();
  readonly sources: Source[] = [];
  #draining: { readonly deadline: number; readonly done: Promise<unknown> } | undefined;
  #closing: Promise<void> | undefined;

  private constructor(
    readonly blueprint: Blueprint,
    private readonly surroundings: Surroundings,
    readonly namespaces: Namespaces,
    readonly provisioner: Provisioner,
  ) {
    this.config = blueprint.config;
    this.codecs = new Codecs(this.config.codecs);
    this.clock = surroundings.clock ?? systemClock;
    this.producers = new Producers(this.config, namespaces, provisioner, this.codecs, this.clock);
  }

  /** Checks, declares and customizes, and calls no namespace. */
  static async create(blueprint: Blueprint, surroundings: Surroundings): Promise<Runtime> {
    checkBlueprint(blueprint);
    const { config, customizers = [], clientCustomizers = [], handlers = [] } = blueprint;
    const { log, brokerOf } = surroundings;
    const namespaces = await Namespaces.open(config, clientCustomizers, log, brokerOf);
    try {
      const handledChannels = new Set(handlers.map(({ input }) => input));
      const provisioner = await Provisioner.create({
        config,
        handledChannels,
        customizers,
        clients: namespaces.clients,
        log,
      });
      return new Runtime(blueprint, surroundings, namespaces, provisioner);
    } catch (error) {
      await namespaces.close();
      throw error;
    }
  }

  /** Makes the entities ready, and the consumers, which receive nothing yet. Call it once. */
  async provision(): Promise<void> {
    await this.provisioner.provision();
    for (const binding of this.config.bindings.values()) await this.#addConsumer(binding);
    for (const source of this.blueprint.sources ?? []) {
      const output = await this.producers.of(source.output);
      this.sources.push(new Source({ ...source, output }, this.clock, this.surroundings.log));
    }
  }

  async start(): Promise<void> {
    await Promise.all([...this.consumers.values()].map((consumer) => consumer.begin()));
    for (const source of this.#draining ? [] : this.sources) source.start();
    for (const line of describeBindings(this.blueprint, this.consumers)) this.surroundings.log.log(line);
  }

  /** Stops the intake, and lets handlers finish. Sending still works afterwards. */
  async drain(): Promise<void> {
    const timeout = this.config.shutdownTimeout;
    this.#draining ??= {
      deadline: systemClock.now() + timeout,
      done: Promise.all([...this.consumers.values(), ...this.sources].map((part) => part.stop(timeout))),
    };
    await this.#draining.done;
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  async #close(): Promise<void> {
    await this.drain();
    const timeLeft = (this.#draining?.deadline ?? 0) - systemClock.now();
    await Promise.all([
      this.producers.close(Math.max(timeLeft, SHORTEST_FLUSH)),
      this.provisioner.removePrivateSubscriptions(),
    ]);
    this.provisioner.close();
    await this.namespaces.close();
  }

  async #addConsumer(binding: ResolvedBinding): Promise<void> {
    const { name } = binding;
    const sources = this.provisioner.sourcesOf(name);
    if (sources.length === 0) return;
    const { handlers: described = [], errorHandlers = [] } = this.blueprint;
    const handlers: Handler[] = [];
    for (const handler of described.filter(({ input }) => input === name)) {
      handlers.push({
        ...handler,
        output: handler.output === undefined ? undefined : await this.producers.of(handler.output),
      });
    }
    const consumer: Consumer = new Consumer({
      binding,
      sources,
      handlers,
      failureListeners: errorHandlers.filter(({ channel = name }) => channel === name).map(({ listener }) => listener),
      connection: this.namespaces.connectionOf(binding.binder),
      codecs: this.codecs,
      clock: this.clock,
      log: this.surroundings.log,
      retryOutboxOf: ({ retryQueue }) => this.producers.outboxTo(binding, retryQueue as string),
      restorePrivateSubscription: (source) => this.provisioner.restorePrivateSubscription(name, source),
      stateChanged: () => this.surroundings.stateChanged?.(consumer),
    });
    this.consumers.set(name, consumer);
  }
}
