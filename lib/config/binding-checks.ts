import type { Definition } from '../entities/definitions.js';
import { canonicalName, MAX_NAME_LENGTH, nameFault } from '../entities/names.js';
import { ENTITY_PROPERTIES, FORWARDING, STATUSES } from '../entities/properties.js';
import { formatDuration } from '../units/duration.js';
import { checkCombination } from './definition.js';
import type { Faults, Path } from './faults.js';
import type { ResolvedBinding } from './resolved.js';
import type { BindingSettings } from './schema.js';
import { either, printable } from './spelling.js';
import { type Tree, valueAt } from './tree.js';

// Checks that compare the settings of one binding. Those that compare bindings belong to the topology.

export interface BindingUnderCheck {
  readonly binding: ResolvedBinding;
  /** Absent where it is missing or faulty. */
  readonly type: 'queue' | 'topic' | undefined;
  readonly settings: BindingSettings;
  /** What the binding itself says, without `defaults`. */
  readonly own: Tree;
  readonly prefix: string;
  readonly entityPath: string | undefined;
}

interface Scope extends BindingUnderCheck {
  readonly faults: Faults;
  /** The full path of a key such as `consumer.selector`. */
  readonly at: (key: string) => Path;
  readonly owns: (key: string) => boolean;
  readonly report: (key: string, message: string) => void;
}

export function checkBinding(subject: BindingUnderCheck, faults: Faults): void {
  const at = (key: string): Path => ['bindings', subject.binding.name, ...key.split('.')];
  const scope: Scope = {
    ...subject,
    faults,
    at,
    owns: (key) => valueAt(subject.own, key.split('.')) !== undefined,
    report: (key, message) => faults.add(at(key), message),
  };
  checkDestinations(scope);
  checkEntityOptions(scope);
  if (subject.type === 'queue') checkQueue(scope);
  checkProducer(scope);
  checkConsumer(scope);
  checkRules(scope);
}

function checkDestinations({ binding: { destinations }, prefix, entityPath, faults, at, report }: Scope): void {
  if (faults.has(at('destination'))) return;
  if (destinations.length === 0)
    report('destination', "This is empty. Give a name, or remove it to use the channel's.");
  if (new Set(destinations.map(canonicalName)).size < destinations.length) {
    report('destination', 'A name appears twice (letter case does not count). Keep one.');
  }
  for (const name of destinations) {
    checkLength(prefix, name, at('destination'), faults);
    if (entityPath !== undefined && canonicalName(entityPath) !== canonicalName(prefix + name)) {
      report(
        'destination',
        `The connection string's EntityPath limits it to ${printable(entityPath)}, so it cannot reach ${prefix}${name}. ` +
          "Use a key of the whole namespace, or give this binding a binder with its entity's key.",
      );
    }
  }
}

function checkLength(prefix: string, name: string, path: Path, faults: Faults): void {
  const { length } = prefix + name;
  if (length <= MAX_NAME_LENGTH.queue) return;
  faults.add(path, `With the prefix, the name has ${length} characters. Shorten them to ${MAX_NAME_LENGTH.queue}.`);
}

/** Checks what the schema cannot see in one group of entity options. */
export function checkDefinition(definition: Definition, prefix: string, path: Path, faults: Faults): void {
  checkCombination(definition, path, faults);
  for (const key of FORWARDING) checkLength(prefix, definition[key] ?? '', [...path, key], faults);
}

export function checkGroups(groups: Record<string, Definition>, prefix: string, path: Path, faults: Faults): void {
  const seen = new Set<string>();
  for (const [name, definition] of Object.entries(groups)) {
    const twice = seen.has(canonicalName(name))
      ? 'It appears twice (letter case does not count). Keep one.'
      : undefined;
    const fault = nameFault('subscription', name) ?? twice;
    if (fault) faults.add([...path, name], fault);
    seen.add(canonicalName(name));
    checkDefinition(definition, prefix, [...path, name], faults);
  }
}

function checkEntityOptions({ binding, type, settings, prefix, faults, at, report }: Scope): void {
  const { producer, consumer } = settings;
  for (const { name, kinds } of ENTITY_PROPERTIES.filter((property) => property.name in binding.entity)) {
    const side = consumer[name] === undefined ? 'producer' : 'consumer';
    const values = [producer[name], consumer[name]].filter((value) => value !== undefined);
    const [one, other = one] = values.map((value) => JSON.stringify(value));
    if (type && !kinds.includes(type)) {
      const cure = kinds.includes('subscription') ? `Move it to consumer.subscription.${name}.` : 'Remove it.';
      report(`${side}.${name}`, `A ${type} has no such option. ${cure}`);
    } else if (name === 'userMetadata' ? one !== other : one?.toLowerCase() !== other?.toLowerCase()) {
      report(`consumer.${name}`, `This is ${other}, but producer.${name} is ${one} for the same entity. Keep one.`);
    } else if (name === 'status' && type === 'topic' && binding.entity.status === 'ReceiveDisabled') {
      report(`${side}.status`, `For a topic, write ${either(STATUSES.topic)}.`);
    } else if (name === 'forwardTo' && binding.destinations.some((own) => sameName(own, binding.entity.forwardTo))) {
      report(`${side}.forwardTo`, 'A queue cannot forward to itself. Name another queue or topic.');
    }
  }
  checkDefinition(producer, prefix, at('producer'), faults);
  checkDefinition(consumer, prefix, at('consumer'), faults);
  checkDefinition(binding.consumer.subscription, prefix, at('consumer.subscription'), faults);
  checkCombination(binding.entity, at(consumer.enableExpress ? 'consumer' : 'producer'), faults);
}

