import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { inert } from '../../lib/cli/terminal.js';
import { outsideClient, startBus } from '../support/app.js';
import { cli, connectedBus, countsOf, deadLetter, fileWith, jsonLines } from './support.js';

const refusal = (text: string) => ({ code: 1, stdout: '', stderr: expect.stringContaining(text) });

describe('plan and apply', () => {
  test('apply changes an existing entity only when told to, whatever mode is configured', async () => {
    const admin = (await connectedBus()).administrationClient();
    await admin.createQueue('jobs');
    const bindings = { jobs: { entityType: 'queue', consumer: { lockDuration: '2m' } } };
    const config = ['-c', fileWith({ provisioning: { mode: 'update' }, bindings })];

    expect(await cli('plan', ...config)).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('~ queue "jobs"\n    lockDuration: 1m -> 2m\n'),
    });
    expect(await cli('apply', ...config)).toMatchObject({ code: 2, stdout: expect.stringContaining('--mode update') });
    expect((await admin.getQueue('jobs')).lockDuration).toBe('PT1M');

    const { code, stdout } = await cli('apply', ...config, '--mode', 'update', '--json');
    expect({ code, ...JSON.parse(stdout) }).toMatchObject({ code: 0, changes: [{ action: 'update' }], left: [] });
    expect((await admin.getQueue('jobs')).lockDuration).toBe('PT2M');
  });

  test('a conflict is drift to plan, and stops apply before it writes', async () => {
    const admin = (await connectedBus()).administrationClient();
    await admin.createQueue('orders');
    const config = ['-c', fileWith({ bindings: { orders: { entityType: 'topic' }, jobs: { entityType: 'queue' } } })];
    expect(await cli('plan', ...config)).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('! topic "orders"'),
    });
    expect(await cli('apply', ...config)).toMatchObject(refusal('It is a queue, not a topic'));
    expect(await admin.queueExists('jobs')).toBe(false);
  });

  test('a file gives the same plan however an editor saved it', async () => {
    await connectedBus();
    const clean = await cli(
      'plan',
      '-c',
      fileWith({ bindings: { a: { entityType: 'queue', producer: { maxDeliveryCount: 3 } } } }),
    );
    const saved =
      '\uFEFFservice-bus:\r\n  bindings:\r\n    a:\r\n      entity-type: queue\r\n      producer: { max-delivery-count: "3" }\r\n';
    expect(await cli('plan', '-c', fileWith(saved, 'a.yaml'))).toEqual(clean);
    expect(clean.stdout).toContain('maxDeliveryCount: 3');
  });

  test('a connection flag also replaces the configured Resource Manager', async () => {
    const [configured, named] = [await startBus(), await startBus()];
    const { connectionString, resourceManager } = configured;
    const config = fileWith({
      connectionString,
      provisioning: { resourceManager },
      bindings: { jobs: { entityType: 'queue' } },
    });
    await cli('apply', '-c', config, '--connection-string', named.connectionString);
    expect(await named.administrationClient().queueExists('jobs')).toBe(true);
    expect(await configured.administrationClient().queueExists('jobs')).toBe(false);
  });

  test('a key that may only listen can peek, and plan says in one line what it lacks', async () => {
    const bus = await connectedBus();
    const config = fileWith({ bindings: { jobs: { entityType: 'queue' }, orders: { entityType: 'topic' } } });
    await cli('apply', '-c', config);
    const listen = ['--connection-string', bus.connectionStringFor(['Listen'])];
    expect(await cli('peek', 'jobs', ...listen)).toEqual({ code: 0, stdout: 'jobs: 0 messages shown.\n', stderr: '' });
    expect((await cli('plan', '-c', config, ...listen)).stderr).toMatch(/^error: .*Manage right.*Data Owner\.\n$/);
    expect((await cli('list', ...listen)).stderr).toMatch(/^error: Could not list (?!.*provision).*Manage right.*\n$/i);
  });

  test('--binder keeps to one namespace', async () => {
    const [main, other] = [await connectedBus(), await startBus()];
    const config = fileWith({
      binders: { other: { connectionString: other.connectionString } },
      bindings: { a: { entityType: 'queue' }, b: { entityType: 'queue', binder: 'other' } },
    });
    expect((await cli('apply', '-c', config, '--binder', 'other')).stdout).toContain('+ queue "b" in binder other');
    expect(await main.administrationClient().queueExists('a')).toBe(false);
    expect(await cli('list', '-c', config, '--binder', 'nope')).toMatchObject(refusal('--binder default or other'));
  });

  test('no bindings, no connection and a broker that would vanish are errors', async () => {
    expect(await cli('plan')).toMatchObject(refusal('SERVICE_BUS_CONNECTION_STRING'));
    const local = fileWith({ local: true, bindings: { jobs: { entityType: 'queue' } } });
    expect(await cli('send', 'jobs', '1', '-c', local)).toMatchObject(refusal('lives inside the application'));
    await connectedBus();
    expect(await cli('plan')).toMatchObject(refusal('No bindings are declared'));
  });

  test.each([
    ['app.module.ts', '', 'Build it first'],
    ['main.js', '', 'would start the application'],
    ['empty.mjs', 'export const one = 1;', 'exports no class with @Module()'],
    ['broken.mjs', 'throw new Error("No database");', 'No database'],
  ])('--module %s is refused', async (name, content, cause) => {
    vi.stubGlobal('console', console);
    expect(await cli('plan', '--module', fileWith(content, name))).toMatchObject(refusal(cause));
    vi.unstubAllGlobals();
  });
});

