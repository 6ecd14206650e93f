import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import type { AddressInfo } from 'node:net';
import { ServiceBusClient, type ServiceBusMessage } from '@azure/service-bus';
import { Injectable, type Provider } from '@nestjs/common';
import { Test, type TestingModuleBuilder } from '@nestjs/testing';
import { ChannelHandler, ProvisioningService, ServiceBusBinderModule } from 'nestjs-service-bus-binder';
import { LocalServiceBus, type LocalServiceBusOptions } from 'nestjs-service-bus-binder/local';
import { onTestFinished } from 'vitest';

export const APIS = ['administration', 'resourceManager'] as const;
export type Api = (typeof APIS)[number];

/** Loosely typed, since tests also write what people mistype. */
export type Settings = Record<string, unknown> & { provisioning?: Record<string, unknown> };

export interface Call {
  readonly method: string;
  readonly path: string;
  readonly userAgent: string | undefined;
}

/** May hold a call back, or answer it with a status in place of the broker. */
export type Gate = (call: Call) => number | void | Promise<number | void>;

export interface StartOptions {
  readonly providers?: Provider[];
  readonly override?: (builder: TestingModuleBuilder) => TestingModuleBuilder;
}

/** A broker of its own, with a proxy in front of its management APIs that sees every call. */
export async function namespace(api: Api = 'administration', options: LocalServiceBusOptions = {}) {
  const bus = await LocalServiceBus.start(options);
  const client = new ServiceBusClient(bus.connectionString);
  const traffic = { calls: [] as Call[], inFlight: 0, peak: 0, gate: (() => undefined) as Gate };
  const proxy = createServer((request, response) => {
    const { method = '', url = '', headers } = request;
    const path = decodeURIComponent(url.replace(/\?.*/, '').replace(/.*\/namespaces\/\w+/, ''));
    const call = { method, path, userAgent: headers['user-agent'] };
    traffic.calls.push(call);
    traffic.peak = Math.max(traffic.peak, ++traffic.inFlight);
    void Promise.resolve(traffic.gate(call)).then((status) => {
      if (status) {
        traffic.inFlight--;
        response.writeHead(status, { 'retry-after': '0' }).end();
        return;
      }
      const upstream = forward({ host: '127.0.0.1', port: bus.port, method, path: url, headers }, (answer) => {
        traffic.inFlight--;
        answer.pipe(response.writeHead(answer.statusCode ?? 500, answer.headers));
      });
      request.pipe(upstream.on('error', () => response.destroy()));
    });
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const endpoint = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  onTestFinished(async () => {
    await client.close();
    proxy.close().closeAllConnections();
    await bus.close();
  });

  const admin = bus.administrationClient();
  const route = api === 'administration' ? { endpoint } : { resourceManager: { ...bus.resourceManager, endpoint } };
  const start = (settings: Settings, startOptions?: StartOptions) =>
    startApp(
      { connectionString: bus.connectionString, ...settings, provisioning: { ...route, ...settings.provisioning } },
      startOptions,
    );
  return {
    bus,
    admin,
    client,
    traffic,
    endpoint,
    start,
    /** The message with which the start-up fails. */
    failure: (settings: Settings, startOptions?: StartOptions) => failureOf(start(settings, startOptions)),
    /** The writes since the last look. */
    writes: () => traffic.calls.splice(0).filter(({ method }) => method !== 'GET'),
    send: async (entity: string, ...messages: ServiceBusMessage[]) => {
      const sender = client.createSender(entity);
      await sender.sendMessages(messages);
      await sender.close();
    },
    /** The ids of the messages that a subscription holds. */
    held: (topic: string, group: string) => bus.messages(`${topic}/Subscriptions/${group}`).map((m) => m.messageId),
    rules: async (topic: string, group: string) => {
      const rules: Record<string, string> = {};
      for await (const { name, filter } of admin.listRules(topic, group)) {
        rules[name] = 'sqlExpression' in filter ? filter.sqlExpression : JSON.stringify(filter);
      }
      return rules;
    },
  };
}

export async function startApp(settings: Settings, { providers = [], override }: StartOptions = {}) {
  const logs: string[] = [];
  const warnings: string[] = [];
  const builder = Test.createTestingModule({ imports: [ServiceBusBinderModule.forRoot(settings as never)], providers });
  builder.setLogger({
    log: (line: string) => void logs.push(line),
    warn: (line: string) => void warnings.push(line),
    error: (line: string) => void warnings.push(line),
  });
  const app = await (override?.(builder) ?? builder).compile();
  // After a failed start, `close` reports that failure again.
  onTestFinished(() => app.close().catch(() => undefined));
  await app.init();
  return { app, logs, warnings, plan: () => app.get(ProvisioningService).plan() };
}

export function failureOf(work: Promise<unknown>): Promise<string> {
  return work.then(
    () => Promise.reject(new Error('It was expected to fail')),
    (error: Error) => error.message,
  );
}

/** A provider whose handler collects a channel's payloads. */
export function collector(channel: string) {
  const received: unknown[] = [];
  @Injectable()
  class Collector {
    @ChannelHandler(channel)
    collect(payload: unknown) {
      received.push(payload);
    }
  }
  return { received, providers: [Collector] };
}

export function order(messageId: string, region = messageId.slice(0, 2)): ServiceBusMessage {
  return { messageId, body: { id: messageId }, applicationProperties: { region } };
}
