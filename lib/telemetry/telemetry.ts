import { isServiceBusError, type ServiceBusMessage, type ServiceBusReceivedMessage } from '@azure/service-bus';
import {
  type Attributes,
  context,
  type Context,
  INVALID_SPAN_CONTEXT,
  isSpanContextValid,
  ROOT_CONTEXT,
  type Span,
  type SpanContext,
  SpanKind,
  type SpanOptions,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import { ServiceBusBinderError } from '../errors/errors.js';
import { type CounterName, currentInstruments, INSTRUMENTATION_SCOPE } from './instruments.js';
import { readTraceHeaders, traceHeadersOf } from './trace-headers.js';

const OPERATION_TYPES = {
  send: 'send',
  schedule: 'send',
  receive: 'receive',
  process: 'process',
  complete: 'settle',
  abandon: 'settle',
  dead_letter: 'settle',
} as const;

type OperationName = keyof typeof OPERATION_TYPES;

/** Something being traced or timed. There is none when nobody listens and no trace has to be carried on. */
export interface Operation {
  readonly context: Context;
  end(error?: Error): void;
}

/** Spans and metrics for one entity, by OpenTelemetry's messaging conventions. */
export class Telemetry {
  readonly #tracer = trace.getTracer(INSTRUMENTATION_SCOPE);
  readonly #entity: Attributes;
  readonly #operations: Record<OperationName, { spanName: string; attributes: Attributes }>;

  constructor(host: string, destination: string, subscription?: string) {
    const [address, port] = host.split(/:(?=\d+$)/);
    this.#entity = {
      'messaging.system': 'servicebus',
      'messaging.destination.name': destination,
      'server.address': address,
      ...(port === undefined ? {} : { 'server.port': Number(port) }),
      ...(subscription === undefined ? {} : { 'messaging.destination.subscription.name': subscription }),
    };
    const operations = Object.entries(OPERATION_TYPES).map(([name, type]) => {
      const attributes = { ...this.#entity, 'messaging.operation.name': name, 'messaging.operation.type': type };
      return [name, { spanName: `${name} ${destination}`, attributes }];
    });
    this.#operations = Object.fromEntries(operations) as Record<OperationName, never>;
  }

  count(name: CounterName): void {
    currentInstruments()?.counters[name].add(
      1,
      name === 'received' ? this.#operations.receive.attributes : this.#entity,
    );
  }

  /** Also writes the trace into the message's headers, unless the caller has put another trace there. */
  sending(name: 'send' | 'schedule', message: ServiceBusMessage, parent = context.active()): Operation | undefined {
    const given = readTraceHeaders(message.applicationProperties);
    const foreign = given && given.traceId !== trace.getSpanContext(parent)?.traceId ? given : undefined;
    const options = foreign ? { kind: SpanKind.CLIENT, links: [{ context: foreign }] } : { kind: SpanKind.PRODUCER };
    const span = this.#start(name, options, parent);
    if (span.isRecording()) span.setAttributes(identityOf(message));
    const carried = foreign ?? span.spanContext();
    if (isValid(carried))
      message.applicationProperties = { ...message.applicationProperties, ...traceHeadersOf(carried) };
    return this.#operation(name, span, parent);
  }

  /** One message's trace continues into its handler; a batch is linked to the traces of its messages. */
  processing(deliveries: readonly { readonly message: ServiceBusReceivedMessage }[]): Operation | undefined {
    const links = [];
    for (const { message } of deliveries) {
      const creation = readTraceHeaders(message.applicationProperties);
      if (creation) links.push({ context: creation });
    }
    const only = deliveries.length === 1 ? deliveries[0]?.message : undefined;
    const parent = only && links[0] ? trace.setSpanContext(ROOT_CONTEXT, links[0].context) : ROOT_CONTEXT;
    const span = this.#start('process', { kind: SpanKind.CONSUMER, links }, parent);
    if (span.isRecording()) {
      span.setAttributes(only ? deliveryOf(only) : { 'messaging.batch.message_count': deliveries.length });
    }
    return this.#operation('process', span, parent);
  }

  settling(
    name: 'complete' | 'abandon' | 'dead_letter',
    message: ServiceBusReceivedMessage,
    parent: Context,
  ): Operation | undefined {
    const span = this.#start(name, { kind: SpanKind.CLIENT }, parent);
    if (span.isRecording())
      span.setAttributes({ ...identityOf(message), 'messaging.servicebus.disposition_status': name });
    return this.#operation(name, span, parent);
  }

  #start(name: OperationName, options: SpanOptions, parent: Context): Span {
    const { spanName, attributes } = this.#operations[name];
    options.attributes = attributes;
    return this.#tracer.startSpan(spanName, options, parent);
  }

  #operation(name: OperationName, span: Span, parent: Context): Operation | undefined {
    const instruments = currentInstruments();
    if (!instruments && !isValid(span.spanContext())) return undefined;
    const startedAt = performance.now();
    return {
      context: trace.setSpan(parent, span),
      end: (error) => {
        let { attributes } = this.#operations[name];
        if (error) {
          // The type alone: an error's message may quote a payload.
          const type = typeOf(error);
          attributes = { ...attributes, 'error.type': type };
          span.setAttribute('error.type', type).setStatus({ code: SpanStatusCode.ERROR });
        }
        span.end();
        const duration = name === 'process' ? instruments?.processDuration : instruments?.operationDuration;
        duration?.record((performance.now() - startedAt) / 1000, attributes);
        if (OPERATION_TYPES[name] === 'send') instruments?.counters.sent.add(1, attributes);
      },
    };
  }
}

/** The comparison spares two regular expressions for each message while no SDK is registered. */
function isValid(spanContext: SpanContext): boolean {
  return spanContext !== INVALID_SPAN_CONTEXT && isSpanContextValid(spanContext);
}

function typeOf(error: Error): string {
  if (error instanceof ServiceBusBinderError || isServiceBusError(error)) return error.code;
  // Many subclasses leave `name` as it is.
  return error.name === 'Error' ? error.constructor.name : error.name;
}

function identityOf({ messageId, correlationId }: ServiceBusMessage): Attributes {
  return {
    'messaging.message.id': messageId?.toString(),
    'messaging.message.conversation_id': correlationId?.toString(),
  };
}

function deliveryOf(message: ServiceBusReceivedMessage): Attributes {
  return {
    ...identityOf(message),
    'messaging.servicebus.message.delivery_count': (message.deliveryCount ?? 0) + 1,
    'messaging.servicebus.message.enqueued_time': Math.floor(Number(message.enqueuedTimeUtc) / 1000),
  };
}
