import { ServiceBusBinderError } from '../../../errors/errors.js';
import { parseSqlAction, parseSqlFilter } from '../../../filter/parse.js';
import { check } from './checks.js';
import { Refusal } from './refusal.js';
import { CORRELATION_FIELDS, type RuleDescription, type SqlText } from './types.js';

/** The rule that a request describes: with no filter, it matches everything. Throws a `Refusal` for a bad one. */
export function describeRule({ filter = { kind: 'true' }, action }: Partial<RuleDescription>): RuleDescription {
  if (filter.kind === 'sql') checkSql(filter, parseSqlFilter);
  if (filter.kind === 'correlation') {
    const compares = CORRELATION_FIELDS.some((field) => filter[field] !== undefined) || !!filter.properties?.size;
    check(compares, 'filter', 'At least one system or user property must be set for a correlation filter.');
  }
  if (action) checkSql(action, parseSqlAction);
  return { filter, action };
}

function checkSql({ expression }: SqlText, parse: (text: string) => unknown): void {
  check(expression.length <= 1024, 'sqlExpression', 'The expression cannot exceed 1024 characters.');
  try {
    parse(expression);
  } catch (error) {
    if (!(error instanceof ServiceBusBinderError)) throw error;
    throw new Refusal('invalid-argument', `There was an error parsing the SQL expression. ${error.message}`);
  }
}
