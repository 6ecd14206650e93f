import { ServiceBusBinderError } from '../errors/errors.js';

/** The service's limit on one filter or action. */
export const MAX_SQL_LENGTH = 1024;

export interface Dialect {
  /** What errors call the text. */
  readonly noun: string;
  readonly jms: boolean;
  readonly maxLength: number;
  readonly maxNesting: number;
  readonly keywords: ReadonlySet<string>;
}

const KEYWORDS = ['AND', 'OR', 'NOT', 'IS', 'NULL', 'TRUE', 'FALSE', 'IN', 'LIKE', 'ESCAPE'];

export const SQL_FILTER: Dialect = {
  noun: 'SQL filter',
  jms: false,
  maxLength: MAX_SQL_LENGTH,
  maxNesting: 100,
  keywords: new Set([...KEYWORDS, 'EXISTS']),
};

export const SQL_ACTION: Dialect = { ...SQL_FILTER, noun: 'SQL action' };

// Translation drops white space and adds parentheses, so a selector may be longer than SQL but not as deep.
export const SELECTOR: Dialect = {
  noun: 'selector',
  jms: true,
  maxLength: 4096,
  maxNesting: 32,
  keywords: new Set([...KEYWORDS, 'BETWEEN']),
};

/** `offset` counts from 0; people count from 1. */
export function invalidFilter(dialect: Dialect, offset: number, reason: string): ServiceBusBinderError {
  return new ServiceBusBinderError('INVALID_FILTER', `Invalid ${dialect.noun} at position ${offset + 1}: ${reason}.`);
}

export function evaluationError(reason: string): ServiceBusBinderError {
  return new ServiceBusBinderError('INVALID_FILTER', `The rule cannot be evaluated: ${reason}.`);
}
