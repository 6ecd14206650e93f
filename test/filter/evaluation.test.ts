import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { compileAction, compileFilter, type FilterInput } from '../../lib/filter/evaluate.js';
import { parseSqlAction, parseSqlFilter } from '../../lib/filter/parse.js';

const message: FilterInput = Object.freeze({
  sys: Object.freeze({ Label: 'order', TimeToLive: 60_000, EnqueuedTimeUtc: new Date(5000) }),
  user: Object.freeze({
    Region: 'EU',
    count: 7,
    price: 2.5,
    id: 9007199254740993n,
    urgent: true,
    nothing: null,
    placed: new Date(2000),
    bytes: Buffer.from('ab'),
  }),
});

const matches = (sql: string, input = message, parameters = {}) =>
  compileFilter(parseSqlFilter(sql), parameters)(input);
const act = (sql: string) => compileAction(parseSqlAction(sql))(message);

function truth(sql: string) {
  if (matches(sql)) return 'true';
  return matches(`NOT (${sql})`) ? 'false' : 'unknown';
}

describe('a filter', () => {
  it('has three truth values', () => {
    const operands = ['count = 7', 'count = 8', 'absent = 1'];
    const table = (operator: string) =>
      operands.map((a) => operands.map((b) => truth(`${a} ${operator} ${b}`)).join(' '));
    expect(table('AND')).toEqual(['true false unknown', 'false false false', 'unknown false unknown']);
    expect(table('OR')).toEqual(['true true true', 'true false unknown', 'true unknown unknown']);
  });

  it.each([
    ["REGION = 'EU' AND sys.label = 'order'", 'true'],
    ["region = 'eu'", 'false'],
    ["region + '-1' = 'EU-1' AND p('reg' + 'ion') = 'EU'", 'true'],
    ['count / 2 = 3 AND count / 2.0 = 3.5 AND -count % 4 = -3 AND count * 2 - 1 = 13', 'true'],
    [
      'price * 2 = 5 AND price + 1 > 3 AND price - 1 < 2 AND price % 2 = 0.5 AND +price >= 2.5 AND count <= 7.0',
      'true',
    ],
    ['id = 9007199254740993 AND id > 9007199254740992', 'true'],
    ['urgent = TRUE AND urgent <> FALSE AND bytes = bytes AND placed = placed', 'true'],
    ['sys.EnqueuedTimeUtc - placed = 3000 AND placed + sys.TimeToLive > sys.EnqueuedTimeUtc', 'true'],
    ['EXISTS(nothing) AND nothing IS NULL AND absent IS NULL AND count IS NOT NULL', 'true'],
    ['EXISTS(constructor) OR EXISTS([__proto__]) OR EXISTS(sys.To)', 'false'],
    ['nothing = NULL', 'unknown'],
    ['-absent + 1 > 0', 'unknown'],
    ["sys.To = 'x'", 'unknown'],
    ['count IN (1, absent, 7.0)', 'true'],
    ['count IN (1, absent)', 'unknown'],
    ['count NOT IN (1, 2)', 'true'],
    ['absent NOT IN (1)', 'unknown'],
    ["absent NOT LIKE '%'", 'unknown'],
    ["'100%' LIKE '100!%' ESCAPE '!' AND '1000' NOT LIKE '100!%' ESCAPE '!'", 'true'],
    ['newid() = newid()', 'false'],
  ])('%s is %s', (sql, expected) => {
    expect(truth(sql)).toBe(expected);
  });

  it.each([
    ["count = '7'", 'a number and a string'],
    ["region < 'F'", 'a string and a string'],
    ['placed * bytes = 1', 'a date and bytes'],
    ["count LIKE '7'", 'needs a string'],
    ['count / 0 = 1', 'divides by zero'],
    ["region LIKE 'E' ESCAPE region", 'one character'],
  ])('%s cannot be evaluated', (sql, reason) => {
    const filter = compileFilter(parseSqlFilter(sql));
    expect(() => filter(message)).toThrow(
      expect.objectContaining({ code: 'INVALID_FILTER', message: expect.stringContaining(reason) }),
    );
  });

  it('takes parameters, and misses one before any message arrives', () => {
    expect(matches('count > @Least AND placed < @now', message, { '@least': 6, '@now': new Date(2001) })).toBe(true);
    expect(() => compileFilter(parseSqlFilter('count > @least'))).toThrow('@least has no value');
  });
});

describe('LIKE', () => {
  it('agrees with a regular expression, with a pattern that changes from message to message', () => {
    const like = compileFilter(parseSqlFilter("text LIKE pattern ESCAPE '!'"));
    const sources = { a: 'a', '.': '\\.', '😀': '😀', '%': '.*', _: '.', '!%': '%', '!_': '_', '!!': '!' };
    const texts = fc.string({ unit: fc.constantFrom('a', 'a', 'a', '.', '😀', '\n', '%', '_', '!'), maxLength: 5 });
    const patterns = fc.array(fc.constantFrom(...Object.entries(sources), ['%', '.*'], ['%', '.*']), { maxLength: 5 });
    fc.assert(
      fc.property(texts, patterns, (text, parts) => {
        const expected = new RegExp(`^${parts.map(([, source]) => source).join('')}$`, 'su').test(text);
        return like({ sys: {}, user: { text, pattern: parts.map(([part]) => part).join('') } }) === expected;
      }),
      { numRuns: 5000 },
    );
  });

  it('answers for a pattern that would keep a backtracking matcher busy for ever', () => {
    expect(matches(`text LIKE '${'%a'.repeat(400)}%b'`, { sys: {}, user: { text: 'a'.repeat(32_000) } })).toBe(false);
  });
});

describe('an action', () => {
  it('sets and removes properties of a copy, in order and in any letter case', () => {
    const { user } = act('SET COUNT = count + 1; set double = count * 2 REMOVE region; REMOVE absent; SET id = id + 1');
    const { Region: _removed, ...kept } = message.user;
    expect(user).toEqual({ ...kept, count: 8, double: 16, id: 9007199254740994n });
  });

  it('converts text to the type that the property has', () => {
    const { sys, user } = act(
      "SET placed = '2030-01-31T12:00:00Z'; SET sys.TimeToLive = '00:05:00'; SET sys.ScheduledEnqueueTimeUtc = placed",
    );
    expect(user.placed).toEqual(new Date('2030-01-31T12:00:00Z'));
    expect(sys).toMatchObject({ TimeToLive: 300_000, ScheduledEnqueueTimeUtc: user.placed });
  });

  it('sets null for what is unknown', () => {
    const { sys, user } = act('SET count = absent + 1; SET sys.Label = absent');
    expect([user.count, sys.Label]).toEqual([null, undefined]);
  });

  it.each(['SET sys.Label = 1', "SET placed = 'soon'", "SET sys.TimeToLive = 'soon'"])('%s fails', (sql) => {
    expect(() => act(sql)).toThrow(expect.objectContaining({ code: 'INVALID_FILTER' }));
  });
});
