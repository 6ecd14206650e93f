import type { Constant, Expression, Filter } from './ast.js';
import { SQL_FILTER } from './dialect.js';

// Rule names derive from the printed text, so any change to it renames rules that are deployed.

const RESERVED = new Set([...SQL_FILTER.keywords, 'BETWEEN', 'SET', 'REMOVE', 'SYS', 'USER', 'P', 'PROPERTY', 'NEWID']);
const PRECEDENCE = { '+': 1, '-': 1, '*': 2, '/': 2, '%': 2 } as const;

/** The one spelling of a filter in Service Bus SQL. It parses back to the same tree. */
export function printSqlFilter(filter: Filter): string {
  switch (filter.kind) {
    // The service does not document how NOT, AND and OR bind, so parentheses always say it.
    case 'and':
    case 'or': {
      const left = filter.left.kind === filter.kind ? printSqlFilter(filter.left) : printOperand(filter.left);
      return `${left} ${filter.kind.toUpperCase()} ${printOperand(filter.right)}`;
    }
    case 'not':
      return `NOT (${printSqlFilter(filter.operand)})`;
    case 'comparison':
      return `${printValue(filter.left)} ${filter.operator} ${printValue(filter.right)}`;
    case 'exists':
      return `EXISTS(${printValue(filter.operand)})`;
    case 'null':
      return `${printValue(filter.operand)} IS ${not(filter)}NULL`;
    case 'in':
      return `${printValue(filter.operand)} ${not(filter)}IN (${filter.list.map(printValue).join(', ')})`;
    case 'like': {
      const escape = filter.escape ? ` ESCAPE ${printValue(filter.escape)}` : '';
      return `${printValue(filter.operand)} ${not(filter)}LIKE ${printValue(filter.pattern)}${escape}`;
    }
  }
}

function not({ negated }: { readonly negated: boolean }): string {
  return negated ? 'NOT ' : '';
}

function printOperand(filter: Filter): string {
  const text = printSqlFilter(filter);
  return filter.kind === 'and' || filter.kind === 'or' || filter.kind === 'not' ? `(${text})` : text;
}

function printValue(expression: Expression): string {
  switch (expression.kind) {
    case 'constant':
      return printConstant(expression.value);
    case 'sys':
      return `sys.${expression.name}`;
    case 'user': {
      const { name } = expression;
      const isPlain = /^[A-Za-z]\w*$/.test(name) && !RESERVED.has(name.toUpperCase());
      return isPlain ? name : `[${name.replaceAll(']', ']]')}]`;
    }
    case 'lookup':
      return `property(${printValue(expression.name)})`;
    case 'parameter':
      return expression.name;
    case 'newid':
      return 'newid()';
    case 'sign': {
      const operand = printValue(expression.operand);
      return expression.operator + (expression.operand.kind === 'user' ? operand : `(${operand})`);
    }
    case 'arithmetic': {
      const { operator, left, right } = expression;
      return `${printTerm(left, PRECEDENCE[operator])} ${operator} ${printTerm(right, PRECEDENCE[operator] + 1)}`;
    }
  }
}

function printTerm(term: Expression, leastPrecedence: number): string {
  const text = printValue(term);
  return term.kind === 'arithmetic' && PRECEDENCE[term.operator] < leastPrecedence ? `(${text})` : text;
}

function printConstant(value: Constant): string {
  if (typeof value === 'string') return `'${value.replaceAll("'", "''")}'`;
  const text = Object.is(value, -0) ? '-0' : String(value).toUpperCase();
  // Without its point, a Double would read back as an Int64.
  return typeof value === 'number' ? text.replace(/^-?\d+(?=E|$)/, '$&.0') : text;
}
