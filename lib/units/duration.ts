import { ServiceBusBinderError } from '../errors/errors.js';

/** Milliseconds, or text such as `5m`, `5 min`, `1h30m`, `PT5M`, `00:05:00` or `forever`. */
export type Duration = number | string;

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const WEEK = 7 * DAY;

/** .NET's largest time span, which is how the service spells "forever". */
const ISO_FOREVER = 'P10675199DT2H48M5.4775807S';
/** Clients round that value in several ways, all of which lie above this. */
const NEARLY_FOREVER = 10_675_000 * DAY;
const MAX_TEXT_LENGTH = 100;

const UNITS = new Map(
  Object.entries({
    'ms msec msecs milli millis millisecond milliseconds': 1,
    's sec secs second seconds': SECOND,
    'm min mins minute minutes': MINUTE,
    'h hr hrs hour hours': HOUR,
    'd day days': DAY,
    'w wk wks week weeks': WEEK,
  }).flatMap(([names, size]) => names.split(' ').map((name) => [name, size] as const)),
);

const AMOUNT = String.raw`(\d+(?:\.\d+)?|\.\d+)`;
const BARE_NUMBER = new RegExp(`^${AMOUNT}$`);
const TERM = new RegExp(String.raw`${AMOUNT}\s*([a-z]+)\s*`, 'giy');
const CLOCK = /^(?:(\d+)\.)?(\d+):([0-5]?\d):([0-5]?\d(?:\.\d+)?)$/;
const isoTerm = (letter: string): string => `(?:${AMOUNT}${letter})?`;
const ISO = new RegExp(
  `^P(?!$)${['Y', 'M', 'W', 'D'].map(isoTerm).join('')}(?:T(?!$)${['H', 'M', 'S'].map(isoTerm).join('')})?$`,
  'i',
);

/** Reads any form of duration as milliseconds. "Forever" is `Infinity`. */
export function parseDuration(value: Duration): number {
  if (typeof value === 'number') {
    if (value >= 0) return settle(value);
    throw invalid('A duration is a number of milliseconds, zero or more.');
  }
  if (typeof value !== 'string' || value.length > MAX_TEXT_LENGTH) throw unreadable();
  const text = value.trim();
  if (BARE_NUMBER.test(text)) return settle(Number(text));
  if (/^(forever|never|infinite|infinity)$/i.test(text)) return Infinity;
  if (/^P/i.test(text)) return parseIsoDuration(text);
  return text.includes(':') ? parseClock(text) : parseTerms(text);
}

/** Whether a duration is a number with no unit. */
export function lacksUnit(value: Duration): boolean {
  return typeof value === 'number' ? Number.isFinite(value) : BARE_NUMBER.test(value.trim());
}

/** Reads an ISO 8601 duration as milliseconds. The service's "forever" is `Infinity`. */
export function parseIsoDuration(text: string): number {
  const match = ISO.exec(text);
  if (!match) throw invalid('This is not an ISO 8601 duration. Write one such as PT30S, PT5M or P1DT12H.');
  const [, years, months, ...amounts] = match;
  if (Number(months) > 0) {
    throw invalid(`${text} counts months, which have no fixed length. For minutes write PT${months}M; else use days.`);
  }
  if (Number(years) > 0) throw invalid(`${text} counts years, which have no fixed length. Use days, such as P365D.`);
  return sum(amounts, [WEEK, DAY, HOUR, MINUTE, SECOND]);
}

/** Writes milliseconds in ISO 8601, in days and smaller units, as the service does. */
export function formatIsoDuration(ms: number): string {
  if (ms >= NEARLY_FOREVER) return ISO_FOREVER;
  const { days, hours, minutes, rest } = split(ms);
  const time = term(hours, 'H') + term(minutes, 'M') + (rest > 0 ? `${decimal(rest / SECOND, 7)}S` : '');
  if (time === '') return days > 0 ? `P${days}D` : 'PT0S';
  return `P${term(days, 'D')}T${time}`;
}

/** Writes milliseconds for people, such as `5m` or `1h30m`. */
export function formatDuration(ms: number): string {
  if (ms >= NEARLY_FOREVER) return 'forever';
  const { days, hours, minutes, rest } = split(ms);
  const seconds = rest >= SECOND ? `${decimal(rest / SECOND, 7)}s` : term(rest, 'ms');
  return term(days, 'd') + term(hours, 'h') + term(minutes, 'm') + seconds || '0s';
}

function parseClock(text: string): number {
  const match = CLOCK.exec(text);
  if (!match) throw invalid('A duration with colons needs hours, minutes and seconds, such as 00:05:00. Or write 5m.');
  const hours = Number(match[2]);
  if (hours > 23) {
    throw invalid(`${text} is ambiguous: .NET reads hours above 23 as days. Write ${hours}h or ${hours}d.`);
  }
  return sum(match.slice(1), [DAY, HOUR, MINUTE, SECOND]);
}

function parseTerms(text: string): number {
  const terms = [...text.matchAll(TERM)];
  if (terms.length === 0 || terms.map(([whole]) => whole).join('') !== text) throw unreadable();
  const amounts = terms.map(([, amount]) => amount);
  if (terms.length === 1 && terms[0]?.[2] === 'M') {
    throw invalid(`${text} could mean minutes or months. Write ${amounts[0]}m for minutes; else use days.`);
  }
  const sizes = terms.map(([, , unit = '']) => unitSize(unit));
  if (sizes.some((size, index) => size >= (sizes[index - 1] ?? Infinity))) {
    throw invalid('Write each unit of a duration once, from large to small, such as 1h30m.');
  }
  return sum(amounts, sizes);
}

function unitSize(unit: string): number {
  const size = UNITS.get(unit.toLowerCase());
  if (size !== undefined) return size;
  if (!/^(mo|months?|y|yrs?|years?)$/i.test(unit)) throw unreadable();
  throw invalid('Months and years have no fixed length. Use days, such as 30d.');
}

function sum(amounts: readonly (string | undefined)[], sizes: readonly number[]): number {
  return settle(sizes.reduce((total, size, index) => total + Number(amounts[index] ?? 0) * size, 0));
}

/** Rounds to the service's tick of 100 ns, so that `1.1s` and `1100ms` are equal. */
function settle(ms: number): number {
  if (ms >= NEARLY_FOREVER) return Infinity;
  return Number.isInteger(ms) ? ms : Number(ms.toFixed(4));
}

function split(ms: number): { days: number; hours: number; minutes: number; rest: number } {
  return {
    days: Math.floor(ms / DAY),
    hours: Math.floor((ms % DAY) / HOUR),
    minutes: Math.floor((ms % HOUR) / MINUTE),
    rest: settle(ms % MINUTE),
  };
}

function term(amount: number, unit: string): string {
  return amount > 0 ? `${amount}${unit}` : '';
}

function decimal(amount: number, digits: number): string {
  return amount.toFixed(digits).replace(/\.?0+$/, '');
}

// Text that was not understood is not quoted: it may be a secret that was pasted in the wrong place.
function unreadable(): ServiceBusBinderError {
  return invalid('This is not a duration. Write one such as 500ms, 30s, 5m, 1h30m, 7d, PT5M or 00:05:00.');
}

function invalid(message: string): ServiceBusBinderError {
  return new ServiceBusBinderError('INVALID_VALUE', message);
}
