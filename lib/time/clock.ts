import { onAbort } from './abort.js';

/** A timer that has been set. Cancelling twice, or after it fired, does nothing. */
export interface Timer {
  cancel(): void;
}

/** Time as the engines and the embedded broker see it, so that a test can skip ahead. */
export interface Clock {
  /** Milliseconds since 1970. */
  now(): number;
  /** Calls back once, after `delay` milliseconds. A pending timer keeps the process alive. */
  after(delay: number, callback: () => void): Timer;
}

/** `setTimeout` fires at once when it is given more. */
const LONGEST_TIMEOUT = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  after(delay, callback) {
    let timeout: NodeJS.Timeout;
    const arm = (left: number): void => {
      timeout = setTimeout(
        left > LONGEST_TIMEOUT ? () => arm(left - LONGEST_TIMEOUT) : callback,
        Math.min(left, LONGEST_TIMEOUT),
      );
    };
    arm(delay);
    return { cancel: () => clearTimeout(timeout) };
  },
};

/** Resolves after `delay`, or as soon as `signal` fires. Never rejects. */
export function sleep(clock: Clock, delay: number, signal?: AbortSignal): Promise<void> {
  if (signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const wake = (): void => {
      timer.cancel();
      stopListening?.();
      resolve();
    };
    const timer = clock.after(delay, wake);
    const stopListening = signal && onAbort(signal, wake);
  });
}