describe('create and list', () => {
  test("create takes the Azure CLI's flags, and leaves an entity that exists", async () => {
    const admin = (await connectedBus()).administrationClient();
    const topic = ['create', 'topic', '--name', 'orders', '--default-message-time-to-live', 'P7D'];
    await cli(...topic, '--max-size-in-megabytes', '2048', '--enable-duplicate-detection', 'true');
    await cli(
      'create',
      'queue',
      '-n',
      'jobs',
      '--enable-session',
      '--max-size',
      '3GB',
      '--enable-batched-operations',
      'false',
    );
    expect(await admin.getQueue('jobs')).toMatchObject({
      requiresSession: true,
      maxSizeInMegabytes: 3072,
      enableBatchedOperations: false,
    });

    expect(await cli(...topic)).toMatchObject({ code: 0, stdout: expect.stringContaining('is already in') });
    expect(await cli(...topic, '--max-size', '1024')).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('maxSizeInMegabytes is 2048, declared 1024'),
    });
    expect(await admin.getTopic('orders')).toMatchObject({
      defaultMessageTimeToLive: 'P7D',
      maxSizeInMegabytes: 2048,
      requiresDuplicateDetection: true,
    });
  });

  test.each([
    [['--name', 'a b'], '--name: '],
    [['--name', 'a', '--default-message-time-to-live', '7'], '--default-message-time-to-live: '],
    [['--name', 'a', '--max-message-size-in-kilobytes', '2048'], 'needs the Premium tier'],
    [['--name', 'a', '--lock-duration', '1m'], 'unknown option'],
    [['--name', 'a', '--resource-group', 'shop'], 'Add --namespace'],
  ])('create topic %j is refused', async (flags, cause) => {
    await connectedBus();
    expect(await cli('create', 'topic', ...flags)).toMatchObject(refusal(cause));
  });

  test.each(['administration', 'resourceManager'])('list gives counts and filters through %s', async (api) => {
    const bus = await connectedBus();
    const config = fileWith({
      provisioning: api === 'resourceManager' ? { resourceManager: bus.resourceManager } : {},
      bindings: {
        jobs: { destination: 'eu/jobs', entityType: 'queue' },
        orders: { group: 'billing', producer: { requiredGroups: ['audit'] }, consumer: { selector: 'total > 5' } },
      },
    });
    await cli('apply', '-c', config);
    await deadLetter(bus, ['eu/jobs'], ['Timeout']);
    await cli('send', 'orders', '{}', '-c', config, '-H', 'total:=6');
    await cli('send', 'orders', '{}', '-c', config, '-H', 'total:=4');

    expect((await cli('list', '-c', config)).stdout).toBe(`KIND          NAME            ACTIVE  DEAD  SCHEDULED  NOTES
queue         eu/jobs              0     1          0
topic         orders               -     -          0
subscription  orders/audit         2     0          -
subscription  orders/billing       1     0          -  total > 5
`);
  });

  test('list reads past the first page', async () => {
    const admin = (await connectedBus()).administrationClient();
    await Promise.all(Array.from({ length: 101 }, (_, index) => admin.createQueue(`q${index}`)));
    const { entities } = JSON.parse((await cli('list', '--json')).stdout);
    expect(entities.filter(({ counts }: any) => counts.active === 0)).toHaveLength(101);
  });
});

