import { ServiceBusBinderError } from '../errors/errors.js';
import { sleep, systemClock } from '../time/clock.js';
import type { Engine } from './engine.js';
import type { Inlet } from './inlet.js';
import { Lane, MOST_CREDIT } from './lane.js';
import type { Line } from './line.js';
import { Prefetch } from './prefetch.js';

const CHECK_INTERVAL = 10;
/** Once messages have come, this long without another means that there are no more for now. */
const QUIET_PERIOD = 250;

/** Takes up to `max` messages from an inlet, waiting `wait` for the first. Resolves to their count once all are finished. */
export async function pollInlet(inlet: Inlet, engine: Engine, line: Line, max: number, wait: number): Promise<number> {
  let taken = 0;
  while (taken < max) {
    const credit = Math.min(max - taken, MOST_CREDIT);
    const arrivals = await pollOnce(inlet, engine, line, credit, taken === 0 ? wait : 0);
    taken += arrivals;
    if (arrivals < credit) break;
  }
  return taken;
}

/** A lane whose credit is never returned. */
async function pollOnce(inlet: Inlet, engine: Engine, line: Line, credit: number, wait: number): Promise<number> {
  const startedAt = performance.now();
  let failure: Error | undefined;
  const ignore = (): void => {};
  const lane = new Lane(inlet, credit, engine, line, {
    prefetch: new Prefetch(engine.settings),
    review: ignore,
    wornOut: ignore,
    failed: (error) => (failure = error),
  });
  // However short the wait, the link gets the time to open.
  failure ??= await inlet.probe();
  let endsAt = Math.max(startedAt + wait, performance.now() + QUIET_PERIOD);
  for (let seen = 0; lane.arrivals < credit && performance.now() < endsAt && !failure && !engine.stopping.aborted;) {
    await sleep(systemClock, CHECK_INTERVAL);
    if (lane.arrivals > seen) endsAt = performance.now() + QUIET_PERIOD;
    seen = lane.arrivals;
  }
  await lane.stopIntake();
  await lane.close();
  if (!failure || lane.arrivals > 0) return lane.arrivals;
  throw cannotRead(inlet, failure);
}

export function cannotRead({ path }: Inlet, cause: Error): Error {
  const code = cause instanceof ServiceBusBinderError ? cause.code : 'READ_FAILED';
  return new ServiceBusBinderError(code, `Cannot read from ${path}: ${cause.message}`, { cause });
}
