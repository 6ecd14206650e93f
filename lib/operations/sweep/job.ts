import type { Inlet } from '../../consumer/inlet.js';
import { ServiceBusBinderError, toError } from '../../errors/errors.js';
import { ThrottledLog } from '../../telemetry/throttled-log.js';
import { peekPages } from '../browse.js';
import type { Selection } from '../dead-letter-filter.js';
import type { Site } from '../site.js';
import { Sweep, type SweepObserver, type Treatment } from './sweep.js';
import { Targets } from './targets.js';

const PROGRESS_INTERVAL = 100;

/** How far a replay or a purge has come. */
export interface DeadLetterProgress {
  /** First it reads what is there, with no locks; then it works on what matched. */
  readonly phase: 'scanning' | 'working';
  readonly scanned: number;
  readonly matched: number;
  /** Replayed or purged. */
  readonly done: number;
  readonly failed: number;
  /** Why the latest of `failed` did. */
  readonly lastError: Error | undefined;
}

/** Ways to follow and to stop a replay or a purge. */
export interface DeadLetterJobOptions {
  /** Called up to ten times a second, and once at the end. */
  readonly onProgress?: (progress: DeadLetterProgress) => void;
  /** Stops it: what is under way is finished, locks are handed back, and the call rejects. */
  readonly signal?: AbortSignal;
}

/** One replay or purge: notes what matches in every dead-letter queue, then sweeps each. */
export class Job implements SweepObserver {
  readonly #progress: { -readonly [Key in keyof DeadLetterProgress]: DeadLetterProgress[Key] } = {
    phase: 'scanning',
    scanned: 0,
    matched: 0,
    done: 0,
    failed: 0,
    lastError: undefined,
  };
  readonly #log: ThrottledLog;
  #reportedAt = -Infinity;

  constructor(
    private readonly verb: 'replay' | 'purge',
    private readonly site: Site,
    private readonly options: DeadLetterJobOptions,
  ) {
    this.#log = new ThrottledLog(site.log, site.clock, site.name);
  }

  async run(selection: Selection, treatments: ReadonlyMap<Inlet, Treatment>): Promise<DeadLetterProgress> {
    const { verb, site } = this;
    const sweeps: Sweep[] = [];
    // All are read before any is swept, or a message that fails again could be met in the next one.
    for (const [inlet, treatment] of treatments) {
      const targets = await this.#scan(inlet, selection, new Targets(treatment.keepsSessionOrder));
      if (targets.size > 0) sweeps.push(new Sweep(site, inlet, targets, treatment, this));
    }
    this.#progress.phase = 'working';
    try {
      for (const sweep of sweeps) await sweep.run(this.options.signal);
    } catch (cause) {
      throw this.#stopped(toError(cause));
    } finally {
      this.#reportedAt = -Infinity;
      this.#report();
    }
    site.log.log(`${site.name}: The ${verb} took ${this.#share()}; ${this.#progress.failed} failed.`);
    return this.#progress;
  }

  done(): void {
    this.#progress.done++;
    this.#report();
  }

  failed(count: number, what: string, error: Error): void {
    this.#progress.failed += count;
    this.#progress.lastError = error;
    this.#log.say('warn', error.name, `Could not ${this.verb} ${what}. ${error.name}: ${error.message}`);
    this.#report();
  }

  async #scan(inlet: Inlet, selection: Selection, targets: Targets): Promise<Targets> {
    const progress = this.#progress;
    if (progress.matched === selection.max) return targets;
    for await (const page of peekPages(inlet)) {
      const { signal } = this.options;
      if (signal?.aborted) throw this.#stopped(toError(signal.reason));
      for (const message of page) {
        const isMatch = selection.matches(message);
        targets.note(message, isMatch);
        progress.scanned++;
        if (isMatch && ++progress.matched === selection.max) return targets;
      }
      this.#report();
    }
    return targets;
  }

  #report(): void {
    const { onProgress } = this.options;
    if (!onProgress || performance.now() - this.#reportedAt < PROGRESS_INTERVAL) return;
    this.#reportedAt = performance.now();
    try {
      onProgress({ ...this.#progress });
    } catch (thrown) {
      this.#log.say('warn', 'progress', `onProgress failed: ${toError(thrown).message}`);
    }
  }

  #share(): string {
    return `${this.#progress.done} of ${this.#progress.matched} matching dead letters`;
  }

  #stopped(cause: Error): Error {
    const code = cause instanceof ServiceBusBinderError ? cause.code : 'ABORTED';
    const message = `The ${this.verb} of "${this.site.name}" stopped after ${this.#share()}; the rest are still there.`;
    return new ServiceBusBinderError(code, `${message} ${cause.message}`, { cause });
  }
}
