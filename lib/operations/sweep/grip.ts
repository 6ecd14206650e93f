import type { ServiceBusReceivedMessage, ServiceBusReceiver } from '@azure/service-bus';
import { Delivery, type Link } from '../../consumer/delivery.js';
import type { Inlet } from '../../consumer/inlet.js';
import { Lease, type LockKeeper } from '../../consumer/locks.js';
import { pump } from '../../consumer/pump.js';

/** Just short of the 2,048 unsettled deliveries at which the SDK's link stalls. */
export const LARGEST_QUOTA = 2_000;

const UNKEPT = new Lease({ renewLock: () => Promise.resolve(), lockLost: ignore }, 0);

export interface GripOwner {
  readonly locks: LockKeeper;
  arrived(message: ServiceBusReceivedMessage, grip: Grip, returnCredit: () => void): void;
  failed(error: Error): void;
}

/** A receiver that takes `quota` messages at most, `window` at a time, and stays open while it holds any of them. */
export class Grip implements Link {
  readonly session = undefined;
  readonly receiver: ServiceBusReceiver;
  readonly held = new Set<Delivery>();
  readonly #subscription: { close(): Promise<void> };
  readonly #unspent: (() => void)[] = [];
  #granted: number;
  #arrivals = 0;
  #stopping: Promise<void> | undefined;
  #hasStopped = false;
  #closing: Promise<void> | undefined;

  constructor(
    readonly inlet: Inlet,
    private quota: number,
    window: number,
    private readonly owner: GripOwner,
  ) {
    this.#granted = Math.min(quota, window);
    this.receiver = inlet.createReceiver();
    this.#subscription = pump(
      this.receiver,
      this.#granted,
      (message, returnCredit) => this.#arrived(message, returnCredit),
      (error) => this.#failed(error),
      inlet.connection.clientEnd,
    );
  }

  get isFull(): boolean {
    return this.#arrivals >= this.quota || this.#stopping !== undefined;
  }

  get hasCredit(): boolean {
    return this.#arrivals < this.#granted;
  }

  /**
   * Holds a message's lock, and nothing else of it. The lock is not renewed: a renewal costs a request, which is more
   * than taking the message again if it comes back.
   */
  holdLockOf(message: ServiceBusReceivedMessage, returnCredit: () => void = ignore): Delivery {
    const { lockToken, lockedUntilUtc } = message;
    const delivery = Reflect.get(message, 'delivery') as { tag: Buffer };
    // The tag is a view of the bytes that were read from the socket, and would keep the bodies among them alive.
    delivery.tag = Buffer.from(delivery.tag);
    const stub = { lockToken, lockedUntilUtc, delivery };
    this.#spend(returnCredit);
    return new Delivery(stub as unknown as ServiceBusReceivedMessage, this, ignore);
  }

  /** Asks for no more than it already has. */
  freeze(): void {
    this.quota = this.#granted;
  }

  stopIntake(): Promise<void> {
    this.freeze();
    return (this.#stopping ??= this.#stopIntake());
  }

  close(): Promise<void> {
    return (this.#closing ??= this.inlet.connection.dispose(`the receiver of ${this.inlet.path}`, this.receiver));
  }

  leaseFor(delivery: Delivery): Lease {
    this.held.add(delivery);
    if (delivery.returnCredit === ignore) return UNKEPT;
    return this.owner.locks.keep(delivery, delivery.message.lockedUntilUtc, delivery.message.enqueuedTimeUtc);
  }

  released({ returnCredit }: Delivery): void {
    this.#spend(returnCredit);
  }

  finished(delivery: Delivery): void {
    this.owner.locks.drop(delivery.lease);
    this.held.delete(delivery);
    if (this.#hasStopped && this.held.size === 0) void this.close();
  }

  // A grip never takes enough to stall, a lost message comes again by itself, and the window is fixed.
  readonly stuck = ignore;
  readonly lockLost = ignore;
  readonly answeredIn = ignore;
  readonly handledIn = ignore;

  #spend(returnCredit: () => void): void {
    if (returnCredit === ignore) return;
    if (this.#hasStopped) return returnCredit();
    if (this.#granted >= this.quota) return void this.#unspent.push(returnCredit);
    this.#granted++;
    returnCredit();
  }

  #arrived(message: ServiceBusReceivedMessage, returnCredit: () => void): void {
    this.inlet.connection.heard();
    this.#arrivals++;
    this.owner.arrived(message, this, returnCredit);
  }

  #failed(error: Error): void {
    if (this.#stopping) return;
    for (const delivery of this.held) delivery.isOffLink = true;
    void this.stopIntake();
    this.owner.failed(error);
  }

  async #stopIntake(): Promise<void> {
    await this.inlet.connection.unsubscribe(this.inlet.path, this.#subscription);
    this.#hasStopped = true;
    // The SDK keeps each message until then, and asks for no more now.
    for (const returnCredit of this.#unspent.splice(0)) returnCredit();
    if (this.held.size === 0) await this.close();
  }
}

function ignore(): void {}
