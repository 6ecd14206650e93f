import { notFound } from './entity.js';
import type { MessageStore } from './message-store.js';
import type { Namespace } from './namespace.js';
import type { Queue } from './queue.js';
import type { Subscription } from './subscription.js';
import type { Topic } from './topic.js';

const SUB_QUEUE = /(\/\$Transfer)?\/\$DeadLetterQueue$/i;
const SUBSCRIPTION = /^(.+)\/Subscriptions\/([^/]+)$/i;

/** What a path leads to. A topic has no store to receive from. */
export type Addressee =
  | { readonly entity: Topic; readonly store?: undefined; readonly isSubQueue: false }
  | { readonly entity: Queue | Subscription; readonly store: MessageStore; readonly isSubQueue: boolean };

/**
 * Follows a path: `queue`, `topic` or `topic/Subscriptions/name`, perhaps with `/$DeadLetterQueue` or
 * `/$Transfer/$DeadLetterQueue`. If it leads nowhere, the refusal calls it `shownAs`.
 */
export function follow(namespace: Namespace, path: string, shownAs: string = path): Addressee {
  const subQueue = SUB_QUEUE.exec(path);
  const entityPath = path.slice(0, subQueue?.index);
  const [, topic = '', subscription = ''] = SUBSCRIPTION.exec(entityPath) ?? [];
  const entity = namespace.find(entityPath) ?? namespace.findSubscription(topic, subscription);
  if (!entity || (entity.kind === 'topic' && subQueue)) throw notFound(shownAs);
  if (entity.kind === 'topic') return { entity, isSubQueue: false };
  if (!subQueue) return { entity, store: entity.inbox.messages, isSubQueue: false };
  return { entity, store: subQueue[1] ? entity.inbox.transferDeadLetters : entity.inbox.deadLetters, isSubQueue: true };
}
