import type { ServiceBusBinderErrorCode } from '../errors/errors.js';
import type { WireMessage } from './compose.js';
import { SendError } from './send-errors.js';
import type { Queued } from './send-queue.js';

/** Service Bus refuses a larger batch, and the SDK checks only bytes. */
const MOST_MESSAGES_IN_A_BATCH = 4_500;
/** AMQP's sections and field markers. */
const FRAMING_BYTES = 64;

/** A message whose caller waits for the broker's answer. */
export class PendingSend implements Queued {
  readonly key: string | undefined;
  readonly size: number;
  company = MOST_MESSAGES_IN_A_BATCH;
  ended = false;
  /** How many times it left without being refused. */
  departures = 0;
  firstDepartedAt = Infinity;
  /** The first refusal of rights may come from a token that has just expired. */
  wasUnauthorized = false;

  constructor(
    readonly message: WireMessage,
    private readonly answer: (send: PendingSend, error?: Error) => void,
  ) {
    this.key = message.sessionId ?? message.partitionKey;
    this.size = estimateSize(message);
  }

  depart(now: number): void {
    this.departures++;
    this.firstDepartedAt = Math.min(this.firstDepartedAt, now);
  }

  confirm(): void {
    this.#end();
  }

  fail(code: ServiceBusBinderErrorCode, reason: string, cause?: unknown): void {
    if (this.ended) return;
    const outcome = this.departures > 0 ? 'unknown' : 'unsent';
    const fate = outcome === 'unknown' ? 'The broker may have the message.' : 'The message was not sent.';
    this.#end(new SendError(code, `${reason} ${fate}`, this.message.messageId, outcome, cause ? { cause } : undefined));
  }

  #end(error?: Error): void {
    if (this.ended) return;
    this.ended = true;
    this.answer(this, error);
  }
}

/** Close enough to plan batches by; the SDK has the last word on what fits. */
export function estimateSize(message: WireMessage): number {
  const { body, messageId, contentType, subject, correlationId, sessionId, applicationProperties } = message;
  let size = FRAMING_BYTES + lengthOf(body) + messageId.length + lengthOf(contentType);
  size += lengthOf(subject) + lengthOf(correlationId) + lengthOf(sessionId);
  for (const name in applicationProperties) size += name.length + lengthOf(applicationProperties[name]) + 12;
  return size;
}

function lengthOf(value: unknown): number {
  return typeof value === 'string' || Buffer.isBuffer(value) ? value.length : 0;
}
