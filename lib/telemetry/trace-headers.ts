import { createTraceState, isSpanContextValid, type SpanContext } from '@opentelemetry/api';

// The headers are W3C whatever propagator the application uses, since that is what Azure's SDKs read and write.
const TRACEPARENT = /^(?!ff|00.{54})[\da-f]{2}-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})(?:-|$)/;

type Headers = Readonly<Record<string, unknown>>;

/** The trace that a message belongs to. A malformed header counts as none. */
export function readTraceHeaders(headers: Headers | undefined): SpanContext | undefined {
  if (!headers) return undefined;
  return parse(headers.traceparent, headers.tracestate) ?? parse(headers['Diagnostic-Id'], headers.tracestate);
}

export function traceHeadersOf({ traceId, spanId, traceFlags, traceState }: SpanContext): Record<string, string> {
  const traceparent = `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, '0')}`;
  const tracestate = traceState?.serialize();
  return { traceparent, 'Diagnostic-Id': traceparent, ...(tracestate ? { tracestate } : {}) };
}

function parse(traceparent: unknown, tracestate: unknown): SpanContext | undefined {
  const match = typeof traceparent === 'string' ? TRACEPARENT.exec(traceparent) : null;
  if (!match) return undefined;
  const [, traceId = '', spanId = '', flags = ''] = match;
  const traceState = typeof tracestate === 'string' ? createTraceState(tracestate) : undefined;
  const spanContext = { traceId, spanId, traceFlags: Number.parseInt(flags, 16), traceState, isRemote: true };
  return isSpanContextValid(spanContext) ? spanContext : undefined;
}
