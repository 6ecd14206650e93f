import { randomUUID } from 'node:crypto';
import { parseDuration } from '../units/duration.js';
import type { Action, Expression, Filter, Reference, Statement, SystemProperty } from './ast.js';
import { evaluationError } from './dialect.js';
import { compileLike } from './like.js';
import { ARITHMETIC, COMPARISONS, equals, isNumeric, toOperand, typeName } from './operators.js';

/** What a rule sees of a message. Values are strings, numbers, bigints, booleans, dates, bytes or null. */
export interface FilterInput {
  /** By their names in SQL: the subject is `Label`. `TimeToLive` is in milliseconds. */
  readonly sys: { readonly [Name in SystemProperty]?: unknown };
  /** The application properties. Rules find them in any letter case. */
  readonly user: Readonly<Record<string, unknown>>;
}

/** The values of a rule's parameters, by name with its `@`. */
export type FilterParameters = Readonly<Record<string, unknown>>;

/** Gives undefined for unknown. */
type Evaluator<Result = unknown> = (message: FilterInput) => Result | undefined;

/**
 * A message matches only if the filter is true, not if it is unknown. A missing parameter throws here;
 * the returned function throws INVALID_FILTER for a message on which the filter cannot be evaluated.
 */
export function compileFilter(filter: Filter, parameters: FilterParameters = {}): (message: FilterInput) => boolean {
  const test = compileCondition(filter, parameters);
  return (message) => test(message) === true;
}

/** The returned function gives a changed copy, and leaves its argument alone. It throws as a filter does. */
export function compileAction(
  action: Action,
  parameters: FilterParameters = {},
): (message: FilterInput) => FilterInput {
  const steps = action.map((statement) => compileStatement(statement, parameters));
  return (message) => steps.reduce((changed, step) => step(changed), message);
}

function compileCondition(filter: Filter, parameters: FilterParameters): Evaluator<boolean> {
  const value = (expression: Expression): Evaluator => compileValue(expression, parameters);
  switch (filter.kind) {
    case 'and':
    case 'or': {
      const left = compileCondition(filter.left, parameters);
      const right = compileCondition(filter.right, parameters);
      const decisive = filter.kind === 'or';
      return (message) => {
        const first = left(message);
        if (first === decisive) return first;
        const second = right(message);
        return first === undefined && second !== decisive ? undefined : second;
      };
    }
    case 'not':
      return negate(compileCondition(filter.operand, parameters));
    case 'comparison':
      return whenKnown(value(filter.left), value(filter.right), COMPARISONS[filter.operator]);
    case 'exists': {
      const read = compileReference(filter.operand, parameters);
      return (message) => read(message) !== undefined;
    }
    case 'null': {
      const read = compileReference(filter.operand, parameters);
      const { negated } = filter;
      return (message) => (read(message) == null) !== negated;
    }
    case 'in':
    case 'like': {
      const test =
        filter.kind === 'in'
          ? isAmong(value(filter.operand), filter.list.map(value))
          : whenKnown(value(filter.operand), compilePattern(filter, parameters), (text, like) => like(asText(text)));
      return filter.negated ? negate(test) : test;
    }
  }
}

function negate(test: Evaluator<boolean>): Evaluator<boolean> {
  return (message) => {
    const result = test(message);
    return result === undefined ? undefined : !result;
  };
}

function whenKnown<Right, Result>(
  left: Evaluator,
  right: Evaluator<Right>,
  combine: (left: unknown, right: Right) => Result,
): Evaluator<Result> {
  return (message) => {
    const first = left(message);
    if (first === undefined) return undefined;
    const second = right(message);
    return second === undefined ? undefined : combine(first, second);
  };
}

function isAmong(operand: Evaluator, list: readonly Evaluator[]): Evaluator<boolean> {
  return (message) => {
    const wanted = operand(message);
    if (wanted === undefined) return undefined;
    let result: false | undefined = false;
    for (const item of list) {
      const candidate = item(message);
      if (candidate === undefined) result = undefined;
      else if (equals(wanted, candidate)) return true;
    }
    return result;
  };
}

