import { toError } from '../errors/errors.js';
import { formatDuration } from '../units/duration.js';
import { type Aftermath, nameOf } from './aftermath.js';
import { HandlerTimeoutError } from './calls.js';
import type { Verdict } from './circuit-breaker.js';
import { subjectOf } from './context.js';
import type { Delivery } from './delivery.js';
import type { Engine } from './engine.js';
import { nextStep } from './failure-policy.js';
import type { Ticket } from './gate.js';
import type { Handler } from './handler.js';
import { isNonRetryable, RejectedMessageError } from './handler-errors.js';
import type { Line, Work, Worker } from './line.js';
import { historyOf } from './lineage.js';
import { decodePayload, validatePayload } from './payload.js';

/** A message that always fails looks like an outage. At the head of an ordered line, it would hold the circuit open for good. */
const MOST_FREE_FAILURES = 60;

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

  async #attempt(
    handler: Handler,
    all: Delivery[],
    line: Line,
    firstAttempt: number,
    isHalf = false,
  ): Promise<boolean> {
    const { gate, calls, settler, tally } = this.engine;
    let deliveries = all;
    let freeFailures = 0;
    for (let attempt = firstAttempt; ;) {
      const ticket = this.#admitAtOnce(deliveries) ?? (await this.#admit(deliveries));
      if (ticket === undefined) return this.#handBackAll(deliveries);

      const { ready, payloads, unfit } = await this.#prepare(handler, deliveries, line);
      let error: Error | undefined;
      if (unfit && (ready.length === 0 || line.isOrdered)) {
        gate.leave();
        gate.record(ticket, 'neither');
        [error] = unfit.values();
      } else {
        for (const delivery of unfit?.keys() ?? []) void this.#attempt(handler, [delivery], line, attempt);
        deliveries = ready;
        error = await calls.make(handler, ready, payloads, attempt);
        // Looking for the one bad message of a batch is no evidence of an outage.
        const verdict = error && isHalf && ready.length > 1 ? 'neither' : verdictOn(error, ready);
        gate.record(ticket, verdict);
        // While the circuit is open the fault is taken not to be the message's, and it spends nothing.
        if (
          error &&
          verdict === 'failure' &&
          gate.isCircuitOpen &&
          ready.length === 1 &&
          freeFailures++ < MOST_FREE_FAILURES
        ) {
          tally.trouble('warn', 'outage', `${handler.name} failed while the circuit is open.`, error);
          // In case it is after all: another message should get to probe.
          if (!line.isOrdered) ready[0]?.release();
          continue;
        }
      }

      if (!error) {
        for (const delivery of deliveries) void settler.settle(delivery, 'complete');
        return true;
      }
      if (deliveries.length > 1) return this.#split(handler, deliveries, line, attempt);
      const step = await this.#afterFailure(deliveries[0] as Delivery, error, line, attempt++);
      if (step !== 'again') return step;
    }
  }

  #admitAtOnce(deliveries: readonly Delivery[]): Ticket | undefined {
    return this.#hasDoubts(deliveries) ? undefined : this.engine.gate.tryEnter(deliveries.length);
  }

  /** Takes a slot at a moment when it is known which of the locks are still ours. No slot waits for the broker's word. */
  async #admit(deliveries: readonly Delivery[]): Promise<Ticket | undefined> {
    const { gate, locks, stopping } = this.engine;
    for (;;) {
      if (this.#hasDoubts(deliveries)) {
        await Promise.all(deliveries.map(({ lease }) => locks.confirm(lease, stopping)));
        if (stopping.aborted && this.#hasDoubts(deliveries)) return undefined;
      }
      const ticket = await gate.enter(deliveries.length);
      if (ticket === undefined || !this.#hasDoubts(deliveries)) return ticket;
      gate.leave();
      gate.record(ticket, 'neither');
    }
  }

  #hasDoubts(deliveries: readonly Delivery[]): boolean {
    return deliveries.some(({ lease }) => this.engine.locks.isInDoubt(lease));
  }

  /** Anew for each attempt, since a handler may change what it is given. */
  async #prepare({ schema }: Handler, deliveries: readonly Delivery[], line: Line): Promise<Prepared> {
    const { codecs, binding } = this.engine.parts;
    const ready: Delivery[] = [];
    const payloads: unknown[] = [];
    let unfit: Map<Delivery, Error> | undefined;
    for (const delivery of deliveries) {
      try {
        const decoded = decodePayload(codecs, delivery.message, binding.contentType);
        const payload = schema ? await validatePayload(schema, decoded) : decoded;
        if (line.isHalted || delivery.lease.lost) throw NOT_OURS;
        payloads.push(payload);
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
    const first = this.#attempt(handler, deliveries.slice(0, middle), line, attempt, true);
    const rest = deliveries.slice(middle);
    if (line.isOrdered && !(await first)) return this.#handBackAll(rest);
    return this.#attempt(handler, rest, line, attempt, true);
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
