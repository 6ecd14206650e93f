import type { Inlet } from '../consumer/inlet.js';
import { type AcceptedMessage, LocalServiceBus, type LocalServiceBusOptions } from '../local/index.js';
import { turnNagleOffFor } from './no-delay.js';

/** The harness's brokers, one for each binder, with their clocks in step and a record of what they took in. */
export class Brokers {
  readonly #byBinder = new Map<string, LocalServiceBus>();
  readonly #accepted = new Map<LocalServiceBus, AcceptedMessage[]>();
  readonly #stopHurrying: (() => void)[] = [];

  private constructor(
    readonly first: LocalServiceBus,
    private readonly options: LocalServiceBusOptions,
  ) {
    this.#record(first);
  }

  static async start(options: LocalServiceBusOptions): Promise<Brokers> {
    return new Brokers(await LocalServiceBus.start(options), options);
  }

  async supply(binder: string): Promise<LocalServiceBus> {
    const isFirst = this.#byBinder.size === 0;
    const bus = isFirst
      ? this.first
      : this.#record(await LocalServiceBus.start({ ...this.options, port: 0, tls: undefined }));
    this.#byBinder.set(binder, bus);
    return bus;
  }

  of(binder: string): LocalServiceBus | undefined {
    return this.#byBinder.get(binder);
  }

  acceptedBy(bus: LocalServiceBus): readonly AcceptedMessage[] {
    return this.#accepted.get(bus) ?? [];
  }

  /** How long until any broker, or the module, has something to do. */
  untilNextTimer(): number {
    return Math.min(...[...this.#accepted.keys()].map(({ clock }) => clock.nextDue() - clock.now()));
  }

  async advance(milliseconds: number): Promise<void> {
    await Promise.all([...this.#accepted.keys()].map((bus) => bus.advance(Math.max(0, Math.ceil(milliseconds)))));
  }

  purge(): void {
    for (const [bus, accepted] of this.#accepted) {
      bus.faults.clear();
      bus.purge();
      accepted.length = 0;
    }
  }

  async close(): Promise<void> {
    for (const stop of this.#stopHurrying.splice(0)) stop();
    await Promise.all([...this.#accepted.keys()].map((bus) => bus.close()));
  }

  #record(bus: LocalServiceBus): LocalServiceBus {
    const accepted: AcceptedMessage[] = [];
    this.#accepted.set(bus, accepted);
    this.#stopHurrying.push(turnNagleOffFor(bus.port));
    bus.observe((message) => accepted.push(message));
    return bus;
  }
}

/** How the broker names an inlet's queue or subscription. */
export function brokerPathOf({ entity, subscription }: Pick<Inlet, 'entity' | 'subscription'>): string {
  return subscription === undefined ? entity : `${entity}/Subscriptions/${subscription}`;
}
