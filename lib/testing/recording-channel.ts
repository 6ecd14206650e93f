import { randomUUID } from 'node:crypto';
import type { Channel, MessageOptions, ScheduledMessage, SendAllOptions, SendOptions } from '../producer/channel.js';
import { type Outbound, unwrap } from '../producer/outbound.js';
import type { Duration } from '../units/duration.js';

type Item<Payload> = Payload | Outbound<Payload>;

/** One send, as a `RecordingChannel` keeps it. */
export interface RecordedMessage<Payload> {
  readonly payload: Payload;
  readonly options: MessageOptions;
}

/** A channel for unit tests that sends nothing and remembers everything. Provide it under `getChannelToken(name)`. */
export class RecordingChannel<Payload = unknown> implements Channel<Payload> {
  readonly sent: RecordedMessage<Payload>[] = [];
  /** Cancelled ones are taken out again. */
  readonly scheduled: (RecordedMessage<Payload> & {
    readonly when: Date | Duration;
    readonly handle: ScheduledMessage;
  })[] = [];
  #sequenceNumber = 0;

  constructor(readonly name: string = 'recording') {}

  get payloads(): Payload[] {
    return this.sent.map(({ payload }) => payload);
  }

  async send(item: Item<Payload>, options: SendOptions = {}): Promise<void> {
    this.sent.push(unwrap(item, options) as RecordedMessage<Payload>);
  }

  async sendAll(
    items: Iterable<Item<Payload>> | AsyncIterable<Item<Payload>>,
    options?: SendAllOptions,
  ): Promise<number> {
    let count = 0;
    for await (const item of items) {
      await this.send(item, options);
      count++;
    }
    return count;
  }

  async schedule(item: Item<Payload>, when: Date | Duration, options: SendOptions = {}): Promise<ScheduledMessage> {
    const message = unwrap(item, options) as RecordedMessage<Payload>;
    const messageId = message.options.messageId ?? randomUUID();
    const handle = { channel: this.name, messageId, sequenceNumber: String(++this.#sequenceNumber) };
    this.scheduled.push({ ...message, when, handle });
    return handle;
  }

  async cancel({ sequenceNumber }: ScheduledMessage): Promise<void> {
    const index = this.scheduled.findIndex(({ handle }) => handle.sequenceNumber === sequenceNumber);
    if (index >= 0) this.scheduled.splice(index, 1);
  }
}
