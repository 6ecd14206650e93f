import type { Duplex } from 'node:stream';
import { type AmqpContext, type Attachment, Client } from './client.js';
import { AmqpError } from './wire/values.js';

const MOST_CONNECTIONS = 5000;

/** The AMQP side of the broker, on whatever carries the bytes: TCP, TLS or a WebSocket. */
export class AmqpServer {
  readonly clients = new Set<Client>();

  constructor(private readonly context: AmqpContext) {}

  get attachments(): Attachment[] {
    return [...this.clients].flatMap((client) => [...client.attachments.values()]);
  }

  accept(stream: Duplex): void {
    if (!this.context.checkpoint.admits('connect') || this.clients.size >= MOST_CONNECTIONS) {
      stream.destroy();
      return;
    }
    const client: Client = new Client(stream, this.context, () => this.clients.delete(client));
    this.clients.add(client);
  }

  dropConnections(): void {
    for (const { connection } of this.clients) connection.destroy();
  }

  detach({ link }: Attachment): void {
    link.close(new AmqpError('amqp:link:detach-forced', 'The link was detached by the service.'));
  }
}
