import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Test } from '@nestjs/testing';
import { context, metrics, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import * as sdkMetrics from '@opentelemetry/sdk-metrics';
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from '@opentelemetry/sdk-trace-base';
import { ChannelBridge, DeadLetterService, ServiceBusBinderModule } from 'nestjs-service-bus-binder';
import { ServiceBusHarness } from 'nestjs-service-bus-binder/testing';
import { type provisionSerially, provisionWithModule } from '../provisioning.js';
import { startApplication } from '../support/application.js';
import { broker, confirm, freshBroker } from '../support/lab.js';
import { orderOf } from '../support/orders.js';
import { inParallel, times } from '../support/tools.js';
import { meter, millisecondsOf, onlyOnce, type Trial } from './trial.js';

const SUBSCRIPTIONS_A_TOPIC = 3;
const COMMAND = ['--import', './build/bench/support/loopback.js', 'dist/esm/cli/main.js'];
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

export function replaying(deadLetters: number): Trial {
  return async (scale) => {
    const connectionString = await freshBroker(2);
    const count = Math.ceil(deadLetters * scale);
    const expiring = { defaultMessageTimeToLive: 'PT1H', deadLetteringOnMessageExpiration: true };
    await broker.call('fill', ['orders'], count, 1024, expiring);
    await broker.call('advance', '2h');
    confirm('live messages', 0, await broker.call('held'));
    const app = await startApplication({ connectionString, bindings: { orders: { entityType: 'queue' } } });
    const value = await millisecondsOf(() => app.get(DeadLetterService).replay('orders'));
    await app.close();
    confirm('replayed messages', count, await broker.call('held'));
    return { value };
  };
}

/** The time of each command, as a process of its own, with a configuration of so many queues. */
export function commandLine(queues: number): Trial {
  return async () => {
    const folder = await mkdtemp(join(tmpdir(), 'bench-'));
    const file = join(folder, 'service-bus.json');
    await writeFile(file, JSON.stringify({ connectionString: await freshBroker(2), bindings: queueBindings(queues) }));
    const time = (...words: string[]): Promise<number> =>
      millisecondsOf(() => execute(process.execPath, [...COMMAND, ...words]));
    const help = await time('--help');
    const apply = await time('apply', '--config', file);
    const plan = await time('plan', '--config', file);
    const exported = await time('export', '--format', 'bicep', '--config', file);
    await rm(folder, { recursive: true });
    confirm('entities', queues, await broker.call('entities'));
    return { '--help': help, apply, plan, export: exported };
  };
}

function queueBindings(count: number): Record<string, { entityType: 'queue' }> {
  return Object.fromEntries(times(count, (index) => [`orders-${index}`, { entityType: 'queue' }]));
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
  return async () => {
    const imports = [ServiceBusBinderModule.forRoot({ bindings: queueBindings(bindings) })];
    const startAndClose = async (): Promise<void> =>
      (await ServiceBusHarness.create(Test.createTestingModule({ imports }))).close();
    return { value: await millisecondsOf(startAndClose) };
  };
}
