import type { ServiceBusSender } from '@azure/service-bus';
import type { MessagingConnection } from '../connection/messaging-connection.js';
import { isWorthRetrying, kindOf, sdkError } from '../connection/messaging-errors.js';
import { onAbort } from '../time/abort.js';
import { sleep, systemClock } from '../time/clock.js';
import { Deadlines } from '../time/deadlines.js';
import { Outstanding, recoveryDelay } from '../time/waiting.js';
import type { EntityTraits } from '../topology/routes.js';
import { formatDuration } from '../units/duration.js';
import type { WireMessage } from './compose.js';
import { PendingSend } from './pending-send.js';
import { type Parcel, SendQueue } from './send-queue.js';

const SMALLEST_BATCH_LIMIT = 256 * 2 ** 10;
/** Premium takes single messages of up to 100 MB, but never a larger batch. */
const LARGEST_BATCH_LIMIT = 2 ** 20;
/** So many messages in a row, refused in company and taken alone, show an entity that takes no batches. */
const PROOF_OF_NO_BATCHES = 16;

/** Gets messages to one entity: in shared batches, through retries, and each with its own answer. */
export class Outbox {
  readonly unconfirmed = new Outstanding();
  readonly sender: () => ServiceBusSender;
  readonly #queue: SendQueue<PendingSend>;
  readonly #deadlines: Deadlines<PendingSend>;
  readonly #closed = new AbortController();
  #batchLimit = SMALLEST_BATCH_LIMIT;
  #flushIsDue = false;
  #confirmedAt = 0;
  #takenOnlyAlone = 0;
  #trouble: { readonly since: number; error: Error } | undefined;

  constructor(
    private readonly connection: MessagingConnection,
    private readonly entity: string,
    traits: EntityTraits | undefined,
    private readonly timeout: number,
  ) {
    this.sender = connection.perClient((client) => client.createSender(entity));
    this.#queue = new SendQueue(traits);
    this.#deadlines = new Deadlines(systemClock, timeout, (send) => this.#expire(send));
  }

