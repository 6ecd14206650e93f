import type { Log } from '../telemetry/log.js';
import { ThrottledLog } from '../telemetry/throttled-log.js';
import type { Clock } from '../time/clock.js';
import type { Inlet } from './inlet.js';

/** What a binding's consumer has done since start-up, in this process. */
export interface BindingCounts {
  received: number;
  completed: number;
  /** Failures that were tried again in process. */
  retried: number;
  /** Copies scheduled through the broker. */
  redelivered: number;
  deadLettered: number;
  abandoned: number;
  locksLost: number;
  reconnects: number;
}

/** Where a consumer's parts report to: its counts, its last error, its metrics and its log. */
export class Tally {
  readonly counts: BindingCounts = {
    received: 0,
    completed: 0,
    retried: 0,
    redelivered: 0,
    deadLettered: 0,
    abandoned: 0,
    locksLost: 0,
    reconnects: 0,
  };
  lastError: Error | undefined;
  readonly log: ThrottledLog;

  constructor(channel: string, log: Log, clock: Clock) {
    this.log = new ThrottledLog(log, clock, channel);
  }

  count(name: keyof BindingCounts, inlet: Inlet): void {
    this.counts[name]++;
    inlet.telemetry.count(name);
  }

  trouble(level: 'warn' | 'error', topic: string, what: string, error: Error): void {
    this.lastError = error;
    this.log.say(level, `${topic} ${error.name}`, `${what} ${error.name}: ${error.message}`);
  }
}
