import type { Typed } from 'rhea';
import { IncomingLink, type Link, OutgoingLink, type Unsettled } from './links.js';
import { lengthOf, type Outbox, type Transfer, TRANSFER_OVERHEAD } from './outbox.js';
import { AmqpError, Code, type Fields, types } from './values.js';

/** Every frame is dealt with as it arrives, so the client need never wait for room. */
const WINDOW = 2 ** 31 - 1;
const HIGHEST_HANDLE = 255;
const OUTCOMES: readonly unknown[] = [Code.accepted, Code.rejected, Code.released, Code.modified];

/** What serves the links of a connection. */
export interface LinkServer {
  attach(link: IncomingLink | OutgoingLink): void;
  /** Whether to reply when the client closes a link, or (with no link) a session or the connection. */
  answersClose(link?: Link): boolean;
}

/** An AMQP session: flow control and delivery ids for the links of one channel. Not a Service Bus session. */
export class Session {
  readonly #links = new Map<number, IncomingLink | OutgoingLink>();
  readonly #unsettled = new Map<number, Unsettled>();
  /** The rest of a large message, for which the client had no room. */
  #waitingFrames: Transfer[] = [];
  #nextIncomingId: number;
  #nextOutgoingId = 0;
  #nextDeliveryId = 0;
  #clientWindow: number;

  constructor(
    private readonly outbox: Outbox,
    private readonly server: LinkServer,
    private readonly channel: number,
    private readonly maxFrameSize: number,
    begin: Fields,
  ) {
    this.#nextIncomingId = begin.requiredNumber(1);
    this.#clientWindow = begin.requiredNumber(2);
    const numbers = [0, WINDOW, WINDOW, HIGHEST_HANDLE].map(uint);
    this.frame(Code.begin, [types.wrap_ushort(channel), ...numbers, null, null, null]);
  }

  get sendable(): boolean {
    return this.#clientWindow > 0;
  }

  get isMidDelivery(): boolean {
    return this.#waitingFrames.length > 0;
  }

  onFrame(fields: Fields, payload: Buffer): void {
    switch (fields.code) {
      case Code.transfer:
        return this.#onTransfer(fields, payload);
      case Code.disposition:
        return this.#onDisposition(fields);
      case Code.flow:
        return this.#onFlow(fields);
      case Code.attach:
        return this.#onAttach(fields);
      case Code.detach:
        return this.#onDetach(fields.requiredNumber(0));
      default:
        throw new AmqpError('amqp:not-allowed', 'This frame is not allowed on a session.');
    }
  }

  /** Takes no more messages. */
  mute(): void {
    this.#clientWindow = 0;
  }