  send(message: WireMessage, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      let stopListening: (() => void) | undefined;
      const send = new PendingSend(message, (ended, error) => {
        stopListening?.();
        this.#deadlines.delete(ended);
        this.unconfirmed.done();
        if (error) reject(error);
        else resolve();
      });
      this.unconfirmed.add();
      if (this.#closed.signal.aborted) return this.#failForShutdown(send);
      if (signal) {
        const abort = (): void => send.fail('SEND_ABORTED', `The send to "${this.entity}" was aborted.`, signal.reason);
        if (signal.aborted) return abort();
        stopListening = onAbort(signal, abort);
      }
      this.#deadlines.add(send);
      this.#queue.push(send);
      this.#flushSoon();
    });
  }

  /** Fails whatever is still unconfirmed. */
  close(): void {
    this.#closed.abort();
    for (const send of this.#deadlines.clear()) this.#failForShutdown(send);
  }

  /** No timer: what was sent in this turn of the event loop leaves together at its end. */
  #flushSoon(): void {
    if (this.#flushIsDue) return;
    this.#flushIsDue = true;
    setImmediate(() => this.#flush());
  }

  #flush(): void {
    this.#flushIsDue = false;
    const parcel = this.#queue.take(this.#batchLimit);
    if (!parcel) return;
    void this.#ship(parcel);
    // A turn for each batch, so that one is on the wire while the next is encoded.
    this.#flushSoon();
  }

  async #ship(parcel: Parcel<PendingSend>): Promise<void> {
    const flight = { departed: [] as PendingSend[], over: false };
    try {
      await this.connection.call(() => this.#transmit(parcel.items, flight));
      this.#confirm(flight.departed);
    } catch (thrown) {
      flight.over = true;
      await this.#recover(
        flight.departed.length > 0 ? flight.departed : parcel.items,
        flight.departed,
        sdkError(thrown),
      );
    }
    this.#queue.land(parcel);
    this.#flushSoon();
  }

  /** Sends as many of the first items as fit in one transfer. */
  async #transmit(items: readonly PendingSend[], flight: { departed: PendingSend[]; over: boolean }): Promise<void> {
    const sender = this.sender();
    const batch = await sender.createMessageBatch({ abortSignal: this.connection.clientEnd });
    this.#batchLimit = Math.min(batch.maxSizeInBytes, LARGEST_BATCH_LIMIT);
    const live = items.filter((send) => !send.ended);
    const [first] = live;
    // A flight that was given up while its link opened must not overtake its own retry.
    if (!first || flight.over) return;

    let count = 0;
    for (const send of live.length > 1 ? live : []) {
      if (!batch.tryAddMessage(send.message)) break;
      count++;
    }
    // A limit of exactly 1 MB may be that of batches alone: there the broker judges.
    if (count === 0 && batch.maxSizeInBytes !== LARGEST_BATCH_LIMIT && bodySize(first) > batch.maxSizeInBytes) {
      return this.#failForSize(first, `"${this.entity}" takes at most ${batch.maxSizeInBytes} bytes.`);
    }
    flight.departed = live.slice(0, Math.max(count, 1));
    const now = systemClock.now();
    for (const send of flight.departed) send.depart(now);
    await sender.sendMessages(count > 0 ? batch : first.message);
  }

  #confirm(sends: readonly PendingSend[]): void {
    this.#trouble = undefined;
    this.#confirmedAt = systemClock.now();
    if (sends.length > 1) this.#takenOnlyAlone = 0;
    else if (sends[0]?.company === 1 && ++this.#takenOnlyAlone >= PROOF_OF_NO_BATCHES) {
      this.#queue.unkeyedTravelAlone = true;
    }
    for (const send of sends) send.confirm();
  }

  /** Fails the sends that another try cannot help, and waits if the others need it. */
  async #recover(sends: readonly PendingSend[], departed: readonly PendingSend[], error: Error): Promise<void> {
    let kind = kindOf(error);
    // Too large a message ends the link, and its error then reaches the transfers beside it.
    const size = sends.reduce((sum, send) => sum + send.size, 0);
    if (kind === 'tooLarge' && size < SMALLEST_BATCH_LIMIT / 4) kind = 'transient';
    if (kind !== 'unanswered' && kind !== 'transient') for (const send of departed) send.departures--;

    if (isWorthRetrying(kind)) {
      const now = systemClock.now();
      this.#trouble = { since: this.#trouble?.since ?? now, error };
      // Capped, since a send that waits has a deadline.
      return sleep(systemClock, recoveryDelay(Math.min(now - this.#trouble.since, 20_000)), this.#closed.signal);
    }
    const blamesOneMessage = kind === 'refused' || kind === 'tooLarge';
    for (const send of sends) {
      if (blamesOneMessage && sends.length > 1) send.company = Math.ceil(sends.length / 2);
      else if (kind === 'unauthorized' && !send.wasUnauthorized) send.wasUnauthorized = true;
      else if (kind === 'tooLarge') this.#failForSize(send, error.message, error);
      else send.fail('SEND_REFUSED', `"${this.entity}" refused the message: ${error.message}`, error);
    }
    if (sends.length === 1) this.#takenOnlyAlone = 0;
  }

  #expire(send: PendingSend): void {
    // A long queue that keeps moving is back-pressure, not a failure.
    const now = systemClock.now();
    const isQueueMoving = !this.#trouble && now - this.#confirmedAt < this.timeout;
    if (isQueueMoving && now - send.firstDepartedAt < this.timeout / 2) return this.#deadlines.add(send);
    const cause = this.#trouble?.error;
    const waited = `within ${formatDuration(this.timeout)} (producer.sendTimeout)`;
    send.fail('SEND_TIMEOUT', `"${this.entity}" did not confirm ${waited}${cause ? `: ${cause.message}` : '.'}`, cause);
  }

  #failForSize(send: PendingSend, limit: string, cause?: Error): void {
    const cure = 'Send a reference to the data instead, or raise maxMessageSizeInKilobytes on Premium.';
    send.fail('MESSAGE_TOO_LARGE', `The body has ${bodySize(send)} bytes. ${limit} ${cure}`, cause);
  }

  #failForShutdown(send: PendingSend): void {
    send.fail('SHUTTING_DOWN', `The application shut down before "${this.entity}" confirmed.`, this.#trouble?.error);
  }
}

function bodySize(send: PendingSend): number {
  const body: unknown = send.message.body;
  return Buffer.isBuffer(body) ? body.length : send.size;
}
