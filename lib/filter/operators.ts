import type { ArithmeticOperator, ComparisonOperator } from './ast.js';
import { evaluationError } from './dialect.js';

// Operands are never null here. A `bigint` is an Int64, a `number` a Double; the operators bind as in C#.

type Numeric = number | bigint;

/** A property's or a parameter's value as an operand; undefined stands for unknown. */
export function toOperand(value: unknown): unknown {
  if (typeof value === 'number' && Number.isSafeInteger(value)) return BigInt(value);
  return value ?? undefined;
}

export function isNumeric(value: unknown): value is Numeric {
  return typeof value === 'bigint' || typeof value === 'number';
}

export function typeName(value: unknown): string {
  if (isNumeric(value)) return 'a number';
  if (value instanceof Date) return 'a date';
  if (value instanceof Uint8Array) return 'bytes';
  return typeof value === 'object' ? 'a structure' : `a ${typeof value}`;
}

function mismatch(operator: string, left: unknown, right: unknown): Error {
  return evaluationError(`${operator} does not apply to ${typeName(left)} and ${typeName(right)}`);
}

export function equals(left: unknown, right: unknown): boolean {
  if (typeof left === typeof right && typeof left !== 'object') return left === right;
  if (isNumeric(left) && isNumeric(right)) return Number(left) === Number(right);
  if (left instanceof Date && right instanceof Date) return left.getTime() === right.getTime();
  if (left instanceof Uint8Array && right instanceof Uint8Array) return Buffer.compare(left, right) === 0;
  throw mismatch('=', left, right);
}

function ordering(
  operator: ComparisonOperator,
  holds: (left: Numeric, right: Numeric) => boolean,
): (left: unknown, right: unknown) => boolean {
  return (left, right) => {
    if (typeof left === 'bigint' && typeof right === 'bigint') return holds(left, right);
    const comparable = (isNumeric(left) && isNumeric(right)) || (left instanceof Date && right instanceof Date);
    if (comparable) return holds(Number(left), Number(right));
    throw mismatch(operator, left, right);
  };
}

export const COMPARISONS: Record<ComparisonOperator, (left: unknown, right: unknown) => boolean> = {
  '=': equals,
  '<>': (left, right) => !equals(left, right),
  '<': ordering('<', (left, right) => left < right),
  '<=': ordering('<=', (left, right) => left <= right),
  '>': ordering('>', (left, right) => left > right),
  '>=': ordering('>=', (left, right) => left >= right),
};

function arithmetic(
  operator: ArithmeticOperator,
  onIntegers: (left: bigint, right: bigint) => bigint,
  onDoubles: (left: number, right: number) => number,
): (left: unknown, right: unknown) => unknown {
  const divides = operator === '/' || operator === '%';
  return (left, right) => {
    if (typeof left === 'bigint' && typeof right === 'bigint') {
      if (divides && right === 0n) throw evaluationError('it divides by zero');
      return BigInt.asIntN(64, onIntegers(left, right));
    }
    if (isNumeric(left) && isNumeric(right)) return onDoubles(Number(left), Number(right));
    if (operator === '+' && typeof left === 'string' && typeof right === 'string') return left + right;
    // A time span is a number of milliseconds.
    if (left instanceof Date && (operator === '+' || operator === '-')) {
      if (isNumeric(right)) return new Date(onDoubles(left.getTime(), Number(right)));
      if (right instanceof Date && operator === '-') return left.getTime() - right.getTime();
    }
    throw mismatch(operator, left, right);
  };
}

// prettier-ignore
export const ARITHMETIC: Record<ArithmeticOperator, (left: unknown, right: unknown) => unknown> = {
  '+': arithmetic('+', (left, right) => left + right, (left, right) => left + right),
  '-': arithmetic('-', (left, right) => left - right, (left, right) => left - right),
  '*': arithmetic('*', (left, right) => left * right, (left, right) => left * right),
  '/': arithmetic('/', (left, right) => left / right, (left, right) => left / right),
  '%': arithmetic('%', (left, right) => left % right, (left, right) => left % right),
};
