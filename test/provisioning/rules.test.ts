import { describe, expect, test } from 'vitest';
import { APIS, namespace, order } from './support.js';

const EU = { selector: "region = 'EU'" };
const EU_AND_UK = {
  rules: { eu: { sql: "region = 'EU'" }, uk: { correlation: { applicationProperties: { region: 'UK' } } } },
};
const release = (consumer: object, mode = 'create') => ({
  provisioning: { mode },
  bindings: { orders: { group: 'billing', consumer } },
});

type Namespace = Awaited<ReturnType<typeof namespace>>;

/** The regions whose orders the subscription takes now. */
async function regionsTaken({ bus, send, held }: Namespace) {
  bus.purge();
  await send('orders', order('EU'), order('UK'), order('US'));
  return held('orders', 'billing');
}

describe.each([
  ['administration', undefined],
  ['resourceManager', 'hidden'],
  ['resourceManager', 'removed'],
  ['resourceManager', 'kept'],
] as const)('rules through the %s API ($Default: %s)', (api, armDefaultRule) => {
  test('a filter is added, edited and withdrawn, and no wanted message is missed at any step', async () => {
    const ns = await namespace(api, { armDefaultRule });
    await ns.start(release({}));
    const steps: unknown[] = [];
    ns.traffic.gate = async ({ method }) => {
      if (method !== 'GET') steps.push(await regionsTaken(ns));
    };
    const roll = async (consumer: object) => {
      const { plan } = await ns.start({ ...release(consumer), provisioning: { mode: 'update', maxInFlight: 1 } });
      expect(await plan()).toEqual({ changes: [] });
      expect(steps.length).toBeGreaterThan(1);
      return steps.splice(0);
    };

    for (const step of await roll(EU_AND_UK)) expect(step).toEqual(expect.arrayContaining(['EU', 'UK']));
    expect(await regionsTaken(ns)).toEqual(['EU', 'UK']);
    for (const step of await roll(EU)) expect(step).toContain('EU');
    expect(Object.values(await ns.rules('orders', 'billing'))).toEqual(["region = 'EU'"]);
    for (const step of await roll({})) expect(step).toContain('EU');
    expect(await ns.rules('orders', 'billing')).toEqual({ 'binder-all': '1=1' });
  });

  test('whichever write a replica dies at, the next one finishes the work', async () => {
    const ns = await namespace(api, { armDefaultRule });
    await ns.admin.createTopic('orders');
    let deaths = 0;
    for (let died = true; died; deaths++) {
      let writes = 0;
      ns.traffic.gate = ({ method }) => (method !== 'GET' && writes++ >= deaths ? 400 : undefined);
      died = await ns.start(release(EU_AND_UK)).then(
        () => false,
        () => true,
      );
      ns.traffic.gate = () => undefined;

      await ns.start(release(EU_AND_UK));

      expect(await regionsTaken(ns)).toEqual(['EU', 'UK']);
      expect(Object.keys(await ns.rules('orders', 'billing'))).toHaveLength(2);
      await ns.admin.deleteSubscription('orders', 'billing');
    }
    expect(deaths).toBeGreaterThan(2);
  });
});

