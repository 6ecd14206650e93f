import { toError } from '../errors/errors.js';
import { formatDuration } from '../units/duration.js';
import { type Aftermath, nameOf } from './aftermath.js';
import { HandlerTimeoutError } from './calls.js';
import type { Verdict } from './circuit-breaker.js';
import { subjectOf } from './context.js';
import type { Delivery } from './delivery.js';
import type { Engine } from './engine.js';
import { nextStep } from './failure-policy.js';
import type { Handler } from './handler.js';
import { isNonRetryable, RejectedMessageError } from './handler-errors.js';
import type { Line, Work, Worker } from './line.js';
import { historyOf } from './lineage.js';
import { decodePayload, validatePayload } from './payload.js';

/** The messages that can be given to their handler, and what became of the others. */
interface Prepared {
  readonly ready: Delivery[];
  readonly payloads: unknown[];
  readonly unfit: Map<Delivery, Error> | undefined;
}

/** Takes messages through their attempts to one end: completed, redelivered, dead-lettered or handed back. */
export class Processor implements Worker {
  readonly #bySubject: ReadonlyMap<string | undefined, Handler>;
  readonly #aftermath: Aftermath;

  constructor(
    private readonly engine: Engine,
    handlers: readonly Handler[],
  ) {
    this.#bySubject = new Map(handlers.map((handler) => [handler.subject, handler]));
    this.#aftermath = engine.aftermath;
  }

  route({ message }: Pick<Delivery, 'message'>): Handler | undefined {
    return this.#bySubject.get(subjectOf(message, this.engine.settings)) ?? this.#bySubject.get(undefined);
  }

  handBack(delivery: Delivery): void {
    void this.#aftermath.handBack(delivery);
  }

  process({ handler, deliveries }: Work, line: Line): Promise<boolean> {
    return handler ? this.#attempt(handler, deliveries, line, 1) : this.#unhandled(deliveries[0] as Delivery, line);
  }

