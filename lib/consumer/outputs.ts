import { EventEmitter, on } from 'node:events';
import type { Context } from '@opentelemetry/api';
import { type Observable, takeWhile } from 'rxjs';
import { ServiceBusBinderError } from '../errors/errors.js';
import type { WireMessage } from '../producer/compose.js';
import { isOutbound } from '../producer/outbound.js';
import type { Producer } from '../producer/producer.js';
import { type Items, SendStream } from '../producer/send-stream.js';
import { onAbort } from '../time/abort.js';
import type { MessageContext } from './handler.js';
import { inputKeyOf, outputId } from './lineage.js';

/** An Observable cannot be slowed, so this is what bounds its memory. */
const MOST_WAITING_VALUES = 100_000;

/** The items of a result that stands for many messages. An array is one payload. */
export function manyOf(result: unknown): Items | undefined {
  if (typeof result !== 'object' || result === null) return undefined;
  // Taken for many, such an array would be one payload whenever it was empty.
  if (Array.isArray(result) && result.some(isOutbound)) {
    const message = 'An array is one payload, and cannot hold outbound(). To send its items, return array.values().';
    throw new ServiceBusBinderError('INVALID_MESSAGE', message);
  }
  const isGenerator = Symbol.iterator in result && 'next' in result;
  return Symbol.asyncIterator in result || isGenerator ? (result as Items) : undefined;
}

/** Each value of an Observable. It unsubscribes at `stop`, and still gives what was emitted until then. */
export async function* valuesOf(observable: Observable<unknown>, stop?: AbortSignal): AsyncGenerator {
  const emitter = new EventEmitter();
  const values = on(emitter, 'value', { close: ['end'] });
  let failure: { readonly thrown: unknown } | undefined;
  let waiting = 0;
  const keepsUp = takeWhile(() => {
    if (++waiting <= MOST_WAITING_VALUES) return true;
    const message = `An Observable is ${MOST_WAITING_VALUES} values ahead of the broker. Return an async iterable, which waits.`;
    throw new ServiceBusBinderError('SEND_INCOMPLETE', message);
  });
  const subscription = observable.pipe(keepsUp).subscribe({
    next: (value) => emitter.emit('value', value),
    error: (thrown: unknown) => (failure = { thrown }),
  });
  subscription.add(() => emitter.emit('end'));
  if (stop?.aborted) subscription.unsubscribe();
  else if (stop) subscription.add(onAbort(stop, () => subscription.unsubscribe()));
  try {
    for await (const [value] of values) {
      waiting--;
      yield value;
    }
    if (failure) throw failure.thrown;
  } finally {
    subscription.unsubscribe();
  }
}

interface Inherited {
  readonly key: string;
  readonly correlationId: string | undefined;
}

function inheritedFrom(inputs: readonly MessageContext[]): Inherited {
  const correlationId = inputs[0]?.correlationId;
  return {
    key: inputKeyOf(inputs.map((input) => input.idempotencyKey)),
    correlationId: inputs.every((input) => input.correlationId === correlationId) ? correlationId : undefined,
  };
}

/** Sends what one handler call returned, under ids that are the same if the call is repeated. */
export class Outputs {
  #inherited: Inherited | undefined;

  constructor(
    private readonly producer: Producer,
    private readonly inputs: readonly MessageContext[],
    private readonly call: { readonly abortedFor: Error | undefined },
    private readonly trace: Context | undefined,
  ) {}

  sendOne(item: unknown): Promise<void> {
    return this.#dispatch(this.#compose(item, 0));
  }

  stream(): SendStream {
    return new SendStream(
      (item, index) => this.#compose(item, index),
      (message) => this.#dispatch(message),
    );
  }

  #compose(item: unknown, index: number): WireMessage {
    if (this.call.abortedFor) throw this.call.abortedFor;
    const { key, correlationId } = (this.#inherited ??= inheritedFrom(this.inputs));
    return this.producer.compose(item, { messageId: outputId(key, this.producer.name, index), correlationId });
  }

  #dispatch(message: WireMessage): Promise<void> {
    return this.producer.dispatch(message, undefined, this.trace);
  }
}