  dropLinks(): void {
    for (const link of this.#links.values()) link.drop();
  }

  forget(link: Link): void {
    this.#waitingFrames = this.#waitingFrames.filter(({ handle }) => handle !== link.handle);
    for (const delivery of this.#unsettled.values()) if (delivery.link === link) this.#unsettled.delete(delivery.id);
  }

  frame(code: number, fields: unknown[]): void {
    this.outbox.frame(this.channel, code, fields);
  }

  flow(handle: number, deliveryCount: number, credit: number, drain: boolean): void {
    const numbers = [this.#nextIncomingId, WINDOW, this.#nextOutgoingId, WINDOW, handle, deliveryCount, credit, 0];
    this.frame(Code.flow, [...numbers.map(uint), drain, false, null]);
  }

  accepted(asReceiver: boolean, id: number): void {
    this.outbox.accepted(this.channel, asReceiver, id);
  }

  settle(asReceiver: boolean, id: number, outcome: Typed): void {
    this.frame(Code.disposition, [asReceiver, uint(id), uint(id), true, outcome, false]);
  }

  transfer(link: OutgoingLink, tag: Buffer, payload: readonly Buffer[], token: number | undefined): void {
    const id = this.#nextDeliveryId;
    this.#nextDeliveryId = (id + 1) >>> 0;
    if (token !== undefined) this.#unsettled.set(id, { link, id, token });
    const whole: Transfer = { handle: link.handle, id, tag, settled: token === undefined, more: false, payload };
    const room = this.maxFrameSize - TRANSFER_OVERHEAD;
    if (lengthOf(payload) <= room) return this.#write(whole);

    const bytes = Buffer.concat(payload);
    for (let start = 0; start < bytes.length; start += room) {
      const more = start + room < bytes.length;
      this.#waitingFrames.push({ ...whole, more, payload: [bytes.subarray(start, start + room)] });
    }
    this.#writeWaitingFrames();
  }

  #write(transfer: Transfer): void {
    this.#clientWindow--;
    this.#nextOutgoingId = (this.#nextOutgoingId + 1) >>> 0;
    this.outbox.transfer(this.channel, transfer);
  }

  #writeWaitingFrames(): void {
    for (const frame of this.#waitingFrames.splice(0, this.#clientWindow)) this.#write(frame);
  }

  #onAttach(attach: Fields): void {
    const handle = attach.requiredNumber(1);
    if (this.#links.has(handle) || handle > HIGHEST_HANDLE) {
      throw new AmqpError('amqp:session:handle-in-use', `Handle ${handle} is in use, or above ${HIGHEST_HANDLE}.`);
    }
    const link = attach.flag(2) ? new OutgoingLink(this, handle, attach) : new IncomingLink(this, handle, attach);
    this.#links.set(handle, link);
    this.server.attach(link);
  }

  #onDetach(handle: number): void {
    const link = this.#link(handle);
    if (link.isOpen && !this.server.answersClose(link)) link.drop();
    else link.close();
    this.#links.delete(handle);
  }

  #onTransfer(transfer: Fields, payload: Buffer): void {
    this.#nextIncomingId = (this.#nextIncomingId + 1) >>> 0;
    const link = this.#link(transfer.requiredNumber(0));
    if (!(link instanceof IncomingLink)) throw new AmqpError('amqp:not-allowed', 'A receiver cannot send.');
    link.onTransfer(transfer, payload);
  }

  #onFlow(flow: Fields): void {
    const wasBlocked = !this.sendable;
    const inFlight = (this.#nextOutgoingId - (flow.number(0) ?? 0)) | 0;
    this.#clientWindow = Math.max(0, flow.requiredNumber(1) - inFlight);
    if (this.isMidDelivery) this.#writeWaitingFrames();
    const handle = flow.number(4);
    if (handle !== undefined) this.#link(handle).onFlow(flow);
    if (wasBlocked) for (const link of this.#links.values()) if (link instanceof OutgoingLink) link.pump();
  }

  #onDisposition(disposition: Fields): void {
    const isFromReceiver = disposition.flag(0);
    if (!isFromReceiver) return;
    const first = disposition.requiredNumber(1);
    const span = ((disposition.number(2) ?? first) - first) >>> 0;
    const settled = disposition.flag(3);
    const state = disposition.list(4);
    const outcome = OUTCOMES.includes(state?.code) ? state : undefined;
    if (!outcome && !settled) return;

    // Redeliveries made meanwhile must not fall into the range, and a range may span billions of ids.
    const deliveries: (Unsettled | undefined)[] = [];
    if (span < this.#unsettled.size) {
      for (let offset = 0; offset <= span; offset++) deliveries.push(this.#unsettled.get((first + offset) >>> 0));
    } else {
      for (const delivery of this.#unsettled.values())
        if ((delivery.id - first) >>> 0 <= span) deliveries.push(delivery);
    }
    for (const delivery of deliveries) {
      if (delivery && this.#unsettled.delete(delivery.id) && outcome)
        delivery.link.onOutcome(delivery, outcome, !settled);
    }
  }

  #link(handle: number): IncomingLink | OutgoingLink {
    const link = this.#links.get(handle);
    if (!link) throw new AmqpError('amqp:session:unattached-handle', `No link has handle ${handle}.`);
    return link;
  }
}

function uint(value: number): Typed {
  return types.wrap_uint(value);
}
