import type { RuleDefinition } from '../../entities/definitions.js';
import { resourceManagerName } from '../../entities/names.js';
import { PROPERTIES, type PropertyName } from '../../entities/properties.js';
import { toSdkRule } from '../../provisioning/resource-manager-adapter.js';
import { type DeclaredEntity, type EntityAddress, labelOf } from '../../topology/topology.js';
import {
  checkDeployable,
  definedEntries,
  type ExportInput,
  identifier,
  indent,
  notesFor,
  resourceManagerProperties,
} from './exporter.js';

type Attribute = readonly [name: string, expression: string];

const UNSAFE_IN_LABEL = /[^a-z\d-]/g;

/** Where the azurerm provider, from version 4, does not use the property's own name in snake case. */
const RENAMED: Readonly<Record<string, string>> = {
  defaultMessageTimeToLive: 'default_message_ttl',
  deadLetteringOnFilterEvaluationExceptions: 'dead_lettering_on_filter_evaluation_error',
  enablePartitioning: 'partitioning_enabled',
  enableExpress: 'express_enabled',
  enableBatchedOperations: 'batched_operations_enabled',
  isClientAffine: 'client_scoped_subscription_enabled',
  isShared: 'is_client_scoped_subscription_shareable',
};

/** The provider demands these, or would fill in another value than the service does. */
const ALWAYS_WRITTEN = {
  queue: [],
  topic: ['enableBatchedOperations', 'supportOrdering'],
  subscription: ['enableBatchedOperations', 'maxDeliveryCount'],
} as const satisfies Record<string, readonly PropertyName[]>;

/** A Terraform module that adds the entities to an existing namespace. */
export function toTerraform({ entities, warn }: ExportInput): string[] {
  const prerequisites = checkDeployable(entities);
  const variable = aligned([
    ['description', quote('The resource id of the Service Bus namespace.')],
    ['type', 'string'],
  ]);
  return paragraphs([
    notesFor(entities).map((note) => `# ${note}`),
    block('variable "servicebus_namespace_id"', variable),
    ...entities.flatMap((entity) => [
      entityResource(entity, prerequisites.get(entity) ?? [], warn),
      ...ruleResources(entity),
    ]),
  ]);
}

function entityResource(entity: DeclaredEntity, needed: readonly EntityAddress[], warn: ExportInput['warn']): string[] {
  const { kind, name, topic, definition } = entity;
  const { clientAffineProperties: _, ...properties } = resourceManagerProperties(entity, warn);
  for (const property of ALWAYS_WRITTEN[kind]) {
    if (property === 'supportOrdering' && definition.enablePartitioning) continue;
    properties[property] ??= PROPERTIES[property].serviceDefault;
  }
  const { isDurable, ...affinity } = definition.clientAffineProperties ?? {};
  if (isDurable !== undefined) warn(`Left out isDurable of ${labelOf(entity)}: the provider cannot set it.`);
  const parent: Attribute =
    topic === undefined
      ? ['namespace_id', 'var.servicebus_namespace_id']
      : ['topic_id', `${referenceTo({ kind: 'topic', name: topic })}.id`];
  return block(
    `resource "azurerm_servicebus_${kind}" "${labelFor(entity)}"`,
    aligned([['name', quote(resourceManagerName(name))], parent]),
    aligned(attributes(properties)),
    block('client_scoped_subscription', aligned(attributes(affinity))),
    needed.length > 0 ? [`depends_on = [${needed.map(referenceTo).join(', ')}]`] : [],
  );
}

/**
 * A rule's name ends in a hash of the rule, and its label does not. So an edit replaces the resource, and Terraform
 * can be told to add the new rule first. Otherwise the subscription could miss messages in between.
 */
function ruleResources(subscription: DeclaredEntity): string[][] {
  const labels = new Set<string>();
  return [...subscription.rules].map(([name, rule]) => {
    const stem = name.slice(0, name.lastIndexOf('-'));
    const label = labels.has(stem) ? name : stem;
    labels.add(label);
    return ruleResource(subscription, label, name, rule);
  });
}

function ruleResource(subscription: DeclaredEntity, label: string, name: string, rule: RuleDefinition): string[] {
  const { filterType, sqlFilter, correlationFilter: { properties = {}, ...fields } = {} } = toSdkRule(rule);
  const headers = aligned(Object.entries(properties).map(([header, value]) => [quote(header), quote(value)]));
  return block(
    `resource "azurerm_servicebus_subscription_rule" "${labelFor(subscription, label)}"`,
    aligned([
      ['name', quote(name)],
      ['subscription_id', `${referenceTo(subscription)}.id`],
      ...attributes({ filterType, sqlFilter: sqlFilter?.sqlExpression, action: rule.action }),
    ]),
    block('correlation_filter', aligned(attributes(fields)), block('properties =', headers)),
    block('lifecycle', ['create_before_destroy = true']),
  );
}

function labelFor({ topic, name }: EntityAddress, rule?: string): string {
  return identifier([topic, name, rule], UNSAFE_IN_LABEL).replace(/^\d/, '_$&');
}

function referenceTo(entity: EntityAddress): string {
  return `azurerm_servicebus_${entity.kind}.${labelFor(entity)}`;
}

function attributes(record: object): Attribute[] {
  return definedEntries(record).map(([name, value]) => [
    RENAMED[name] ?? name.replace(/[A-Z]/g, '_$&').toLowerCase(),
    typeof value === 'string' ? quote(value) : JSON.stringify(value),
  ]);
}

function aligned(list: readonly Attribute[]): string[] {
  const width = Math.max(...list.map(([name]) => name.length));
  return list.map(([name, expression]) => `${name.padEnd(width)} = ${expression}`);
}

/** Nothing, where there is nothing in it. */
function block(head: string, ...parts: readonly string[][]): string[] {
  const body = paragraphs(parts);
  return body.length === 0 ? [] : [`${head} {`, ...indent(body), '}'];
}

function paragraphs(parts: readonly string[][]): string[] {
  return parts.flatMap((lines) => (lines.length > 0 ? ['', ...lines] : [])).slice(1);
}

/** Only ASCII comes out, so that a key's length is its width. `$$` is spelled out, since it escapes what follows. */
function quote(text: string): string {
  const escaped = text
    .replace(/["\\]/g, '\\$&')
    .replace(/[^ -~]|[$%](?=[$%])/gu, (character) => {
      const code = (character.codePointAt(0) ?? 0).toString(16);
      return code.length > 4 ? `\\U${code.padStart(8, '0')}` : `\\u${code.padStart(4, '0')}`;
    })
    .replace(/[$%](?=\{)/g, '$&$&');
  return `"${escaped}"`;
}