describe('send and peek', () => {
  test("a channel's prefix and session key apply, and the body stays as it was typed", async () => {
    await connectedBus();
    const bindings = { jobs: { entityType: 'queue', producer: { sessionKey: 'id' } } };
    const config = ['-c', fileWith({ prefix: 'dev-', bindings })];
    await cli('apply', ...config);
    const body = '{ "id": 9007199254740993 }';
    await cli('send', 'jobs', body, ...config, '--subject', 'Job', '-H', 'zip=01234', '-H', 'rush:=true');
    expect(JSON.parse((await cli('peek', 'jobs', ...config, '--json')).stdout)).toMatchObject({
      entity: 'dev-jobs',
      sessionId: '9007199254740993',
      subject: 'Job',
      headers: { zip: '01234', rush: true },
      body,
    });
  });

  test('nothing is provisioned, and a name that no binding declares takes --entity', async () => {
    const bus = await connectedBus();
    await bus.administrationClient().createQueue('other');
    const bindings = { jobs: { entityType: 'queue' } };
    const config = ['-c', fileWith({ dynamicDestinations: true, defaults: { entityType: 'queue' }, bindings })];
    expect(await cli('send', 'jobs', '1', ...config)).toMatchObject(refusal('jobs'));
    expect(await cli('peek', 'jobs', ...config)).toMatchObject(refusal('jobs'));
    expect(await bus.administrationClient().queueExists('jobs')).toBe(false);
    expect(await cli('send', 'other', '1', ...config)).toMatchObject(refusal('add --entity'));
    expect(await cli('send', 'other', '1', ...config, '--entity')).toMatchObject({ code: 0 });
  });

  test('lines stop at the first that is not JSON, and say how far they came', async () => {
    const bus = await connectedBus();
    await bus.administrationClient().createQueue('jobs');
    const result = await cli('send', 'jobs', '--lines', '--file', fileWith('1\n2\ns3cret\n4\n'));
    expect(result).toMatchObject(refusal('Message 3 failed (2 sent, 1 not sent, 0 unknown'));
    expect(result.stderr).not.toContain('s3cret');
    expect(await countsOf(bus, 'jobs')).toEqual({ active: 2, dead: 0 });
  });

  test.each([
    [['jobs', '1', '-H', 'region'], 'Write name=text'],
    [['jobs', '1', '-H', 'a=1', '-H', 'a=2'], 'given twice'],
    [['jobs', '1', '-H', 'a:=EU'], 'a number, true or false'],
    [['jobs', '1', '--time-to-live', '30'], 'Add a unit'],
    [['jobs', '1', '--file', 'a.json'], 'Keep one'],
    [['jobs', '--file', 'absent.json'], 'no such file'],
    [['jobs', ''], 'is empty'],
    [['orders/subscriptions/billing', '1'], 'takes no sends'],
  ])('send %j is refused', async (args, cause) => {
    await connectedBus();
    expect(await cli('send', ...args)).toMatchObject(refusal(cause));
  });

  test('a subscription answers to each of its spellings, and bytes come back as base64', async () => {
    await connectedBus();
    const bindings = {
      in: { destination: 'orders', group: 'billing' },
      all: { destination: 'orders', entityType: 'topic', consumer: {} },
    };
    const config = ['-c', fileWith({ bindings })];
    await cli('apply', ...config);
    await cli('send', 'orders', '--file', fileWith(Buffer.from([0xff, 0])), '--content-type', 'image/png');
    for (const target of [
      ['in', ...config],
      ['orders/billing', ...config],
      ['orders/billing'],
      ['orders/Subscriptions/billing'],
      ['orders', '--group', 'billing'],
    ]) {
      const { stdout } = await cli('peek', ...target, '--json');
      expect(JSON.parse(stdout)).toMatchObject({ bodyEncoding: 'base64', body: '/wA=' });
    }
    expect((await cli('peek', 'in', ...config)).stdout).toContain('body: (not UTF-8: 2 bytes');
    expect(await cli('peek', 'orders', ...config)).toMatchObject(refusal('--group'));
    expect(await cli('dlq', 'list', 'orders')).toMatchObject(refusal('--group'));
    expect(await cli('peek', 'all', ...config)).toMatchObject(refusal('--group'));
  });

  test('what a message holds cannot steer the terminal, and JSON still gives it back', async () => {
    const bus = await connectedBus();
    await bus.administrationClient().createQueue('jobs');
    const text = 'a\u001b[2J\u009b\r\n\u007f\u202eb';
    await deadLetter(bus, ['jobs'], [text], {
      body: Buffer.from(text),
      subject: text,
      applicationProperties: { [text]: text },
    });
    await outsideClient(bus)
      .createSender('jobs')
      .sendMessages({ body: Buffer.from(text), messageId: text });

    for (const command of ['peek jobs', 'dlq list jobs', 'dlq list jobs --show', 'dlq list jobs --json']) {
      const { stdout } = await cli(...command.split(' '));
      expect(stdout).toContain('a\\u001b[2J\\u009b');
      expect(stdout).toMatch(/^[ -~\n]+$/);
    }
    expect(JSON.parse((await cli('peek', 'jobs', '--json')).stdout)).toMatchObject({ body: text, messageId: text });
  });

  test('escaping never changes what JSON means', () => {
    fc.assert(fc.property(fc.string({ unit: 'binary' }), (text) => JSON.parse(inert(JSON.stringify(text))) === text));
  });
});

