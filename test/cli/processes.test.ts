import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { ServiceBusClient } from '@azure/service-bus';
import { expect, onTestFinished, test } from 'vitest';
import { startBus } from '../support/app.js';
import { countsOf, deadLetter, fileWith, jsonLines } from './support.js';

const FIXTURES = 'test/cli/fixtures';
const SLOW = { timeout: 90_000 };

function start(args: string[], connectionString = '', input = '') {
  const child = spawn(
    process.execPath,
    ['--import', `./${FIXTURES}/no-name-server.mjs`, 'dist/esm/cli/main.js', ...args],
    {
      env: { ...process.env, SERVICE_BUS_CONNECTION_STRING: connectionString },
    },
  );
  onTestFinished(() => void child.kill('SIGKILL'));
  const written = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text: string) => (written.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (written.stderr += text));
  child.stdin.end(input);
  return { child, written, ended: once(child, 'close').then(([code]) => ({ ...written, code })) };
}

const run = (...args: Parameters<typeof start>) => start(...args).ended;

test('plan exits 2 on drift, apply mends it, and plan then exits 0', SLOW, async () => {
  const bus = await startBus();
  const config = ['--config', fileWith({ provisioning: { mode: 'off' }, bindings: { orders: { group: 'billing' } } })];

  const drift = await run(['plan', ...config], bus.connectionString);
  expect(drift).toMatchObject({ code: 2, stdout: expect.stringContaining('+ subscription "orders/billing"') });
  expect(await run(['apply', ...config], bus.connectionString)).toMatchObject({ code: 0 });
  expect(await run(['plan', ...config, '--json'], bus.connectionString)).toMatchObject({
    code: 0,
    stdout: '{\n  "changes": []\n}\n',
  });
});

test('a queue is created, sent to from a pipe, listed and peeked with only a connection', SLOW, async () => {
  const { connectionString } = await startBus();
  expect(await run(['create', 'queue', '--name', 'jobs'], connectionString)).toMatchObject({ code: 0 });
  expect(await run(['send', 'jobs', '--lines'], connectionString, '{"n":1}\r\n\n{"n":2}')).toMatchObject({
    code: 0,
    stdout: 'Sent 2 messages to jobs.\n',
  });
  const [list, peek] = await Promise.all([
    run(['list'], connectionString),
    run(['peek', 'jobs', '--json'], connectionString),
  ]);
  expect(list.stdout).toMatch(/^queue +jobs +2 +0 +0$/m);
  expect(jsonLines(peek.stdout).map(({ body }) => body)).toEqual(['{"n":1}', '{"n":2}']);
});

test('dead letters are counted, replayed and purged', SLOW, async () => {
  const bus = await startBus();
  await bus.administrationClient().createQueue('jobs');
  await deadLetter(bus, ['jobs'], ['Timeout', 'Invalid', 'Timeout']);

  expect((await run(['dlq', 'list', 'jobs'], bus.connectionString)).stdout).toMatch(/2 {2}Timeout\n +1 {2}Invalid/);
  await run(['dlq', 'replay', 'jobs', '--reason', 'Timeout'], bus.connectionString);
  expect(await countsOf(bus, 'jobs')).toEqual({ active: 2, dead: 1 });
  expect(await run(['dlq', 'purge', 'jobs', '--all'], bus.connectionString)).toMatchObject({ code: 0 });
  expect(await countsOf(bus, 'jobs')).toEqual({ active: 2, dead: 0 });
});

test.each(['SIGINT', 'SIGTERM'] as const)('local serves its configuration until %s', SLOW, async (signal) => {
  const config = fileWith({ namespace: 'shop', bindings: { jobs: { entityType: 'queue' } } });
  const { child, written, ended } = start(['local', '--port', '0', '--config', config]);
  await expect.poll(() => written.stdout, { timeout: 60_000 }).toMatch(/^Endpoint=sb:\/\/127\.0\.0\.1:\d+;.*\n$/);
  const client = new ServiceBusClient(written.stdout.trim());
  await client.createSender('jobs').sendMessages({ body: 1 });
  await client.close();

  child.kill(signal);
  expect(await ended).toMatchObject({ code: 0, stderr: expect.stringContaining('Created queue "jobs"') });
});

test('a CommonJS module is planned with its customizers, while no hook runs and nothing is made', SLOW, async () => {
  const bus = await startBus();
  const args = ['plan', '--json', '--module', `${FIXTURES}/app.module.cjs`];
  const { code, stdout, stderr } = await run([...args, '--connection-string', bus.connectionString]);

  expect({ code, stderr }).toEqual({ code: 2, stderr: 'a constructor spoke\n' });
  expect(JSON.parse(stdout).changes[0]).toMatchObject({
    name: 'orders',
    differences: [{ property: 'maxSizeInMegabytes', declared: 3072 }],
  });
  expect(await bus.administrationClient().topicExists('orders')).toBe(false);
});

test('an ES module is exported with its handlers, and one that sends while it is built is refused', SLOW, async () => {
  const [diagram, eager] = await Promise.all([
    run(['export', '--format', 'mermaid', '--module', `${FIXTURES}/app.module.mjs`]),
    run(['export', '--format', 'mermaid', '--module', `${FIXTURES}/app.module.mjs#EagerModule`]),
  ]);
  expect(diagram.stdout).toBe(`flowchart LR
  n0{{"orders"}}
  n1(["billing"])
  n2[("invoices")]
  n3["Billing.bill"]
  n0 --> n1
  n1 --> n3
  n3 --> n2
`);
  expect(eager).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('while it is constructed') });
});

test('bad input ends in one line, with no stack trace and no secret', SLOW, async () => {
  expect(await run(['list', '--conection-string=Endpoint=sb://x/;SharedAccessKey=s3cret'])).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/^error: unknown option .*SharedAccessKey=\(not shown\)'?\n$/),
  });
});
