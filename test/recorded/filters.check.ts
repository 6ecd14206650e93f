import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { compileAction, compileFilter } from '../../lib/filter/evaluate.js';
import { parseSqlAction, parseSqlFilter } from '../../lib/filter/parse.js';
import { printSqlFilter } from '../../lib/filter/print.js';
import { translateSelector } from '../../lib/filter/selector.js';

interface Vector {
  filter: string;
  properties: Record<string, unknown>;
  system?: Record<string, unknown>;
  matches: boolean;
  evidence: string;
  action?: string;
  propertiesAfter?: Record<string, unknown>;
}

const folder = process.env.RECORDED_DIR;
if (!folder) throw new Error('Set RECORDED_DIR to the folder that holds sql-filters.jsonl.');

const vectors = readFileSync(join(folder, 'sql-filters.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line) as Vector);

describe('recorded SQL filters', () => {
  it('are all there', () => {
    expect(vectors).toHaveLength(293);
  });

  it.each(vectors)('%$: $filter gives $matches', (vector) => {
    const message = { sys: vector.system ?? {}, user: vector.properties };
    const spellings = [vector.filter, printSqlFilter(parseSqlFilter(vector.filter))];
    if (vector.evidence === 'jms-analogue') spellings.push(translateSelector(vector.filter));

    for (const sql of spellings) expect(compileFilter(parseSqlFilter(sql))(message), sql).toBe(vector.matches);
    if (vector.action) {
      const { user } = compileAction(parseSqlAction(vector.action))(message);
      expect(user).toEqual({ ...vector.properties, ...vector.propertiesAfter });
    }
  });
});
