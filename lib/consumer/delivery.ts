import type { ServiceBusReceivedMessage, ServiceBusReceiver, ServiceBusSessionReceiver } from '@azure/service-bus';
import type { Context } from '@opentelemetry/api';
import type { Inlet } from './inlet.js';
import type { Lease, Lockable } from './locks.js';

/** The receiver that a message came through. */
export interface Link {
  readonly inlet: Inlet;
  readonly receiver: ServiceBusReceiver;
  /** The same receiver, if it holds a session. */
  readonly session: ServiceBusSessionReceiver | undefined;
  leaseFor(delivery: Delivery): Lease;
  /** The message no longer needs its place among those held. */
  released(delivery: Delivery): void;
  finished(delivery: Delivery): void;
  /** The broker says that a lock is gone, so the others of this link may be too. */
  lockLost(delivery: Delivery): void;
  /** A settlement got no answer, and would block the link for good. */
  stuck(): void;
  /** How long the broker took to answer a settlement. */
  answeredIn(milliseconds: number): void;
  /** How long a handler call ran, and how long its outputs then took. */
  handledIn(callTime: number, outputTime: number): void;
}

/** A message from its arrival until it is settled or let go. */
export class Delivery implements Lockable {
  readonly lease: Lease;
  /** The span of its last attempt. */
  trace: Context | undefined;
  /** Its link has failed, or a settlement was tried there: the SDK refuses a second, even after "busy". */
  isOffLink = false;
  #isReleased = false;
  readonly #clientEnd: AbortSignal;

  constructor(
    readonly message: ServiceBusReceivedMessage,
    readonly link: Link,
    /** Ends the SDK's `processMessage`, upon which it asks for one more message. */
    readonly returnCredit: () => void,
  ) {
    this.#clientEnd = link.inlet.connection.clientEnd;
    this.lease = link.leaseFor(this);
  }

  /** The receiver and the message to make a request with. */
  address(): [ServiceBusReceiver, ServiceBusReceivedMessage] {
    const { receiver, session, inlet } = this.link;
    const hasLink = !this.#clientEnd.aborted && !receiver.isClosed;
    if (!this.isOffLink && (session || hasLink)) return [receiver, this.message];
    // With no link to its delivery, the SDK names the message by its lock token, as it does a deferred one.
    const byToken = { ...this.message, delivery: {}, sessionId: session?.sessionId };
    return [session ?? inlet.control(), byToken];
  }

  renewLock(): Promise<unknown> {
    return this.link.inlet.connection.call(() => {
      const [receiver, message] = this.address();
      return receiver.renewMessageLock(message);
    });
  }

  lockLost(): void {
    this.link.lockLost(this);
  }

  release(): void {
    if (this.#isReleased) return;
    this.#isReleased = true;
    this.link.released(this);
  }

  finish(): void {
    this.release();
    this.link.finished(this);
  }
}
