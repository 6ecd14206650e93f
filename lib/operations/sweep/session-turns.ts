import type { ServiceBusSessionReceiver } from '@azure/service-bus';
import { isWorthRetrying, kindOf, sdkError } from '../../connection/messaging-errors.js';
import type { Inlet } from '../../consumer/inlet.js';
import type { Lease, LockKeeper } from '../../consumer/locks.js';
import { ServiceBusBinderError } from '../../errors/errors.js';
import { sleep, systemClock } from '../../time/clock.js';
import { recoveryDelay } from '../../time/waiting.js';

const LONGEST_WAIT = 10_000;

interface LockedSession {
  readonly receiver: ServiceBusSessionReceiver;
  readonly lease: Lease;
}

interface Turns {
  readonly locked: Promise<LockedSession>;
  /** Rejects once any turn has failed. */
  last: Promise<unknown>;
  waiting: number;
}

/** Runs calls one after another under their session's lock, so that no live consumer is in the session meanwhile. */
export class SessionTurns {
  readonly #sessions = new Map<string, Turns>();

  constructor(
    private readonly inlet: Inlet,
    private readonly locks: LockKeeper,
  ) {}

  /** A call is not made if one before it failed. */
  async take(
    id: string,
    call: (session: ServiceBusSessionReceiver) => Promise<void>,
    stop: AbortSignal,
    sessionBroken: AbortSignal | undefined,
  ): Promise<void> {
    const turns = this.#sessions.get(id) ?? { locked: this.#lock(id, stop), last: Promise.resolve(), waiting: 0 };
    this.#sessions.set(id, turns);
    turns.waiting++;
    try {
      await (turns.last = turns.last.then(async () => {
        const { receiver, lease } = await turns.locked;
        sessionBroken?.throwIfAborted();
        if (lease.lost) throw lease.lost;
        await call(receiver);
      }));
    } finally {
      if (--turns.waiting === 0) this.#unlock(id, turns);
    }
  }

  async #lock(id: string, stop: AbortSignal): Promise<LockedSession> {
    const { inlet, locks } = this;
    for (const startedAt = systemClock.now(); ; stop.throwIfAborted()) {
      try {
        const receiver = await inlet.connection.call(() => inlet.acceptSession(id));
        const renewLock = (): Promise<unknown> => inlet.connection.call(() => receiver.renewSessionLock());
        return { receiver, lease: locks.keep({ renewLock, lockLost: () => {} }, receiver.sessionLockedUntilUtc) };
      } catch (thrown) {
        const cause = sdkError(thrown);
        const kind = kindOf(cause);
        const waited = systemClock.now() - startedAt;
        if (kind === 'lockedElsewhere' && waited > LONGEST_WAIT) {
          const message = `A consumer keeps the session ${JSON.stringify(id)} locked. Pause it, and replay again.`;
          throw new ServiceBusBinderError('INVALID_OPERATION', message, { cause });
        }
        if (kind !== 'lockedElsewhere' && (!isWorthRetrying(kind) || waited > LONGEST_WAIT)) throw cause;
        await sleep(systemClock, recoveryDelay(waited), stop);
      }
    }
  }

  #unlock(id: string, { locked }: Turns): void {
    this.#sessions.delete(id);
    const release = ({ receiver, lease }: LockedSession): Promise<void> => {
      this.locks.drop(lease);
      return this.inlet.connection.dispose(`the session ${JSON.stringify(id)}`, receiver);
    };
    locked.then(release, () => {});
  }
}
