import type { Typed } from 'rhea';
import { Refusal } from '../core/descriptions/refusal.js';
import {
  CORRELATION_FIELDS,
  type CorrelationField,
  type CorrelationFilter,
  type RuleFilter,
  type RuleValue,
  type SqlText,
} from '../core/descriptions/types.js';
import type { Rule } from '../core/rules.js';
import { long, plainValue } from './property-values.js';
import { type Arguments, badArgument, type Call, type Reply } from './requests.js';
import { described, entriesOf, types } from './wire/values.js';

const Descriptor = {
  rule: 0x13700000004,
  noAction: 0x13700000005,
  sqlAction: 0x13700000006,
  sql: 0x1370000006,
  true: 0x1370000007,
  false: 0x1370000008,
  correlation: 0x1370000009,
};
const COMPATIBILITY_LEVEL = 20;
const FLOATING_POINT = new Set([0x72, 0x82]);

export function addRule(call: Call): Reply {
  const description = call.args.map('rule-description');
  const sql = sqlOf(description?.map('sql-filter'));
  const correlation = description?.map('correlation-filter');
  const filter: RuleFilter | undefined = sql ? { kind: 'sql', ...sql } : correlation && correlationOf(correlation);
  if (!filter) throw badArgument('rule-description', 'a map with a sql-filter or a correlation-filter');
  const action = sqlOf(description?.map('sql-rule-action'));
  call.namespace.createRule(...subscriptionOf(call), call.args.text('rule-name'), { filter, action });
  return { status: 200 };
}

export function removeRule(call: Call): Reply {
  call.namespace.deleteRule(...subscriptionOf(call), call.args.text('rule-name'));
  return { status: 200 };
}

export function enumerateRules(call: Call): Reply {
  const skip = Math.max(0, call.args.number('skip'));
  const rules = call.namespace.listRules(...subscriptionOf(call)).slice(skip, skip + call.args.number('top'));
  return { status: 200, body: { rules: rules.map((rule) => ({ 'rule-description': encodeRule(rule) })) } };
}

function subscriptionOf({ addressee: { entity } }: Call): [topic: string, subscription: string] {
  if (entity.kind === 'subscription') return [entity.topic.name, entity.name];
  throw new Refusal('not-allowed', 'Only a subscription has rules.');
}

function sqlOf(map: Arguments | undefined): SqlText | undefined {
  const expression = map?.optionalText('expression');
  return expression ? { expression } : undefined;
}

function correlationOf(map: Arguments): CorrelationFilter {
  const keyOf = (field: string): string => field.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
  const fields: Partial<Record<CorrelationField, string>> = {};
  for (const field of CORRELATION_FIELDS) fields[field] = map.optionalText(keyOf(field));
  const properties = new Map([...entriesOf(map.raw('properties'))].map(([name, value]) => [name, ruleValueOf(value)]));
  return { kind: 'correlation', ...fields, properties };
}

function ruleValueOf(typed: Typed): RuleValue {
  const value = plainValue(typed);
  if (typeof value === 'string') return { type: 'string', value };
  if (typeof value === 'boolean') return { type: 'boolean', value };
  if (typeof value === 'bigint') return { type: 'long', value: BigInt.asIntN(64, value) };
  if (value instanceof Date && !Number.isNaN(value.getTime())) return { type: 'dateTime', value };
  if (typeof value !== 'number') throw badArgument('properties', 'strings, numbers, booleans and dates');
  if (FLOATING_POINT.has(typed.type.typecode)) return { type: 'double', value };
  return (value | 0) === value ? { type: 'int', value } : { type: 'long', value: BigInt(value) };
}

function encodeRule({ name, description: { filter, action }, createdAt }: Rule): Typed {
  const encodedAction = action
    ? described(Descriptor.sqlAction, sqlFields(action))
    : described(Descriptor.noAction, []);
  const encodedFilter = described(Descriptor[filter.kind], filterFields(filter));
  return described(Descriptor.rule, [encodedFilter, encodedAction, name, new Date(createdAt)]);
}

function filterFields(filter: RuleFilter): unknown[] {
  if (filter.kind === 'sql') return sqlFields(filter);
  if (filter.kind !== 'correlation') return [];
  const properties = new Map([...(filter.properties ?? [])].map(([name, value]) => [name, encodeRuleValue(value)]));
  return [...CORRELATION_FIELDS.map((field) => filter[field]), properties];
}

function sqlFields({ expression }: SqlText): unknown[] {
  return [expression, types.wrap_int(COMPATIBILITY_LEVEL)];
}

function encodeRuleValue({ type, value }: RuleValue): unknown {
  if (type === 'long') return long(value);
  if (type === 'int') return types.wrap_int(value);
  return typeof value === 'number' ? types.wrap_double(value) : value;
}
