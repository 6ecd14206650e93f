import type { Typed } from 'rhea';
import type { Session } from './session.js';
import { AmqpError, Code, described, encodeError, entriesOf, type Fields, types } from './values.js';

const SETTLED_MODE = 1;
const MIXED_MODE = 2;
const CREDIT = 1000;
const SOURCE_FIELDS = 11;
const SOURCE_FILTER = 7;
const TARGET_FIELDS = 7;

export interface AttachOptions {
  readonly maxMessageSize?: number;
  readonly filter?: Record<string, unknown>;
  readonly properties?: Record<string, unknown>;
}

/** A link that the client has asked for. Whoever serves it either accepts or closes it, now or later. */
export abstract class Link {
  readonly name: string;
  readonly properties: Map<string, Typed>;
  /** Whether anything has crossed the link since the flag was last cleared. */
  used = true;
  onClosed: () => void = () => {};
  protected readonly source: string | undefined;
  protected readonly target: string | undefined;
  protected readonly senderSettleMode: number;
  readonly #receiverSettleMode: number;
  #state: 'asked' | 'open' | 'closed' = 'asked';

  constructor(
    protected readonly session: Session,
    readonly handle: number,
    protected readonly request: Fields,
  ) {
    this.name = request.text(0) ?? '';
    this.senderSettleMode = Math.min(request.number(3) ?? MIXED_MODE, MIXED_MODE);
    this.#receiverSettleMode = Math.min(request.number(4) ?? 0, 1);
    this.source = request.list(5)?.text(0);
    this.target = request.list(6)?.text(0);
    this.properties = entriesOf(request.raw(13));
  }

  /** The node that the client wants to reach. */
  abstract readonly address: string;
  protected abstract readonly isReceiver: boolean;
  abstract onFlow(flow: Fields): void;

  get isOpen(): boolean {
    return this.#state === 'open';
  }

  accept(options: AttachOptions): void {
    this.#attach(options);
    this.#state = 'open';
  }

