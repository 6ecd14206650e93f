import { setMaxListeners } from 'node:events';
import type { ServiceBusClient } from '@azure/service-bus';
import { ServiceBusBinderError, toError } from '../errors/errors.js';
import type { Log } from '../telemetry/log.js';
import { ThrottledLog } from '../telemetry/throttled-log.js';
import { systemClock } from '../time/clock.js';
import { endsWithin, Outstanding } from '../time/waiting.js';
import { formatDuration } from '../units/duration.js';
import { kindOf, sdkError } from './messaging-errors.js';
import { onConnectionLost, seal, sever } from './messaging-internals.js';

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
/** Less than the minute after which the SDK raises an unhandled rejection for a subscription that it cannot end. */
const LONGEST_UNSUBSCRIBE = 45_000;

/**
 * The AMQP client of one namespace. The SDK takes two minutes to notice a half-open connection and lets calls hang on
 * a cut one, so this gives every call a deadline, and replaces the client when it is cut off or the broker is silent.
 */
export class MessagingConnection {
  #client: ServiceBusClient | undefined;
  #clientEnd = new AbortController();
  readonly #calls = new Set<PendingCall>();
  readonly #watchers = new Set<ConnectionWatcher>();
  readonly #closing = new Outstanding();
  #longPolls = 0;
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
    return (this.#client ??= this.#open());
  }

  /**
   * Fires when the present client is replaced or closed. Given to what opens a link, it ends the wait for a token and
   * that wait's timer. Not for peeks: the SDK would leave a listener on it for each.
   */
  get clientEnd(): AbortSignal {
    return this.#clientEnd.signal;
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

  /** Runs a request that the broker may hold until the client's own timeout. */
  async longPoll<T>(request: (client: ServiceBusClient) => Promise<T>): Promise<T> {
    const { client } = this;
    this.#longPolls++;
    try {
      const answer = await request(client);
      if (client !== this.#client) throw new Error('The connection was replaced.');
      return answer;
    } finally {
      this.#longPolls--;
    }
  }

  /** Notes a sign of life. */
  heard(): void {
    this.#heardAtTick = this.#tick;
    this.#askedAtTick = undefined;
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

  /** Ends a `subscribe()`, as `dispose` does. */
  unsubscribe(path: string, subscription: { close(): Promise<void> }): Promise<void> {
    const client = this.#client;
    const ended = subscription.close();
    const giveUp = (): void => this.#replace(client, this.#silence());
    const timer = setTimeout(giveUp, LONGEST_UNSUBSCRIBE).unref();
    return this.dispose(`the subscription to ${path}`, { close: () => ended.finally(() => clearTimeout(timer)) });
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#ticker);
    await this.#closing.none();
    const client = this.#client;
    if (!client) return;
    const hasLongPolls = this.#longPolls > 0;
    this.#retire(client, shuttingDown());
    // A long poll cannot be withdrawn, and after an orderly close its timer would hold the process for a minute.
    if (!hasLongPolls) await this.dispose('the connection', client);
    this.#discard(client);
    await this.#closing.none();
  }

  #open(): ServiceBusClient {
    const client = this.createClient();
    setMaxListeners(0, this.#clientEnd.signal);
    onConnectionLost(client, (cause) => {
      this.#replace(client, new Error(`The connection to ${this.host} was lost${cause ? `: ${cause}` : '.'}`));
    });
    return client;
  }

  #onTick(): void {
    const overdue = ++this.#tick - TICKS_PER_TIMEOUT;
    if (this.#askedAtTick !== undefined && this.#askedAtTick < overdue) return this.#replaceSilentClient();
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

  #replaceSilentClient(): void {
    const reason = this.#silence();
    this.#log.say('warn', 'silence', `${reason.message} Opening a new connection.`);
    this.heard();
    this.#replace(this.#client, reason);
  }

  #replace(client: ServiceBusClient | undefined, reason: Error): void {
    if (!client || client !== this.#client) return;
    this.heard();
    this.#retire(client, reason);
    this.#discard(client);
    for (const watcher of this.#watchers) watcher.replaced(reason);
  }

  #discard(client: ServiceBusClient): void {
    sever(client);
    // For the timers of its links.
    void this.dispose('the connection', client);
  }

  #retire(client: ServiceBusClient, reason: Error): void {
    this.#client = undefined;
    seal(client);
    this.#clientEnd.abort();
    this.#clientEnd = new AbortController();
    for (const call of this.#calls) call.reject(reason);
    this.#calls.clear();
  }

  #silence(): Error {
    const message = `The broker has not answered for ${formatDuration(this.silenceTimeout)} (silenceTimeout).`;
    return new ServiceBusBinderError('BROKER_SILENT', message);
  }
}

export function shuttingDown(): Error {
  return new ServiceBusBinderError('SHUTTING_DOWN', 'The application is shutting down.');
}
