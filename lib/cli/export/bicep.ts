import { resourceManagerName } from '../../entities/names.js';
import { toSdkRule } from '../../provisioning/resource-manager-adapter.js';
import type { EntityAddress } from '../../topology/topology.js';
import {
  checkDeployable,
  definedEntries,
  type ExportInput,
  identifier,
  indent,
  notesFor,
  resourceManagerProperties,
} from './exporter.js';

const API_VERSION = '2021-11-01';
const UNSAFE_IN_SYMBOL = /[^a-z\d]/g;
const TYPES = { queue: '/queues', topic: '/topics', subscription: '/topics/subscriptions' } as const;

/** A Bicep file that adds the entities to an existing namespace. */
export function toBicep({ entities, warn }: ExportInput): string[] {
  const prerequisites = checkDeployable(entities);
  const resources = entities.flatMap((entity) => {
    const { kind, name, topic } = entity;
    const needed = (prerequisites.get(entity) ?? []).map(symbolOf);
    const own = resource(symbolOf(entity), TYPES[kind], [
      `parent: ${topic === undefined ? 'serviceBus' : symbolOf({ kind: 'topic', name: topic })}`,
      ...members({ name: resourceManagerName(name), properties: resourceManagerProperties(entity, warn) }),
      ...(needed.length > 0 ? ['dependsOn: [', ...indent(needed), ']'] : []),
    ]);
    const rules = [...entity.rules].flatMap(([ruleName, rule]) =>
      resource(identifier(['rule', topic, name, ruleName], UNSAFE_IN_SYMBOL), `${TYPES.subscription}/rules`, [
        `parent: ${symbolOf(entity)}`,
        ...members({ name: ruleName, properties: toSdkRule(rule) }),
      ]),
    );
    return [...own, ...rules];
  });
  return [
    ...notesFor(entities).map((note) => `// ${note}`),
    '',
    "@description('The Service Bus namespace, which must exist.')",
    'param namespaceName string',
    ...resource('serviceBus', '', ['name: namespaceName'], 'existing ='),
    ...resources,
  ];
}

function symbolOf({ kind, topic, name }: EntityAddress): string {
  return identifier([kind, topic, name], UNSAFE_IN_SYMBOL);
}

function resource(symbol: string, type: string, body: readonly string[], operator = '='): string[] {
  const head = `resource ${symbol} 'Microsoft.ServiceBus/namespaces${type}@${API_VERSION}' ${operator} {`;
  return ['', head, ...indent(body), '}'];
}

function members(record: object): string[] {
  return definedEntries(record).flatMap(([name, value]) => {
    const key = /^[a-z_]\w*$/i.test(name) && !/^(true|false|null)$/.test(name) ? name : quote(name);
    if (typeof value === 'string') return `${key}: ${quote(value)}`;
    if (typeof value !== 'object') return `${key}: ${JSON.stringify(value)}`;
    const inner = members(value ?? {});
    return inner.length === 0 ? `${key}: {}` : [`${key}: {`, ...indent(inner), '}'];
  });
}

function quote(text: string): string {
  const escaped = text
    .replace(/['\\]|\$(?=\{)/g, '\\$&')
    .replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
  return `'${escaped}'`;
}
