import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { afterAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { readConfigFile } from '../../lib/config/file.js';
import { CONNECTION, faultsOf, KEY } from './support.js';

const folder = mkdtempSync(join(tmpdir(), 'config-'));
afterAll(() => rmSync(folder, { recursive: true }));

function read(content) {
  const path = join(folder, 'service-bus.yaml');
  writeFileSync(path, content);
  return readConfigFile(path);
}

describe('a configuration file', () => {
  const settings = { provisioning: { mode: 'off' }, bindings: { orders: { group: '007' } } };
  const yaml = 'provisioning:\n  mode: off\nbindings:\n  orders:\n    group: 007\n';

  it.each([
    yaml,
    `\uFEFF${yaml.replaceAll('\n', '\r\n')}`,
    `port: 80\nserviceBus:\n${yaml.replace(/^/gm, '  ')}`,
    `base: &base { group: '007' }\nservice-bus:\n  provisioning: { mode: off }\n  bindings:\n    orders:\n      <<: *base\n`,
    JSON.stringify(settings),
    `\uFEFF${JSON.stringify({ serviceBus: settings }, null, '\t').replaceAll('\n', '\r\n')}`,
  ])('reads the same however it was saved (%#)', (content) => {
    expect(read(content)).toEqual(settings);
  });

  it.each([
    [`local: true\nconnectionString: "${CONNECTION}\n`, 'quote'],
    [`connectionString: ${CONNECTION}\nconnectionString: ${CONNECTION}\n`, 'Line 2, column 1: This key appears twice'],
    [`a:\n\tconnectionString: ${CONNECTION}\n`, 'tabs'],
    [`connectionString: *${KEY}\n`, 'alias'],
    [`connectionString: !${KEY} x\n`, 'in quotes'],
    [CONNECTION, 'no settings'],
    ['', 'no settings'],
    ['['.repeat(10_000) + ']'.repeat(10_000), 'nested too deeply'],
    [Buffer.from(`\uFEFF${yaml}`, 'utf16le'), 'not UTF-8'],
    ['#'.repeat(5 * 1024 * 1024), 'larger than 4MB'],
  ])('is refused with the cause and no secret (%#)', (content, cause) => {
    expect(() => read(content)).toThrow(cause);
    expect(() => read(content)).not.toThrow(KEY.slice(0, 12));
  });

  it('lets hundreds of bindings share one anchor', () => {
    const bindings = Array.from({ length: 300 }, (_, index) => `  b${index}: *queue\n`).join('');
    expect(read(`bindings:\n  a: &queue { entityType: queue }\n${bindings}`)).toHaveProperty(
      'bindings.b299.entityType',
    );
  });

  it('is named when it is missing', () => {
    expect(() => readConfigFile(join(folder, 'none.yaml'))).toThrow(/none\.yaml.*ENOENT/);
  });
});

describe('the JSON Schema', () => {
  const validate = new Ajv({ strict: false }).compile(JSON.parse(readFileSync('schema.json', 'utf8')));

  it.each([
    [true, { 'entity-type': 'Queue', producer: { 'max-size-in-megabytes': '2GB' }, consumer: { autoStartup: 'TRUE' } }],
    [true, { group: 'g', consumer: { sessions: true, concurrency: '4', unhandled: 'dead-letter', prefetch: 'auto' } }],
    [true, { producer: { requiredGroups: { audit: null, mail: { lockDuration: '00:02:00' } } }, consumer: null }],
    [false, { group: 'g', consumer: { concurency: 4 } }],
    [false, { group: 'g', consumer: { concurrency: 0 } }],
    [false, { group: 'g', producer: { defaultMessageTimeToLive: 3600 } }],
    [false, { group: 'g', producer: { maxSizeInMegabytes: 1500 } }],
    [false, { entityType: 'stream' }],
  ])('agrees with start-up (%#)', (isValid, orders) => {
    const config = { local: true, bindings: { orders } };
    const verdicts = [validate(config), validate({ port: 80, serviceBus: config }), faultsOf({ config }).length === 0];
    expect(verdicts).toEqual([isValid, isValid, isValid]);
  });

  it('and start-up accept the examples of the manual', () => {
    const examples = [...readFileSync('docs/configuration.md', 'utf8').matchAll(/```yaml\r?\n(.*?)```/gs)];
    expect(examples.length).toBeGreaterThan(0);
    for (const [, example] of examples) {
      expect(validate(parse(example))).toBe(true);
      expect(faultsOf({ config: read(example), variables: { SERVICE_BUS_LOCAL: 'true' } })).toEqual([]);
    }
  });
});
