import { ServiceBusBinderError } from '../errors/errors.js';

/** A number in the unit of its setting, or text such as `2048`, `2GB` or `512 KiB`. */
export type Size = number | string;

/** The service counts in powers of 1,024, so `1GB` and `1GiB` are both 1,024 MB. */
export type SizeUnit = 'B' | 'KB' | 'MB' | 'GB';

const PREFIXES = 'BKMG';
const SIZE = /^(\d{1,15}(?:\.\d{1,15})?) ?(b|[kmg](?:i?b|i)?)?$/i;

/** Reads a size as a number of `unit`s. A bare number is in that unit already. */
export function parseSize(value: Size, unit: SizeUnit): number {
  const match = typeof value !== 'object' && SIZE.exec(String(value).trim());
  if (!match) {
    throw new ServiceBusBinderError(
      'INVALID_VALUE',
      `This is not a size. Write a number of ${unit}, or a number with its unit, such as 256KB or 2GB.`,
    );
  }
  return Number(match[1]) * 1024 ** (power(match[2] ?? unit) - power(unit));
}

/** Writes a number of `unit`s for people, in the largest unit that keeps it whole. */
export function formatSize(amount: number, unit: SizeUnit): string {
  const larger = PREFIXES[power(unit) + 1];
  if (larger === undefined || amount === 0 || amount % 1024 !== 0) return `${amount}${unit}`;
  return formatSize(amount / 1024, `${larger}B` as SizeUnit);
}

function power(unit: string): number {
  return PREFIXES.indexOf(unit.charAt(0).toUpperCase());
}
