import { shuttingDown } from '../connection/messaging-connection.js';
import type { RuntimeRef } from '../runtime/runtime.js';
import type { Log } from '../telemetry/log.js';
import { endsWithin, Outstanding } from '../time/waiting.js';
import type { DeadLetterFilter } from './dead-letter-filter.js';
import {
  countDeadLetters,
  type DeadLetter,
  type DeadLetterCounts,
  purgeDeadLetters,
  type PurgeResult,
  readDeadLetters,
  replayDeadLetters,
  type ReplayResult,
} from './dead-letters.js';
import { bindingSite, type Site } from './site.js';
import type { DeadLetterJobOptions } from './sweep/job.js';

const DEFAULT_PEEK = 100;
/** What a replay or a purge gets at shutdown to hand back its locks. Those that are left expire. */
const GRACE = 3_000;

/** Works on a binding's dead letters: those of its queues, its subscriptions and its retry queues. */
export class DeadLetterService {
  readonly #runtime: RuntimeRef;
  readonly #log: Log;
  readonly #jobs = new Outstanding();
  readonly #shutdown = new AbortController();

  /** Inject it: the module provides it. */
  constructor(runtime: RuntimeRef, log: Log) {
    this.#runtime = runtime;
    this.#log = log;
  }

  /** The first 100 that match, or as many as `filter.max` says. Locks nothing. */
  async peek<Payload = unknown>(name: string, filter: DeadLetterFilter = {}): Promise<DeadLetter<Payload>[]> {
    const letters: DeadLetter<Payload>[] = [];
    for await (const letter of readDeadLetters(await this.#site(name), filter)) {
      if (letters.push(letter as DeadLetter<Payload>) === (filter.max ?? DEFAULT_PEEK)) break;
    }
    return letters;
  }

  /** How many match, in all and by reason. It reads every one, and locks nothing. */
  async count(name: string, filter?: DeadLetterFilter): Promise<DeadLetterCounts> {
    return countDeadLetters(await this.#site(name), filter);
  }

  /** Gives those that match now to this binding again, and to no other. Each is removed only after that. */
  replay(name: string, filter?: DeadLetterFilter, options: DeadLetterJobOptions = {}): Promise<ReplayResult> {
    return this.#run(name, options, (site, stoppable) => replayDeadLetters(site, filter, stoppable));
  }

  /** Deletes those that match now. An empty filter is refused: everything takes `{ all: true }`. */
  purge(name: string, filter: DeadLetterFilter, options: DeadLetterJobOptions = {}): Promise<PurgeResult> {
    return this.#run(name, options, (site, stoppable) => purgeDeadLetters(site, filter, stoppable));
  }

  /** Called by Nest. Stops the replays and purges under way. */
  async onModuleDestroy(): Promise<void> {
    this.#shutdown.abort(shuttingDown());
    await endsWithin(GRACE, this.#jobs.none());
  }

  #run<Result>(
    name: string,
    options: DeadLetterJobOptions,
    job: (site: Site, options: DeadLetterJobOptions) => Promise<Result>,
  ): Promise<Result> {
    const signal = AbortSignal.any([this.#shutdown.signal, ...(options.signal ? [options.signal] : [])]);
    const result = this.#site(name).then((site) => job(site, { ...options, signal }));
    this.#jobs.track(result.catch(() => {}));
    return result;
  }

  async #site(name: string): Promise<Site> {
    return bindingSite(await this.#runtime.ready(), name, this.#log);
  }
}
