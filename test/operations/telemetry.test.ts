import { context, metrics, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { describe, expect, it, onTestFinished } from 'vitest';
import { handler, latch, sendFromOutside, startHarness } from '../support/app.js';

const [A, B, PARENT] = ['a'.repeat(32), 'b'.repeat(32), '1'.repeat(16)];
const header = (traceId: string, spanId = PARENT) => `00-${traceId}-${spanId}-01`;
const INPUTS = [
  { body: 'w3c', applicationProperties: { traceparent: header(A), tracestate: 'vendor=1' } },
  { body: 'azure', applicationProperties: { 'Diagnostic-Id': header(B) } },
  { body: 'malformed', applicationProperties: { traceparent: `${header(A)}-more`, 'Diagnostic-Id': 7 } },
] as { body: string; applicationProperties: Record<string, string | number> }[];
const relay = (consumer = {}) => ({
  bindings: { orders: { group: 'billing', consumer }, invoices: { entityType: 'queue' as const } },
});

class ManualReader extends MetricReader {
  protected async onShutdown() {}
  protected async onForceFlush() {}
}

function registerSdk() {
  const exporter = new InMemorySpanExporter();
  const reader = new ManualReader();
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  onTestFinished(() => [trace, metrics, context].forEach((api) => api.disable()));
  const metric = async (name: string) => {
    const { scopeMetrics } = (await reader.collect()).resourceMetrics;
    return scopeMetrics.flatMap((scope) => scope.metrics).find(({ descriptor }) => descriptor.name === name);
  };
  return {
    spans: (name: string) => exporter.getFinishedSpans().filter((span) => span.name === name),
    metric,
    sum: async (name: string) =>
      (await metric(name))?.dataPoints.map(({ value }) => value as number).reduce((a, b) => a + b),
  };
}

it('passes trace headers from input to output with no SDK, and makes none up', async () => {
  const app = await startHarness(relay(), [handler('orders', (name) => name, { output: 'invoices' })]);
  await sendFromOutside(app.bus, 'orders', INPUTS);
  await app.waitUntilIdle();
  expect(Object.fromEntries(app.published('invoices').map(({ payload, headers }) => [payload, headers]))).toEqual({
    w3c: { traceparent: header(A), 'Diagnostic-Id': header(A), tracestate: 'vendor=1' },
    azure: { traceparent: header(B), 'Diagnostic-Id': header(B) },
    malformed: {},
  });
});

describe('with the OpenTelemetry SDK', () => {
  it('continues either header through the handler into its output, and starts anew after a malformed one', async () => {
    const { spans } = registerSdk();
    const active: Record<string, string | undefined> = {};
    const handle = async (name: string) => {
      await new Promise(setImmediate);
      active[name] = trace.getActiveSpan()?.spanContext().spanId;
      return name;
    };
    const app = await startHarness(relay(), [handler('orders', handle, { output: 'invoices' })]);
    await sendFromOutside(app.bus, 'orders', INPUTS);
    await app.waitUntilIdle();

    const traces = app.published<string>('invoices').map(({ payload, headers }) => {
      const process = spans('process orders').find((span) => span.spanContext().spanId === active[payload])!;
      const childOf = (name: string) => spans(name).find((span) => span.parentSpanContext?.spanId === active[payload])!;
      const { traceId, spanId } = childOf('send invoices').spanContext();
      expect(headers).toMatchObject({ traceparent: header(traceId, spanId), 'Diagnostic-Id': header(traceId, spanId) });
      expect(childOf('complete orders').spanContext().traceId).toBe(traceId);
      return [payload, traceId, process.parentSpanContext?.spanId, process.links.length, headers.tracestate];
    });
    expect(traces).toEqual([
      ['w3c', A, PARENT, 1, 'vendor=1'],
      ['azure', B, PARENT, 1, undefined],
      ['malformed', expect.not.stringMatching(`${A}|${B}`), undefined, 0, undefined],
    ]);
  });

  it('names spans, attributes and metrics by the messaging conventions, though it is registered late', async () => {
    const app = await startHarness(relay(), [handler('orders', () => {})]);
    const { spans, metric, sum } = registerSdk();
    await app.send('orders', 1, { messageId: 'm', correlationId: 'c' });
    await app.channel('invoices').schedule(1, '1h');
    await app.waitUntilIdle();

    const entity = {
      'messaging.system': 'servicebus',
      'messaging.destination.name': 'orders',
      'server.address': '127.0.0.1',
      'server.port': app.bus.port,
    };
    const group = { ...entity, 'messaging.destination.subscription.name': 'billing' };
    const ids = { 'messaging.message.id': 'm', 'messaging.message.conversation_id': 'c' };
    const operation = (name: string, type = name) => ({
      'messaging.operation.name': name,
      'messaging.operation.type': type,
    });
    const only = (name: string) => spans(name).map(({ kind, attributes }) => ({ kind, ...attributes }));
    expect(only('send orders')).toEqual([{ kind: SpanKind.PRODUCER, ...entity, ...ids, ...operation('send') }]);
    expect(only('schedule invoices')).toMatchObject([{ kind: SpanKind.PRODUCER, ...operation('schedule', 'send') }]);
    expect(only('process orders')).toEqual([
      {
        kind: SpanKind.CONSUMER,
        ...group,
        ...ids,
        ...operation('process'),
        'messaging.servicebus.message.delivery_count': 1,
        'messaging.servicebus.message.enqueued_time': expect.closeTo(Date.now() / 1000, -2),
      },
    ]);
    expect(only('complete orders')).toEqual([
      {
        kind: SpanKind.CLIENT,
        ...group,
        ...ids,
        ...operation('complete', 'settle'),
        'messaging.servicebus.disposition_status': 'complete',
      },
    ]);
    expect(await sum('messaging.client.sent.messages')).toBe(2);
    expect((await metric('messaging.client.consumed.messages'))?.dataPoints).toMatchObject([
      { value: 1, attributes: group },
    ]);
    const duration = await metric('messaging.process.duration');
    expect(duration).toMatchObject({ descriptor: { unit: 's' }, dataPoints: [{ value: { count: 1 } }] });
    expect(duration?.dataPoints[0]?.attributes).toEqual({ ...group, ...operation('process') });
    expect((await metric('messaging.client.operation.duration'))?.dataPoints).toHaveLength(3);
  });

  it('marks failures by type alone, keeps one trace across redeliveries, and counts what went wrong', async () => {
    const { spans, sum } = registerSdk();
    class OutOfStock extends Error {}
    const app = await startHarness(relay({ retry: { attempts: 2 }, redelivery: ['1m'] }), [
      handler('orders', () => Promise.reject(new OutOfStock('secret'))),
    ]);
    await app.send('orders', 1);
    await app.advance('2m');
    await expect(app.send('invoices', Buffer.alloc(300_000))).rejects.toThrow('bytes');

    const attempts = [...spans('process orders'), ...spans('process orders.billing.retry')];
    const { traceId } = spans('send orders')[0]!.spanContext();
    expect(
      attempts.map((span) => [span.spanContext().traceId, span.attributes['error.type'], span.status, span.events]),
    ).toEqual(Array.from({ length: 4 }, () => [traceId, 'OutOfStock', { code: SpanStatusCode.ERROR }, []]));
    expect(spans('dead_letter orders.billing.retry')).toHaveLength(1);
    expect(spans('send invoices')[0]?.attributes['error.type']).toBe('MESSAGE_TOO_LARGE');
    const counts = ['retries', 'redeliveries', 'dead_letters'].map((name) => sum(`service_bus_binder.${name}`));
    expect(await Promise.all(counts)).toEqual([2, 1, 1]);
  });

  it('counts lost locks and reconnects', async () => {
    const { sum } = registerSdk();
    const [entered, released] = [latch(), latch()];
    const app = await startHarness(relay(), [handler('orders', () => (entered.open(), released.opened))]);
    await app.send('orders', 1);
    await entered.opened;
    app.bus.faults.loseLocks();
    released.open();
    await expect.poll(() => sum('service_bus_binder.lost_locks')).toBe(1);
    await app.bindings.pause('orders');
    app.bus.faults.refuse('receive', { reason: 'disabled', count: 1 });
    await app.bindings.resume('orders');
    await expect.poll(() => sum('service_bus_binder.reconnects')).toBeGreaterThan(0);
  });

  it('links a batch to the traces of its messages', async () => {
    const { spans } = registerSdk();
    const app = await startHarness(relay({ batch: { maxSize: 3, maxWait: '1m' } }), [handler('orders', () => {})]);
    await sendFromOutside(app.bus, 'orders', INPUTS);
    await app.waitUntilIdle();
    const [span] = spans('process orders');
    expect(span).toMatchObject({ parentSpanContext: undefined, attributes: { 'messaging.batch.message_count': 3 } });
    expect(span?.links.map((link) => link.context.traceId)).toEqual([A, B]);
  });

  it('keeps a trace that the sender put in the headers, as an outbox relay does', async () => {
    const { spans } = registerSdk();
    const app = await startHarness(relay());
    await app.send('invoices', 1, { headers: { traceparent: header(A) } });
    expect(app.published('invoices')[0]?.headers).toEqual({ traceparent: header(A), 'Diagnostic-Id': header(A) });
    expect(spans('send invoices')).toMatchObject([{ kind: SpanKind.CLIENT, links: [{ context: { traceId: A } }] }]);
  });
});
