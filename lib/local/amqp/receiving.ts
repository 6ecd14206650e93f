import type { Typed } from 'rhea';
import type { Addressee } from '../core/address.js';
import { Refusal } from '../core/descriptions/refusal.js';
import type { Checkpoint } from '../core/faults.js';
import type { MessageStore } from '../core/message-store.js';
import type { Settlement, StoredMessage } from '../core/message.js';
import { type Consumer, Receiver, type SessionRequest } from '../core/receiver.js';
import type { Session } from '../core/sessions.js';
import { toAmqpError } from './errors.js';
import { deliveryTagOf, encodeStored } from './outgoing.js';
import { changesOf, long } from './property-values.js';
import type { OutgoingLink, Unsettled } from './wire/links.js';
import { Code, type Fields } from './wire/values.js';

const SESSION_FILTER = 'com.microsoft:session-filter';
const LONGEST_SESSION_WAIT = 60_000;
/** .NET counts 100 ns ticks from the year 1. */
const TICKS_AT_1970 = 621_355_968_000_000_000n;
const COMPLETE: Settlement = { outcome: 'complete' };

export function storeOf({ store }: Addressee): MessageStore {
  if (store) return store;
  throw new Refusal('not-allowed', 'Messages cannot be received from a topic. Receive from one of its subscriptions.');
}

/** Serves a link on which a client receives from a queue, a subscription or a dead-letter queue. */
export class ReceivingLink implements Consumer {
  readonly name: string;
  readonly locking: boolean;
  readonly #receiver: Receiver;
  #sessionWait: NodeJS.Timeout | undefined;

  constructor(
    private readonly link: OutgoingLink,
    private readonly store: MessageStore,
    private readonly checkpoint: Checkpoint,
  ) {
    this.name = link.name;
    this.locking = !link.presettled;
    this.#receiver = new Receiver(store, this);
    link.onSendable = () => this.#pull();
    link.onOutcome = (delivery, outcome, answer) => this.#settle(delivery, outcome, answer);
  }

  get ready(): boolean {
    return this.link.sendable;
  }

  open(): void {
    if (!this.checkpoint.admits('receive', this.store.entity.path)) return;
    this.#receiver.open(sessionRequestOf(this.link.filter.get(SESSION_FILTER)));
    if (this.link.isOpen) return;
    const asked = Number(this.link.properties.get('com.microsoft:timeout')?.value ?? Infinity);
    this.#sessionWait = setTimeout(
      () =>
        this.evicted(
          new Refusal(
            'timeout',
            'The operation did not complete within the allotted timeout: no session was available.',
          ),
        ),
      asked >= 0 ? Math.min(asked, LONGEST_SESSION_WAIT) : 0,
    );
  }

  close(): void {
    clearTimeout(this.#sessionWait);
    this.#receiver.close();
  }

  opened(session?: Session): void {
    clearTimeout(this.#sessionWait);
    const lockedUntil = BigInt(Math.floor(session?.lockedUntil ?? 0)) * 10_000n + TICKS_AT_1970;
    this.link.accept({
      filter: session && { [SESSION_FILTER]: session.id },
      properties: session && { 'com.microsoft:locked-until-utc': long(lockedUntil) },
    });
    this.link.pump();
  }

  deliver(stored: StoredMessage): void {
    const token = stored.lock?.token;
    this.link.send(encodeStored(stored), deliveryTagOf(token ?? 0), token);
  }

  evicted(why: Refusal): void {
    this.link.close(toAmqpError(why));
  }

  #pull(): void {
    try {
      if (this.checkpoint.admits('receive', this.store.entity.path)) this.#receiver.pull();
    } catch (error) {
      this.link.close(toAmqpError(error));
    }
  }

  #settle(delivery: Unsettled, outcome: Fields, answer: boolean): void {
    try {
      if (!this.checkpoint.admits('settle', this.store.entity.path)) return;
      this.store.settle(delivery.token, settlementOf(outcome));
      if (answer) this.link.confirm(delivery, outcome);
    } catch (error) {
      if (answer) this.link.deny(delivery, toAmqpError(error));
    }
  }
}

function sessionRequestOf(filter: Typed | undefined): SessionRequest | undefined {
  const id: unknown = filter?.value;
  return filter && { id: typeof id === 'string' ? id : undefined };
}

function settlementOf(outcome: Fields): Settlement {
  switch (outcome.code) {
    case Code.accepted:
      return COMPLETE;
    case Code.modified:
      return { outcome: outcome.flag(1) ? 'defer' : 'abandon', properties: changesOf(outcome.raw(2)) };
    case Code.rejected: {
      const error = outcome.list(0);
      const isDeadLetter = error?.text(0) === 'com.microsoft:dead-letter';
      return isDeadLetter ? { outcome: 'deadLetter', properties: changesOf(error.raw(2)) } : { outcome: 'abandon' };
    }
    default:
      return { outcome: 'release' };
  }
}
