import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { type Expression, type Filter, type Reference, SYSTEM_PROPERTIES } from '../../lib/filter/ast.js';
import { compileFilter } from '../../lib/filter/evaluate.js';
import { SELECTOR } from '../../lib/filter/dialect.js';
import { parseSqlAction, parseSqlFilter } from '../../lib/filter/parse.js';
import { Parser } from '../../lib/filter/parser.js';
import { printSqlFilter } from '../../lib/filter/print.js';
import { translateSelector } from '../../lib/filter/selector.js';

function refusal(position: number, reason: string) {
  return expect.objectContaining({
    code: 'INVALID_FILTER',
    message: expect.stringMatching(new RegExp(`at position ${position}: .*${reason}`)),
  });
}

describe('a selector', () => {
  // Rule names derive from these translations: changing one renames rules that are deployed.
  it.each([
    ["region='EU'", "region = 'EU'"],
    ["\r\n region\t=  'it''s'\r\n", "region = 'it''s'"],
    ['false', '1 = 0'],
    ['urgent and not test', 'urgent = TRUE AND (NOT (test = TRUE))'],
    ['a = 1 or b != 2 and c <= 3 and d > 4', 'a = 1 OR (b <> 2 AND c <= 3 AND d > 4)'],
    ['((a = 1) or (b = 2)) and c = 3', '(a = 1 OR b = 2) AND c = 3'],
    ['age between 15 and 19', 'age >= 15 AND age <= 19'],
    ['age not between 15 and 19 and ok', '(age < 15 OR age > 19) AND ok = TRUE'],
    ["country not in ('UK','US')", "country NOT IN ('UK', 'US')"],
    ["code not like '\\_%' escape '\\'", "code NOT LIKE '\\_%' ESCAPE '\\'"],
    ['a is null or b is not null', 'a IS NULL OR b IS NOT NULL'],
    ['-a*(b+2)/3-(c-1)%2>=+4', '-a * (b + 2) / 3 - (c - 1) % 2 >= 4'],
    ['a - -1 = - -1', 'a - -1 = -(-1)'],
    ['a in (0x1F, 017, 57L, 0, -9223372036854775808)', 'a IN (31, 15, 57, 0, -9223372036854775808)'],
    [
      'a in (7., .5, 7E3, -57.9e-2, 2d, 1.5f, 1e21, 1e-7)',
      'a IN (7.0, 0.5, 7000.0, -0.579, 2.0, 1.5, 1.0E+21, 1.0E-7)',
    ],
    ["JMSType = 'car' and JMSMessageID = 'm'", "sys.Label = 'car' AND sys.MessageId = 'm'"],
    ["JMSCorrelationID like 'c%' or JMSXGroupID is null", "sys.CorrelationId LIKE 'c%' OR sys.SessionId IS NULL"],
    ['$a + _b + größe + exists + user + p = 1', '[$a] + [_b] + [größe] + [exists] + [user] + [p] = 1'],
  ])('%j becomes %s', (selector, sql) => {
    expect(translateSelector(selector)).toBe(sql);
    expect(parseSqlFilter(sql)).toEqual(new Parser(selector, SELECTOR).filter());
  });

  it.each([
    ['a = 1 AND JMSPriority > 4', 11, 'no counterpart'],
    ['JMSTimestamp > 0', 1, 'no counterpart'],
    ["JMSDeliveryMode = 'PERSISTENT'", 1, 'no counterpart'],
    ['color = 1 OR Color = 2', 14, 'ignores case'],
    ['region = "EU"', 10, 'single quotes'],
    ['region = ‘EU’', 10, 'plain single quotes'],
    ["region = 'it''s", 10, 'never closed'],
    ["region == 'EU'", 8, 'one sign'],
    ['a && b', 3, 'write AND'],
    ["order.region = 'EU'", 1, 'never the body'],
    ["event-type = 'created'", 1, 'a hyphen subtracts'],
    ['a <> NULL', 6, 'IS NOT NULL'],
    ["name > 'M'", 1, 'only numbers have an order'],
    ["name BETWEEN 'a' AND 'b'", 1, 'only numbers have an order'],
    ['JMSType = 1', 1, 'text with number'],
    ["a IN ('x', 1)", 1, 'one type'],
    ["a + '1' = 2", 1, 'needs numbers'],
    ['-TRUE = 1', 1, 'needs a number'],
    ['a LIKE b', 1, 'single quotes'],
    ["a LIKE 'x' ESCAPE '!!'", 19, 'one character'],
    ["a LIKE 'x!' ESCAPE '!'", 20, 'ends with its escape'],
    ['(a > 1) = TRUE', 1, 'a condition, not a value'],
    ['a + 1', 1, 'a value, not a condition'],
    ["upper(a) = 'X'", 1, 'no functions'],
    ['a = 089', 5, 'not a number'],
    ['a = 9223372036854775808', 5, '64 bits'],
    ['a = @b', 5, 'expected a name or a value'],
    ['a = 1 AND ', 10, 'found the end'],
    ['a NOT 1', 7, 'IN, LIKE or BETWEEN'],
    ["a = 'x\0'", 7, 'control character'],
    [`${'('.repeat(33)}a${')'.repeat(33)}`, 33, '32 levels'],
    [`a = '${'x'.repeat(5000)}'`, 4097, 'limit is 4096'],
  ])('%#: is refused at its place, with the cure', (selector, position, reason) => {
    expect(() => translateSelector(selector)).toThrow(refusal(position, reason));
  });

  it('is refused at the condition that takes its SQL past 1,024 characters', () => {
    const selector = (padding: number) => `a = '${'x'.repeat(padding)}' or b between 1 and 2`;
    expect(translateSelector(selector(995))).toHaveLength(1024);
    expect(() => translateSelector(selector(996))).toThrow(refusal(1007, '1025 characters'));
    expect(() => translateSelector(selector(1020))).toThrow(refusal(1, 'split it'));
  });

  it('at its deepest still gives SQL that parses', () => {
    const selector = `${'a OR b AND ('.repeat(32)}c BETWEEN 1 AND 2${')'.repeat(32)}`;
    expect(parseSqlFilter(translateSelector(selector))).toEqual(new Parser(selector, SELECTOR).filter());
  });
});

