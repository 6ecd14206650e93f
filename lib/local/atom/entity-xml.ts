import { pathOf } from '../core/access.js';
import { capitalized } from '../core/descriptions/checks.js';
import { DEFAULT_RULE_NAME } from '../core/descriptions/names.js';
import type { Queue } from '../core/queue.js';
import type { Subscription } from '../core/subscription.js';
import type { Topic } from '../core/topic.js';
import type { Settings } from '../http/collections.js';
import { countDetails, isForwarding, isWritable, readProperty, reportProperty } from '../http/properties.js';
import { readAuthorizationRules, writeAuthorizationRule } from './authorization-xml.js';
import { ELEMENT_ORDER } from './element-order.js';
import { readRule } from './rule-xml.js';
import { child, element, textElement, type XmlElement } from './xml.js';

type Entity = Queue | Topic | Subscription;

/** Settings that have no other value here. */
const CONSTANTS = new Map<string, string | boolean>([
  ['IsAnonymousAccessible', false],
  ['FilteringMessagesBeforePublishing', false],
  ['EnableSubscriptionPartitioning', false],
  ['EntityAvailabilityStatus', 'Available'],
]);

const COUNTS_NAMESPACE = 'xmlns:d2p1="http://schemas.microsoft.com/netservices/2011/06/servicebus"';

/** The text of the elements that came too late, by name. The service ignores them, yet reads them back. */
export type Strays = ReadonlyMap<string, string>;

/** Reads a description as the service does: in one pass, never going back for an element that is out of order. */
export function readEntity(kind: Entity['kind'], description: XmlElement): { settings: Settings; strays: Strays } {
  const settings: Settings = {};
  const strays = new Map<string, string>();
  let reached = -1;
  for (const item of description.children) {
    const position = ELEMENT_ORDER[kind].indexOf(item.name);
    const setting = position < 0 ? undefined : readElement(item);
    if (!setting) continue;
    if (position > reached) Object.assign(settings, setting);
    else strays.set(item.name, item.text);
    reached = Math.max(reached, position);
  }
  return { settings, strays };
}

function readElement(item: XmlElement): Settings | undefined {
  if (item.name === 'AuthorizationRules') return { authorizationRules: readAuthorizationRules(item) };
  if (item.name === 'DefaultRuleDescription') {
    return { firstRule: { name: child(item, 'Name')?.text || DEFAULT_RULE_NAME, description: readRule(item) } };
  }
  const property = propertyOf(item.name);
  if (!isWritable(property) || item.text === '') return undefined;
  return readProperty(property, isForwarding(property) ? pathOf(item.text) : item.text);
}

/** What is inside an entity's description: those of its elements that are `shown`. */
export function writeEntity(entity: Entity, host: string, shown: (name: string) => boolean, strays?: Strays): string {
  return ELEMENT_ORDER[entity.kind]
    .filter(shown)
    .map((name) => writeElement(entity, host, name) || textElement(name, strays?.get(name)))
    .join('');
}

function writeElement(entity: Entity, host: string, name: string): string {
  if (name === 'CountDetails') {
    const counts = Object.entries(countDetails(entity)).map(([count, n]) =>
      textElement(`d2p1:${capitalized(count)}`, n),
    );
    return element(name, counts.join(''), COUNTS_NAMESPACE);
  }
  if (name === 'AuthorizationRules' && entity.kind !== 'subscription') {
    return element(name, entity.description.authorizationRules.map(writeAuthorizationRule).join(''));
  }
  const property = propertyOf(name);
  const value = CONSTANTS.get(name) ?? reportProperty(entity, property);
  return textElement(name, value && isForwarding(property) ? `sb://${host}/${value}` : value);
}

function propertyOf(elementName: string): string {
  return elementName.charAt(0).toLowerCase() + elementName.slice(1);
}
