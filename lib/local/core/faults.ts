import { type Duration, parseDuration } from '../../units/duration.js';
import { covers } from './access.js';
import { nameKey } from './descriptions/names.js';
import { Refusal, type RefusalReason } from './descriptions/refusal.js';

/**
 * A kind of request. `send` includes scheduling; `receive` is opening a receiver, or its asking for more;
 * `authorize` is presenting a token on an AMQP connection; the management kinds cover both HTTP APIs.
 */
export type Operation =
  'authorize' | 'send' | 'receive' | 'peek' | 'settle' | 'renew' | 'managementRead' | 'managementWrite';

/** Which requests a fault strikes. */
export interface FaultScope {
  /** Only the next so many; by default all, until the fault is ended. */
  readonly count?: number;
  /** Only this queue, topic (with its subscriptions) or `topic/Subscriptions/name`. */
  readonly entity?: string;
}

/** How a request is refused. */
export interface RefusalOptions extends FaultScope {
  /** `busy` by default, which is throttling. `conflict-in-progress` is the conflict of two management writes. */
  readonly reason?: RefusalReason;
  /** Sent as `Retry-After` by the management APIs. */
  readonly retryAfter?: Duration;
}

/** A fault that is in force. */
export interface Fault {
  /** How many requests or connections it has struck. */
  readonly hits: number;
  end(): void;
}

/** Makes the broker misbehave in the ways that Azure and networks do. */
export interface Faults {
  /** Cuts every AMQP connection, without a word to the client. */
  dropConnections(): void;
  /** Cuts new AMQP connections as they arrive. */
  refuseConnections(scope?: Pick<FaultScope, 'count'>): Fault;
  /** Stops all traffic on the AMQP connections that exist now, without closing them. New ones work. */
  blackHoleConnections(): Fault;
  /** Detaches senders and receivers with `amqp:link:detach-forced`. */
  detachLinks(scope?: Pick<FaultScope, 'entity'>): void;
  /** Answers requests with an error, and does not carry them out. */
  refuse(operation: Operation, options?: RefusalOptions): Fault;
  /** Neither carries requests out nor answers them. `close` is a client's closing a link, session or connection. */
  ignore(operation: Operation | 'close', scope?: FaultScope): Fault;
  /** Stores what is sent, and does not tell the sender. */
  loseAcknowledgements(scope?: FaultScope): Fault;
  /** Ends message and session locks, as if they had run out. */
  loseLocks(scope?: Pick<FaultScope, 'entity'>): void;
  /** Ends every fault. */
  clear(): void;
}

/** The moments at which a protocol asks whether a fault strikes. */
export type Occasion = Operation | 'connect' | 'close' | 'acknowledge';

interface Trap {
  readonly occasion: Occasion;
  readonly scope: string;
  readonly count: number;
  readonly refusal: Refusal | undefined;
  hits: number;
}

const BUSY =
  'The request was terminated because the namespace is being throttled. Error code : 50009. Please wait 2 seconds and try again.';

/** Every request passes here: it is counted, and meets the faults that lie in wait for it. */
export class Checkpoint {
  readonly #traps = new Set<Trap>();
  readonly #requests = new Map<Occasion, number>();

  /** How many requests of a kind have come, whatever became of them. */
  count(occasion: Occasion): number {
    return this.#requests.get(occasion) ?? 0;
  }

  /** True: carry the request out. False: leave it unanswered. Throws a `Refusal` to be passed on to the client. */
  admits(occasion: Occasion, path = ''): boolean {
    this.#requests.set(occasion, this.count(occasion) + 1);
    for (const trap of this.#traps) {
      if (trap.occasion !== occasion || trap.hits >= trap.count || !covers(trap.scope, path)) continue;
      trap.hits++;
      if (trap.refusal) throw trap.refusal;
      return false;
    }
    return true;
  }

  refuse(operation: Operation, { reason = 'busy', retryAfter, ...scope }: RefusalOptions = {}): Fault {
    const wait = retryAfter === undefined ? undefined : parseDuration(retryAfter);
    return this.#set(operation, scope, new Refusal(reason, wordingOf(reason, scope.entity), wait));
  }

  ignore(occasion: Occasion, scope: FaultScope = {}): Fault {
    return this.#set(occasion, scope, undefined);
  }

  clear(): void {
    this.#traps.clear();
  }

  #set(occasion: Occasion, { count = Infinity, entity = '' }: FaultScope, refusal: Refusal | undefined): Fault {
    const trap: Trap = { occasion, scope: nameKey(entity), count, refusal, hits: 0 };
    this.#traps.add(trap);
    return {
      get hits(): number {
        return trap.hits;
      },
      end: () => void this.#traps.delete(trap),
    };
  }
}

/** Clients tell some errors apart by their text. */
function wordingOf(reason: RefusalReason, entity = ''): string {
  if (reason === 'busy') return BUSY;
  if (reason === 'not-found') return `The messaging entity '${entity}' could not be found.`;
  if (reason === 'conflict-in-progress') return 'Another conflicting operation is in progress.';
  return `The request was refused by an injected fault: ${reason}.`;
}
