import type { Channel } from '../producer/channel.js';
import { DeferredChannel } from '../producer/deferred-channel.js';
import { sendingBinding } from '../runtime/blueprint.js';
import type { RuntimeRef } from '../runtime/runtime.js';

/** Gives any channel by name. */
export class ChannelBridge {
  readonly #channels = new Map<string, Channel>();
  readonly #runtime: RuntimeRef;

  /** Inject it: the module provides it. */
  constructor(runtime: RuntimeRef) {
    this.#runtime = runtime;
  }

  /** Throws for an undeclared name, unless `dynamicDestinations` is on. Before start-up, the first send rejects instead. */
  channel<Payload = unknown>(name: string): Channel<Payload> {
    const known = this.#channels.get(name);
    if (known) return known;
    const runtime = this.#runtime;
    if (runtime.current) sendingBinding(runtime.current.config, name);
    const channel = new DeferredChannel(
      name,
      () => runtime.current?.producers.of(name) ?? runtime.ready().then(({ producers }) => producers.of(name)),
    );
    this.#channels.set(name, channel);
    return channel;
  }
}
