import type { ServiceBusMessage, ServiceBusReceivedMessage } from '@azure/service-bus';
import {
  type Attributes,
  context,
  type Context,
  isSpanContextValid,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  type SpanOptions,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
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
    this.#entity = {
      'messaging.system': 'servicebus',
      'messaging.destination.name': destination,
      'server.address': host,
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

  /** Also writes the trace into the message's headers. */
  sending(name: 'send' | 'schedule', message: ServiceBusMessage, parent = context.active()): Operation | undefined {
    const span = this.#start(name, { kind: SpanKind.PRODUCER }, parent);
    if (isSpanContextValid(span.spanContext())) {
      span.setAttributes(identityOf(message));
      message.applicationProperties = { ...message.applicationProperties, ...traceHeadersOf(span.spanContext()) };
    }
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
    if (!instruments && !isSpanContextValid(span.spanContext())) return undefined;
    const startedAt = performance.now();
    return {
      context: trace.setSpan(parent, span),
      end: (error) => {
        let { attributes } = this.#operations[name];
        if (error) {
          // The type alone: an error's message may quote a payload.
          attributes = { ...attributes, 'error.type': error.name };
          span.setAttribute('error.type', error.name).setStatus({ code: SpanStatusCode.ERROR });
        }
        span.end();
        const duration = name === 'process' ? instruments?.processDuration : instruments?.operationDuration;
        duration?.record((performance.now() - startedAt) / 1000, attributes);
        if (OPERATION_TYPES[name] === 'send') instruments?.counters.sent.add(1, attributes);
      },
    };
  }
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
