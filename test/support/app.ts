import { ServiceBusClient, type ServiceBusMessage } from '@azure/service-bus';
import type { LoggerService, ModuleMetadata, Provider } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import {
  BindingsService,
  ChannelBridge,
  ChannelHandler,
  type ChannelHandlerOptions,
  type MessageContext,
  ServiceBusBinderModule,
  type ServiceBusBinderOptions,
} from 'nestjs-service-bus-binder';
import { LocalServiceBus, type LocalServiceBusOptions } from 'nestjs-service-bus-binder/local';
import { type HarnessOptions, ServiceBusHarness } from 'nestjs-service-bus-binder/testing';
import { onTestFinished } from 'vitest';

// Each of these cleans up after the test that called it.

export async function startBus(options?: LocalServiceBusOptions) {
  const bus = await LocalServiceBus.start(options);
  onTestFinished(() => bus.close());
  return bus;
}

/** Nest's logger is global: these are the lines of every application since the last one was built. */
export function captureLogs() {
  const lines: string[] = [];
  const write = (level: string) => (message: unknown) => void lines.push(`${level}: ${String(message)}`);
  const logger: LoggerService = { log: write('log'), warn: write('warn'), error: write('error') };
  return { lines, logger };
}

export function testingModule(options: ServiceBusBinderOptions, providers: Provider[] = [], more: ModuleMetadata = {}) {
  const { lines, logger } = captureLogs();
  const imports = [ServiceBusBinderModule.forRoot(options), ...(more.imports ?? [])];
  return { builder: Test.createTestingModule({ ...more, imports, providers }).setLogger(logger), logs: lines };
}

/** An application on a broker that the test owns, such as one replica of several. */
export async function startApp(
  bus: LocalServiceBus,
  options: ServiceBusBinderOptions,
  providers?: Provider[],
  more?: ModuleMetadata,
) {
  const { builder, logs } = testingModule({ connectionString: bus.connectionString, ...options }, providers, more);
  const app = await builder.compile();
  await app.init();
  onTestFinished(() => app.close());
  const bindings = app.get(BindingsService);
  return {
    app,
    logs,
    bindings,
    channel: (name: string) => app.get(ChannelBridge).channel(name),
    status: (name: string) => bindings.list().find((binding) => binding.name === name)!,
  };
}

/** An application in the public harness, whose time can be skipped. */
export async function startHarness(
  options: ServiceBusBinderOptions,
  providers?: Provider[],
  { module, ...harnessOptions }: HarnessOptions & { module?: ModuleMetadata } = {},
) {
  const { builder, logs } = testingModule(options, providers, module);
  const harness = await ServiceBusHarness.create(builder, { timeout: '20s', ...harnessOptions });
  onTestFinished(() => harness.close());
  const bindings = harness.app.get(BindingsService);
  return Object.assign(harness, {
    logs,
    bindings,
    channel: (name: string) => harness.app.get(ChannelBridge).channel(name),
    status: (name: string) => bindings.list().find((binding) => binding.name === name)!,
  });
}

/** A provider whose one `@ChannelHandler` is `handle`. */
export function handler<Payload = any, Context = MessageContext>(
  channel: string,
  handle: (payload: Payload, context: Context) => unknown,
  options?: ChannelHandlerOptions,
) {
  class Handlers {
    @ChannelHandler(channel, options)
    handle(payload: unknown, context: unknown) {
      return handle(payload as Payload, context as Context);
    }
  }
  return Handlers;
}

/** The plain SDK, as another program would use it. */
export function outsideClient(bus: LocalServiceBus) {
  const client = new ServiceBusClient(bus.connectionString, { retryOptions: { maxRetries: 0 } });
  onTestFinished(() => client.close());
  return client;
}

export async function sendFromOutside(bus: LocalServiceBus, entity: string, messages: ServiceBusMessage[]) {
  await outsideClient(bus).createSender(entity).sendMessages(messages);
}

/** A promise that the test resolves. */
export function latch() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}

export const range = (count: number) => Array.from({ length: count }, (_, index) => index);
