import { Refusal } from './descriptions/refusal.js';
import type { QueueDescription, TopicDescription } from './descriptions/types.js';
import { DuplicateHistory } from './duplicates.js';
import type { Entity } from './entity.js';
import type { MessageLog, Usage } from './message-log.js';
import { type Arrival, type Message, StoredMessage } from './message.js';

const KILOBYTE = 1024;
const MEGABYTE = 1024 * KILOBYTE;
const LONGEST_ID = 128;
const MOST_IN_BATCH = { Basic: 4500, Standard: 4500, Premium: 15_885 };

/** Where a forwarded message has been. */
export type Journey = Pick<Arrival, 'hops' | 'deadLetterSource'>;
const DIRECT: Journey = { hops: 0, deadLetterSource: undefined };

/** The sending side of a queue or topic: it checks messages, drops duplicates and keeps scheduled ones until due. */
export class Entrance {
  readonly #history = new DuplicateHistory();
  readonly #scheduled = new Set<StoredMessage>();

  constructor(
    private readonly entity: Entity<QueueDescription | TopicDescription>,
    private readonly log: MessageLog,
    private readonly usage: Usage,
    private readonly deliver: (message: Message, arrival: Arrival) => void,
  ) {}

  get scheduledCount(): number {
    return this.#scheduled.size;
  }

  get maxMessageSize(): number {
    return this.entity.description.maxMessageSizeInKilobytes * KILOBYTE;
  }

  /** Raising Premium's message size does not raise this. */
  get maxBatchSize(): number {
    return Math.min(this.maxMessageSize, MEGABYTE);
  }