function sameName(one: string, other: string | undefined): boolean {
  return other !== undefined && canonicalName(one) === canonicalName(other);
}

function checkQueue({ binding: { group, consumer }, settings, owns, report }: Scope): void {
  const cure = 'Remove it, or set entityType: topic.';
  if (group !== undefined) report('group', `A queue has no groups: all its consumers compete. ${cure}`);
  if (owns('producer.requiredGroups') && Object.keys(settings.producer.requiredGroups ?? {}).length > 0) {
    report('producer.requiredGroups', `A queue has no groups, and keeps messages for late consumers anyway. ${cure}`);
  }
  if (consumer.selectorSql !== undefined) report('consumer.selector', `A queue cannot filter. ${cure}`);
  if (consumer.rules.size > 0) report('consumer.rules', `A queue cannot filter. ${cure}`);
  if (Object.keys(consumer.subscription).length > 0) {
    report('consumer.subscription', "A queue has no subscription. Put the queue's options straight under consumer.");
  }
}

function checkProducer({ binding, settings: { producer }, prefix, faults, at, owns, report }: Scope): void {
  const hasKey = producer.sessionKey !== undefined || faults.has(at('producer.sessionKey'));
  if (owns('producer.partitionCount') && !hasKey) {
    report('producer.partitionCount', 'There is no key to hash. Set producer.sessionKey, or remove this.');
  }
  if (owns('producer.sessionKey') && owns('producer.partitionKey')) {
    report('producer.partitionKey', "A message's session id is its partition key already. Keep sessionKey alone.");
  }
  if (owns('producer.requiredGroups')) {
    checkGroups(producer.requiredGroups ?? {}, prefix, at('producer.requiredGroups'), faults);
  }
  if (binding.destinations.length > 1) {
    for (const key of ['requiredGroups', 'sessionKey', 'partitionKey'].filter((key) => owns(`producer.${key}`))) {
      report(`producer.${key}`, 'A binding with several destinations cannot send. Declare one for each of them.');
    }
  }
}

function checkConsumer({ binding, type, faults, at, owns, report }: Scope): void {
  const { sessions, redelivery, subQueueType, retry } = binding.consumer;
  const turnOff = (key: string, off: string): string =>
    owns(`consumer.${key}`) ? `Remove ${key}.` : `Set ${key}: ${off} here, to override defaults.consumer.`;
  if (redelivery.length > 0 && sessions) {
    report('consumer.redelivery', `A delayed copy would break the order of sessions. ${turnOff('redelivery', '[]')}`);
  }
  if (redelivery.length > 0 && subQueueType) {
    report('consumer.redelivery', `With subQueueType, no copy can be sent back. ${turnOff('redelivery', '[]')}`);
  }
  if (sessions && subQueueType) {
    report('consumer.sessions', `With subQueueType, messages come without sessions. ${turnOff('sessions', 'false')}`);
  }
  if (sessions?.ids?.length === 0)
    report('consumer.sessions.ids', 'This is empty. List ids, or remove it to take all.');
  if (subQueueType && type === 'topic' && binding.group === undefined && !faults.has(at('group'))) {
    report('consumer.subQueueType', "A topic's dead letters are kept for each group. Set group.");
  }
  if (owns('consumer.retry.delay') && retry.delay > retry.maxDelay && !faults.has(at('consumer.retry'))) {
    const [delay, maxDelay] = [retry.delay, retry.maxDelay].map(formatDuration);
    report('consumer.retry.delay', `${delay} is longer than maxDelay, ${maxDelay}. Lower it, or raise maxDelay.`);
  }
}

function checkRules({ settings, faults, at }: Scope): void {
  for (const [name, { sql, correlation }] of Object.entries(settings.consumer.rules ?? {})) {
    const path = [...at('consumer.rules'), name];
    if (faults.has(path)) continue;
    if ((sql === undefined) === (correlation === undefined)) {
      faults.add(path, 'A rule has either sql or correlation. Give exactly one of them.');
    } else if (correlation) {
      const { applicationProperties, ...fields } = correlation;
      if (Object.keys({ ...applicationProperties, ...fields }).length === 0) {
        faults.add(
          [...path, 'correlation'],
          'This compares nothing. Give a field such as subject, or applicationProperties.',
        );
      }
    }
  }
}