describe('dlq', () => {
  test('a dry run changes nothing, and a purge needs a filter or --all', async () => {
    const bus = await connectedBus();
    await bus.administrationClient().createQueue('jobs');
    await deadLetter(bus, ['jobs'], ['Timeout', 'Invalid', 'Timeout']);

    expect((await cli('dlq', 'purge', 'jobs', '--all', '--dry-run')).stdout).toContain('3 dead letters found');
    expect((await cli('dlq', 'replay', 'jobs', '--reason', 'Invalid', '--dry-run')).stdout).toContain('1 dead letter ');
    expect(await cli('dlq', 'purge', 'jobs')).toMatchObject(refusal('or --all'));
    expect(await cli('dlq', 'purge', 'jobs', '--max', '2')).toMatchObject(refusal('or --all'));
    expect(await cli('dlq', 'purge', 'jobs', '--all', '--reason', 'Invalid')).toMatchObject(refusal('cannot be used'));
    expect(await cli('dlq', 'purge', 'jobs', '--until', '30')).toMatchObject(refusal('an age such as'));
    expect(await countsOf(bus, 'jobs')).toEqual({ active: 0, dead: 3 });

    const { stdout } = await cli('dlq', 'purge', 'jobs', '--reason', 'Timeout', '--max', '1', '--json');
    expect(JSON.parse(stdout)).toEqual({ purged: 1, failed: 0 });
    const left = jsonLines((await cli('dlq', 'list', 'jobs', '--show', '--json')).stdout);
    expect(left.map(({ reason }) => reason)).toEqual(['Invalid', 'Timeout']);
  });

  test("a group's replay goes to its retry queue, with or without a configuration, and never to the topic", async () => {
    const bus = await connectedBus();
    const bindings = {
      billing: { destination: 'orders', group: 'billing', consumer: { redelivery: ['1m'] } },
      audit: { destination: 'orders', group: 'audit' },
    };
    const config = ['-c', fileWith({ bindings })];
    await cli('apply', ...config);
    await deadLetter(bus, ['orders', 'billing'], ['A', 'B', 'C']);

    await cli('dlq', 'replay', 'billing', '--reason', 'A', ...config);
    await cli('dlq', 'replay', 'orders/billing', '--reason', 'B', ...config);
    expect((await cli('dlq', 'replay', 'orders', '--group', 'billing')).stdout).toBe(
      'orders/billing: 1 replayed, 0 failed.\n',
    );
    expect(await countsOf(bus, 'orders.billing.retry')).toEqual({ active: 3, dead: 0 });
    expect(await countsOf(bus, 'orders', 'audit')).toEqual({ active: 3, dead: 0 });
    expect(await cli('dlq', 'replay', 'orders', '--group', 'audit')).toMatchObject(refusal('takes no sends'));
  });
});

test.each(
  'plan,apply,export,create,create topic,create queue,list,send,peek,dlq,dlq list,dlq replay,dlq purge,local'.split(
    ',',
  ),
)('%s --help has an example', async (command) => {
  const { code, stdout } = await cli(...command.split(' '), '--help');
  expect({ code, stdout }).toEqual({
    code: 0,
    stdout: expect.stringContaining(`Examples:\n  service-bus-binder ${command}`),
  });
});
