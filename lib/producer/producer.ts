import { context, type Context } from '@opentelemetry/api';
import type { Codecs } from '../codec/codecs.js';
import type { ResolvedBinding } from '../config/resolved.js';
import type { MessagingConnection } from '../connection/messaging-connection.js';
import { ServiceBusBinderError } from '../errors/errors.js';
import { type Operation, Telemetry } from '../telemetry/telemetry.js';
import type { Clock } from '../time/clock.js';
import type { EntityTraits } from '../topology/routes.js';
import { type Duration, parseDuration } from '../units/duration.js';
import type { Channel, MessageOptions, ScheduledMessage, SendAllOptions, SendOptions } from './channel.js';
import { composeMessage, type WireMessage } from './compose.js';
import { Outbox } from './outbox.js';
import { Scheduler } from './scheduler.js';
import { type Items, SendStream } from './send-stream.js';

export interface ProducerParts {
  readonly binding: ResolvedBinding;
  /** The queue or topic, with its prefix. */
  readonly entity: string;
  readonly traits: EntityTraits | undefined;
  readonly connection: MessagingConnection;
  readonly codecs: Codecs;
  readonly clock: Clock;
}

/** A channel whose entity is ready. */
export class Producer implements Channel {
  readonly name: string;
  readonly outbox: Outbox;
  readonly #scheduler: Scheduler;
  readonly #telemetry: Telemetry;

  constructor(private readonly parts: ProducerParts) {
    const { binding, entity, traits, connection } = parts;
    this.name = binding.name;
    this.outbox = new Outbox(connection, entity, traits, binding.producer.sendTimeout);
    this.#scheduler = new Scheduler(connection, entity, this.outbox, binding.producer.sendTimeout);
    this.#telemetry = new Telemetry(connection.host, entity);
  }

  compose(item: unknown, options: MessageOptions): WireMessage {
    return composeMessage(this.parts.binding, this.parts.codecs, item, options);
  }

  dispatch(message: WireMessage, signal?: AbortSignal, trace?: Context): Promise<void> {
    const operation = this.#telemetry.sending('send', message, trace);
    return traced(operation, this.outbox.send(message, signal));
  }

  send(payload: unknown, options: SendOptions = {}): Promise<void> {
    // Not async: this runs for every message, and wrapping its promise would cost three more turns.
    try {
      return this.dispatch(this.compose(payload, options), options.signal);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  async sendAll(payloads: Items, options: SendAllOptions = {}): Promise<number> {
    if ((options as SendOptions).messageId !== undefined) {
      const cure = 'Give each item its own with outbound(payload, { messageId }).';
      throw new ServiceBusBinderError('INVALID_MESSAGE', `One messageId would make all items duplicates. ${cure}`);
    }
    const trace = context.active();
    const stream = new SendStream(
      (item) => this.compose(item, options),
      (message) => this.dispatch(message, options.signal, trace),
    );
    await stream.pour(payloads);
    return stream.confirmed();
  }

  async schedule(payload: unknown, when: Date | Duration, options: SendOptions = {}): Promise<ScheduledMessage> {
    const date = new Date(typeof when === 'object' ? when : this.parts.clock.now() + parseDuration(when));
    if (Number.isNaN(date.getTime())) {
      throw new ServiceBusBinderError('INVALID_MESSAGE', 'schedule() needs a valid date or a finite duration.');
    }
    const message = this.compose(payload, options);
    const operation = this.#telemetry.sending('schedule', message);
    const sequenceNumber = await traced(operation, this.#scheduler.schedule(message, date, options.signal));
    return { channel: this.name, messageId: message.messageId, sequenceNumber };
  }

  async cancel({ channel, messageId, sequenceNumber }: ScheduledMessage): Promise<void> {
    // Sequence numbers repeat across entities: on the wrong one, this would withdraw another message.
    if (channel !== this.name || !/^-?\d+$/.test(sequenceNumber)) {
      const message = `That handle does not come from schedule() on "${this.name}". Cancel it on its own channel.`;
      throw new ServiceBusBinderError('INVALID_OPERATION', message);
    }
    await this.#scheduler.cancel(messageId, sequenceNumber);
  }
}

function traced<T>(operation: Operation | undefined, work: Promise<T>): Promise<T> {
  if (operation)
    work.then(
      () => operation.end(),
      (error: Error) => operation.end(error),
    );
  return work;
}
