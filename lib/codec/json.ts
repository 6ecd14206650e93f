import { randomUUID } from 'node:crypto';
import { invalidMessage, undecodableBody } from './faults.js';

/** Arrays and objects inside one another. Validators recurse, so a deeper payload could exhaust their stack. */
export const MAX_JSON_DEPTH = 1000;

// Node 20's JSON has no way to read or write a number's digits, so they pass through it as marked strings.
const MARK = randomUUID();
const MARKED_STRING = new RegExp(`"${MARK}([^"]*)"`, 'g');
const ESCAPE_QUOTE_OR_LONG_INTEGER = /\\.|"|(?<![\d.eE+-])-?\d{16,}(?![\d.eE])/g;

/** Like `JSON.parse`, but integers beyond 2^53 are bigints, and errors quote nothing. */
export function parseJson(text: string): unknown {
  const value = parseOrRefuse(text);
  if (isOrdinary(value) || !hasLargeNumber(value, 0)) return value;
  return reviveIntegers(JSON.parse(markLargeIntegers(text)));
}

function parseOrRefuse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    if (text === '') throw undecodableBody('it is empty, which is not JSON; send null, or use another content type');
    const position = / JSON at position (\d+)(?: \(line \d+ column \d+\))?$/.exec(String(error))?.[1];
    const place = position ? ` at position ${position}` : '';
    throw undecodableBody(`it is not valid JSON${place}; mend the sender, or give the message its true content type`);
  }
}

export function tooDeepToDecode(): Error {
  return undecodableBody(`it nests more than ${MAX_JSON_DEPTH} levels deep; flatten it`);
}

/** Most values need no second look, and this test is small enough to be inlined in the loops below. */
function isOrdinary(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return typeof value === 'string' || typeof value === 'boolean' || value === null;
}

/** Takes a value that is not ordinary. Visits everything, because it also holds the value to the limits. */
function hasLargeNumber(value: unknown, depth: number): boolean {
  if (typeof value === 'number') {
    if (Number.isFinite(value)) return true;
    throw undecodableBody('it holds a number beyond 1.8e308; send that as a string');
  }
  if (depth === MAX_JSON_DEPTH) throw tooDeepToDecode();
  let found = false;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      if (!isOrdinary(value[index]) && hasLargeNumber(value[index], depth + 1)) found = true;
    }
    return found;
  }
  const record = value as Record<string, unknown>;
  for (const key in record) {
    const item = record[key];
    if (!isOrdinary(item) && Object.prototype.hasOwnProperty.call(record, key) && hasLargeNumber(item, depth + 1))
      found = true;
  }
  return found;
}

function markLargeIntegers(validJson: string): string {
  let inString = false;
  return validJson.replace(ESCAPE_QUOTE_OR_LONG_INTEGER, (token) => {
    if (token === '"') inString = !inString;
    return inString || token === '"' || Number.isSafeInteger(Number(token)) ? token : `"${MARK}${token}"`;
  });
}

function reviveIntegers(value: unknown): unknown {
  if (typeof value === 'string') return value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value;
  if (typeof value !== 'object' || value === null) return value;
  const container = value as Record<string, unknown>;
  for (const key of Object.keys(container)) container[key] = reviveIntegers(container[key]);
  return container;
}

/** Like `JSON.stringify`, but bigints go digit for digit, and what it would change or drop is refused. */
export function stringifyJson(payload: unknown): string {
  if (!needsOwnDigits(payload, '', 0)) return JSON.stringify(payload);
  return JSON.stringify(payload, markDigits).replace(MARKED_STRING, '$1');
}

function markDigits(this: Record<string, unknown>, key: string, value: unknown): unknown {
  // `value` has been through toJSON, which many applications put on BigInt.
  const integer = typeof this[key] === 'bigint' ? this[key] : value;
  if (typeof integer === 'bigint') return MARK + integer.toString();
  // With an exponent it arrives as the number that it was, not as a bigint.
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER ? MARK + value.toExponential() : value;
}

/** Visits everything, because it also refuses what JSON cannot carry. */
function needsOwnDigits(value: unknown, key: string | number, depth: number): boolean {
  if (typeof value === 'object' && value !== null) return objectNeedsOwnDigits(value, key, depth);
  if (isOrdinary(value)) return false;
  if (typeof value === 'number') {
    if (Number.isFinite(value)) return true;
    throw notJson('NaN or Infinity', 'null or a string');
  }
  if (typeof value === 'bigint') {
    if (Number.isFinite(Number(value))) return true;
    throw notJson('an integer beyond 1.8e308', 'a string');
  }
  if (value === undefined) throw notJson('undefined as the payload or in an array', 'null');
  throw notJson(`a ${typeof value}`, 'plain data');
}

function objectNeedsOwnDigits(value: { toJSON?: unknown }, key: string | number, depth: number): boolean {
  if (typeof value.toJSON !== 'function') return membersNeedOwnDigits(value, depth);
  if (value.toJSON === Date.prototype.toJSON || tagOf(value) === 'Date') {
    if (Number.isNaN(Number(value))) throw notJson('an invalid Date', 'a valid one or null');
    return false;
  }
  const replacement: unknown = value.toJSON(String(key));
  if (typeof replacement === 'object' && replacement !== null) return membersNeedOwnDigits(replacement, depth);
  const isLeftOut = replacement === undefined && depth > 0 && typeof key === 'string';
  return !isLeftOut && needsOwnDigits(replacement, key, depth);
}

function membersNeedOwnDigits(value: object, depth: number): boolean {
  if (depth === MAX_JSON_DEPTH) {
    throw invalidMessage(`the payload has a cycle, or nests more than ${MAX_JSON_DEPTH} levels deep; flatten it`);
  }
  let found = false;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      if (!isOrdinary(value[index]) && needsOwnDigits(value[index], index, depth + 1)) found = true;
    }
    return found;
  }
  if (value.constructor !== Object && tagOf(value) !== 'Object') {
    throw notJson(`an object of type ${tagOf(value)}`, 'a plain object, an array or a string');
  }
  for (const key in value) {
    if (!Object.prototype.hasOwnProperty.call(value, key)) continue;
    const item = (value as Record<string, unknown>)[key];
    if (!isOrdinary(item) && item !== undefined && needsOwnDigits(item, key, depth + 1)) found = true;
  }
  return found;
}

function tagOf(value: object): string {
  return Object.prototype.toString.call(value).slice('[object '.length, -1);
}

function notJson(what: string, substitute: string): Error {
  return invalidMessage(`JSON cannot carry ${what}; send ${substitute} instead`);
}
