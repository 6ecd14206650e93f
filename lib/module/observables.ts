import { EventEmitter, on } from 'node:events';
import { isObservable, type Observable } from 'rxjs';

/** An Observable becomes an async iterable, so that each of its values is sent. Nest would keep only the last. */
export function iterableIfObservable(result: unknown, stop?: AbortSignal): unknown {
  return isObservable(result) ? valuesOf(result, stop) : result;
}

async function* valuesOf(observable: Observable<unknown>, stop: AbortSignal | undefined): AsyncGenerator {
  const emitter = new EventEmitter();
  const values = on(emitter, 'value', { close: ['end'] });
  let failure: { readonly thrown: unknown } | undefined;
  const subscription = observable.subscribe({
    next: (value) => emitter.emit('value', value),
    error: (thrown: unknown) => {
      failure = { thrown };
      emitter.emit('end');
    },
    complete: () => emitter.emit('end'),
  });
  // What it has emitted by then is still given out.
  const end = (): void => void emitter.emit('end');
  stop?.addEventListener('abort', end);
  try {
    for await (const [value] of values) yield value;
    if (failure) throw failure.thrown;
  } finally {
    stop?.removeEventListener('abort', end);
    subscription.unsubscribe();
  }
}