describe('SQL', () => {
  it.each([
    ['SYS.label != user."a""b"', 'sys.Label <> [a"b]'],
    ["not exists(p('a')) or [x]]y] = @limit", "(NOT (EXISTS(property('a')))) OR [x]]y] = @limit"],
    ['a = NEWID() and b = null and c = 010', 'a = newid() AND b = NULL AND c = 10'],
  ])('%s is printed as %s', (sql, printed) => {
    expect(printSqlFilter(parseSqlFilter(sql))).toBe(printed);
  });

  it.each([
    ['', 1, 'found the end'],
    ['urgent', 1, 'not a condition'],
    ['a BETWEEN 1 AND 2', 3, 'no BETWEEN'],
    ["sys.Subject = 'x'", 5, 'sys.Label'],
    ["sys.Colour = 'x'", 5, 'no such system property'],
    ["order.region = 'x'", 1, 'brackets'],
    ['_a = 1', 1, 'brackets'],
    ['[] = 1', 1, 'expected a name'],
    ['len(a) = 1', 1, 'no such function'],
    ['1 IS NULL', 1, 'only a property'],
    ['a LIKE 1', 8, 'take text'],
    ['a = 1L', 5, 'not a number'],
    ['a = 1e999', 5, '64 bits'],
    ['a = 1 b = 2', 7, 'an operator or the end'],
    ['(a = 1', 7, 'expected \\)'],
    ['('.repeat(1024), 101, '100 levels'],
    ['-'.repeat(1024), 101, '100 levels'],
    ['NOT '.repeat(256), 401, '100 levels'],
    [`a = '${'x'.repeat(1019)}'`, 1025, 'limit is 1024'],
  ])('%#: a filter is refused at its place, with the cure', (sql, position, reason) => {
    expect(() => parseSqlFilter(sql)).toThrow(refusal(position, reason));
  });

  it.each([
    ['', 1, 'SET or REMOVE'],
    ['SET a = 1, b = 2', 10, 'SET or REMOVE'],
    ['SET a 1', 7, 'expected ='],
    ['REMOVE sys.Label', 8, 'cannot be removed'],
    ['SET sys.SequenceNumber = 1', 5, 'only the service'],
    ['REMOVE a;'.repeat(33), 289, 'at most 32'],
  ])('%#: an action is refused at its place, with the cure', (sql, position, reason) => {
    expect(() => parseSqlAction(sql)).toThrow(refusal(position, reason));
  });
});

