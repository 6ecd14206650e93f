import {
  isServiceBusError,
  type ServiceBusReceivedMessage,
  type ServiceBusReceiver,
  type ServiceBusSessionReceiver,
} from '@azure/service-bus';
import Long from 'long';
import type { MessagingConnection } from '../connection/messaging-connection.js';
import { kindOf, sdkError } from '../connection/messaging-errors.js';
import { Telemetry } from '../telemetry/telemetry.js';
import type { ConsumerSource } from '../topology/routes.js';
import { idempotencyKeyOf } from './lineage.js';

/** We renew locks and decode bodies ourselves: the SDK keys renewal by message id, and rounds large integers. */
const RECEIVER_OPTIONS = {
  maxAutoLockRenewalDurationInMs: 0,
  skipParsingBodyAsJson: true,
  skipConvertingDate: true,
} as const;

export interface InletAddress {
  /** The source's retry queue, in place of the source itself. */
  readonly retryQueue?: string;
  readonly subQueueType?: 'deadLetter';
}

/** One queue, subscription or dead-letter queue that a binding receives from. */
export class Inlet {
  readonly path: string;
  readonly telemetry: Telemetry;
  /** A receiver with no link of its own, for peeks and for requests by lock token. */
  readonly control: () => ServiceBusReceiver;
  readonly entity: string;
  readonly subscription: string | undefined;

  constructor(
    readonly connection: MessagingConnection,
    readonly source: ConsumerSource,
    readonly address: InletAddress = {},
  ) {
    this.entity = address.retryQueue ?? source.entity;
    this.subscription = address.retryQueue === undefined ? source.subscription : undefined;
    this.path = [this.entity, this.subscription, address.subQueueType && '$DeadLetterQueue'].filter(Boolean).join('/');
    this.telemetry = new Telemetry(connection.host, this.entity, this.subscription);
    this.control = connection.perClient(() => this.createReceiver());
  }

  /** Where a source's messages can be: in the source, and in its group's retry queue if it has one. */
  static allOf(connection: MessagingConnection, source: ConsumerSource, subQueueType?: 'deadLetter'): Inlet[] {
    const own = new Inlet(connection, source, { subQueueType });
    const { retryQueue, subscription } = source;
    if (retryQueue === undefined || subscription === undefined) return [own];
    return [own, new Inlet(connection, source, { retryQueue, subQueueType })];
  }

  idempotencyKeyOf(message: ServiceBusReceivedMessage, consumesDeadLetters: boolean): string {
    // A dead letter's handler is another consumer, and its outputs must not pass for replays of the first one's.
    const entity = consumesDeadLetters ? `${this.source.entity}/$DeadLetterQueue` : this.source.entity;
    return idempotencyKeyOf(message, entity, this.source.subscription);
  }

  createReceiver(): ServiceBusReceiver {
    const { client } = this.connection;
    const options = { ...RECEIVER_OPTIONS, subQueueType: this.address.subQueueType };
    return this.subscription === undefined
      ? client.createReceiver(this.entity, options)
      : client.createReceiver(this.entity, this.subscription, options);
  }

  /** Locks the named session, or the next one that has messages. */
  acceptSession(id: string | undefined): Promise<ServiceBusSessionReceiver> {
    const { entity, subscription } = this;
    const options = { ...RECEIVER_OPTIONS, abortSignal: this.connection.clientEnd };
    return this.connection.longPoll((client) => {
      if (subscription === undefined) {
        return id === undefined ? client.acceptNextSession(entity, options) : client.acceptSession(entity, id, options);
      }
      return id === undefined
        ? client.acceptNextSession(entity, subscription, options)
        : client.acceptSession(entity, subscription, id, options);
    });
  }

  /** Peeks past the last message, which needs only the Listen right. Resolves to what is wrong, if anything is. */
  async probe(): Promise<Error | undefined> {
    try {
      await this.connection.call(() => this.control().peekMessages(1, { fromSequenceNumber: Long.MAX_VALUE }));
      return undefined;
    } catch (thrown) {
      const error = sdkError(thrown);
      const kind = kindOf(error);
      // Even a failure of the peek itself shows that the broker and the entity are there.
      const isAboutPeek = kind === 'busy' || kind === 'refused' || (kind === 'transient' && isServiceBusError(error));
      return isAboutPeek ? undefined : error;
    }
  }
}
