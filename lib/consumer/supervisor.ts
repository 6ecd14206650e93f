import { kindOf } from '../connection/messaging-errors.js';
import { toError } from '../errors/errors.js';
import { onAbort } from '../time/abort.js';
import { sleep, systemClock } from '../time/clock.js';
import { recoveryDelay } from '../time/waiting.js';
import type { Engine } from './engine.js';
import type { Inlet } from './inlet.js';

export type CloseReason = 'failed' | 'replaced' | 'stopped';

/** A way of getting messages out of an inlet. */
export interface Intake {
  open(fail: (error: Error) => void): void;
  /** Whether a message that is ready in the entity would be taken now. */
  wants(sessionId: string | undefined): boolean;
  /** Resolves when no more messages are taken. */
  close(reason: CloseReason): Promise<void>;
  /** Resolves when what was taken is finished, and its links are closed. */
  closed(): Promise<void>;
}

export interface SupervisorEvents {
  changed(): void;
  /** The entity does not exist. */
  missing(): Promise<void>;
}

/** Keeps an intake open for as long as it takes, and knows why it is not. */
export class Supervisor {
  /** Set from a failure until the links are known to work again. */
  trouble: Error | undefined;
  #run: { readonly stop: AbortController; readonly ended: Promise<void> } | undefined;

  constructor(
    readonly inlet: Inlet,
    readonly intake: Intake,
    private readonly engine: Engine,
    private readonly events: SupervisorEvents,
  ) {}

  /** Resolves when the first try has succeeded or failed. */
  start(): Promise<void> {
    return new Promise((firstVerdict) => {
      const stop = new AbortController();
      this.#run = { stop, ended: this.#supervise(stop.signal, firstVerdict) };
    });
  }

  async stop(): Promise<void> {
    this.#run?.stop.abort();
    await this.#run?.ended;
  }

  async #supervise(stop: AbortSignal, firstVerdict: () => void): Promise<void> {
    const { inlet, intake, engine } = this;
    let round = new AbortController();
    const stopListening = onAbort(stop, () => round.abort());
    const unwatch = inlet.connection.watch({
      probe: () => void this.#probe(round),
      replaced: (reason) => {
        void intake.close('replaced');
        round.abort(reason);
      },
    });

    let troubledSince = 0;
    for (; !stop.aborted; round = new AbortController()) {
      const current = round;
      const over = new Promise<void>((resolve) => onAbort(current.signal, resolve));
      intake.open((error) => current.abort(error));
      void this.#confirm(current).then(firstVerdict);
      await over;
      if (stop.aborted) break;

      void intake.close('failed');
      if (!this.trouble) troubledSince = engine.clock.now();
      const error = toError(current.signal.reason);
      this.#report(error);
      firstVerdict();
      if (kindOf(error) === 'missing') await this.events.missing();
      await sleep(engine.clock, recoveryDelay(engine.clock.now() - troubledSince), stop);
    }

    this.trouble = undefined;
    firstVerdict();
    await intake.close('stopped');
    stopListening();
    unwatch();
  }

  /** Resolves to whether the broker answered. Silence is the connection's to judge. */
  async #probe(round: AbortController): Promise<boolean> {
    const error = await this.inlet.probe();
    if (error && kindOf(error) !== 'unanswered') round.abort(error);
    return !error;
  }

  /** The SDK does not say when a link has opened. It has, if a peek is answered and no error has come by then. */
  async #confirm(round: AbortController): Promise<void> {
    const startedAt = performance.now();
    while (!round.signal.aborted && !(await this.#probe(round)))
      await sleep(systemClock, recoveryDelay(0), round.signal);
    if (!this.trouble) return;
    // The peek's own link may be open already, and then it outruns the few round trips that a refusal takes.
    await sleep(systemClock, Math.min(100 + 4 * (performance.now() - startedAt), 1_000), round.signal);
    if (round.signal.aborted) return;
    this.trouble = undefined;
    this.engine.tally.count('reconnects', this.inlet);
    this.engine.tally.log.say('log', `recovered ${this.inlet.path}`, `Receiving from ${this.inlet.path} again.`);
    this.events.changed();
  }

  #report(error: Error): void {
    const isNews = this.trouble?.message !== error.message;
    this.trouble = error;
    this.engine.tally.trouble('warn', 'intake', `Cannot receive from ${this.inlet.path}; trying again.`, error);
    if (isNews) this.events.changed();
  }
}
