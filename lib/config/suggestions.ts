import { PROPERTIES, type PropertyName } from '../entities/properties.js';
import type { GroupOutline } from './outline.js';
import { either, fold, nearest } from './spelling.js';

/** Keys of Spring Cloud Stream, the Azure SDKs and the Azure CLI, and what stands for them here. */
const COUNTERPARTS = byFoldedKey({
  'max-attempts': 'consumer.retry.attempts',
  'back-off-initial-interval': 'consumer.retry.delay',
  'back-off-max-interval': 'consumer.retry.maxDelay',
  'back-off-multiplier': 'consumer.retry.multiplier',
  'max-concurrent-calls': 'consumer.concurrency',
  'max-concurrent-sessions': 'consumer.sessions.maxConcurrent',
  'session-enabled': 'consumer.sessions',
  'session-idle-timeout': 'consumer.sessions.idleTimeout',
  'prefetch-count': 'consumer.prefetch',
  'sub-queue': 'consumer.subQueueType',
  'batch-mode': 'consumer.batch',
  'max-auto-lock-renew-duration': 'consumer.handlerTimeout',
  'partition-key-expression': 'producer.sessionKey (for order) or producer.partitionKey',
  'subscription-name': 'group',
  'entity-name queue-name topic-name': 'destination',
  'fully-qualified-namespace': 'namespace',
  'transport-type': 'transport',
  resource: 'provisioning.resourceManager',
  default: 'defaults',
  'ttl time-to-live': 'defaultMessageTimeToLive',
  label: 'subject',
  properties: 'applicationProperties',
  'sql-filter sql-expression': 'sql',
  'correlation-filter': 'correlation',
});

const NEEDLESS = byFoldedKey({
  sync: 'Remove it: a send always resolves only when the broker has the message.',
  'requeue-rejected': 'Remove it: a message that fails for good is always dead-lettered.',
  'auto-complete auto-complete-messages checkpoint-mode receive-mode':
    'Remove it: a message is always completed after its handler succeeds.',
  'service-bus': 'Give what stands under this key, without the key itself.',
});

function byFoldedKey(table: Record<string, string>): ReadonlyMap<string, string> {
  return new Map(Object.entries(table).flatMap(([keys, text]) => keys.split(' ').map((key) => [fold(key), text])));
}

/** The paths of a group's keys, and of those in the groups below it, the shortest first. */
export function keyPaths(group: GroupOutline): string[][] {
  const below = [...group.keys].flatMap(([key, child]) =>
    child.kind === 'group' ? keyPaths(child).map((path) => [key, ...path]) : [],
  );
  return [...[...group.keys.keys()].map((key) => [key]), ...below].sort((a, b) => a.length - b.length);
}

/** The cure for a key that `group` does not have. `parent` is the group around it. */
export function cureForUnknown(key: string, group: GroupOutline, parent: GroupOutline | undefined): string {
  const folded = fold(key);
  const counterpart = COUNTERPARTS.get(folded);
  if (counterpart !== undefined) return `Did you mean ${counterpart}?`;
  const needless = NEEDLESS.get(folded);
  if (needless !== undefined) return needless;

  const placesIn = (outline: GroupOutline | undefined): string[] =>
    (outline ? keyPaths(outline) : [])
      .filter((path) => fold(path.at(-1) ?? '') === folded)
      .map((path) => path.join('.'));
  const below = placesIn(group);
  if (below.length > 0) return `Did you mean ${either(below)}?`;
  const property = Object.keys(PROPERTIES).find((name) => fold(name) === folded) as PropertyName | undefined;
  const beside = placesIn(parent);
  const elsewhere = beside.length > 0 ? `Did you mean ${either(beside)}, one level up?` : undefined;
  if (property) return `It is an option of a ${either(PROPERTIES[property].kinds)}. ${elsewhere ?? 'Remove it here.'}`;
  const near = nearest(key, group.keys.keys());
  return elsewhere ?? (near ? `Did you mean ${near}?` : `The keys here are ${[...group.keys.keys()].join(', ')}.`);
}
