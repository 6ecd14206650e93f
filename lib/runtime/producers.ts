import type { Codecs } from '../codec/codecs.js';
import type { ResolvedBinding, ResolvedConfig } from '../config/resolved.js';
import { shuttingDown } from '../connection/messaging-connection.js';
import { Outbox } from '../producer/outbox.js';
import { Producer } from '../producer/producer.js';
import type { Provisioner } from '../provisioning/provisioner.js';
import type { Clock } from '../time/clock.js';
import { endsWithin, Outstanding } from '../time/waiting.js';
import { sendingBinding } from './blueprint.js';
import type { Namespaces } from './namespaces.js';

/** The sending side of every channel. A link opens at a channel's first send. */
export class Producers {
  readonly #byChannel = new Map<string, Producer | Promise<Producer>>();
  readonly #byEntity = new Map<string, Outbox>();
  readonly #outboxes: Outbox[] = [];
  readonly #creating = new Outstanding();
  #isClosed = false;

  constructor(
    private readonly config: ResolvedConfig,
    private readonly namespaces: Namespaces,
    private readonly provisioner: Provisioner,
    private readonly codecs: Codecs,
    private readonly clock: Clock,
  ) {}

  /** How many sends wait for the broker's answer. */
  get unconfirmed(): number {
    return this.#outboxes.reduce((sum, outbox) => sum + outbox.unconfirmed.count, this.#creating.count);
  }

  /** A promise only while a dynamic destination is being created. */
  of(channel: string): Producer | Promise<Producer> {
    const known = this.#byChannel.get(channel);
    if (known) return known;
    if (this.#isClosed) throw shuttingDown();
    const binding = sendingBinding(this.config, channel);
    const producer = this.config.bindings.has(channel) ? this.create(binding) : this.#createDynamic(binding);
    this.#byChannel.set(channel, producer);
    return producer;
  }

  /** Sends ready-made messages to a queue on behalf of a binding: redeliveries and replays. */
  outboxTo(binding: ResolvedBinding, queue: string): Outbox {
    const key = JSON.stringify([binding.name, queue]);
    let outbox = this.#byEntity.get(key);
    if (!outbox) {
      const { binder, producer } = binding;
      const traits = this.provisioner.traitsOf(binder, queue);
      outbox = new Outbox(this.namespaces.connectionOf(binder), queue, traits, producer.sendTimeout);
      this.#byEntity.set(key, outbox);
      this.#outboxes.push(outbox);
    }
    return outbox;
  }

  /** Gives the sends under way `timeout` to be confirmed, then fails the rest. */
  async close(timeout: number): Promise<void> {
    await endsWithin(timeout, this.#flush());
    this.#isClosed = true;
    for (const outbox of this.#outboxes) outbox.close();
  }

  async #flush(): Promise<void> {
    do {
      await this.#creating.none();
      await Promise.all(this.#outboxes.map((outbox) => outbox.unconfirmed.none()));
      // Lets a caller that was waiting for one send make its next.
      await new Promise((resolve) => setImmediate(resolve));
    } while (this.unconfirmed > 0 && !this.#isClosed);
  }

  /** A producer of its own, for one of a binding's destinations. */
  create(binding: ResolvedBinding, destination = binding.destinations[0]): Producer {
    const entity = `${this.config.prefix}${destination}`;
    const producer = new Producer({
      binding,
      entity,
      traits: this.provisioner.traitsOf(binding.binder, entity),
      connection: this.namespaces.connectionOf(binding.binder),
      codecs: this.codecs,
      clock: this.clock,
    });
    this.#outboxes.push(producer.outbox);
    if (this.#isClosed) producer.outbox.close();
    return producer;
  }

  async #createDynamic(binding: ResolvedBinding): Promise<Producer> {
    this.#creating.add();
    try {
      await this.provisioner.provisionDynamic(binding);
    } catch (error) {
      this.#byChannel.delete(binding.name);
      throw error;
    } finally {
      this.#creating.done();
    }
    const producer = this.create(binding);
    this.#byChannel.set(binding.name, producer);
    return producer;
  }
}
