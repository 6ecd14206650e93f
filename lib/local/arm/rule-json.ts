import {
  CORRELATION_FIELDS,
  type RuleDescription,
  type RuleFilter,
  type RuleValue,
  type SqlText,
} from '../core/descriptions/types.js';
import { ruleValueText, unreadable } from '../http/properties.js';
import { type JsonObject, objectAt, textAt } from './json.js';

export function readRule(properties: JsonObject): Partial<RuleDescription> {
  const action = textAt(objectAt(properties, 'action') ?? {}, 'sqlExpression');
  return { filter: readFilter(properties), action: action ? { expression: action } : undefined };
}

/** `filterType` alone decides. A correlation filter that comes without it is ignored, and everything matches. */
function readFilter(properties: JsonObject): RuleFilter | undefined {
  const type = textAt(properties, 'filterType') ?? 'SqlFilter';
  if (type === 'SqlFilter') {
    const expression = textAt(objectAt(properties, 'sqlFilter') ?? {}, 'sqlExpression');
    return expression === undefined ? undefined : { kind: 'sql', expression };
  }
  if (type !== 'CorrelationFilter') unreadable('filterType');
  const filter = objectAt(properties, 'correlationFilter') ?? {};
  const values = objectAt(filter, 'properties') ?? {};
  return {
    kind: 'correlation',
    ...Object.fromEntries(CORRELATION_FIELDS.map((field) => [field, textAt(filter, field)])),
    // This API knows no other type than text.
    properties: new Map<string, RuleValue>(
      Object.keys(values).map((key) => [key, { type: 'string', value: textAt(values, key) ?? unreadable(key) }]),
    ),
  };
}

export function writeRule({ filter, action }: RuleDescription): JsonObject {
  return { action: action ? writeSql(action) : {}, ...writeFilter(filter) };
}

function writeFilter(filter: RuleFilter): JsonObject {
  if (filter.kind !== 'correlation') {
    const sql = filter.kind === 'sql' ? filter : { expression: filter.kind === 'true' ? '1=1' : '1=0' };
    return { filterType: 'SqlFilter', sqlFilter: writeSql(sql) };
  }
  const values = [...(filter.properties ?? [])].map(([key, value]) => [key, ruleValueText(value)] as const);
  return {
    filterType: 'CorrelationFilter',
    correlationFilter: {
      ...Object.fromEntries(CORRELATION_FIELDS.map((field) => [field, filter[field]])),
      properties: Object.fromEntries(values),
    },
  };
}

function writeSql({ expression }: SqlText): JsonObject {
  return { sqlExpression: expression, compatibilityLevel: 20 };
}
