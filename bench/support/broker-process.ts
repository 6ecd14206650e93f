import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { type CreateQueueOptions, ServiceBusClient, type ServiceBusSender } from '@azure/service-bus';
import { LocalServiceBus } from 'nestjs-service-bus-binder/local';
import { measureBroker } from '../broker.js';
import { serve } from './child.js';
import { orderOf } from './orders.js';
import { chance, inParallel } from './tools.js';

const BATCH_BYTES = 200_000;
const SESSION_LENGTHS = { least: 20, most: 180 };

let bus = await LocalServiceBus.start();

/** A batch is encoded once and sent again and again, so ids repeat. No queue here detects duplicates. */
async function sendCopies(sender: ServiceBusSender, count: number, bytes: number, sessionId?: string): Promise<void> {
  const body = Buffer.from(JSON.stringify(orderOf(bytes)));
  const size = Math.min(count, Math.ceil(BATCH_BYTES / (bytes + 150)));
  const batch = await sender.createMessageBatch();
  for (let index = 0; index < size; index++) {
    batch.tryAddMessage({ body, contentType: 'application/json', messageId: `message-${index}`, sessionId });
  }
  for (let left = count; left > 0; left -= batch.count) {
    if (left < batch.count) return sendCopies(sender, left, bytes, sessionId);
    await sender.sendMessages(batch);
  }
}

async function sendSessions(sender: ServiceBusSender, count: number, bytes: number): Promise<void> {
  const { least, most } = SESSION_LENGTHS;
  for (let left = count, length = 0; left > 0; left -= length) {
    length = Math.min(left, least + Math.floor(chance('session', count - left) * (most - least)));
    await sendCopies(sender, length, bytes, `session-${count - left}`);
  }
}

const methods = {
  /** Replaces the broker with an empty one. */
  async restart(): Promise<{ connectionString: string; port: number }> {
    await bus.close();
    bus = await LocalServiceBus.start();
    return { connectionString: bus.connectionString, port: bus.port };
  },

  /** Creates the queues, each with `count` orders in it. */
  async fill(queues: string[], count = 0, bytes = 0, options: CreateQueueOptions = {}): Promise<void> {
    const administration = bus.administrationClient();
    const client = new ServiceBusClient(bus.connectionString);
    await inParallel(16, queues.length, async (index) => {
      const queue = queues[index] as string;
      await administration.createQueue(queue, { maxSizeInMegabytes: 5120, ...options });
      if (count > 0)
        await (options.requiresSession ? sendSessions : sendCopies)(client.createSender(queue), count, bytes);
    });
    await client.close();
  },

  /** What these entities hold, or all of them, dead letters aside. */
  held(paths?: string[]): number {
    const counts = paths?.map((path) => bus.counts(path)) ?? bus.entities();
    return counts.reduce((sum, { active, locked }) => sum + active + locked, 0);
  },

  entities: (): number => bus.entities().length,
  managementWrites: (): number => bus.stats.managementWrites,
  advance: (duration: string): Promise<void> => bus.advance(duration),

  async startEcho(): Promise<number> {
    const server = createServer({ noDelay: true }, (socket) => socket.pipe(socket));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return (server.address() as AddressInfo).port;
  },

  measureBroker,
};

export type BrokerMethods = typeof methods;
serve(methods);
