import { canonicalName } from '../../entities/names.js';
import { propertiesOf } from '../../entities/properties.js';
import { showValue } from '../../topology/describe.js';
import { retryQueueName } from '../../topology/retry-queue.js';
import { describeRule } from '../../topology/rules.js';
import type { ListedEntity } from '../actions/list.js';
import type { Address, Entity, Pair } from './protocol.js';

/** The entity's path in the service. Queues and topics share their names. */
export function idOf({ name, topic }: Omit<Address, 'kind'>): string {
  return canonicalName(topic === undefined ? name : `${topic}/subscriptions/${name}`);
}

/** A listing as the page draws it. A retry queue is known by its name, so no configuration is needed. */
export function entitiesOf(listed: readonly ListedEntity[]): Entity[] {
  const target = (name: string | undefined): string | undefined => (name ? idOf({ name }) : undefined);
  const queues = new Set(listed.filter(({ kind }) => kind === 'queue').map(idOf));
  const retryQueueOf = ({ name, topic }: Omit<Address, 'kind'>): string | undefined => {
    const id = topic === undefined ? '' : idOf({ name: retryQueueName(topic, name) });
    return queues.has(id) ? id : undefined;
  };
  const retried = new Map(listed.map((each) => [retryQueueOf(each), idOf(each)]));
  return listed.map(({ kind, name, topic, properties, rules, counts }) => ({
    id: idOf({ name, topic }),
    kind,
    name,
    topic,
    parent: kind === 'queue' ? retried.get(idOf({ name })) : target(topic),
    retryQueue: retryQueueOf({ name, topic }),
    forwardTo: target(properties.forwardTo),
    forwardDeadLettersTo: target(properties.forwardDeadLetteredMessagesTo),
    status: properties.status ?? 'Active',
    requiresSession: properties.requiresSession === true,
    rules: rules && Object.entries(rules).map(([rule, definition]): Pair => [rule, describeRule(definition)]),
    properties: propertiesOf(kind)
      .filter((property) => properties[property.name] !== undefined)
      .map((property): Pair => [property.name, showValue(property.name, properties[property.name])]),
    counts: { active: 0, scheduled: 0, deadLetters: 0, ...counts },
  }));
}
