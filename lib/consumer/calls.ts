import { context as traceContext } from '@opentelemetry/api';
import type { ResolvedConsumer } from '../config/resolved.js';
import { ServiceBusBinderError, toError } from '../errors/errors.js';
import type { Clock } from '../time/clock.js';
import { Deadlines } from '../time/deadlines.js';
import { formatDuration } from '../units/duration.js';
import { ArrivalContext } from './context.js';
import type { Delivery } from './delivery.js';
import type { Gate } from './gate.js';
import type { Handler, MessageContext } from './handler.js';
import type { LockKeeper } from './locks.js';
import { manyOf, Outputs } from './outputs.js';
import type { Tally } from './tally.js';

/** One call of a handler. Its signal is made only if the handler asks for it. */
class Call {
  abortedFor: Error | undefined;
  #controller: AbortController | undefined;

  constructor(
    readonly handler: Handler,
    readonly deliveries: readonly Delivery[],
  ) {}

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.abortedFor) this.#controller.abort(this.abortedFor);
    return this.#controller.signal;
  }

  readonly abort = (reason: Error): void => {
    this.abortedFor ??= reason;
    this.#controller?.abort(this.abortedFor);
  };
}

/** Calls handlers, with their timeout, their signal, their span and their outputs. */
export class Calls {
  readonly #running: Deadlines<Call>;

  constructor(
    private readonly settings: ResolvedConsumer,
    private readonly gate: Gate,
    private readonly locks: LockKeeper,
    private readonly tally: Tally,
    clock: Clock,
  ) {
    this.#running = new Deadlines(clock, settings.handlerTimeout, (call) => this.#timeOut(call));
  }

  /**
   * Runs one attempt in a slot that the caller has taken, and leaves the slot when the handler has ended, before its
   * outputs are confirmed. Resolves to the failure, if there is one.
   */
  async make(
    handler: Handler,
    deliveries: readonly Delivery[],
    payloads: unknown[],
    attempt: number,
  ): Promise<Error | undefined> {
    const { link } = deliveries[0] as Delivery;
    const call = new Call(handler, deliveries);
    const operation = link.inlet.telemetry.processing(deliveries);
    const contexts = deliveries.map((delivery) => {
      delivery.lease.onLost = call.abort;
      delivery.trace = operation?.context;
      return new ArrivalContext(delivery, this.settings, attempt, call);
    });
    const outputs = handler.output && new Outputs(handler.output, contexts, call, operation?.context);

    let failure: Error | undefined;
    let confirmation: Promise<unknown> | undefined;
    const startedAt = performance.now();
    this.#running.add(call);
    try {
      const work = (): Promise<Returned> => this.#invoke(handler, payloads, contexts, outputs);
      ({ confirmation } = await (operation ? traceContext.with(operation.context, work) : work()));
    } catch (thrown) {
      failure = toError(thrown);
    }
    this.#running.delete(call);
    this.gate.leave();
    const endedAt = performance.now();
    failure = call.abortedFor ?? failure;
    for (const { lease } of deliveries) {
      lease.onLost = undefined;
      if (lease.renewing === 'stopped') this.locks.resume(lease);
    }

    if (confirmation) await confirmation.catch((thrown: unknown) => (failure ??= toError(thrown)));
    link.handledIn(endedAt - startedAt, confirmation ? performance.now() - endedAt : 0);
    operation?.end(failure);
    return failure;
  }

  abortAll(reason: Error): void {
    for (const call of this.#running.clear()) call.abort(reason);
  }

  async #invoke(
    handler: Handler,
    payloads: unknown[],
    contexts: MessageContext[],
    outputs: Outputs | undefined,
  ): Promise<Returned> {
    const result = await (this.settings.batch
      ? handler.invoke(payloads, contexts)
      : handler.invoke(payloads[0], contexts[0] as MessageContext));
    if (result === undefined) return NOTHING_TO_CONFIRM;
    const many = manyOf(result);
    if (!many) return { confirmation: outputs?.sendOne(result) };
    // A generator's body runs as it is read, so it is read here, in the slot, with or without an output.
    if (!outputs) {
      for await (const _ of many);
      return NOTHING_TO_CONFIRM;
    }
    const stream = outputs.stream();
    await stream.pour(many);
    return { confirmation: stream.confirmed().catch((error: Error) => Promise.reject(error.cause)) };
  }

  #timeOut(call: Call): void {
    const limit = `consumer.handlerTimeout (${formatDuration(this.settings.handlerTimeout)})`;
    const error = new HandlerTimeoutError(`${call.handler.name} has run for longer than ${limit}.`);
    this.tally.trouble('warn', 'timeout', 'A lock is no longer renewed. Raise the limit if the work needs it.', error);
    for (const { lease } of call.deliveries) lease.renewing = 'stopped';
    call.abort(error);
  }
}

/** Wrapped, so that awaiting the handler does not await its outputs. */
interface Returned {
  readonly confirmation: Promise<unknown> | undefined;
}

const NOTHING_TO_CONFIRM: Returned = { confirmation: undefined };

export class HandlerTimeoutError extends ServiceBusBinderError {
  override name = 'HandlerTimeoutError';

  constructor(message: string) {
    super('HANDLER_TIMEOUT', message);
  }
}
