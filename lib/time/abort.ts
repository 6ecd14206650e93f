const listenersOf = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls back when `signal` fires, and returns a function that stops listening. Thousands of sends may share a signal,
 * and Node's own listener list is linear and warns past ten.
 */
export function onAbort(signal: AbortSignal, callback: () => void): () => void {
  const listeners = listenersOf.get(signal) ?? listenTo(signal);
  listeners.add(callback);
  return () => listeners.delete(callback);
}

function listenTo(signal: AbortSignal): Set<() => void> {
  const listeners = new Set<() => void>();
  listenersOf.set(signal, listeners);
  signal.addEventListener('abort', () => listeners.forEach((listener) => listener()), { once: true });
  return listeners;
}
