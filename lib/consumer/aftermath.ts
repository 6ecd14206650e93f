import type { DeadLetterOptions } from '@azure/service-bus';
import type { Codecs } from '../codec/codecs.js';
import type { ResolvedBinding } from '../config/resolved.js';
import { toError } from '../errors/errors.js';
import type { Outbox } from '../producer/outbox.js';
import { SendError } from '../producer/send-errors.js';
import type { Clock } from '../time/clock.js';
import { Outstanding } from '../time/waiting.js';
import type { ConsumerSource } from '../topology/routes.js';
import { formatDuration } from '../units/duration.js';
import { ArrivalContext } from './context.js';
import type { Delivery } from './delivery.js';
import type { FailureListener, MessageFailure } from './handler.js';
import { RejectedMessageError } from './handler-errors.js';
import type { Line } from './line.js';
import { copyOf, historyOf, originalIdOf } from './lineage.js';
import { payloadIfDecodable } from './payload.js';
import type { Settler } from './settlement.js';
import type { Tally } from './tally.js';

/** Service Bus takes 4,096 characters for each; both count towards the message's size. */
const LONGEST_REASON = 256;
const LONGEST_DESCRIPTION = 2_048;

export interface AftermathParts {
  readonly binding: ResolvedBinding;
  readonly codecs: Codecs;
  readonly clock: Clock;
  readonly failureListeners: readonly FailureListener[];
  /** Reaches a source's `retryQueue`. */
  readonly retryOutboxOf: (source: ConsumerSource) => Outbox;
}

/** Where a message goes when this process is done trying. Each method resolves to whether it has left its entity. */
export class Aftermath {
  /** Error handlers that are running, or may be about to. */
  readonly announcements = new Outstanding();

  constructor(
    private readonly parts: AftermathParts,
    private readonly settler: Settler,
    private readonly tally: Tally,
  ) {}

  /** Lets the broker deliver it again. */
  async handBack(delivery: Delivery): Promise<false> {
    // Closing a session frees its messages at no cost. Any other is settled even without its lock, or the link stalls.
    if (delivery.link.session) delivery.finish();
    else void this.settler.settle(delivery, 'abandon');
    return false;
  }

  /** Schedules a copy, and only then completes the original. */
  async redeliver(delivery: Delivery, error: Error, failures: number, delay: number, line: Line): Promise<boolean> {
    const { message, link } = delivery;
    const { attempts, redeliveries } = historyOf(message);
    const history = { attempts: attempts + failures, redeliveries: redeliveries + 1 };
    const copy = copyOf(message, link.inlet.idempotencyKeyOf(message, false), history);
    copy.scheduledEnqueueTimeUtc = new Date(this.parts.clock.now() + delay);
    try {
      await this.parts.retryOutboxOf(link.inlet.source).send(copy);
    } catch (thrown) {
      this.tally.trouble('error', 'copy', `Could not schedule ${nameOf(delivery)} for redelivery.`, toError(thrown));
      const isRefused = thrown instanceof SendError && ['MESSAGE_TOO_LARGE', 'SEND_REFUSED'].includes(thrown.code);
      return isRefused ? this.giveUp(delivery, error, failures, line) : this.handBack(delivery);
    }
    this.tally.count('redelivered', link.inlet);
    this.tally.trouble('warn', 'redeliver', `Redelivering ${nameOf(delivery)} in ${formatDuration(delay)}.`, error);
    return this.settler.settle(delivery, 'complete');
  }

  async giveUp(delivery: Delivery, error: Error, failures: number, line: Line): Promise<boolean> {
    const { subQueueType, retry } = this.parts.binding.consumer;
    if (subQueueType) {
      this.tally.trouble('error', 'giveUp', `Leaving ${nameOf(delivery)} in the dead-letter queue.`, error);
      this.#announce(delivery, error, failures, 'abandoned');
      // It comes straight back, so without the wait this would spin.
      await line.wait(retry.maxDelay, delivery);
      return this.handBack(delivery);
    }
    this.announcements.add();
    const isMoved = await this.settler.settle(delivery, deadLetterOptions(error));
    if (isMoved) {
      this.tally.trouble('error', 'giveUp', `Dead-lettered ${nameOf(delivery)}.`, error);
      this.#announce(delivery, error, failures, 'deadLettered');
    }
    this.announcements.done();
    return isMoved;
  }

  #announce(delivery: Delivery, error: Error, failures: number, outcome: MessageFailure['outcome']): void {
    const { binding, codecs, failureListeners } = this.parts;
    for (const listener of failureListeners) {
      const context = new ArrivalContext(delivery, binding.consumer, failures, new AbortController());
      const payload = payloadIfDecodable(codecs, delivery.message, binding.contentType);
      const failure = { channel: binding.name, error, payload, context, outcome };
      const heard = new Promise((resolve) => resolve(listener(failure)));
      this.announcements.track(
        heard.catch((thrown) => this.tally.trouble('error', 'listener', 'An error handler failed.', toError(thrown))),
      );
    }
  }
}

export function nameOf({ message }: Delivery): string {
  return `message ${JSON.stringify(originalIdOf(message))}`;
}

function deadLetterOptions(error: Error): DeadLetterOptions {
  // Many subclasses leave `name` as it is.
  const name = error.name === 'Error' ? error.constructor.name : error.name;
  const detail = error instanceof RejectedMessageError && error.detail ? ` ${error.detail}` : '';
  return {
    deadLetterReason: name.slice(0, LONGEST_REASON),
    deadLetterErrorDescription: `${error.message}${detail}`.slice(0, LONGEST_DESCRIPTION),
  };
}
