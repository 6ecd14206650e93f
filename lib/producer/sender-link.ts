import type { ServiceBusMessageBatch, ServiceBusSender } from '@azure/service-bus';
import type { MessagingConnection } from '../connection/messaging-connection.js';

const CHECK_INTERVAL = 250;

/**
 * The SDK's sender for one entity. When the connection is cut, the SDK leaves the transfers under way to time out, and
 * tells nobody. But it makes a batch at once only while its link is open, so that is how this finds out.
 */
export class SenderLink {
  readonly sender: () => ServiceBusSender;
  /** Transfers that left on the link as it now is, and have had no answer. */
  #unanswered = new Set<Promise<void>>();
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly connection: MessagingConnection,
    entity: string,
  ) {
    this.sender = connection.perClient((client) => {
      this.#unanswered = new Set();
      return client.createSender(entity);
    });
  }

  /** Opens the link if need be. */
  async createBatch(): Promise<ServiceBusMessageBatch> {
    const batch = this.sender().createMessageBatch();
    if (this.#unanswered.size === 0) return batch;
    const check = setImmediate(() => this.#noticeCut());
    try {
      return await batch;
    } finally {
      clearImmediate(check);
    }
  }

  async transfer(messages: Parameters<ServiceBusSender['sendMessages']>[0]): Promise<void> {
    const answer = this.sender().sendMessages(messages);
    const unanswered = this.#unanswered.add(answer);
    this.#timer ??= setTimeout(() => this.#check(), CHECK_INTERVAL).unref();
    try {
      await answer;
    } finally {
      unanswered.delete(answer);
    }
  }

  #check(): void {
    this.#timer = undefined;
    if (this.#unanswered.size === 0) return;
    this.#timer = setTimeout(() => this.#check(), CHECK_INTERVAL).unref();
    // Whatever is wrong, the transfers' own retries will meet it.
    this.createBatch().catch(() => this.#unanswered.clear());
  }

  #noticeCut(): void {
    if (this.#unanswered.size === 0) return;
    this.#unanswered = new Set();
    this.connection.interrupt();
  }
}
