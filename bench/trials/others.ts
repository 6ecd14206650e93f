import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Test } from '@nestjs/testing';
import { context, metrics, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import * as sdkMetrics from '@opentelemetry/sdk-metrics';
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from '@opentelemetry/sdk-trace-base';
import { ChannelBridge, ServiceBusBinderModule } from 'nestjs-service-bus-binder';
import { ServiceBusHarness } from 'nestjs-service-bus-binder/testing';
import { type provisionSerially, provisionWithModule } from '../provisioning.js';
import { startApplication } from '../support/application.js';
import { broker, confirm, freshBroker } from '../support/lab.js';
import { orderOf } from '../support/orders.js';
import { inParallel, times } from '../support/tools.js';
import { meter, millisecondsOf, onlyOnce, type Trial } from './trial.js';

const SUBSCRIPTIONS_A_TOPIC = 3;
const execute = promisify(execFile);

/** Topics with three filtered subscriptions each. `writes` is what a second start of the module wrote. */
export function provisioning(provision: typeof provisionSerially, entities: number, restarts = false): Trial {
  return async (scale) => {
    const connectionString = await freshBroker(20);
    const topics = Math.ceil((entities * scale) / (1 + SUBSCRIPTIONS_A_TOPIC));
    const start = (): Promise<void> => provision(connectionString, topics, SUBSCRIPTIONS_A_TOPIC, '');
    const value = await millisecondsOf(start);
    confirm('entities', topics * (1 + SUBSCRIPTIONS_A_TOPIC), await broker.call('entities'));
    const before = await broker.call('managementWrites');
    const second = restarts ? await millisecondsOf(start) : NaN;
    return { value, second, writes: (await broker.call('managementWrites')) - before };
  };
}

/** One topic whose every subscription has a selector, and sends that each match one of them. */
export function filtering(subscriptions: number): Trial {
  return async (scale) => {
    const connectionString = await freshBroker(2);
    const groups = Math.ceil(subscriptions * scale);
    const start = await millisecondsOf(() => provisionWithModule(connectionString, 1, groups, ''));
    const app = await startApplication({ connectionString, bindings: { topic0: { entityType: 'topic' } } });
    const channel = app.get(ChannelBridge).channel('topic0');
    const [count, order] = [Math.ceil(5_000 * scale), orderOf(1024)];
    const read = meter();
    await inParallel(100, count, (index) => channel.send(order, { headers: { region: `region${index % groups}` } }));
    const sample = read(count);
    await app.close();
    confirm('sends', count, await broker.call('held'));
    return { ...sample, start };
  };
}

export const brokerAlone = onlyOnce(async () => {
  await broker.call('restart');
  const [start = NaN, small = NaN, large = NaN] = (await broker.call('measureBroker')).map(({ value }) => value);
  return { start, small, large };
});

/** Samples and records everything, and exports it to nowhere. */
export function withTelemetry(trial: Trial): Trial {
  class Reader extends sdkMetrics.MetricReader {
    protected async onShutdown(): Promise<void> {}
    protected async onForceFlush(): Promise<void> {}
  }
  return async (scale) => {
    let spans = 0;
    const exporter: SpanExporter = {
      export(batch, done): void {
        spans += batch.length;
        done({ code: 0 });
      },
      shutdown: async () => {},
    };
    const tracing = new BasicTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });
    context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
    trace.setGlobalTracerProvider(tracing);
    metrics.setGlobalMeterProvider(new sdkMetrics.MeterProvider({ readers: [new Reader()] }));
    const sample = await trial(scale);
    await tracing.shutdown();
    for (const api of [context, trace, metrics]) api.disable();
    if (spans === 0) throw new Error('No span was recorded.');
    return sample;
  };
}

/** In a new process, after the modules in `loaded`. */
export function importing(modules: readonly string[], loaded: readonly string[] = []): Trial {
  const load = (names: readonly string[]): string => names.map((name) => `await import('${name}');`).join('');
  const script = `${load(loaded)} const began = performance.now(); ${load(modules)} console.log(performance.now() - began);`;
  return async () => ({
    value: Number((await execute(process.execPath, ['--input-type=module', '--eval', script])).stdout),
  });
}

export function startingHarness(bindings: number): Trial {
  const queues = times(bindings, (index) => [`orders-${index}`, { entityType: 'queue' }] as const);
  return async () => {
    const imports = [ServiceBusBinderModule.forRoot({ bindings: Object.fromEntries(queues) })];
    const startAndClose = async (): Promise<void> =>
      (await ServiceBusHarness.create(Test.createTestingModule({ imports }))).close();
    return { value: await millisecondsOf(startAndClose) };
  };
}
