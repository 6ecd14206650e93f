import { capitalized } from '../core/descriptions/checks.js';
import {
  CORRELATION_FIELDS,
  type RuleDescription,
  type RuleFilter,
  type RuleValue,
  type SqlText,
} from '../core/descriptions/types.js';
import type { Rule } from '../core/rules.js';
import { readBoolean, readDuration, readInteger, ruleValueText, timestamp, unreadable } from '../http/properties.js';
import { child, element, malformed, textElement, type XmlElement } from './xml.js';

const PAIR = 'KeyValueOfstringanyType';
const SCHEMA_TYPES = 'http://www.w3.org/2001/XMLSchema';
const DOTNET_TYPES = 'http://schemas.microsoft.com/2003/10/Serialization/';

export function readRule(description: XmlElement): Partial<RuleDescription> {
  const filter = child(description, 'Filter');
  const action = child(description, 'Action');
  return { filter: filter && readFilter(filter), action: action && readAction(action) };
}

function readFilter(filter: XmlElement): RuleFilter {
  switch (filter.type) {
    case 'TrueFilter':
      return { kind: 'true' };
    case 'FalseFilter':
      return { kind: 'false' };
    case 'SqlFilter':
      return { kind: 'sql', ...readSql(filter) };
    case 'CorrelationFilter':
      return {
        kind: 'correlation',
        ...Object.fromEntries(CORRELATION_FIELDS.map((field) => [field, child(filter, capitalized(field))?.text])),
        properties: readValues(child(filter, 'Properties')),
      };
    default:
      throw malformed('The type of a Filter is SqlFilter, CorrelationFilter, TrueFilter or FalseFilter.');
  }
}

function readAction(action: XmlElement): SqlText | undefined {
  if (action.type === 'SqlRuleAction') return readSql(action);
  if (action.type === 'EmptyRuleAction') return undefined;
  throw malformed('The type of an Action is SqlRuleAction or EmptyRuleAction.');
}

function readSql(sql: XmlElement): SqlText {
  return {
    expression: child(sql, 'SqlExpression')?.text ?? '',
    parameters: readValues(child(sql, 'Parameters')),
    requiresPreprocessing: readBoolean(child(sql, 'RequiresPreprocessing')?.text ?? ''),
  };
}

function readValues(pairs: XmlElement | undefined): Map<string, RuleValue> | undefined {
  if (!pairs?.children.length) return undefined;
  return new Map(
    pairs.children.map((pair) => {
      const [key, value] = [child(pair, 'Key'), child(pair, 'Value')];
      if (!key?.text || !value) throw malformed(`A ${PAIR} has a Key and a Value.`);
      return [key.text, readValue(value) ?? unreadable('value')];
    }),
  );
}

function readValue({ type, text }: XmlElement): RuleValue | undefined {
  switch (type) {
    case 'string':
      return { type, value: text };
    case 'long':
      return /^[+-]?\d{1,19}$/.test(text) ? { type, value: BigInt(text) } : undefined;
    case 'boolean':
      return { type, value: readBoolean(text) ?? unreadable('value') };
    case 'int':
      return { type, value: readInteger(text) ?? unreadable('value') };
    case 'duration':
      return { type, value: readDuration(text) ?? unreadable('value') };
    case 'double':
      return text.trim() !== '' && Number.isFinite(Number(text)) ? { type, value: Number(text) } : undefined;
    case 'dateTime': {
      // The service's own time zone is UTC.
      const value = new Date(/(Z|[+-]\d\d:\d\d)$/.test(text) ? text : `${text}Z`);
      return Number.isNaN(value.getTime()) ? undefined : { type, value };
    }
    default:
      throw malformed('The type of a Value is string, int, long, double, boolean, dateTime or duration.');
  }
}

/** What is inside a `RuleDescription`. */
export function writeRule({ name, createdAt, description: { filter, action } }: Rule): string {
  return (
    writeFilter(filter) +
    (action ? writeSql('Action', 'SqlRuleAction', action) : '<Action i:type="EmptyRuleAction"/>') +
    textElement('CreatedAt', timestamp(createdAt)) +
    textElement('Name', name)
  );
}

function writeFilter(filter: RuleFilter): string {
  if (filter.kind === 'true') return writeSql('Filter', 'TrueFilter', { expression: '1=1' });
  if (filter.kind === 'false') return writeSql('Filter', 'FalseFilter', { expression: '1=0' });
  if (filter.kind === 'sql') return writeSql('Filter', 'SqlFilter', filter);
  const fields = CORRELATION_FIELDS.map((field) => textElement(capitalized(field), filter[field])).join('');
  return element('Filter', fields + writeValues('Properties', filter.properties), 'i:type="CorrelationFilter"');
}

function writeSql(name: string, type: string, { expression, parameters, requiresPreprocessing }: SqlText): string {
  const content =
    textElement('SqlExpression', expression) +
    textElement('CompatibilityLevel', 20) +
    textElement('RequiresPreprocessing', requiresPreprocessing) +
    writeValues('Parameters', parameters);
  return element(name, content, `i:type="${type}"`);
}

function writeValues(name: string, values: ReadonlyMap<string, RuleValue> | undefined): string {
  if (!values?.size) return '';
  const pairs = [...values].map(([key, value]) => {
    // The JavaScript SDK relies on the prefix having four characters.
    const type = `i:type="d6p1:${value.type}" xmlns:d6p1="${value.type === 'duration' ? DOTNET_TYPES : SCHEMA_TYPES}"`;
    return element(PAIR, textElement('Key', key) + textElement('Value', ruleValueText(value), type));
  });
  return element(name, pairs.join(''));
}
