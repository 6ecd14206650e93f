import { ServiceBusClient, type ServiceBusMessage } from '@azure/service-bus';

export async function withClient(connectionString: string, work: (client: ServiceBusClient) => Promise<unknown>) {
  const client = new ServiceBusClient(connectionString);
  try {
    await work(client);
  } finally {
    await client.close();
  }
}

/** Sends messages to an empty queue, or a topic's subscription, and dead-letters each with its reason. */
export function addDeadLetters(
  connectionString: string,
  [entity, subscription]: readonly [string, string?],
  letters: readonly (ServiceBusMessage & { reason?: string })[],
) {
  return withClient(connectionString, async (client) => {
    await client.createSender(entity).sendMessages([...letters]);
    const receiver = subscription ? client.createReceiver(entity, subscription) : client.createReceiver(entity);
    const messages = [];
    while (messages.length < letters.length)
      messages.push(...(await receiver.receiveMessages(letters.length - messages.length)));
    const settling = [];
    for (const [at, message] of messages.entries()) {
      const { reason } = letters[at]!;
      // rhea gives neighbours that are settled in one tick the outcome of the first.
      if (reason !== letters[at - 1]?.reason) await Promise.all(settling);
      const options = { deadLetterReason: reason ?? '', deadLetterErrorDescription: `It failed with ${reason}` };
      settling.push(receiver.deadLetterMessage(message, reason === undefined ? undefined : options));
    }
    await Promise.all(settling);
  });
}
