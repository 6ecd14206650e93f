import type { Addressee } from '../core/address.js';
import { Refusal } from '../core/descriptions/refusal.js';
import type { Entrance } from '../core/entrance.js';
import type { Checkpoint } from '../core/faults.js';
import { toAmqpError } from './errors.js';
import { messagesOf } from './incoming.js';
import type { IncomingLink } from './wire/links.js';
import { types } from './wire/values.js';

export function entranceOf({ entity, isSubQueue }: Addressee): Entrance {
  if (entity.kind !== 'subscription' && !isSubQueue) return entity.entrance;
  throw new Refusal('not-allowed', 'Messages cannot be sent to a subscription or a dead-letter queue.');
}

/** Serves a link on which a client sends to a queue or topic. */
export function serveSender(link: IncomingLink, addressee: Addressee, checkpoint: Checkpoint): void {
  const { entity } = addressee;
  const entrance = entranceOf(addressee);
  entity.checkEnabled('Send');
  link.onMessage = (payload, delivery) => {
    try {
      if (!checkpoint.admits('send', entity.path)) return;
      entrance.send(messagesOf(payload, delivery.format));
      if (checkpoint.admits('acknowledge', entity.path)) link.acknowledge(delivery);
    } catch (error) {
      link.reject(delivery, toAmqpError(error));
    }
  };
  link.accept({
    maxMessageSize: entrance.maxMessageSize,
    properties: { 'com.microsoft:max-message-batch-size': types.wrap_ulong(entrance.maxBatchSize) },
  });
}
