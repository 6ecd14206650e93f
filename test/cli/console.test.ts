import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { type IncomingMessage, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { LocalServiceBus } from 'nestjs-service-bus-binder/local';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { Workspace } from '../../lib/cli/actions/workspace.js';
import type { CallName, Calls } from '../../lib/cli/console/protocol.js';
import { type RunningConsole, startConsole } from '../../lib/cli/console/start.js';
import { AZURE_PACE, Survey } from '../../lib/cli/console/survey.js';
import { propertiesOf } from '../../lib/entities/properties.js';
import { addDeadLetters, withClient } from './console-support.js';

const log = { log() {}, warn() {}, error() {} };
const queue = (name: string) => ({ kind: 'queue', name }) as const;
const subscription = (name: string) => ({ kind: 'subscription', name, topic: 'orders' }) as const;
const tokenOf = ({ url }: RunningConsole) => new URL(url).hash.replace('#token=', '');

let running: RunningConsole;
let bus: LocalServiceBus;

beforeAll(async () => {
  const folder = mkdtempSync(join(tmpdir(), 'console-'));
  const config = join(folder, 'config.json');
  const bindings = {
    billing: { destination: 'orders', group: 'billing', consumer: { selector: "region = 'EU'", redelivery: ['1m'] } },
    audit: { destination: 'orders', group: 'audit' },
    copy: { destination: 'orders', group: 'copy', consumer: { subscription: { forwardTo: 'archive' } } },
    archive: { entityType: 'queue' },
  };
  writeFileSync(config, JSON.stringify({ bindings }));
  running = await startConsole({ local: true, config }, log).finally(() => rmSync(folder, { recursive: true }));
  bus = running.bus!;
});
afterAll(() => running.close());

interface Ask {
  method?: string;
  headers?: Record<string, string | undefined>;
  body?: string;
  of?: RunningConsole;
}

/** With node:http, since fetch lets nobody set Host. */
async function ask(path: string, { method = 'POST', headers, body = '{}', of = running }: Ask = {}) {
  const all = { authorization: `Bearer ${tokenOf(of)}`, 'content-type': 'application/json', ...headers };
  const given = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
  const sent = request({ host: '127.0.0.1', port: new URL(of.url).port, path, method, headers: given });
  const [response] = (await once(sent.end(method === 'GET' ? undefined : body), 'response')) as [IncomingMessage];
  return { status: response.statusCode, headers: response.headers, text: await text(response) };
}

async function call<Name extends CallName>(name: Name, body: Calls[Name]['request'], of = running) {
  const answer = await ask(`/api/${name}`, { body: JSON.stringify(body), of });
  if (answer.status !== 200) throw new Error(JSON.parse(answer.text).error);
  return JSON.parse(answer.text) as Calls[Name]['answer'];
}

async function newQueue(name: string) {
  await call('create', { ...queue(name), properties: {} });
  return queue(name);
}

describe("the console's guards", () => {
  it('makes a token for each run, and takes no other', async () => {
    const other = await startConsole({ local: true }, log);
    onTestFinished(other.close);
    expect(running.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/#token=[\w-]{43}$/);
    for (const token of [undefined, '', tokenOf(other), tokenOf(running).slice(0, -1)]) {
      const headers = { authorization: token === undefined ? undefined : `Bearer ${token}` };
      const answer = await ask('/api/create', { headers, body: JSON.stringify({ ...queue('no'), properties: {} }) });
      expect(answer.status).toBe(401);
    }
    expect(bus.entities().map(({ path }) => path)).not.toContain('no');
    expect((await call('overview', {}, other)).entities).toEqual([]);
  });

  it.each([
    [200, { host: 'localhost:8080', origin: 'http://localhost:8080' }],
    [403, { host: 'elsewhere.invalid' }],
    [403, { host: 'localhost.elsewhere.invalid', origin: 'http://localhost.elsewhere.invalid' }],
    [403, { origin: 'http://elsewhere.invalid' }],
    [403, { origin: 'http://127.0.0.1:1' }],
    [403, { origin: 'null' }],
  ])('answers %i to the headers %j, for the page as for a call', async (status, headers) => {
    expect((await ask('/api/overview', { headers })).status).toBe(status);
    expect((await ask('/', { method: 'GET', headers })).status).toBe(status);
  });

  it.each<[number, string, string, Ask]>([
    [404, 'a path outside the page', '/../server.ts', { method: 'GET' }],
    [404, "the page's source", '/main.ts', { method: 'GET' }],
    [404, 'an unknown call', '/api/constructor', {}],
    [405, 'a call by GET', '/api/overview', { method: 'GET' }],
    [415, 'a form', '/api/overview', { headers: { 'content-type': 'text/plain' } }],
    [411, 'a body of unknown length', '/api/overview', { headers: { 'transfer-encoding': 'chunked' } }],
    [413, 'a body past the limit', '/api/send', { body: JSON.stringify('x'.repeat(1024 * 1024)) }],
    [400, 'broken JSON', '/api/overview', { body: '{' }],
    [400, 'a misspelt key', '/api/replay', { body: JSON.stringify({ entity: queue('archive'), raeson: 'x' }) }],
  ])('answers %i to %s', async (status, _what, path, options) => {
    expect((await ask(path, options)).status).toBe(status);
  });

  it('serves a page with no token in it, under a strict policy', async () => {
    const { status, headers, text } = await ask('/', { method: 'GET', headers: { authorization: undefined } });
    expect(status).toBe(200);
    expect(text).not.toContain(tokenOf(running));
    expect(headers).toMatchObject({ 'referrer-policy': 'no-referrer', 'x-content-type-options': 'nosniff' });
    expect(headers['content-security-policy']).toMatch(/^default-src 'none';.*frame-ancestors 'none'/);
    expect(headers['content-security-policy']).not.toMatch(/unsafe|\*|http|data:/);
  });

  it('says which right is missing, and shows nothing of the connection string', async () => {
    const connectionString = bus.connectionStringFor(['Listen']);
    const limited = await startConsole({ connectionString }, log);
    onTestFinished(limited.close);
    const refused = await ask('/api/overview', { of: limited });
    expect(refused.text).toContain('Manage right');
    expect(refused.text + (await ask('/api/overview')).text).not.toMatch(/SharedAccess|Endpoint=|sig=/i);
  });

  it('names a port that is taken', async () => {
    const port = Number(new URL(running.url).port);
    await expect(startConsole({ local: true, port }, log)).rejects.toThrow(`cannot listen on port ${port}`);
  });
});

describe("the console's calls", () => {
  it('describes subscriptions with their rules, forwarding and retry queues', async () => {
    const { entities } = await call('overview', {});
    const find = (name: string) => entities.find((entity) => entity.name === name);
    expect(find('billing')).toMatchObject({ parent: 'orders', retryQueue: 'orders.billing.retry' });
    expect(find('billing')?.rules).toEqual([[expect.any(String), expect.stringContaining("'EU'")]]);
    expect(find('orders.billing.retry')?.parent).toBe(find('billing')?.id);
    expect(find('copy')?.forwardTo).toBe(find('archive')?.id);
    expect(find('audit')).not.toHaveProperty('retryQueue');
  });

  it('creates from a field for each property, and shows the result at once', async () => {
    const fields = await call('fields', { kind: 'topic' });
    expect(fields.map(({ name }) => name)).toEqual(propertiesOf('topic').map(({ name }) => name));
    const properties = { defaultMessageTimeToLive: '7d', maxSizeInMegabytes: '2GB', supportOrdering: 'false' };
    const { id } = await call('create', { kind: 'topic', name: 'Events/EU', properties });
    expect(await bus.administrationClient().getTopic('Events/EU')).toMatchObject({
      defaultMessageTimeToLive: 'P7D',
      maxSizeInMegabytes: 2048,
      supportOrdering: false,
    });
    expect((await call('overview', {})).entities.map((entity) => entity.id)).toContain(id);
  });

  it('refuses a bad form with every fault, and a name that is taken', async () => {
    const bad = call('create', { ...queue('a b'), properties: { lockDuration: '30' } });
    await expect(bad).rejects.toThrow(/^name: .*\nlockDuration: /);
    await expect(newQueue('archive')).rejects.toThrow('exists already');
  });

  it('sends a body as it was typed, and peeks without consuming', async () => {
    const entity = await newQueue('jobs');
    const body = '{ "id": 12345678901234567890 }';
    await call('send', { entity, body, subject: 'Job', headers: '{ "rank": 5, "code": "5" }' });
    await expect(call('send', { entity, body: '{' })).rejects.toThrow('not valid application/json');
    await expect(call('send', { entity, body, headers: 'rank=5' })).rejects.toThrow('JSON object');
    const [message] = (await call('peek', { entity })).messages;
    expect(message).toMatchObject({ body, title: 'Job' });
    expect(Object.fromEntries(message!.headers)).toMatchObject({ rank: '5', code: '"5"' });
    expect(bus.messages('jobs')).toMatchObject([{ state: 'active', deliveryCount: 0 }]);
    expect((await call('overview', {})).entities.find(({ id }) => id === 'jobs')?.counts.active).toBe(1);
  });

  it('peeks page by page, and cuts long and binary bodies', async () => {
    const entity = await newQueue('pages');
    const bodies = [Buffer.from([0xff, 0]), Buffer.alloc(40_000, 'a'), ...Array.from({ length: 28 }, (_, at) => at)];
    await withClient(bus.connectionString, (client) =>
      client.createSender('pages').sendMessages(bodies.map((body) => ({ body }))),
    );
    const first = await call('peek', { entity });
    const second = await call('peek', { entity, from: first.next });
    expect(first.messages[0]).toMatchObject({ body: 'ff 00', bodyNote: expect.stringContaining('hexadecimal') });
    expect(first.messages[1]?.bodyNote).toBe('The first 32768 of 40000 bytes.');
    expect([...first.messages, ...second.messages].slice(2).map(({ body }) => Number(body))).toEqual(bodies.slice(2));
    expect(second.next).toBeUndefined();
  });

  it('reads only the head of a deep dead-letter queue, unless asked for everything', async () => {
    const entity = await newQueue('deep');
    const letters = Array.from({ length: 1001 }, (_, body) => ({ body, reason: body < 1000 ? 'Common' : undefined }));
    await addDeadLetters(bus.connectionString, ['deep'], letters);
    const common = { reason: 'Common', count: 1000 };
    expect(await call('reasons', { entity })).toEqual({ reasons: [common], complete: false });
    expect(await call('reasons', { entity, everything: true })).toEqual({
      reasons: [common, { count: 1 }],
      complete: true,
    });
    const page = await call('deadLetters', { entity, reason: 'Common', skip: 25 });
    expect([page.messages[0]?.body, page.next]).toEqual(['25', 50]);
    expect((await call('deadLetters', { entity, everything: true })).messages).toMatchObject([{ body: '1000' }]);
  });

  it('replays one reason to one subscription, and refuses where that cannot be done', async () => {
    const letters = ['Timeout', 'Invalid', 'Timeout'].map((reason) => ({
      body: reason,
      reason,
      applicationProperties: { region: 'EU' },
    }));
    await addDeadLetters(bus.connectionString, ['orders', 'billing'], letters);
    expect(await call('replay', { entity: subscription('billing'), reason: 'Timeout' })).toEqual({
      replayed: 2,
      failed: 0,
    });
    expect(bus.counts('orders.billing.retry').active).toBe(2);
    expect(bus.counts('orders/Subscriptions/billing').deadLettered).toBe(1);
    expect(bus.counts('orders/Subscriptions/audit').active).toBe(3);
    await expect(call('replay', { entity: subscription('audit') })).rejects.toThrow('retry queue');
  });
});

it('reads a namespace once for all who look, and its rules only when entities come or go', async () => {
  const own = await LocalServiceBus.start();
  const workspace = await Workspace.open({ connectionString: own.connectionString }, log);
  onTestFinished(() => workspace.close().then(() => own.close()));
  const administration = own.administrationClient();
  await administration.createTopic('orders');
  for (const name of ['a', 'b', 'c', 'd']) await administration.createSubscription('orders', name);
  let now = 0;
  const survey = new Survey(workspace, AZURE_PACE, { now: () => now });
  const look = async (fresh = false) => {
    const before = own.stats.managementReads;
    const [view] = await Promise.all([survey.look(fresh), survey.look()]);
    return { reads: own.stats.managementReads - before, size: view.entities.length, wait: view.refreshAfter };
  };

  const first = await look();
  now += 5_000;
  expect(await look()).toEqual({ reads: 0, size: 5, wait: 10_000 });
  now += 10_000;
  expect(await look()).toEqual({ reads: 3, size: 5, wait: 15_000 });
  expect(await look(true)).toEqual(first);
  for (let at = 0; at < 17; at++) await administration.createTopic(`more-${at}`);
  now += 15_000;
  expect(await look()).toMatchObject({ size: 22, wait: 20_000 });
  own.faults.refuse('managementRead', { count: 1, retryAfter: 0 });
  now += 20_000;
  expect(await look()).toMatchObject({ reads: 21, size: 22 });
});
