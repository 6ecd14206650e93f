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
/** A message that is on its way over loopback arrives within these turns, however loaded the machine. */
const TRANSIT_TURNS = 20;
/** And within this, if it waits for a delayed TCP acknowledgement or a link that is opening. */
const TRANSIT_TIME = 100;

/** Waits until an application has nothing to do, and moves its time forward. */
export class Timekeeper {
  constructor(
    private readonly runtime: Runtime,
    private readonly brokers: Brokers,
  ) {}

  async waitUntilIdle(timeout: number): Promise<void> {
    const deadline = performance.now() + timeout;
    for (;;) {
      await this.#until(timeout, deadline, (pending) => pending);
      const wait = untilNextWait(this.runtime);
      if (wait > LONGEST_SKIPPED_WAIT) return;
      if (performance.now() > deadline) throw timedOut(timeout, 'messages keep failing and waiting to retry');
      await this.brokers.advance(Math.min(wait, this.brokers.untilNextTimer()));
    }
  }

  async advance(span: number, timeout: number, waitForHandlers: boolean): Promise<void> {
    if (span === Infinity) throw new ServiceBusBinderError('INVALID_VALUE', 'Time cannot advance forever.');
    const waitedOut = new Set<string>();
    const settle = (): Promise<void> => this.#settle(timeout, waitForHandlers, waitedOut);
    await settle();
    // The real time that the application takes does not count, or a chain of waits would end just past the span.
    for (let left = span; left > 0; await settle()) {
      const step = Math.min(Math.max(Math.ceil(this.brokers.untilNextTimer()), 1), left);
      left -= step;
      await this.brokers.advance(step);
    }
  }

  /** What is stuck needs the very time that is being asked for, so it counts only while it may be in transit. */
  #settle(timeout: number, waitForHandlers: boolean, waitedOut: Set<string>): Promise<void> {
    let seen = { what: '', at: 0, turns: 0 };
    return this.#until(timeout, performance.now() + timeout, (pending) => {
      const moving = pending.filter(({ kind }) => kind === 'traffic' || (kind === 'handler' && waitForHandlers));
      const stuck = pending.filter(({ kind }) => kind === 'stuck');
      const what = moving.length > 0 ? '' : describe(stuck);
      if (what !== seen.what) seen = { what, at: performance.now(), turns: 0 };
      if (what === '') return moving;
      if (++seen.turns < TRANSIT_TURNS) return stuck;
      if (performance.now() - seen.at > TRANSIT_TIME) waitedOut.add(what);
      return waitedOut.has(what) ? [] : stuck;
    });
  }

  async #until(timeout: number, deadline: number, mattering: (pending: Pending[]) => Pending[]): Promise<void> {
    for (let turn = 0, quiet = 0; quiet < QUIET_TURNS; turn++) {
      await (turn < BUSY_TURNS || quiet > 0 ? setImmediate() : setTimeout(1));
      // A timer that is due already would fire a moment after the wait had ended.
      if (this.brokers.untilNextTimer() <= 0) {
        await this.brokers.advance(0);
        quiet = 0;
      }
      const pending = mattering(pendingWork(this.runtime, this.brokers));
      quiet = pending.length === 0 ? quiet + 1 : 0;
      if (quiet === 0 && performance.now() > deadline) throw timedOut(timeout, describe(pending));
    }
  }
}

function describe(pending: readonly Pending[]): string {
  return pending.map(({ what }) => what).join('; ');
}

function timedOut(timeout: number, pending: string): Error {
  return new ServiceBusBinderError(
    'WAIT_TIMEOUT',
    `Not idle after ${formatDuration(timeout)}. Still pending: ${pending}.`,
  );
}
