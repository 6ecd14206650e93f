import type { Filter } from './ast.js';
import { MAX_SQL_LENGTH, SELECTOR } from './dialect.js';
import { Parser } from './parser.js';
import { printSqlFilter } from './print.js';

/** Turns a JMS 1.1 selector into Service Bus SQL. Throws INVALID_FILTER, with the position and the cure. */
export function translateSelector(text: string): string {
  const parser = new Parser(text, SELECTOR);
  const filter = parser.filter();
  const sql = printSqlFilter(filter);
  if (sql.length <= MAX_SQL_LENGTH) return sql;
  return parser.cursor.fail(
    parser.offsetOf(firstConditionPastLimit(filter, sql)),
    `from here on it does not fit: as SQL it has ${sql.length} characters, and Service Bus takes ${MAX_SQL_LENGTH}; ` +
      'shorten it, or split it into several rules',
  );
}

function firstConditionPastLimit(filter: Filter, sql: string): Filter {
  let last = filter;
  let end = 0;
  for (last of conditions(filter)) {
    const printed = printSqlFilter(last);
    end = sql.indexOf(printed, end) + printed.length;
    if (end > MAX_SQL_LENGTH) break;
  }
  return last;
}

function conditions(filter: Filter): Filter[] {
  if (filter.kind === 'and' || filter.kind === 'or') return [...conditions(filter.left), ...conditions(filter.right)];
  return filter.kind === 'not' ? conditions(filter.operand) : [filter];
}
