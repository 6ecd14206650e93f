import type { RuleDefinition } from '../../entities/definitions.js';
import { type EntityProperty, propertiesOf, type PropertyName } from '../../entities/properties.js';
import { toSdkRule } from '../../provisioning/resource-manager-adapter.js';
import { showValue } from '../../topology/describe.js';
import { type DeclaredEntity, labelOf } from '../../topology/topology.js';
import { parseIsoDuration } from '../../units/duration.js';
import { definedEntries, type ExportInput } from './exporter.js';

// The shape and the limits are those that Microsoft documents for its emulator's Config.json.

const NAMESPACE = 'sbemulatorns';
const MOST_ENTITIES = 50;
const CARRIED: readonly PropertyName[] = [
  'deadLetteringOnMessageExpiration',
  'defaultMessageTimeToLive',
  'duplicateDetectionHistoryTimeWindow',
  'forwardDeadLetteredMessagesTo',
  'forwardTo',
  'lockDuration',
  'maxDeliveryCount',
  'requiresDuplicateDetection',
  'requiresSession',
];
const CEILINGS: Partial<Record<PropertyName, string | number>> = {
  defaultMessageTimeToLive: 'PT1H',
  duplicateDetectionHistoryTimeWindow: 'PT5M',
  maxDeliveryCount: 10,
};

/** A Config.json for Microsoft's emulator, with every value held to what that accepts. */
export function toEmulator({ entities, warn }: ExportInput): string[] {
  const describe = (entity: DeclaredEntity): object => ({ Name: entity.name, Properties: propertiesFor(entity, warn) });
  const subscriptions = new Map<string | undefined, object[]>();
  for (const entity of entities.filter(({ kind }) => kind === 'subscription')) {
    const Rules = [...entity.rules].map(([Name, rule]) => ({ Name, Properties: ruleProperties(rule) }));
    const siblings = subscriptions.get(entity.topic) ?? [];
    siblings.push({ ...describe(entity), ...(Rules.length > 0 && { Rules }) });
    subscriptions.set(entity.topic, siblings);
  }
  const Queues = entities.filter(({ kind }) => kind === 'queue').map(describe);
  const Topics = entities
    .filter(({ kind }) => kind === 'topic')
    .map((topic) => ({ ...describe(topic), Subscriptions: subscriptions.get(topic.name) ?? [] }));
  if (Queues.length + Topics.length > MOST_ENTITIES) {
    warn(`The emulator takes ${MOST_ENTITIES} queues and topics, and these are ${Queues.length + Topics.length}.`);
  }
  const UserConfig = { Namespaces: [{ Name: NAMESPACE, Queues, Topics }], Logging: { Type: 'File' } };
  return JSON.stringify({ UserConfig }, undefined, 2).split('\n');
}

function propertiesFor(entity: DeclaredEntity, warn: ExportInput['warn']): object {
  const properties = propertiesOf(entity.kind);
  const left = properties.filter(({ name }) => entity.definition[name] !== undefined && !CARRIED.includes(name));
  if (left.length > 0) {
    warn(
      `Left out ${left.map(({ name }) => name).join(', ')} of ${labelOf(entity)}: the emulator has no such setting.`,
    );
  }
  const valueOf = ({ name, type, serviceDefault = '' }: EntityProperty): unknown => {
    const declared = entity.definition[name];
    const [value, ceiling] = [declared ?? serviceDefault, CEILINGS[name]];
    const amount = (each: unknown): number => (type === 'duration' ? parseIsoDuration(String(each)) : Number(each));
    if (ceiling === undefined || amount(value) <= amount(ceiling)) return value;
    if (declared !== undefined) {
      warn(`Lowered ${name} of ${labelOf(entity)} to ${showValue(name, ceiling)}, the most that the emulator takes.`);
    }
    return ceiling;
  };
  const carried = properties.filter(({ name }) => CARRIED.includes(name));
  return capitalised(Object.fromEntries(carried.map((property) => [property.name, valueOf(property)])));
}

function ruleProperties(rule: RuleDefinition): object {
  const { sqlFilter, correlationFilter, action } = toSdkRule(rule);
  return {
    FilterType: sqlFilter ? 'Sql' : 'Correlation',
    SqlFilter: sqlFilter && capitalised(sqlFilter),
    CorrelationFilter: correlationFilter && capitalised(correlationFilter),
    Action: action && capitalised(action),
  };
}

function capitalised(record: object): object {
  return Object.fromEntries(
    definedEntries(record).map(([name, value]) => [name.charAt(0).toUpperCase() + name.slice(1), value]),
  );
}
