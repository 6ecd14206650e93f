import type { ServiceBusSessionReceiver } from '@azure/service-bus';
import type { SessionSettings } from '../config/resolved.js';
import { kindOf, sdkError } from '../connection/messaging-errors.js';
import { sleep, systemClock } from '../time/clock.js';
import { jittered } from '../time/waiting.js';
import type { Engine } from './engine.js';
import type { Inlet } from './inlet.js';
import type { Worker } from './line.js';
import { Session, type SessionRole } from './session.js';
import type { CloseReason, Intake } from './supervisor.js';

/** Sessions that wait to retry, or for their last settlements, take no place, but each keeps a link open. */
const MOST_WAITING = 256;
/** How often a standby asks for a partition that another replica holds. */
const STANDBY_INTERVAL = 1_000;

interface Round {
  readonly fail: (error: Error) => void;
  readonly over: AbortController;
}

/** Keeps sessions coming: the next free ones, fairly, or those that `sessions.ids` names. */
export class SessionIntake implements Intake {
  readonly #sessions = new Set<Session>();
  #round: Round | undefined;
  #accepting = 0;
  /** While accepts find sessions, as many are pending as there are free places. Otherwise one is. */
  #isEager = true;
  #isReviewDue = false;

  constructor(
    private readonly inlet: Inlet,
    private readonly engine: Engine,
    private readonly settings: SessionSettings,
    private readonly worker: Worker,
  ) {}

  open(fail: (error: Error) => void): void {
    const round = { fail, over: new AbortController() };
    this.#round = round;
    this.#accepting = 0;
    for (const id of this.settings.ids ?? []) void this.#keepPinned(id, round);
    this.#fillPlaces();
  }

  wants(sessionId: string | undefined): boolean {
    if (!this.#round) return false;
    const held = this.#holding(sessionId);
    if (held) return !held.isBusy;
    return this.settings.ids ? this.settings.ids.some((id) => id === sessionId) : this.#freePlaces() > 0;
  }

  async close(reason: CloseReason): Promise<void> {
    this.#round?.over.abort();
    this.#round = undefined;
    this.#isEager = false;
    for (const session of this.#sessions) {
      if (reason === 'replaced') session.lose(new Error('The connection was replaced.'));
      if (reason === 'stopped') session.close();
    }
  }

  async closed(): Promise<void> {
    await Promise.all([...this.#sessions].map((session) => session.closed));
  }

  #review(): void {
    if (this.#isReviewDue) return;
    this.#isReviewDue = true;
    // Not at once: between two messages of one packet, a session looks idle.
    setImmediate(() => {
      this.#isReviewDue = false;
      this.#fillPlaces();
    });
  }

  #having(...roles: SessionRole[]): Session[] {
    return [...this.#sessions].filter((session) => roles.includes(session.role));
  }

  #holding(id: string | undefined): Session | undefined {
    return [...this.#sessions].find(({ receiver }) => receiver.sessionId === id);
  }

  #freePlaces(): number {
    const beyondLimit = Math.max(0, this.#having('blocked', 'closing').length - MOST_WAITING);
    return this.settings.maxConcurrent - this.#having('working').length - beyondLimit;
  }

  #fillPlaces(): void {
    const round = this.#round;
    if (!round || this.settings.ids) return;
    const free = this.#freePlaces();
    while (this.#accepting < (this.#isEager ? free : Math.min(free, 1))) void this.#acceptNext(round);
  }

  async #acceptNext(round: Round): Promise<void> {
    this.#accepting++;
    const session = await this.#accept(undefined, round);
    if (round !== this.#round) return;
    this.#accepting--;
    this.#isEager = session !== undefined;
    // One makes way only now that another is ours: let go sooner, the broker might hand the same one back.
    if (this.#having('working', 'idle', 'overdue').length > this.settings.maxConcurrent) {
      (this.#having('idle')[0] ?? this.#having('overdue')[0])?.close();
    }
    this.#review();
  }

  async #keepPinned(id: string, round: Round): Promise<void> {
    const { signal } = round.over;
    while (!signal.aborted) {
      const session = this.#holding(id) ?? (await this.#accept(id, round));
      await session?.closed;
    }
  }

  /** Resolves to nothing if no session is to be had. */
  async #accept(id: string | undefined, round: Round): Promise<Session | undefined> {
    const { inlet } = this;
    let receiver: ServiceBusSessionReceiver;
    try {
      receiver = await inlet.acceptSession(id);
    } catch (thrown) {
      const error = sdkError(thrown);
      const kind = kindOf(error);
      const isTaken = kind === 'lockedElsewhere' || (kind === 'unanswered' && id !== undefined);
      if (!isTaken && kind !== 'unanswered') round.fail(error);
      // The SDK gives this for any refusal that comes late, so asking again at once could spin.
      if (isTaken) await sleep(systemClock, jittered(STANDBY_INTERVAL), round.over.signal);
      return undefined;
    }
    if (this.#round === undefined) {
      void inlet.connection.dispose(`a session of ${inlet.path}`, receiver);
      return undefined;
    }
    const session = new Session(inlet, receiver, this.engine, this.settings, this.worker, () => this.#review());
    this.#sessions.add(session);
    void session.closed.then(() => {
      this.#sessions.delete(session);
      this.#review();
    });
    void session.start();
    return session;
  }
}
