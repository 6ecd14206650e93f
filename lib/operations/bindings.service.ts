import type { StandardSchemaV1 } from '@standard-schema/spec';
import { map, type Observable } from 'rxjs';
import type { BindingState, Consumer } from '../consumer/consumer.js';
import type { Handler, MessageContext } from '../consumer/handler.js';
import type { BindingCounts } from '../consumer/tally.js';
import { ServiceBusBinderError } from '../errors/errors.js';
import { unknownChannel } from '../runtime/blueprint.js';
import type { RuntimeRef } from '../runtime/runtime.js';
import type { Log } from '../telemetry/log.js';
import { type Duration, parseDuration } from '../units/duration.js';
import { browse, type BrowsedMessage, type BrowseOptions } from './browse.js';
import { bindingSite } from './site.js';

const POLL_SLICE = 1_000;

/** A consuming binding in this process. */
export interface BindingStatus {
  readonly name: string;
  readonly state: BindingState;
  /** The queues and subscriptions that it receives from. */
  readonly entities: readonly string[];
  readonly handlers: readonly string[];
  /** It is `paused` by its circuit breaker, and will probe by itself. */
  readonly isCircuitOpen: boolean;
  /** Handler calls under way. */
  readonly running: number;
  /** Messages that it has locked: running, prefetched, waiting to retry or being settled. */
  readonly held: number;
  readonly counts: Readonly<BindingCounts>;
  /** While `recovering`, the reason; otherwise the last failure of any kind. */
  readonly lastError: Error | undefined;
}

/** How much `poll` takes, and how long it waits. */
export interface PollOptions {
  /** The most messages to take (1). */
  readonly max?: number;
  /** How long to wait for the first one (1s). */
  readonly wait?: Duration;
  readonly schema?: StandardSchemaV1;
}

/** Shows and controls the consumers of this process. */
export class BindingsService {
  /** A binding's status, each time its state or the reason for it changes. Completes at shutdown. */
  readonly changes: Observable<BindingStatus>;
  readonly #runtime: RuntimeRef;
  readonly #log: Log;

  /** Inject it: the module provides it. */
  constructor(runtime: RuntimeRef, changed: Observable<Consumer>, log: Log) {
    this.#log = log;
    this.#runtime = runtime;
    this.changes = changed.pipe(map(statusOf));
  }

  /** Every binding that consumes. */
  list(): BindingStatus[] {
    return [...(this.#runtime.current?.consumers.values() ?? [])].map(statusOf);
  }

  /** Resolves when no more messages are taken. Those already held are still handled. */
  async pause(name: string): Promise<void> {
    await (await this.#consumer(name)).pause();
  }

  /** Also starts a binding that has `autoStartup: false`. */
  async resume(name: string): Promise<void> {
    await (await this.#consumer(name)).resume();
  }

  /**
   * Runs up to `max` messages of a consumer that has no handler through `handler`, with the binding's retries and
   * dead-lettering. Resolves to their count once each is settled.
   */
  async poll<Payload = unknown>(
    name: string,
    { max = 1, wait = '1s', schema }: PollOptions,
    handler: (payload: Payload, context: MessageContext) => unknown,
  ): Promise<number> {
    if (!Number.isSafeInteger(max) || max < 1) {
      throw new ServiceBusBinderError('INVALID_VALUE', 'poll() needs a max of 1 or more, as a whole number.');
    }
    const invoke = handler as Handler['invoke'];
    const consumer = await this.#consumer(name);
    const described = { name: 'poll()', subject: undefined, output: undefined, schema, invoke };
    // Entities are asked one after another, so a long wait on an empty one would hide what the next one has.
    const slice = consumer.inlets.length > 1 ? POLL_SLICE : Infinity;
    const endsAt = performance.now() + parseDuration(wait);
    let taken: number;
    do taken = await consumer.poll(max, Math.min(endsAt - performance.now(), slice), described);
    while (taken === 0 && performance.now() < endsAt && !consumer.engine.stopping.aborted);
    return taken;
  }

  /** Reads what a binding's entities hold, without locking or consuming. A queue's binding may be one that only sends. */
  async *browse<Payload = unknown>(
    name: string,
    options?: BrowseOptions,
  ): AsyncGenerator<BrowsedMessage<Payload>, void> {
    const site = bindingSite(await this.#runtime.ready(), name, this.#log);
    yield* browse(site, options) as AsyncGenerator<BrowsedMessage<Payload>, void>;
  }

  async #consumer(name: string): Promise<Consumer> {
    const { config, consumers } = await this.#runtime.ready();
    const consumer = consumers.get(name);
    if (consumer) return consumer;
    if (!config.bindings.has(name)) throw unknownChannel(config, name);
    const message = `The binding "${name}" only sends. Give it a handler, a group or a consumer section.`;
    throw new ServiceBusBinderError('INVALID_OPERATION', message);
  }
}

function statusOf({ parts, engine, inlets, state, trouble }: Consumer): BindingStatus {
  return {
    name: parts.binding.name,
    state,
    entities: inlets.map(({ path }) => path),
    handlers: parts.handlers.map(({ name }) => name),
    isCircuitOpen: engine.gate.isCircuitOpen,
    running: engine.gate.running,
    held: engine.inHand.count,
    counts: { ...engine.tally.counts },
    lastError: trouble ?? engine.tally.lastError,
  };
}
