import fc from 'fast-check';
import { expect, test } from 'vitest';
import { identifier } from '../../lib/cli/export/exporter.js';
import { cli, fileWith } from './support.js';

const SQL = `note = 'it''s \${a} $\${b} %{c} \\ "d" <e> # ü'`;
const SHOP = {
  orders: {
    group: 'billing',
    producer: { defaultMessageTimeToLive: '7d', userMetadata: 'shop' },
    consumer: {
      redelivery: ['1m'],
      subscription: { forwardDeadLetteredMessagesTo: 'eu/parked' },
      rules: {
        odd: { sql: SQL },
        vip: { correlation: { subject: 'Vip', applicationProperties: { 'a b': 'x\ty' } }, action: 'SET seen = 1' },
      },
    },
  },
  parked: { destination: 'eu/parked', entityType: 'queue' },
};

const exported = (format: string, bindings: object = SHOP, more: object = {}, ...flags: string[]) =>
  cli('export', '--format', format, '--config', fileWith({ bindings, ...more }), ...flags);

test('Bicep has the retry queue, the rules and the order of forwarding, and text stays text', async () => {
  const { code, stdout, stderr } = await exported('bicep');
  expect(code).toBe(0);
  expect(stdout).toContain(String.raw`sqlExpression: 'note = \'it\'\'s \${a} $\${b} %{c} \\ "d" <e> # ü\''`);
  expect(stdout).toContain(String.raw`'a b': 'x\u{9}y'`);
  expect(stdout).toContain("label: 'Vip'");
  expect(stdout).toContain("name: 'orders.billing.retry'");
  const [, parked] = /resource (\w+) .*\n.*\n {2}name: 'eu~parked'/.exec(stdout) ?? [];
  expect(stdout).toContain(`dependsOn: [\n    ${parked}\n  ]`);
  expect(stderr).toBe('warning: Left out userMetadata of topic "orders": Resource Manager does not carry it.\n');
});

test("Terraform uses the provider's names, and text stays text", async () => {
  const { stdout } = await exported('terraform');
  expect(stdout).toContain(`resource "azurerm_servicebus_topic" "orders" {
  name         = "orders"
  namespace_id = var.servicebus_namespace_id

  default_message_ttl        = "P7D"
  batched_operations_enabled = true
  support_ordering           = true
}`);
  expect(stdout).toContain(`= "note = 'it''s $\${a} \\u0024$\${b} %%{c} \\\\ \\"d\\" <e> # \\u00fc'"`);
  expect(stdout).toContain(String.raw`"a b" = "x\u0009y"`);
  expect(stdout).toMatch(/max_delivery_count += 10/);
});

test('Terraform replaces an edited rule by adding the new one first', async () => {
  const ruleOf = async (selector: string) => {
    const { stdout } = await exported('terraform', { '1st': { group: 'b', consumer: { selector } } });
    return /_rule" "(?<label>.+)" \{\n +name += (?<name>.+)[^]+create_before_destroy = true/.exec(stdout)?.groups;
  };
  const [before, after] = [await ruleOf('a = 1'), await ruleOf('a = 2')];
  expect([before?.label, after?.label]).toEqual(['_1st_b_binder-selector', '_1st_b_binder-selector']);
  expect(after?.name).not.toBe(before?.name);
});

test('different paths never share an identifier', () => {
  const part = fc.string({ unit: fc.constantFrom('a', '1', '.', '_', '/', '-'), minLength: 1, maxLength: 3 });
  const paths = fc.uniqueArray(fc.tuple(part, part), { selector: (path) => path.join(' '), minLength: 30 });
  fc.assert(fc.property(paths, (all) => new Set(all.map((path) => identifier(path, /[^a-z\d]/g))).size === all.length));
});

test("the emulator's configuration is held to its limits, and says where", async () => {
  const { stdout, stderr } = await exported('emulator');
  const [{ Queues, Topics }] = JSON.parse(stdout).UserConfig.Namespaces;
  expect(Queues.map(({ Name }: any) => Name)).toEqual(['eu/parked', 'orders.billing.retry']);
  expect(Topics[0].Properties.DefaultMessageTimeToLive).toBe('PT1H');
  expect(Topics[0].Subscriptions[0].Rules.map(({ Properties }: any) => Properties)).toEqual([
    { FilterType: 'Sql', SqlFilter: { SqlExpression: SQL } },
    {
      FilterType: 'Correlation',
      CorrelationFilter: { Label: 'Vip', Properties: { 'a b': 'x\ty' } },
      Action: { SqlExpression: 'SET seen = 1' },
    },
  ]);
  expect(stderr).toContain('Lowered defaultMessageTimeToLive of topic "orders" to 1h');
});

test('Mermaid gets no markup from a filter', async () => {
  const { stdout } = await exported('mermaid');
  const [, label = ''] = /n0 -->\|"(.*)"\| n1/.exec(stdout) ?? [];
  expect(label.replace(/#\d+;/g, '')).not.toMatch(/["<>#|{}\\$%]/);
  expect(label.replace(/#(\d+);/g, (_, code) => String.fromCodePoint(Number(code)))).toContain(SQL);
  expect(stdout).toContain('n1 -.->|"retry"| n3');
});

test.each(['bicep', 'terraform'])('%s refuses what a deployment would get wrong', async (format) => {
  const rules = { big: { correlation: { applicationProperties: { size: 5 } } } };
  expect(await exported(format, { orders: { group: 'billing', consumer: { rules } } })).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('[size] = 5'),
  });
  const forwarding = (forwardTo: string) => ({ entityType: 'queue', producer: { forwardTo } });
  expect((await exported(format, { a: forwarding('b'), b: forwarding('a') })).stderr).toContain('Break the loop');
});

test('each namespace is exported by itself', async () => {
  const bindings = { here: { entityType: 'queue' }, there: { entityType: 'queue', binder: 'other' } };
  const more = { binders: { other: { namespace: 'other' } } };
  expect(await exported('mermaid', bindings, more)).toMatchObject({
    stdout: 'flowchart LR\n  n0[("here")]\n',
    stderr: expect.stringContaining('--binder other'),
  });
  expect((await exported('mermaid', bindings, more, '--binder', 'other')).stdout).toContain('"there"');
});
