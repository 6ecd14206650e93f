import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { formatDuration, formatIsoDuration, parseDuration, parseIsoDuration } from '../../lib/units/duration.js';
import { formatSize, parseSize } from '../../lib/units/size.js';

const FOREVER = 'P10675199DT2H48M5.4775807S';

describe('durations', () => {
  it.each([
    [300_000, [300_000, '300000', '5m', '5 min', ' 5 Minutes\r\n', 'PT5M', 'pt300s', '00:05:00', '0:05:00']],
    [5_400_000, ['1h30m', '1h 30m', '1H30M', '1.5h', 'PT1H30M', '01:30:00']],
    [86_400_000, ['1d', '24h', 'P1D', 'P0Y0M1D', '1.00:00:00']],
    [1_209_600_000, ['2w', 'P2W', '14 days']],
    [1100, ['1.1s', '1100ms', '1s100ms', 'PT1.1S', '00:00:01.1000000']],
    [0, [0, '0', '0s', 'PT0S']],
    [Infinity, [Infinity, 'forever', FOREVER, 'P10675199DT2H48M5.477539S', 'P10675199D', '10675199.02:48:05.4775807']],
  ])('reads %d from every spelling', (ms, spellings) => {
    expect(spellings.map(parseDuration)).toEqual(spellings.map(() => ms));
  });

  it.each([
    ['P5M', 'PT5M'],
    ['P1Y', 'P365D'],
    ['5M', 'minutes or months'],
    ['2 months', 'Use days'],
    ['05:00', 'hours, minutes and seconds'],
    ['24:00:00', '24h or 24d'],
    ['30m1h', 'large to small'],
    ['1h30', 'not a duration'],
    ['1,5h', 'not a duration'],
    ['-5s', 'not a duration'],
    ['', 'not a duration'],
    ['PT', 'ISO 8601'],
    [-1, 'zero or more'],
    [NaN, 'zero or more'],
    ['1'.repeat(1e6), 'not a duration'],
  ])('refuses a wrong or ambiguous one with its cure (%#)', (value, cure) => {
    expect(() => parseDuration(value)).toThrow(
      expect.objectContaining({ code: 'INVALID_VALUE', message: expect.stringContaining(cure) }),
    );
  });

  it('writes days and smaller units', () => {
    const amounts = [0, 500, 10_000, 60_000, 90_500, 5_400_000, 400 * 86_400_000, Infinity];
    expect(amounts.map(formatIsoDuration).join(' ')).toBe(`PT0S PT0.5S PT10S PT1M PT1M30.5S PT1H30M P400D ${FOREVER}`);
    expect(amounts.map(formatDuration).join(' ')).toBe('0s 500ms 10s 1m 1m30.5s 1h30m 400d forever');
  });

  it('reads back what it writes', () => {
    fc.assert(
      fc.property(fc.integer({ min: 0, max: 9e14 }), (ms) => {
        expect(parseIsoDuration(formatIsoDuration(ms))).toBe(ms);
        expect(parseDuration(formatDuration(ms))).toBe(ms);
      }),
      { numRuns: 1000 },
    );
  });

  it('gives a duration or a coded error for any text', () => {
    const pieces = fc.constantFrom(...'0 1 59 . : P T M D S h m s ms - e , W'.split(' '), ' ');
    const outcome = (text) => {
      try {
        return parseDuration(text) >= 0;
      } catch (error) {
        return error.code === 'INVALID_VALUE';
      }
    };
    fc.assert(fc.property(fc.string({ unit: pieces, maxLength: 8 }), outcome), { numRuns: 1000 });
  });
});

describe('sizes', () => {
  it.each([2048, '2048', '2GB', '2 gb', '2GiB', '2G', '2Gi', '2048MB', '2097152KB'])('reads %j as 2048 MB', (size) => {
    expect(parseSize(size, 'MB')).toBe(2048);
  });

  it.each(['2,048', '-1', 'big', '', '2 GB each', NaN])('refuses %j', (size) => {
    expect(() => parseSize(size, 'MB')).toThrow('not a size');
  });

  it('reads back what it writes', () => {
    expect(formatSize(5120, 'MB')).toBe('5GB');
    fc.assert(
      fc.property(fc.nat(5000), fc.nat(2), fc.constantFrom('B', 'KB', 'MB', 'GB'), (count, power, unit) => {
        expect(parseSize(formatSize(count * 1024 ** power, unit), unit)).toBe(count * 1024 ** power);
      }),
    );
  });
});
