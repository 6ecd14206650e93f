import { toError } from '../errors/errors.js';
import type { WireMessage } from '../producer/compose.js';
import type { Producer } from '../producer/producer.js';
import { SendError } from '../producer/send-errors.js';
import { SendStream } from '../producer/send-stream.js';
import type { Log } from '../telemetry/log.js';
import { ThrottledLog } from '../telemetry/throttled-log.js';
import { type Clock, sleep, systemClock } from '../time/clock.js';
import { endsWithin, Outstanding, recoveryDelay } from '../time/waiting.js';
import { manyOf } from './outputs.js';

/** What a source handler is called with. */
export interface SourceContext {
  /** Fires at shutdown. */
  readonly signal: AbortSignal;
}

export interface SourceHandler {
  readonly name: string;
  readonly output: Producer;
  /** Milliseconds between calls. Without it, it is called once. */
  readonly every: number | undefined;
  invoke(context: SourceContext): unknown;
}

/** What an iterable gets at shutdown to notice its signal. */
const GRACE = 1_000;

/** Runs a handler that has no input, and sends what it gives. */
export class Source {
  /** Calls of the handler that have not returned. */
  readonly calls = new Outstanding();
  readonly #stop = new AbortController();
  readonly #log: ThrottledLog;
  #ended: Promise<void> = Promise.resolve();

  constructor(
    private readonly handler: SourceHandler,
    private readonly clock: Clock,
    log: Log,
  ) {
    this.#log = new ThrottledLog(log, clock, handler.name);
  }

  start(): void {
    const { every } = this.handler;
    this.#ended = every === undefined ? this.#runUntilDone() : this.#runEvery(every);
  }

  async stop(timeout: number): Promise<void> {
    this.#stop.abort();
    await endsWithin(timeout, this.calls.none());
    await endsWithin(GRACE, this.#ended);
  }

  /** Calls never overlap: one that outlasts the interval skips the beats that it missed. */
  async #runEvery(interval: number): Promise<void> {
    const { signal } = this.#stop;
    for (
      let due = this.clock.now() + interval;
      ;
      due += interval * Math.max(1, Math.ceil((this.clock.now() - due) / interval))
    ) {
      await sleep(this.clock, due - this.clock.now(), signal);
      if (signal.aborted) return;
      await this.#runOnce();
    }
  }

  async #runUntilDone(): Promise<void> {
    const { signal } = this.#stop;
    let troubledSince: number | undefined;
    while (!signal.aborted) {
      const startedAt = this.clock.now();
      if (await this.#runOnce()) return;
      const now = this.clock.now();
      if (troubledSince === undefined || now - startedAt > 60_000) troubledSince = now;
      await sleep(this.clock, GRACE + recoveryDelay(now - troubledSince), signal);
    }
  }

  /** Resolves to whether it ran to its end. */
  async #runOnce(): Promise<boolean> {
    const { handler } = this;
    const { signal } = this.#stop;
    try {
      const call = new Promise((resolve) => resolve(handler.invoke({ signal })));
      this.calls.track(call.catch(() => {}));
      const result = await call;
      if (result === undefined) return true;
      const stream = new SendStream(
        (item) => handler.output.compose(item, {}),
        (message) => this.#sendUntilTaken(message),
      );
      await stream.pour(manyOf(result) ?? [result], signal);
      await stream.confirmed();
      return true;
    } catch (thrown) {
      const error = toError(thrown);
      const isAnswerToSignal = signal.aborted && [error, error.cause].some((e) => (e as Error)?.name === 'AbortError');
      if (!isAnswerToSignal) this.#log.say('error', error.name, `The source failed. ${error.name}: ${error.message}`);
      return false;
    }
  }

  /** Nobody could send it again for us, so an outage is waited out. */
  async #sendUntilTaken(message: WireMessage): Promise<void> {
    for (const since = systemClock.now(); ;) {
      try {
        return await this.handler.output.dispatch(message);
      } catch (error) {
        if (!(error instanceof SendError && error.mayPassLater) || this.#stop.signal.aborted) throw error;
        this.#log.say('warn', 'send', `Sending again. ${error.message}`);
        await sleep(systemClock, recoveryDelay(systemClock.now() - since), this.#stop.signal);
      }
    }
  }
}