  /** Takes all the messages or, throwing a `Refusal`, none. Returns their sequence numbers. */
  send(messages: readonly Message[], journey: Journey = DIRECT): number[] {
    this.entity.checkEnabled('Send');
    for (const message of messages) this.#checkMessage(message);
    if (messages.length > 1) this.#checkBatch(messages);
    this.#checkRoom(messages);
    this.entity.touch();
    const now = this.entity.surroundings.deadlines.now();
    return messages.map((message) => this.#admit(message, journey, now));
  }

  /** A message that has appeared already has a new number, so that cancelling it comes too late. */
  cancelScheduled(sequenceNumbers: readonly number[]): void {
    this.entity.checkExists();
    const found = sequenceNumbers.map((number) => {
      const stored = this.log.get(number);
      if (stored && this.#scheduled.has(stored)) return stored;
      throw new Refusal('message-not-found', `No scheduled message has the sequence number ${number}.`);
    });
    for (const stored of found) this.#unschedule(stored);
  }

  purge(): void {
    for (const stored of this.#scheduled) this.#unschedule(stored);
    this.#history.clear();
  }

  #admit(message: Message, journey: Journey, now: number): number {
    const arrival = this.#arrivalOf(message, journey, now);
    // The sender of a duplicate is told that all went well.
    if (this.#isDuplicate(message, now)) return arrival.sequenceNumber;
    this.entity.surroundings.accepted(this.entity.name, message, arrival);
    const due = message.scheduledEnqueueTime ?? now;
    if (due > now) this.#schedule(message, arrival, due);
    else this.deliver(message, arrival);
    return arrival.sequenceNumber;
  }

  #arrivalOf(message: Message, { hops, deadLetterSource }: Journey, enqueuedAt: number): Arrival {
    const timeToLive = Math.min(message.timeToLive ?? Infinity, this.entity.description.defaultMessageTimeToLive);
    const sequenceNumber = this.log.nextNumber();
    return { sequenceNumber, enqueuedAt, timeToLive, hops, deadLetterSource, size: message.size, copies: 0 };
  }

  #schedule(message: Message, arrival: Arrival, due: number): void {
    const { deadlines } = this.entity.surroundings;
    const stored = new StoredMessage(message, arrival, arrival.sequenceNumber, arrival.timeToLive);
    stored.state = 'scheduled';
    stored.deadline = deadlines.at(due, () => {
      this.#unschedule(stored);
      this.entity.touch();
      this.deliver(message, this.#arrivalOf(message, arrival, due));
    });
    this.#scheduled.add(stored);
    this.log.add(stored);
  }

  #unschedule(stored: StoredMessage): void {
    if (!this.#scheduled.delete(stored)) return;
    this.entity.surroundings.deadlines.cancel(stored.deadline);
    this.log.remove(stored);
  }

  #isDuplicate(message: Message, now: number): boolean {
    const { requiresDuplicateDetection, duplicateDetectionHistoryTimeWindow, enablePartitioning } =
      this.entity.description;
    if (!requiresDuplicateDetection) return false;
    const key = enablePartitioning ? JSON.stringify([idOf(message), this.#partitionKeyOf(message)]) : idOf(message);
    return this.#history.isRepeat(key, now, duplicateDetectionHistoryTimeWindow);
  }

  #partitionKeyOf(message: Message): string | undefined {
    const fallback = this.entity.description.requiresDuplicateDetection ? idOf(message) : undefined;
    return message.sessionId ?? message.partitionKey ?? fallback;
  }

  #checkMessage({ size, messageId, sessionId, partitionKey }: Message): void {
    const { description, name } = this.entity;
    if (size > this.maxMessageSize) throw tooLarge('message', size, this.maxMessageSize);
    checkLength('MessageId', messageId);
    checkLength('SessionId', sessionId);
    checkLength('PartitionKey', partitionKey);
    if (sessionId === undefined && 'requiresSession' in description && description.requiresSession) {
      throw new Refusal(
        'not-allowed',
        `The SessionId was not set on a message, and it cannot be sent to the entity '${name}'. ` +
          'Entities that have session support enabled can only receive messages that have the SessionId set to a valid value.',
      );
    }
    if (description.enablePartitioning && sessionId && (partitionKey ?? sessionId) !== sessionId) {
      throw new Refusal('not-allowed', 'The PartitionKey of a message must be the same as its SessionId.');
    }
  }

  #checkBatch(messages: readonly Message[]): void {
    const most = MOST_IN_BATCH[this.entity.surroundings.tier];
    if (messages.length > most) {
      throw new Refusal(
        'quota-exceeded',
        `A batch cannot hold more than ${most} messages; this has ${messages.length}.`,
      );
    }
    const size = sizeOf(messages);
    if (size > this.maxBatchSize) throw tooLarge('batch', size, this.maxBatchSize);
    if (
      this.entity.description.enablePartitioning &&
      new Set(messages.map((one) => this.#partitionKeyOf(one))).size > 1
    ) {
      throw new Refusal(
        'not-allowed',
        'Batching brokered messages with distinct SessionId, PartitionKey, or MessageId is not supported for an entity with partitioning enabled.',
      );
    }
  }

  #checkRoom(messages: readonly Message[]): void {
    const { name, description } = this.entity;
    if (this.usage.bytes + sizeOf(messages) <= description.maxSizeInMegabytes * MEGABYTE) return;
    throw new Refusal(
      'quota-exceeded',
      `The maximum entity size has been reached or exceeded for '${name}'. ` +
        `Size of entity in bytes: ${this.usage.bytes}, Max entity size in bytes: ${description.maxSizeInMegabytes * MEGABYTE}.`,
    );
  }
}

function idOf({ messageId }: Message): string {
  return Buffer.isBuffer(messageId) ? messageId.toString('hex') : String(messageId);
}

function sizeOf(messages: readonly Message[]): number {
  return messages.reduce((sum, { size }) => sum + size, 0);
}

function checkLength(field: string, value: unknown): void {
  if (typeof value !== 'string' || value.length <= LONGEST_ID) return;
  throw new Refusal('invalid-argument', `The ${field} of a message cannot be longer than ${LONGEST_ID} characters.`);
}

export function tooLarge(what: string, size: number, limit: number): Refusal {
  return new Refusal(
    'too-large',
    `The ${what} (size:${size} bytes) exceeds the limit (${limit} bytes) currently allowed.`,
  );
}