  /** Detaches the link; one that was never accepted is refused. */
  close(error?: AmqpError): void {
    if (this.#state === 'closed') return;
    if (this.#state === 'asked') this.#attach(undefined);
    this.session.frame(Code.detach, [types.wrap_uint(this.handle), true, error && encodeError(error)]);
    this.drop();
  }

  /** Ends the link without a word to the client. */
  drop(): void {
    if (this.#state === 'closed') return;
    this.#state = 'closed';
    this.session.forget(this);
    this.onClosed();
  }

  #attach(options: AttachOptions | undefined): void {
    const source = terminus(this.source, SOURCE_FIELDS);
    source[SOURCE_FILTER] = options?.filter && types.wrap_symbolic_map(options.filter);
    this.session.frame(Code.attach, [
      this.name,
      types.wrap_uint(this.handle),
      this.isReceiver,
      types.wrap_ubyte(this.senderSettleMode),
      types.wrap_ubyte(this.#receiverSettleMode),
      options && described(Code.source, source),
      options && described(Code.target, terminus(this.target, TARGET_FIELDS)),
      null,
      null,
      this.isReceiver ? null : types.wrap_uint(0),
      options?.maxMessageSize && types.wrap_ulong(options.maxMessageSize),
      null,
      null,
      options?.properties && types.wrap_symbolic_map(options.properties),
    ]);
  }
}

function terminus(address: string | undefined, length: number): unknown[] {
  return Array.from({ length }, (_, index) => (index === 0 ? address : null));
}

export interface IncomingDelivery {
  readonly id: number;
  readonly format: number;
  settled: boolean;
  size: number;
  readonly parts: Buffer[];
}

/** A link on which the client sends. */
export class IncomingLink extends Link {
  readonly address = this.target ?? '';
  protected readonly isReceiver = true;
  onMessage: (payload: Buffer, delivery: IncomingDelivery) => void = () => {};
  #deliveryCount = this.request.number(9) ?? 0;
  #creditUsed = 0;
  #maxMessageSize = 0;
  #current: IncomingDelivery | undefined;

  override accept(options: AttachOptions & { maxMessageSize: number }): void {
    super.accept(options);
    this.#maxMessageSize = options.maxMessageSize;
    this.#grantCredit();
  }

  onFlow(flow: Fields): void {
    if (this.isOpen && flow.flag(9)) this.#grantCredit();
  }

  onTransfer(transfer: Fields, payload: Buffer): void {
    if (!this.isOpen) return;
    this.used = true;
    const delivery = (this.#current ??= {
      id: transfer.requiredNumber(1),
      format: transfer.number(3) ?? 0,
      settled: false,
      size: 0,
      parts: [],
    });
    delivery.settled ||= transfer.flag(4);
    delivery.size += payload.length;
    if (payload.length > 0 && delivery.size <= this.#maxMessageSize) delivery.parts.push(payload);
    const aborted = transfer.flag(9);
    if (transfer.flag(5) && !aborted) return;

    this.#current = undefined;
    this.#deliveryCount = (this.#deliveryCount + 1) >>> 0;
    if (++this.#creditUsed >= CREDIT / 4) this.#grantCredit();
    if (aborted) return;
    if (delivery.size > this.#maxMessageSize) return this.reject(delivery, this.#tooLarge(delivery));
    this.onMessage(delivery.size === payload.length ? payload : Buffer.concat(delivery.parts), delivery);
  }

  acknowledge({ id, settled }: IncomingDelivery): void {
    if (!settled) this.session.accepted(true, id);
  }

  /** A client that wants no answer can only be told by losing its link. */
  reject({ id, settled }: IncomingDelivery, error: AmqpError): void {
    if (settled) this.close(error);
    else this.session.settle(true, id, described(Code.rejected, [encodeError(error)]));
  }

  #tooLarge({ id, size }: IncomingDelivery): AmqpError {
    return new AmqpError(
      'amqp:link:message-size-exceeded',
      `The received message (delivery-id:${id}, size:${size} bytes) exceeds the limit (${this.#maxMessageSize} bytes) currently allowed on the link.`,
    );
  }

  #grantCredit(): void {
    this.#creditUsed = 0;
    this.session.flow(this.handle, this.#deliveryCount, CREDIT, false);
  }
}

/** A delivery that the client has yet to settle. */
export interface Unsettled {
  readonly link: OutgoingLink;
  readonly id: number;
  /** What the sender wants to be reminded of. */
  readonly token: number;
}

/** A link on which the client receives. */
export class OutgoingLink extends Link {
  readonly address = this.source ?? '';
  /** Where the client says that it is. */
  readonly clientAddress = this.target;
  readonly filter = entriesOf(this.request.list(5)?.raw(SOURCE_FILTER));
  readonly presettled = this.senderSettleMode === SETTLED_MODE;
  protected readonly isReceiver = false;
  onSendable: () => void = () => {};
  /** `answer` is false when the client has settled already and expects no reply. */
  onOutcome: (delivery: Unsettled, outcome: Fields, answer: boolean) => void = () => {};
  #deliveryCount = 0;
  #credit = 0;
  #draining = false;

  get sendable(): boolean {
    return this.#credit > 0 && this.isOpen && this.session.sendable;
  }

  onFlow(flow: Fields): void {
    const inFlight = (this.#deliveryCount - (flow.number(5) ?? 0)) | 0;
    this.#credit = Math.min(Math.max(0, (flow.number(6) ?? 0) - inFlight), 0xffffffff);
    this.#draining = flow.flag(8);
    this.used = true;
    this.pump();
    if (this.isOpen && flow.flag(9)) this.session.flow(this.handle, this.#deliveryCount, this.#credit, false);
  }

  /** Asks for messages, and then answers a drain, even one that found no credit left. */
  pump(): void {
    if (this.sendable) this.onSendable();
    if (!this.#draining || !this.isOpen || this.session.isMidDelivery) return;
    this.#deliveryCount = (this.#deliveryCount + this.#credit) >>> 0;
    this.#credit = 0;
    this.#draining = false;
    this.session.flow(this.handle, this.#deliveryCount, 0, true);
  }

  /** Without a `token`, the message is sent settled. */
  send(payload: readonly Buffer[], tag: Buffer, token?: number): void {
    this.used = true;
    this.#credit--;
    this.#deliveryCount = (this.#deliveryCount + 1) >>> 0;
    this.session.transfer(this, tag, payload, token);
  }

  /** Confirms the client's outcome by repeating its kind. */
  confirm({ id }: Unsettled, { code }: Fields): void {
    if (code === Code.accepted) this.session.accepted(false, id);
    else if (code === Code.modified) this.session.settle(false, id, described(code, [null, null, null]));
    else if (code === Code.rejected) this.session.settle(false, id, described(code, [null]));
    else this.session.settle(false, id, described(Code.released, []));
  }

  deny({ id }: Unsettled, error: AmqpError): void {
    this.session.settle(false, id, described(Code.rejected, [encodeError(error)]));
  }
}