describe.each(APIS)('rules through the %s API', (api) => {
  test("someone else's rule is left alone", async () => {
    const ns = await namespace(api);
    await ns.admin.createTopic('orders');
    const defaultRuleOptions = { name: 'eu-only', filter: { sqlExpression: "region = 'EU'" } };
    await ns.admin.createSubscription('orders', 'billing', { defaultRuleOptions });

    await ns.start(release({}, 'update'));
    expect(ns.writes()).toEqual([]);

    await ns.start(release({ selector: "region = 'UK'" }, 'update'));
    expect(await regionsTaken(ns)).toEqual(['EU', 'UK']);
    await ns.start(release({}, 'update'));
    expect(await ns.rules('orders', 'billing')).toEqual({ 'eu-only': "region = 'EU'" });
  });

  test('under create, an old replica that restarts cannot undo a wider filter', async () => {
    const ns = await namespace(api);
    await ns.start(release(EU));
    await ns.start(release({ selector: "region IN ('EU', 'UK')" }));
    ns.writes();

    const { warnings } = await ns.start(release(EU));
    expect(ns.writes()).toEqual([]);
    expect(warnings).toEqual([expect.stringMatching(/IN \('EU', 'UK'\), no longer declared.*"update"/)]);

    await ns.start(release({}));
    await ns.start(release(EU));
    expect(await regionsTaken(ns)).toEqual(['EU', 'UK', 'US']);
  });

  test('two releases that update at once never leave the subscription without a rule', async () => {
    const ns = await namespace(api);
    await ns.start(release(EU));
    ns.traffic.gate = async ({ method }) => {
      if (method !== 'DELETE') return;
      ns.traffic.gate = () => undefined;
      await ns.start(release(EU, 'update'));
    };
    await ns.start(release({ selector: "region = 'UK'" }, 'update'));
    expect(await regionsTaken(ns)).toEqual(['UK']);
  });

  test("a reader of dead letters leaves the group's filter alone", async () => {
    const ns = await namespace(api);
    await ns.start(release(EU));
    ns.writes();
    await ns.start(release({ subQueueType: 'deadLetter' }, 'update'));
    expect(ns.writes()).toEqual([]);
  });

  test('actions and correlation fields read back as declared, and a rule edited in Azure is put right', async () => {
    const ns = await namespace(api);
    const rules = {
      tagged: { sql: "note = '<a & \"b\">'\r\n OR note = ' é '", action: "SET tag = 'x'" },
      typed: { correlation: { subject: '007', applicationProperties: { code: '007', kind: ' a<b ' } } },
      lines: { sql: 'paid = total\nOR free = TRUE', action: 'SET seen = 1\nSET by = 2' },
      bySubject: { correlation: { subject: 'created' } },
    };
    const { plan } = await ns.start(release({ rules }));
    expect(await plan()).toEqual({ changes: [] });

    const name = Object.keys(await ns.rules('orders', 'billing')).find((each) => each.includes('tagged')) ?? '';
    const rule = await ns.admin.getRule('orders', 'billing', name);
    await ns.admin.updateRule('orders', 'billing', { ...rule, filter: { sqlExpression: '1=0' } });
    expect((await plan()).changes).toMatchObject([{ differences: [{ property: `rules.${name}` }] }]);

    await ns.start(release({ rules }, 'update'));
    expect(await plan()).toEqual({ changes: [] });
  });

  test('warns of a subscription with no rules, and adds none', async () => {
    const ns = await namespace(api);
    await ns.start(release({}));
    await ns.admin.deleteRule('orders', 'billing', '$Default');
    expect((await ns.start(release({}, 'update'))).warnings).toEqual([expect.stringContaining('has no rules')]);
    expect(await ns.rules('orders', 'billing')).toEqual({});
  });
});

describe('a filtered subscription that is created while orders flow', () => {
  async function createAmidOrders(api: (typeof APIS)[number]) {
    const ns = await namespace(api);
    await ns.admin.createTopic('orders');
    ns.traffic.gate = () => ns.send('orders', order('EU'), order('US'));
    const { warnings } = await ns.start(release(EU_AND_UK));
    return { held: ns.held('orders', 'billing'), warnings };
  }

  test('never holds a rejected one, through the administration API', async () => {
    expect(await createAmidOrders('administration')).toEqual({ held: ['EU'], warnings: [] });
  });

  test('is reported, through Resource Manager, which cannot create it with its rule', async () => {
    const { warnings } = await createAmidOrders('resourceManager');
    expect(warnings).toEqual([expect.stringContaining('may hold messages that its filter rejects')]);
  });
});

test("someone else's rule with a 64-bit value, which the SDK cannot read, is no obstacle", async () => {
  const ns = await namespace();
  await ns.start(release(EU));
  ns.admin.pipeline.addPolicy({
    name: 'asFromDotNet',
    sendRequest: (request, next) =>
      next({ ...request, body: (request.body as string).replace('l28:double', 'l28:long').replace('>77<', '>7777<') }),
  });
  await expect(
    ns.admin.createRule('orders', 'billing', 'theirs', { applicationProperties: { id: 77 } }),
  ).rejects.toThrow(/cannot form a rule/);

  expect(await (await ns.start(release(EU, 'verify'))).plan()).toEqual({ changes: [] });
});

describe('a correlation filter on a number', () => {
  const consumer = { rules: { two: { correlation: { applicationProperties: { version: 2 } } } } };

  test('keeps its type through the administration API', async () => {
    const ns = await namespace();
    const { plan } = await ns.start(release(consumer));
    const versioned = (messageId: string, version: unknown) => ({
      ...order(messageId),
      applicationProperties: { version },
    });
    await ns.send('orders', versioned('number', 2) as never, versioned('text', '2') as never);
    expect(ns.held('orders', 'billing')).toEqual(['number']);
    expect(await plan()).toEqual({ changes: [] });
  });

  test('is refused for Resource Manager, before any call', async () => {
    const ns = await namespace('resourceManager');
    expect(await ns.failure(release(consumer))).toMatch(/consumer.rules: .*only text.*"\[version\] = 2"/);
    expect(ns.traffic.calls).toEqual([]);
  });
});
