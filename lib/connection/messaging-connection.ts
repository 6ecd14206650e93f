import type { ServiceBusClient } from '@azure/service-bus';
import { ServiceBusBinderError, toError } from '../errors/errors.js';
import type { Log } from '../telemetry/log.js';
import { ThrottledLog } from '../telemetry/throttled-log.js';
import { systemClock } from '../time/clock.js';
import { endsWithin, Outstanding } from '../time/waiting.js';
import { formatDuration } from '../units/duration.js';
import { kindOf, sdkError } from './messaging-errors.js';

/** Someone with open links, who must hear when they are gone. */
export interface ConnectionWatcher {
  /** Asks the broker something cheap, through `call`. */
  probe(): void;
  replaced(reason: Error): void;
}

interface PendingCall {
  readonly startedAtTick: number;
  readonly reject: (error: Error) => void;
}

/** Time is counted in ticks, so that a blocked event loop does not pass for a silent broker. */
const TICKS_PER_TIMEOUT = 5;
const LONGEST_CLOSE = 2_000;

/**
 * The AMQP client of one namespace. The SDK takes two minutes to notice a half-open connection and lets calls hang on
 * a cut one, so this gives every call a deadline, and replaces the client when the broker has gone silent.
 */
export class MessagingConnection {
  #client: ServiceBusClient | undefined;
  readonly #calls = new Set<PendingCall>();
  readonly #watchers = new Set<ConnectionWatcher>();
  readonly #closing = new Outstanding();
  readonly #longPolls = new Outstanding();
  readonly #log: ThrottledLog;
  #ticker: NodeJS.Timeout | undefined;
  #tick = 0;
  #heardAtTick = 0;
  #askedAtTick: number | undefined;
  #closed = false;

  constructor(
    readonly host: string,
    private readonly createClient: () => ServiceBusClient,
    private readonly silenceTimeout: number,
    log: Log,
  ) {
    this.#log = new ThrottledLog(log, systemClock, host);
  }

  get client(): ServiceBusClient {
    if (this.#closed) throw shuttingDown();
    this.#ticker ??= setInterval(() => this.#onTick(), this.silenceTimeout / TICKS_PER_TIMEOUT).unref();
    return (this.#client ??= this.createClient());
  }

  get pendingCalls(): number {
    return this.#calls.size;
  }

  /** Gives a function that returns what `create` made of the current client, made anew after a replacement. */
  perClient<T>(create: (client: ServiceBusClient) => T): () => T {
    let cached: { client: ServiceBusClient; value: T } | undefined;
    return () => {
      const { client } = this;
      if (cached?.client !== client) cached = { client, value: create(client) };
      return cached.value;
    };
  }

  /** Runs a request that the broker should answer at once. */
  call<T>(request: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const answer = request();
      const call = { startedAtTick: this.#tick, reject };
      this.#calls.add(call);
      this.#askedAtTick ??= this.#tick;
      answer.then(
        (value) => {
          if (this.#calls.delete(call)) this.heard();
          resolve(value);
        },
        (thrown: unknown) => {
          const error = sdkError(thrown);
          if (this.#calls.delete(call) && kindOf(error) !== 'unanswered') this.heard();
          reject(error);
        },
      );
    });
  }

  /** Notes a request that the broker may hold until the client's own timeout. */
  longPoll<T>(request: Promise<T>): Promise<T> {
    this.#longPolls.track(request.catch(() => {}));
    return request;
  }

  /** Notes a sign of life. */
  heard(): void {
    this.#heardAtTick = this.#tick;
    this.#askedAtTick = undefined;
  }

  /** Fails the pending calls, so that they are made again: the connection that they left on was cut. */
  interrupt(reason: Error = new Error('The connection was cut before the broker answered.')): void {
    for (const call of this.#calls) call.reject(reason);
    this.#calls.clear();
  }

  /** Returns a function that ends the watch. */
  watch(watcher: ConnectionWatcher): () => void {
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }

  /** Closes a link or a client. Never rejects, and does not wait long for a broker that does not answer. */
  dispose(what: string, closable: { close(): Promise<void> }): Promise<void> {
    const limit = Math.min(LONGEST_CLOSE, this.silenceTimeout);
    const closed = endsWithin(limit, closable.close()).then(
      (ended) => {
        if (!ended) this.#log.say('warn', 'close', `The broker did not answer the closing of ${what}.`);
      },
      (error: unknown) => this.#log.say('warn', 'close', `Closing ${what} failed: ${toError(error).message}`),
    );
    this.#closing.track(closed);
    return closed;
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#ticker);
    await this.#closing.none();
    const discard = (): void => this.#discardClient(shuttingDown());
    // A long poll cannot be aborted, and closing its client leaves a timer that holds the process for a minute.
    if (this.#longPolls.count > 0) return void this.#longPolls.none().then(discard);
    discard();
    await this.#closing.none();
  }

  #onTick(): void {
    const overdue = ++this.#tick - TICKS_PER_TIMEOUT;
    if (this.#askedAtTick !== undefined && this.#askedAtTick < overdue) return this.#replace();
    for (const call of this.#calls) {
      if (call.startedAtTick >= overdue) break;
      this.#calls.delete(call);
      call.reject(this.#silence());
    }
    if (this.#heardAtTick <= overdue && this.#calls.size === 0) this.#probeNextWatcher();
  }

  #probeNextWatcher(): void {
    const [next] = this.#watchers;
    if (!next) return;
    this.#watchers.delete(next);
    this.#watchers.add(next);
    next.probe();
  }

  #replace(): void {
    const reason = this.#silence();
    this.#log.say('warn', 'silence', `${reason.message} Opening a new connection.`);
    this.heard();
    this.#discardClient(reason);
    for (const watcher of this.#watchers) watcher.replaced(reason);
  }

  #discardClient(reason: Error): void {
    if (this.#client) void this.dispose('the connection', this.#client);
    this.#client = undefined;
    this.interrupt(reason);
  }

  #silence(): Error {
    const message = `The broker has not answered for ${formatDuration(this.silenceTimeout)} (silenceTimeout).`;
    return new ServiceBusBinderError('BROKER_SILENT', message);
  }
}

export function shuttingDown(): Error {
  return new ServiceBusBinderError('SHUTTING_DOWN', 'The application is shutting down.');
}
