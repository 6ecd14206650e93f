import type { Clock } from '../time/clock.js';
import type { Log } from './log.js';

const QUIET_PERIOD = 30_000;
const MOST_TOPICS = 100;

/** Says each kind of trouble at once, then at most every 30 seconds with a count of the repeats. */
export class ThrottledLog {
  readonly #topics = new Map<string, { saidAt: number; repeats: number }>();

  constructor(
    private readonly log: Log,
    private readonly clock: Clock,
    private readonly subject: string,
  ) {}

  say(level: keyof Log, kind: string, message: string): void {
    const now = this.clock.now();
    // An error's name is part of its kind, and a handler can make up any number of those.
    const topic = this.#topics.size < MOST_TOPICS || this.#topics.has(kind) ? kind : level;
    const last = this.#topics.get(topic);
    if (last && now - last.saidAt < QUIET_PERIOD) {
      last.repeats++;
      return;
    }
    this.#forgetQuietTopics(now);
    this.#topics.set(topic, { saidAt: now, repeats: 0 });
    const repeats = last?.repeats ? ` (and ${last.repeats} more like it since the last report)` : '';
    this.log[level](`${this.subject}: ${message}${repeats}`);
  }

  #forgetQuietTopics(now: number): void {
    if (this.#topics.size < MOST_TOPICS) return;
    for (const [topic, { saidAt }] of this.#topics) if (now - saidAt >= QUIET_PERIOD) this.#topics.delete(topic);
  }
}