function compilePattern(
  { pattern, escape }: Extract<Filter, { kind: 'like' }>,
  parameters: FilterParameters,
): Evaluator<(text: string) => boolean> {
  const escapeValue = escape ? compileValue(escape, parameters) : (): null => null;
  let last: { pattern: unknown; escape: unknown; like: (text: string) => boolean } | undefined;
  return whenKnown(compileValue(pattern, parameters), escapeValue, (text, character) => {
    if (!last || last.pattern !== text || last.escape !== character) {
      const like = compileLike(asText(text), character === null ? undefined : asText(character));
      last = { pattern: text, escape: character, like };
    }
    return last.like;
  });
}

function compileValue(expression: Expression, parameters: FilterParameters): Evaluator {
  switch (expression.kind) {
    case 'constant': {
      const value = expression.value ?? undefined;
      return () => value;
    }
    case 'parameter': {
      const key = findKey(parameters, expression.name);
      if (key === undefined) throw evaluationError(`${expression.name} has no value; give it one, or write a constant`);
      const value = toOperand(parameters[key]);
      return () => value;
    }
    case 'newid':
      return () => randomUUID();
    case 'sign': {
      const factor = expression.operator === '-' ? -1n : 1n;
      return whenKnown(compileValue(expression.operand, parameters), () => factor, ARITHMETIC['*']);
    }
    case 'arithmetic': {
      const { left, right, operator } = expression;
      return whenKnown(compileValue(left, parameters), compileValue(right, parameters), ARITHMETIC[operator]);
    }
    default: {
      const read = compileReference(expression, parameters);
      return (message) => toOperand(read(message));
    }
  }
}

/** Gives the value as it is stored, so that null and absent differ. */
function compileReference(reference: Reference, parameters: FilterParameters): Evaluator {
  if (reference.kind === 'sys') return ({ sys }) => sys[reference.name];
  if (reference.kind === 'user') return ({ user }) => readProperty(user, reference.name);
  return whenKnown(
    compileValue(reference.name, parameters),
    ({ user }) => user,
    (name, user) => readProperty(user, asText(name)),
  );
}

function readProperty(properties: FilterInput['user'], name: string): unknown {
  const key = findKey(properties, name);
  return key === undefined ? undefined : properties[key];
}

function findKey(record: Readonly<Record<string, unknown>>, name: string): string | undefined {
  if (Object.hasOwn(record, name)) return name;
  return Object.keys(record).find((key) => key.length === name.length && key.toLowerCase() === name.toLowerCase());
}

function asText(value: unknown): string {
  if (typeof value === 'string') return value;
  throw evaluationError(`it needs a string and got ${typeName(value)}`);
}

function compileStatement(statement: Statement, parameters: FilterParameters): (message: FilterInput) => FilterInput {
  if (statement.kind === 'remove') {
    return ({ sys, user }) => {
      const removed = findKey(user, statement.name);
      return { sys, user: Object.fromEntries(Object.entries(user).filter(([key]) => key !== removed)) };
    };
  }
  const { target } = statement;
  const evaluate = compileValue(statement.value, parameters);
  return (message) => {
    const { sys, user } = message;
    const value = evaluate(message);
    if (target.kind === 'sys') return { sys: { ...sys, [target.name]: toSystemValue(target.name, value) }, user };
    const key = findKey(user, target.name) ?? target.name;
    return { sys, user: { ...user, [key]: toUserValue(user[key], value) } };
  };
}

function toUserValue(existing: unknown, value: unknown): unknown {
  if (existing instanceof Date && typeof value === 'string') return toDate(value);
  return typeof value === 'bigint' && Number.isSafeInteger(Number(value)) ? Number(value) : (value ?? null);
}

function toSystemValue(name: SystemProperty, value: unknown): unknown {
  if (value === undefined) return undefined;
  if (name === 'ScheduledEnqueueTimeUtc') return value instanceof Date ? value : toDate(asText(value));
  if (name === 'TimeToLive') return isNumeric(value) ? Number(value) : toTimeSpan(asText(value));
  return name === 'ForcePersistence' ? equals(value, true) : asText(value);
}

function toDate(text: string): Date {
  const date = new Date(text);
  if (Number.isNaN(date.getTime())) throw evaluationError('it needs a date, such as 2030-01-31T12:00:00Z');
  return date;
}

function toTimeSpan(text: string): number {
  try {
    return parseDuration(text);
  } catch {
    throw evaluationError('it needs a time span, such as 00:05:00');
  }
}
