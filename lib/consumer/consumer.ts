import type { MessagingConnection } from '../connection/messaging-connection.js';
import { ServiceBusBinderError, toError } from '../errors/errors.js';
import type { Timer } from '../time/clock.js';
import { endsWithin } from '../time/waiting.js';
import type { ConsumerSource } from '../topology/routes.js';
import { formatDuration } from '../units/duration.js';
import { Engine, type EngineParts } from './engine.js';
import type { Handler } from './handler.js';
import { Inlet } from './inlet.js';
import { Line } from './line.js';
import { MessageIntake } from './message-intake.js';
import { pollInlet } from './poll.js';
import { Processor } from './processor.js';
import { SessionIntake } from './session-intake.js';
import { Supervisor } from './supervisor.js';

/**
 * - `running`: receiving, or waiting on an empty entity
 * - `paused`: by `pause()`, or by an open circuit
 * - `recovering`: cannot receive, and keeps trying
 * - `stopped`: not started, or shut down
 */
export type BindingState = 'running' | 'paused' | 'recovering' | 'stopped';

export interface ConsumerParts extends EngineParts {
  readonly connection: MessagingConnection;
  readonly sources: readonly ConsumerSource[];
  readonly handlers: readonly Handler[];
  readonly restorePrivateSubscription: (source: ConsumerSource) => Promise<void>;
  readonly stateChanged: () => void;
}

/** Well within the five idle minutes after which a private subscription deletes itself. */
const KEEP_ALIVE_INTERVAL = 120_000;
/** What aborted handlers and last settlements get after the shutdown's deadline. */
const GRACE = 1_000;

/** The consuming side of one binding. */
export class Consumer {
  readonly engine: Engine;
  readonly processor: Processor;
  readonly inlets: readonly Inlet[];
  readonly #supervisors: readonly Supervisor[];
  readonly #lines = new Set<Line>();
  #wish: 'running' | 'paused' | 'stopped' = 'stopped';
  /** Until the application has started: what to become then. */
  #opening: 'running' | 'paused' | 'stopped' | undefined;
  #transition: Promise<unknown> = Promise.resolve();
  #keepAlive: Timer | undefined;

