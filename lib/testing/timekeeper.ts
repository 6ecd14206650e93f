import { setImmediate, setTimeout } from 'node:timers/promises';
import { ServiceBusBinderError } from '../errors/errors.js';
import type { Runtime } from '../runtime/runtime.js';
import { formatDuration } from '../units/duration.js';
import type { Brokers } from './brokers.js';
import { type Pending, pendingWork, untilNextWait } from './pending-work.js';

/** Below the default first retry, so that a test can look at a failure before it advances to the next attempt. */
const LONGEST_SKIPPED_WAIT = 500;
/** Work passes between the module's parts in up to this many turns of the event loop. */
const QUIET_TURNS = 3;
/** Most waits end within these; a longer one should not spin. */
const BUSY_TURNS = 100;
/** A message that is on its way arrives well within this, even if it meets a delayed TCP acknowledgement. */
const LONGEST_TRANSIT = 100;

/** Waits until an application has nothing to do, and moves its time forward. */
export class Timekeeper {
  constructor(
    private readonly runtime: Runtime,
    private readonly brokers: Brokers,
  ) {}

  async waitUntilIdle(timeout: number): Promise<void> {
    const deadline = performance.now() + timeout;
    for (;;) {
      await this.#until(timeout, deadline, () => true);
      const wait = untilNextWait(this.runtime);
      if (wait > LONGEST_SKIPPED_WAIT) return;
      if (performance.now() > deadline) throw timedOut(timeout, 'messages keep failing and waiting to retry');
      await this.brokers.advance(Math.min(wait, this.brokers.untilNextTimer()));
    }
  }

  async advance(span: number, timeout: number, waitForHandlers: boolean): Promise<void> {
    if (span === Infinity) throw new ServiceBusBinderError('INVALID_VALUE', 'Time cannot advance forever.');
    const { clock } = this.runtime;
    // What is stuck needs the very time that is being asked for, so each such thing is waited for only once.
    const waitedOut = new Set<string>();
    const settle = (): Promise<void> => {
      const startedAt = performance.now();
      return this.#until(timeout, startedAt + timeout, ({ kind, what }) => {
        if (kind !== 'stuck') return kind === 'traffic' || waitForHandlers;
        if (performance.now() - startedAt > LONGEST_TRANSIT) waitedOut.add(what);
        return !waitedOut.has(what);
      });
    };

    await settle();
    for (const end = clock.now() + span; ; await settle()) {
      const next = this.brokers.untilNextTimer();
      const left = end - clock.now();
      if (left <= 0) return;
      await this.brokers.advance(Math.min(next, left));
    }
  }

  async #until(timeout: number, deadline: number, matters: (pending: Pending) => boolean): Promise<void> {
    for (let turn = 0, quiet = 0; quiet < QUIET_TURNS; turn++) {
      await (turn < BUSY_TURNS || quiet > 0 ? setImmediate() : setTimeout(1));
      const pending = pendingWork(this.runtime, this.brokers).filter(matters);
      quiet = pending.length === 0 ? quiet + 1 : 0;
      if (quiet === 0 && performance.now() > deadline)
        throw timedOut(timeout, pending.map(({ what }) => what).join('; '));
    }
  }
}

function timedOut(timeout: number, pending: string): Error {
  return new ServiceBusBinderError(
    'WAIT_TIMEOUT',
    `Not idle after ${formatDuration(timeout)}. Still pending: ${pending}.`,
  );
}