  async #attempt(handler: Handler, deliveries: Delivery[], line: Line, firstAttempt: number): Promise<boolean> {
    const { gate, calls, locks, settler } = this.engine;
    for (let attempt = firstAttempt; ;) {
      const ticket = gate.tryEnter(deliveries.length) ?? (await gate.enter(deliveries.length));
      if (ticket === undefined) return this.#handBackAll(deliveries);

      const hasDoubts = deliveries.some(({ lease }) => !locks.isTrusted(lease));
      if (hasDoubts) await Promise.all(deliveries.map(({ lease }) => locks.confirm(lease, this.engine.stopping)));
      let prepared = this.#decode(deliveries, line, hasDoubts);
      if (handler.schema) prepared = await this.#validate(handler, prepared);
      const { ready, payloads, unfit } = prepared;

      if (unfit && (ready.length === 0 || line.isOrdered || deliveries.length === 1)) {
        gate.leave();
        gate.record(ticket, 'neither');
        if (deliveries.length > 1) return this.#split(handler, deliveries, line, attempt);
        const [delivery] = deliveries as [Delivery];
        const step = await this.#afterFailure(delivery, unfit.get(delivery) as Error, line, attempt++);
        if (step === 'again') continue;
        return step;
      }
      for (const delivery of unfit?.keys() ?? []) void this.#attempt(handler, [delivery], line, attempt);
      deliveries = ready;

      const error = await calls.make(handler, ready, payloads, attempt);
      const verdict = verdictOn(error, ready);
      const isOutage = gate.isCircuitOpen;
      gate.record(ticket, verdict);
      if (!error) {
        for (const delivery of ready) void settler.settle(delivery, 'complete');
        return true;
      }
      // While the circuit is open the fault is not the message's, and it spends nothing.
      if (verdict === 'failure' && (isOutage || gate.isCircuitOpen)) {
        this.engine.tally.trouble('warn', 'outage', `${handler.name} failed while the circuit is open.`, error);
        continue;
      }
      if (ready.length > 1) return this.#split(handler, ready, line, attempt);
      const step = await this.#afterFailure(ready[0] as Delivery, error, line, attempt++);
      if (step !== 'again') return step;
    }
  }

  /** Anew for each attempt, since a handler may change what it is given. */
  #decode(deliveries: readonly Delivery[], line: Line, hasDoubts: boolean): Prepared {
    const { codecs, binding } = this.engine.parts;
    const ready: Delivery[] = [];
    const payloads: unknown[] = [];
    let unfit: Map<Delivery, Error> | undefined;
    for (const delivery of deliveries) {
      try {
        if (line.isHalted || (hasDoubts && !this.engine.locks.isTrusted(delivery.lease))) throw NOT_OURS;
        payloads.push(decodePayload(codecs, delivery.message, binding.contentType));
        ready.push(delivery);
      } catch (thrown) {
        (unfit ??= new Map()).set(delivery, toError(thrown));
      }
    }
    return { ready, payloads, unfit };
  }

  async #validate({ schema }: Handler, decoded: Prepared): Promise<Prepared> {
    const ready: Delivery[] = [];
    const payloads: unknown[] = [];
    let { unfit } = decoded;
    for (const [index, delivery] of decoded.ready.entries()) {
      try {
        payloads.push(schema && (await validatePayload(schema, decoded.payloads[index])));
        ready.push(delivery);
      } catch (thrown) {
        (unfit ??= new Map()).set(delivery, toError(thrown));
      }
    }
    return { ready, payloads, unfit };
  }

  /** Halves a batch until the message at fault stands alone. The others spend no attempt on it. */
  async #split(handler: Handler, deliveries: Delivery[], line: Line, attempt: number): Promise<boolean> {
    const middle = Math.ceil(deliveries.length / 2);
    const first = this.#attempt(handler, deliveries.slice(0, middle), line, attempt);
    const rest = deliveries.slice(middle);
    if (line.isOrdered && !(await first)) return this.#handBackAll(rest);
    return this.#attempt(handler, rest, line, attempt);
  }

  async #afterFailure(delivery: Delivery, error: Error, line: Line, failures: number): Promise<boolean | 'again'> {
    const { settings, tally, halted } = this.engine;
    if (error === NOT_OURS || delivery.lease.lost || halted.aborted) return this.#aftermath.handBack(delivery);

    const next = nextStep(settings, error, failures, historyOf(delivery.message).redeliveries);
    if (next.step === 'giveUp') return this.#aftermath.giveUp(delivery, error, failures, line);
    if (next.step === 'redeliver') return this.#aftermath.redeliver(delivery, error, failures, next.delay, line);

    tally.count('retried', delivery.link.inlet);
    if (!(error instanceof HandlerTimeoutError)) {
      const delay = formatDuration(Math.round(next.delay));
      tally.trouble(
        'warn',
        'retry',
        `Attempt ${failures} at ${nameOf(delivery)} failed; the next is in ${delay}.`,
        error,
      );
    }
    return (await line.wait(next.delay, delivery)) ? 'again' : this.#aftermath.handBack(delivery);
  }

  #unhandled(delivery: Delivery, line: Line): Promise<boolean> {
    const { settings, settler } = this.engine;
    if (settings.unhandled === 'deadLetter') {
      return this.#aftermath.giveUp(delivery, noHandlerFor(subjectOf(delivery.message, settings)), 1, line);
    }
    void settler.settle(delivery, 'complete');
    return Promise.resolve(true);
  }

  #handBackAll(deliveries: readonly Delivery[]): false {
    for (const delivery of deliveries) this.handBack(delivery);
    return false;
  }
}

const NOT_OURS = new Error('The lock is gone, or the line has halted.');

export function noHandlerFor(subject: string | undefined): Error {
  const which = subject === undefined ? 'messages with no subject' : `the subject ${JSON.stringify(subject)}`;
  return new RejectedMessageError(
    'NoHandler',
    `No handler takes ${which}. Add one, or set consumer.unhandled to ignore.`,
  );
}

function verdictOn(error: Error | undefined, deliveries: readonly Delivery[]): Verdict {
  if (!error) return 'success';
  return isNonRetryable(error) || deliveries.some(({ lease }) => error === lease.lost) ? 'neither' : 'failure';
}