  constructor(readonly parts: ConsumerParts) {
    const { connection, sources, handlers, binding } = parts;
    const { sessions, subQueueType } = binding.consumer;
    this.#opening = binding.consumer.autoStartup && handlers.length > 0 ? 'running' : 'stopped';
    this.engine = new Engine(parts, () => this.#circuitChanged());
    this.processor = new Processor(this.engine, handlers);
    this.inlets = sources.flatMap((source) => Inlet.allOf(connection, source, subQueueType));
    const line = this.#createLine(this.processor);
    this.#supervisors = this.inlets.map((inlet) => {
      const intake = sessions
        ? new SessionIntake(inlet, this.engine, sessions, this.processor)
        : new MessageIntake(inlet, this.engine, line);
      const missing = (): Promise<void> => this.#restore(inlet.source);
      return new Supervisor(inlet, intake, this.engine, { changed: parts.stateChanged, missing });
    });
    if (sources.some((source) => source.isPrivate)) this.#keepPrivateSubscriptionsAlive();
  }

  get state(): BindingState {
    if (this.#wish !== 'running') return this.#wish;
    if (this.trouble) return 'recovering';
    return this.engine.gate.isCircuitOpen ? 'paused' : 'running';
  }

  /** Why it is recovering. */
  get trouble(): Error | undefined {
    return this.#supervisors.find((supervisor) => supervisor.trouble)?.trouble;
  }

  /** Whether a message that is ready in `inlet` would be taken now. */
  wants(inlet: Inlet, sessionId: string | undefined): boolean {
    return this.#supervisors.some((supervisor) => supervisor.inlet === inlet && supervisor.intake.wants(sessionId));
  }

  /** Call once every module has initialised. Resolves as `resume` does. */
  async begin(): Promise<void> {
    const wish = this.#opening;
    this.#opening = undefined;
    if (wish && !this.engine.stopping.aborted) await this.#become(wish);
  }

  /** Resolves when each inlet has been reached, or has failed once. */
  async resume(): Promise<void> {
    if (this.parts.handlers.length === 0) throw this.#refusal('has no handler to run. Use poll(), or add one');
    if (this.engine.stopping.aborted) throw this.#refusal('has been shut down');
    if (this.#opening) this.#opening = 'running';
    else await this.#become('running');
  }

  /** Resolves when no more messages are taken. Those already held are still handled. */
  async pause(): Promise<void> {
    if (this.#opening === 'running') this.#opening = 'paused';
    else if (this.#wish !== 'stopped') await this.#become('paused');
  }

  /** Runs up to `max` messages through `handler`, with the binding's retries, and resolves to their count. */
  async poll(max: number, wait: number, handler: Handler): Promise<number> {
    if (this.parts.handlers.length > 0) throw this.#refusal('has a handler, which takes its messages');
    if (this.engine.settings.sessions) throw this.#refusal('uses sessions, which only a handler can consume');
    if (this.engine.stopping.aborted) throw this.#refusal('has been shut down');
    const line = this.#createLine(new Processor(this.engine, [handler]));
    try {
      let taken = 0;
      for (const inlet of this.inlets.toReversed()) {
        if (taken < max) taken += await pollInlet(inlet, this.engine, line, max - taken, wait / this.inlets.length);
      }
      return taken;
    } finally {
      this.#lines.delete(line);
    }
  }

  /** For when the broker has been emptied: lets go of every message, and of the circuit's memory. */
  forgetHeldMessages(): void {
    this.engine.locks.loseAll(new Error('The broker was emptied.'));
    this.engine.gate.reset();
  }

  /** Stops the intake, gives what is in hand `timeout` to finish, and hands the rest back. */
  async stop(timeout: number): Promise<void> {
    const { engine } = this;
    this.#keepAlive?.cancel();
    const intakeStopped = this.#become('stopped');
    engine.stop();

    const finished = this.#finishWhatIsHeld(intakeStopped);
    if (!(await endsWithin(timeout, finished))) {
      const limit = `shutdownTimeout (${formatDuration(timeout)})`;
      engine.tally.log.say(
        'warn',
        'shutdown',
        `${engine.inHand.count} messages outlasted ${limit}, and will come again.`,
      );
    }
    await engine.openLanes.none();
    engine.halt();
    const closed = finished.then(() => Promise.all(this.#supervisors.map(({ intake }) => intake.closed())));
    await endsWithin(GRACE, closed);
  }

  async #finishWhatIsHeld(intakeStopped: Promise<unknown>): Promise<void> {
    const { engine } = this;
    // Handed back any sooner, a message would come straight back to us, again and again until it was dead-lettered.
    await intakeStopped;
    await engine.openLanes.none();
    engine.gate.hurry();
    for (const line of this.#lines) line.hurry();
    await engine.inHand.none();
    await engine.aftermath.announcements.none();
  }

  /** One change at a time, so that a quick pause and resume cannot leave two intakes open. */
  #become(wish: 'running' | 'paused' | 'stopped'): Promise<unknown> {
    if (wish === this.#wish) return this.#transition;
    this.#wish = wish;
    this.parts.stateChanged();
    const stopped = Promise.all(this.#supervisors.map((supervisor) => supervisor.stop()));
    const transition: Promise<unknown> = stopped.then(() => {
      if (wish !== 'running' || this.#transition !== transition) return undefined;
      return Promise.all(this.#supervisors.map((supervisor) => supervisor.start()));
    });
    return (this.#transition = transition);
  }

  #createLine(processor: Processor): Line {
    const { concurrency, batch } = this.engine.settings;
    const line = new Line(processor, this.engine.waits, { isOrdered: concurrency === 1, batch });
    this.#lines.add(line);
    return line;
  }

  #circuitChanged(): void {
    const { gate, tally } = this.engine;
    if (gate.isCircuitOpen) tally.log.say('warn', 'circuit open', 'The circuit is open: too many calls failed.');
    else tally.log.say('log', 'circuit closed', 'The circuit is closed again.');
    this.parts.stateChanged();
  }

  async #restore(source: ConsumerSource): Promise<void> {
    if (!source.isPrivate) return;
    try {
      await this.parts.restorePrivateSubscription(source);
    } catch (thrown) {
      this.engine.tally.trouble('warn', 'restore', 'Could not create the private subscription again.', toError(thrown));
    }
  }

  #keepPrivateSubscriptionsAlive(): void {
    this.#keepAlive = this.engine.clock.after(KEEP_ALIVE_INTERVAL, () => {
      for (const inlet of this.inlets) void inlet.probe();
      this.#keepPrivateSubscriptionsAlive();
    });
  }

  #refusal(why: string): Error {
    return new ServiceBusBinderError('INVALID_OPERATION', `The binding "${this.parts.binding.name}" ${why}.`);
  }
}
