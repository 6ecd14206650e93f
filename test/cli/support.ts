import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { ServiceBusMessage } from '@azure/service-bus';
import type { LocalServiceBus } from 'nestjs-service-bus-binder/local';
import { onTestFinished, vi } from 'vitest';
import { run } from '../../lib/cli/program.js';
import { outsideClient, startBus } from '../support/app.js';

export function fileWith(content: object | string | Buffer, name = 'service-bus.json') {
  const folder = mkdtempSync(join(tmpdir(), 'binder-cli-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const isRaw = typeof content === 'string' || Buffer.isBuffer(content);
  writeFileSync(join(folder, name), isRaw ? content : JSON.stringify(content));
  return join(folder, name);
}

/** Runs the command line in this process, which is quicker than starting one. */
export async function cli(...args: string[]) {
  const written = { stdout: '', stderr: '' };
  const spies = (['stdout', 'stderr'] as const).map((name) =>
    vi.spyOn(process[name], 'write').mockImplementation((text) => Boolean((written[name] += String(text)))),
  );
  try {
    await run(args);
    return { ...written, code: process.exitCode ?? 0 };
  } finally {
    for (const spy of spies) spy.mockRestore();
    process.exitCode = undefined;
  }
}

/** A broker that `cli` finds through the environment. */
export async function connectedBus() {
  const bus = await startBus();
  vi.stubEnv('SERVICE_BUS_CONNECTION_STRING', bus.connectionString);
  onTestFinished(() => void vi.unstubAllEnvs());
  return bus;
}

/** Sends a message for each reason, and dead-letters it in the queue, or in the topic's subscription. */
export async function deadLetter(
  bus: LocalServiceBus,
  [entity, subscription]: [string, string?],
  reasons: string[],
  message: Partial<ServiceBusMessage> = {},
) {
  const client = outsideClient(bus);
  await client.createSender(entity).sendMessages(reasons.map((_, index) => ({ body: { index }, ...message })));
  const receiver = subscription ? client.createReceiver(entity, subscription) : client.createReceiver(entity);
  for (const deadLetterReason of reasons) {
    const [received] = await receiver.receiveMessages(1);
    await receiver.deadLetterMessage(received!, { deadLetterReason, deadLetterErrorDescription: 'It failed.' });
  }
  await receiver.close();
}

export async function countsOf(bus: LocalServiceBus, entity: string, subscription?: string) {
  const client = bus.administrationClient();
  const { activeMessageCount, deadLetterMessageCount } = await (subscription
    ? client.getSubscriptionRuntimeProperties(entity, subscription)
    : client.getQueueRuntimeProperties(entity));
  return { active: activeMessageCount, dead: deadLetterMessageCount };
}

export const jsonLines = (text: string) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
