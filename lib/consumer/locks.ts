import { kindOf, sdkError } from '../connection/messaging-errors.js';
import { ServiceBusBinderError } from '../errors/errors.js';
import { type Clock, sleep, systemClock, type Timer } from '../time/clock.js';

/** The least `lockDuration` that Service Bus allows. */
const SHORTEST_LOCK = 5_000;
/** How far behind the broker's clock ours may be. */
const CLOCK_TOLERANCE = 30_000;
/** Locks that are due this soon are renewed with the others, so that the timer fires rarely. */
const SWEEP_WINDOW = 250;
const RETRY_DELAY = 500;
const MOST_RENEWALS_IN_FLIGHT = 256;

export interface Lockable {
  renewLock(): Promise<unknown>;
  lockLost(): void;
}

/** A message's or a session's lock, while it is ours. */
export class Lease {
  lost: Error | undefined;
  /** `stopped`: its handler has outrun `handlerTimeout`, so it is left to expire. `resumed`: that call has ended. */
  renewing: 'steady' | 'stopped' | 'resumed' = 'steady';
  /** Set by whoever works under the lock at present. */
  onLost: ((error: Error) => void) | undefined;
  renewal: Promise<void> | undefined;
  trustedUntil = 0;
  renewAt = 0;

  constructor(
    readonly owner: Lockable,
    /** How long a lock lasts at the least. */
    readonly span: number,
  ) {}

  grant(at: number): void {
    this.trustedUntil = at + this.span;
    this.renewAt = at + this.span / 2;
  }
}

/** Renews every lock of a binding, of running and of held messages alike, on one timer. */
export class LockKeeper {
  readonly #leases = new Set<Lease>();
  #timer: Timer | undefined;
  #timerDue = Infinity;
  #renewalsInFlight = 0;
  #hasBacklog = false;

  constructor(private readonly clock: Clock) {}

  /**
   * The broker says when a lock ends, by its own clock, and never how long it lasts. So the span is what that leaves
   * if our clock is as far behind as tolerated, and no more than the time since the message arrived in the entity.
   */
  keep(owner: Lockable, lockedUntil: Date | undefined, enqueuedAt?: Date): Lease {
    const now = this.clock.now();
    const end = lockedUntil?.getTime() ?? 0;
    const span = Math.min(end - now - CLOCK_TOLERANCE, end - (enqueuedAt?.getTime() ?? 0));
    const lease = new Lease(owner, Math.max(span, SHORTEST_LOCK));
    lease.grant(now);
    this.#leases.add(lease);
    this.#wakeAt(lease.renewAt);
    return lease;
  }

  drop(lease: Lease): void {
    this.#leases.delete(lease);
  }

  /** Neither known to be ours, nor known to be lost. */
  isInDoubt(lease: Lease): boolean {
    return !lease.lost && this.clock.now() >= lease.trustedUntil;
  }

  /** Something suggests that the lock is gone: asks the broker now. */
  doubt(lease: Lease): void {
    if (lease.trustedUntil === 0) return;
    lease.trustedUntil = lease.renewAt = 0;
    this.#wakeAt(this.clock.now());
  }

  lose(lease: Lease, cause: Error): void {
    if (lease.lost || !this.#leases.delete(lease)) return;
    lease.lost = new ServiceBusBinderError('LOCK_LOST', 'The lock was lost; the broker will deliver again.', { cause });
    lease.owner.lockLost();
    lease.onLost?.(lease.lost);
  }

  loseAll(cause: Error): void {
    for (const lease of this.#leases) this.lose(lease, cause);
  }

  /** Resolves once the broker has said whether the lock is still ours, or `giveUp` has fired. */
  async confirm(lease: Lease, giveUp: AbortSignal): Promise<void> {
    while (this.isInDoubt(lease) && !giveUp.aborted) {
      await (lease.renewal ?? this.#renew(lease));
      if (this.isInDoubt(lease)) await sleep(systemClock, RETRY_DELAY, giveUp);
    }
  }

  resume(lease: Lease): void {
    lease.renewing = 'resumed';
    this.#wakeAt(lease.renewAt);
  }

  close(): void {
    this.#leases.clear();
    this.#timer?.cancel();
    this.#timerDue = -Infinity;
  }

  #wakeAt(time: number): void {
    if (time >= this.#timerDue) return;
    this.#timer?.cancel();
    this.#timerDue = time;
    this.#timer = this.clock.after(Math.max(0, time - this.clock.now()), () => this.#sweep());
  }

  #sweep(): void {
    this.#timerDue = Infinity;
    this.#hasBacklog = false;
    const horizon = this.clock.now() + SWEEP_WINDOW;
    let next = Infinity;
    for (const lease of this.#leases) {
      if (lease.renewal || lease.renewing === 'stopped') continue;
      if (lease.renewAt > horizon) next = Math.min(next, lease.renewAt);
      else if (this.#renewalsInFlight < MOST_RENEWALS_IN_FLIGHT) void this.#renew(lease);
      else this.#hasBacklog = true;
    }
    this.#wakeAt(next);
  }

  #renew(lease: Lease): Promise<void> {
    const askedAt = this.clock.now();
    this.#renewalsInFlight++;
    const granted = (): void => lease.grant(askedAt);
    const failed = (thrown: unknown): void => {
      const error = sdkError(thrown);
      const kind = kindOf(error);
      if (kind === 'lockLost' || kind === 'missing') this.lose(lease, error);
      else lease.renewAt = this.clock.now() + RETRY_DELAY;
    };
    const renewal = lease.owner.renewLock().then(granted, failed);
    return (lease.renewal = renewal.then(() => {
      lease.renewal = undefined;
      this.#renewalsInFlight--;
      const hasRoom = this.#hasBacklog && this.#renewalsInFlight < MOST_RENEWALS_IN_FLIGHT / 2;
      if (hasRoom || this.#leases.has(lease)) this.#wakeAt(hasRoom ? this.clock.now() : lease.renewAt);
    }));
  }
}
