import type { Duration } from '../units/duration.js';
import type { Channel, ScheduledMessage, SendAllOptions, SendOptions } from './channel.js';
import type { Items } from './send-stream.js';

/** A channel that can be handed out before start-up. Calls wait for `open`, and then go on in the order they were made. */
export class DeferredChannel implements Channel {
  #channel: Channel | undefined;
  #opening: Promise<Channel> | undefined;
  #waiting = 0;

  constructor(
    readonly name: string,
    private readonly open: () => Channel | Promise<Channel>,
  ) {}

  send(payload: unknown, options?: SendOptions): Promise<void> {
    return this.#use((channel) => channel.send(payload, options));
  }

  sendAll(payloads: Items, options?: SendAllOptions): Promise<number> {
    return this.#use((channel) => channel.sendAll(payloads, options));
  }

  schedule(payload: unknown, when: Date | Duration, options?: SendOptions): Promise<ScheduledMessage> {
    return this.#use((channel) => channel.schedule(payload, when, options));
  }

  cancel(handle: ScheduledMessage): Promise<void> {
    return this.#use((channel) => channel.cancel(handle));
  }

  #use<T>(action: (channel: Channel) => Promise<T>): Promise<T> {
    if (this.#channel) return action(this.#channel);
    let opened: Channel | Promise<Channel>;
    try {
      opened = this.#opening ?? this.open();
    } catch (error) {
      return Promise.reject(error);
    }
    if (!(opened instanceof Promise)) return action((this.#channel = opened));
    this.#opening = opened;
    this.#waiting++;
    return opened.then(
      (channel) => {
        if (--this.#waiting === 0) this.#channel = channel;
        return action(channel);
      },
      (error: unknown) => {
        if (--this.#waiting === 0) this.#opening = undefined;
        throw error;
      },
    );
  }
}
