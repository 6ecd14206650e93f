import { Inject, Injectable, Logger, type OnApplicationShutdown, type OnModuleInit, Optional } from '@nestjs/common';
import { ModuleRef, type NestContainer } from '@nestjs/core';
import { Subject } from 'rxjs';
import { shuttingDown } from '../connection/messaging-connection.js';
import type { Consumer } from '../consumer/consumer.js';
import { Runtime, type RuntimeRef, type Surroundings } from '../runtime/runtime.js';
import { checkNothingMissed, type NestBlueprint, readBlueprint } from './read-blueprint.js';
import { ENVIRONMENT, OPTIONS } from './tokens.js';

/** With `brokerOf`, every binder is an embedded broker whatever the configuration says. */
export type Environment = Pick<Surroundings, 'brokerOf' | 'clock'>;

/** Owns the application's runtime, and ties its two ends to Nest's life cycle. */
@Injectable()
export class BinderHost implements RuntimeRef, OnModuleInit, OnApplicationShutdown {
  current: Runtime | undefined;
  readonly changed = new Subject<Consumer>();
  readonly #log = new Logger('ServiceBusBinder');
  readonly #container: NestContainer;
  #declared: Promise<Runtime> | undefined;
  #ready: Promise<Runtime> | undefined;
  #isShutDown = false;

  constructor(
    @Inject(ModuleRef) moduleRef: ModuleRef,
    @Inject(ENVIRONMENT) private readonly environment: Environment,
    @Optional() @Inject(OPTIONS) options: unknown,
  ) {
    this.#container = Reflect.get(moduleRef, 'container') as NestContainer;
    this.readBlueprint = (isLocal) => readBlueprint(this.#container, options, isLocal, this.#log);
  }

  /** A closure, so that printing this provider shows no connection string. */
  readonly readBlueprint: (isLocal: boolean) => Promise<NestBlueprint>;

  declared(): Promise<Runtime> {
    if (this.#isShutDown) return this.#declared ?? Promise.reject(shuttingDown());
    return (this.#declared ??= this.#declare());
  }

  ready(): Promise<Runtime> {
    return (this.#ready ??= this.#provision());
  }

  async onModuleInit(): Promise<void> {
    const runtime = await this.ready();
    await closingOnFailure(runtime, async () =>
      checkNothingMissed(this.#container, runtime.blueprint as NestBlueprint),
    );
  }

  /** A global module's hooks come last, so other modules can still send from theirs. */
  async onApplicationShutdown(): Promise<void> {
    this.#isShutDown = true;
    await this.#ready?.catch(() => {});
    await (await this.#declared?.catch(() => undefined))?.close();
    this.changed.complete();
  }

  async #declare(): Promise<Runtime> {
    const blueprint = await this.readBlueprint(this.environment.brokerOf !== undefined);
    const stateChanged = (consumer: Consumer): void => this.changed.next(consumer);
    return Runtime.create(blueprint, { ...this.environment, log: this.#log, stateChanged });
  }

  async #provision(): Promise<Runtime> {
    const runtime = await this.declared();
    await closingOnFailure(runtime, () => runtime.provision());
    return (this.current = runtime);
  }
}

/** Nest calls no shutdown hook after a failed start, and the process should still exit. */
async function closingOnFailure(runtime: Runtime, step: () => Promise<void>): Promise<void> {
  try {
    await step();
  } catch (error) {
    await runtime.close();
    throw error;
  }
}
