import { isObservable } from 'rxjs';
import { toError } from '../errors/errors.js';
import type { WireMessage } from '../producer/compose.js';
import type { Producer } from '../producer/producer.js';
import { SendAllError, SendError } from '../producer/send-errors.js';
import { SendStream } from '../producer/send-stream.js';
import type { Log } from '../telemetry/log.js';
import { ThrottledLog } from '../telemetry/throttled-log.js';
import { type Clock, sleep, systemClock } from '../time/clock.js';
import { endsWithin, Outstanding, recoveryDelay } from '../time/waiting.js';
import { manyOf, valuesOf } from './outputs.js';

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

interface Waiting {
  readonly message: WireMessage;
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
}

/** What an endless iterable gets at shutdown to notice its signal. */
const GRACE = 1_000;
const SHORTEST_RESTART = 1_000;
/** A run that lasts this long counts as a recovery. */
const STEADY_RUN = 60_000;

/** Runs a handler that has no input, and sends what it gives. */
export class Source {
  /** Calls that have not ended. A call on an interval lasts until all that it gives has been read. */
  readonly calls = new Outstanding();
  readonly #stopping = new AbortController();
  readonly #halted = new AbortController();
  readonly #log: ThrottledLog;
  #ended: Promise<void> = Promise.resolve();
  /** It reads an iterable that may never end, nor notice its signal. */
  #isPulling = false;
  #waiting: Waiting[] = [];
  #isSending = false;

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
    const deadline = systemClock.now() + timeout;
    this.#stopping.abort();
    await endsWithin(timeout, this.calls.none());
    await endsWithin(this.#isPulling ? GRACE : Math.max(deadline - systemClock.now(), 0), this.#ended);
    this.#halted.abort();
  }

  /** Calls never overlap: one that outlasts the interval skips the beats that it missed. */
  async #runEvery(interval: number): Promise<void> {
    const { signal } = this.#stopping;
    let due = this.clock.now() + interval;
    while (!signal.aborted) {
      await sleep(this.clock, due - this.clock.now(), signal);
      if (!signal.aborted) await this.#runOnce(this.#halted.signal);
      due += interval * Math.max(1, Math.ceil((this.clock.now() - due) / interval));
    }
  }

  async #runUntilDone(): Promise<void> {
    const { signal } = this.#stopping;
    let troubledSince: number | undefined;
    while (!signal.aborted) {
      const startedAt = this.clock.now();
      if (await this.#runOnce(signal)) return;
      const now = this.clock.now();
      if (troubledSince === undefined || now - startedAt > STEADY_RUN) troubledSince = now;
      await sleep(this.clock, SHORTEST_RESTART + recoveryDelay(now - troubledSince), signal);
    }
  }

  /** Takes nothing new once `cutOff` has fired. Resolves to whether it ran to its end. */
  async #runOnce(cutOff: AbortSignal): Promise<boolean> {
    const { signal } = this.#stopping;
    try {
      const call = new Promise((resolve) => resolve(this.handler.invoke({ signal })));
      const run = call.then((result) => this.#pour(result, cutOff));
      this.calls.track((this.handler.every === undefined ? call : run).catch(() => {}));
      await (await run).confirmed();
      return true;
    } catch (thrown) {
      this.#report(toError(thrown));
      return false;
    }
  }

  #report(failure: Error): void {
    const error = failure instanceof SendAllError ? toError(failure.cause) : failure;
    const unconfirmed = failure instanceof SendAllError ? failure.taken - failure.sent : 0;
    const isAnswerToSignal = this.#stopping.signal.aborted && error.name === 'AbortError';
    if (isAnswerToSignal && unconfirmed === 0) return;
    const loss = unconfirmed > 0 ? `, with ${unconfirmed} of its messages unconfirmed` : '';
    this.#log.say('error', error.name, `The source failed${loss}. ${error.name}: ${error.message}`);
  }

  async #pour(result: unknown, cutOff: AbortSignal): Promise<SendStream> {
    const stream = new SendStream(
      (item) => this.handler.output.compose(item, {}),
      (message) => this.#send(message),
    );
    if (isObservable(result)) {
      // Read to its end, since what it emitted before the cut-off is ours to send.
      await stream.pour(valuesOf(result, cutOff));
    } else if (result !== undefined) {
      this.#isPulling = this.handler.every === undefined;
      await stream.pour(manyOf(result) ?? [result], cutOff);
      this.#isPulling = false;
    }
    return stream;
  }

  #send(message: WireMessage): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ message, resolve, reject });
      if (!this.#isSending) void this.#sendInWaves();
    });
  }

  /** Nobody could send them again for us, so an outage is waited out. One wave at a time keeps the order through it. */
  async #sendInWaves(): Promise<void> {
    this.#isSending = true;
    let lastSuccess = systemClock.now();
    while (this.#waiting.length > 0) {
      const wave = this.#waiting.splice(0);
      const areAnswered = await Promise.all(wave.map((waiting) => this.#try(waiting)));
      const again = wave.filter((_, index) => !areAnswered[index]);
      this.#waiting = [...again, ...this.#waiting];
      if (again.length === 0) lastSuccess = systemClock.now();
      else await sleep(systemClock, recoveryDelay(systemClock.now() - lastSuccess), this.#stopping.signal);
    }
    this.#isSending = false;
  }

  /** Resolves to false if it is worth another try. */
  async #try({ message, resolve, reject }: Waiting): Promise<boolean> {
    try {
      await this.handler.output.dispatch(message);
      resolve();
    } catch (error) {
      if (error instanceof SendError && error.mayPassLater && !this.#stopping.signal.aborted) {
        this.#log.say('warn', 'send', `Sending again. ${error.message}`);
        return false;
      }
      reject(error);
    }
    return true;
  }
}