describe('any filter', () => {
  const pieces = [
    "'",
    '"',
    '[',
    ']',
    ' OR ',
    '1=1',
    '--',
    '%',
    '\\',
    '<',
    '&',
    '\n',
    'é',
    '😀',
    'sys',
    'and',
    '.',
    'a',
  ];
  const text = fc.string({ unit: fc.constantFrom(...pieces), minLength: 1, maxLength: 5 });
  const record = <T>(kind: string, fields: Record<string, fc.Arbitrary<unknown>> = {}) =>
    fc.record({ kind: fc.constant(kind), ...fields }) as fc.Arbitrary<unknown> as fc.Arbitrary<T>;
  const limits = { maxDepth: 3, depthSize: 'medium' } as const;
  const negated = fc.boolean();
  const constant = fc.oneof(
    text,
    fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
    fc.double({ noNaN: true, noDefaultInfinity: true }),
    fc.constantFrom(true, false, null, '', -0, 7),
  );
  const property = fc.oneof(
    record<Reference>('user', { name: text }),
    record<Reference>('sys', { name: fc.constantFrom(...SYSTEM_PROPERTIES) }),
  );
  const { value, filter } = fc.letrec<{ value: Expression; filter: Filter }>((tie) => ({
    value: fc.oneof(
      limits,
      record<Expression>('constant', { value: constant }),
      property,
      record<Expression>('parameter', { name: fc.constant('@limit') }),
      record<Expression>('newid'),
      record<Expression>('lookup', { name: tie('value') }),
      record<Expression>('sign', { operator: fc.constantFrom('+', '-'), operand: tie('value') }),
      {
        weight: 5,
        arbitrary: record<Expression>('arithmetic', {
          operator: fc.constantFrom('+', '-', '*', '/', '%'),
          left: tie('value'),
          right: tie('value'),
        }),
      },
    ),
    filter: fc.oneof(
      limits,
      record<Filter>('comparison', {
        operator: fc.constantFrom('=', '<>', '<', '<=', '>', '>='),
        left: tie('value'),
        right: tie('value'),
      }),
      record<Filter>('exists', { operand: property }),
      record<Filter>('null', { negated, operand: property }),
      record<Filter>('in', {
        negated,
        operand: property,
        list: fc.array(tie('value'), { minLength: 1, maxLength: 3 }),
      }),
      record<Filter>('like', {
        negated,
        operand: tie('value'),
        pattern: record('constant', { value: text }),
        escape: fc.constantFrom(undefined, { kind: 'constant', value: '!' }),
      }),
      record<Filter>('not', { operand: tie('filter') }),
      { weight: 2, arbitrary: record<Filter>('and', { left: tie('filter'), right: tie('filter') }) },
      { weight: 2, arbitrary: record<Filter>('or', { left: tie('filter'), right: tie('filter') }) },
    ),
  }));
  const comparison = record<Filter>('comparison', { operator: fc.constant('='), left: value, right: value });

  it('parses back to itself once printed', () => {
    fc.assert(
      fc.property(fc.oneof(filter, comparison), (tree) => {
        const sql = printSqlFilter(tree);
        fc.pre(sql.length <= 1024);
        expect(parseSqlFilter(sql)).toEqual(tree);
      }),
      { numRuns: 1000 },
    );
  });

  it('keeps names and strings as text', () => {
    fc.assert(
      fc.property(text, text, (name, wanted) => {
        const left = { kind: 'user', name } as const;
        const sql = printSqlFilter({
          kind: 'comparison',
          operator: '=',
          left,
          right: { kind: 'constant', value: wanted },
        });
        const matches = compileFilter(parseSqlFilter(sql));
        expect(matches({ sys: {}, user: { [name]: wanted } })).toBe(true);
        expect(matches({ sys: {}, user: { [name]: `${wanted}x` } })).toBe(false);
      }),
    );
  });

  it('is either read or refused with a position, whatever was typed', () => {
    const words = [
      ...pieces,
      ...'( ) , = <> - * NOT IN LIKE ESCAPE BETWEEN AND IS NULL TRUE b 0x 1e 7. @ p SET'.split(' '),
    ];
    const typed = fc.array(fc.constantFrom(...words), { maxLength: 8 }).map((parts) => parts.join(' '));
    const readers = [parseSqlFilter, parseSqlAction, translateSelector];
    fc.assert(
      fc.property(typed, fc.constantFrom(...readers), (source, read) => {
        try {
          read(source);
          return true;
        } catch (error) {
          return (
            Number(/^ServiceBusBinderError: Invalid .* at position (\d+)/.exec(String(error))?.[1]) <= source.length + 1
          );
        }
      }),
      { numRuns: 2000 },
    );
  });
});
