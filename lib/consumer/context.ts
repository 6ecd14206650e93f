import type { ServiceBusReceivedMessage, ServiceBusSessionReceiver } from '@azure/service-bus';
import { bodyBytes } from '../codec/body.js';
import { decodeHeaders, type MessageHeaders } from '../codec/headers.js';
import type { ResolvedConsumer } from '../config/resolved.js';
import { ServiceBusBinderError } from '../errors/errors.js';
import type { Link } from './delivery.js';
import type { MessageContext } from './handler.js';
import { historyOf, idText, originalIdOf } from './lineage.js';

/** A message with the place that it came from. */
export interface Arrival {
  readonly message: ServiceBusReceivedMessage;
  readonly link: Pick<Link, 'inlet' | 'session'>;
}

export function subjectOf(
  message: ServiceBusReceivedMessage,
  { subjectHeader }: Pick<ResolvedConsumer, 'subjectHeader'>,
): string | undefined {
  return subjectHeader === undefined ? message.subject : message.applicationProperties?.[subjectHeader]?.toString();
}

/** Works everything out on demand, since most handlers read none of it. Logging it shows no body. */
export class ArrivalContext implements MessageContext {
  readonly #arrival: Arrival;
  readonly #settings: ResolvedConsumer;
  readonly #attemptHere: number;
  readonly #call: { readonly signal: AbortSignal };
  #headers: MessageHeaders | undefined;
  #idempotencyKey: string | undefined;

  constructor(
    arrival: Arrival,
    settings: ResolvedConsumer,
    attemptHere: number,
    call: { readonly signal: AbortSignal },
  ) {
    this.#arrival = arrival;
    this.#settings = settings;
    this.#attemptHere = attemptHere;
    this.#call = call;
  }

  get raw(): ServiceBusReceivedMessage {
    return this.#arrival.message;
  }

  get messageId(): string {
    return originalIdOf(this.raw);
  }

  get headers(): MessageHeaders {
    return (this.#headers ??= decodeHeaders(this.raw.applicationProperties));
  }

  get subject(): string | undefined {
    return subjectOf(this.raw, this.#settings);
  }

  get correlationId(): string | undefined {
    return idText(this.raw.correlationId);
  }

  get sessionId(): string | undefined {
    return this.raw.sessionId;
  }

  get destination(): string {
    return this.#arrival.link.inlet.source.destination;
  }

  get attempt(): number {
    return historyOf(this.raw).attempts + this.#attemptHere;
  }

  get idempotencyKey(): string {
    const consumesDeadLetters = this.#settings.subQueueType !== undefined;
    return (this.#idempotencyKey ??= this.#arrival.link.inlet.idempotencyKeyOf(this.raw, consumesDeadLetters));
  }

  get body(): Buffer {
    return bodyBytes(this.raw);
  }

  get signal(): AbortSignal {
    return this.#call.signal;
  }

  async getSessionState<State>(): Promise<State | undefined> {
    return ((await this.#withSession((session) => session.getSessionState())) as State | null) ?? undefined;
  }

  async setSessionState(state: unknown): Promise<void> {
    // Encoded here, because the SDK's error would quote the state.
    const json = Buffer.from(JSON.stringify(state ?? null));
    await this.#withSession((session) => session.setSessionState(json));
  }

  #withSession<T>(request: (session: ServiceBusSessionReceiver) => Promise<T>): Promise<T> {
    const { session, inlet } = this.#arrival.link;
    if (session) return inlet.connection.call(() => request(session));
    const message = 'This message was not received in a session. Session state needs consumer.sessions.';
    throw new ServiceBusBinderError('INVALID_OPERATION', message);
  }
}
