import { once } from 'node:events';
import { connect } from 'node:net';
import fc from 'fast-check';
import { XMLValidator } from 'fast-xml-parser';
import { describe, expect, test } from 'vitest';
import { entry, namesOf, startBroker } from './management-support.js';

const RUNS = { numRuns: 150 };
const QUEUE = entry('Queue', '<LockDuration>PT1M</LockDuration><MaxDeliveryCount>3</MaxDeliveryCount>');
const VALUE = '<KeyValueOfstringanyType><Key>k</Key><Value i:type="x:long">2</Value></KeyValueOfstringanyType>';
const RULE = entry('Rule', `<Filter i:type="CorrelationFilter"><To>t</To><Properties>${VALUE}</Properties></Filter>`);
const MARKUP = fc.constantFrom('<', '>', '/', '&', '"', '</', '<!--', '<![CDATA[', ']]>', '<?', '&#0;', '<__proto__/>');

/** The document with one stretch replaced. */
const damaged = (document: string) =>
  fc
    .tuple(fc.nat(document.length), fc.nat(12), fc.oneof(MARKUP, fc.string({ unit: 'binary', maxLength: 4 })))
    .map(([at, length, text]) => document.slice(0, at) + text + document.slice(at + length));

async function startWithSubscription() {
  const broker = await startBroker();
  await broker.admin.createTopic('orders');
  await broker.admin.createSubscription('orders', 'billing');
  return broker;
}

describe('bad input to the management APIs', () => {
  test('damaged XML is accepted or refused, in well-formed XML', async () => {
    const { request, atomPath } = await startWithSubscription();
    const puts = fc.oneof(
      fc.tuple(fc.constant('jobs'), fc.oneof(damaged(QUEUE), fc.uint8Array())),
      fc.tuple(fc.constant('orders/Subscriptions/billing/Rules/r'), damaged(RULE)),
    );
    await fc.assert(
      fc.asyncProperty(puts, async ([path, body]) => {
        const { status, text } = await request('PUT', atomPath(path), body);
        expect([201, 400]).toContain(status);
        expect(XMLValidator.validate(text)).toBe(true);
        if (status === 201) await request('DELETE', atomPath(path));
      }),
      RUNS,
    );
  });

  test('any JSON is accepted or refused, in JSON', async () => {
    const { request, armPath } = await startWithSubscription();
    const paths = ['queues/jobs', 'topics/orders/subscriptions/audit', 'topics/orders/subscriptions/billing/rules/r'];
    const keys = 'lockDuration maxDeliveryCount status forwardTo clientAffineProperties filterType sqlFilter action';
    const properties = fc.dictionary(fc.constantFrom(...keys.split(' ')), fc.jsonValue(), { maxKeys: 2 });
    const bodies = fc.oneof(
      fc.json(),
      properties.map((value) => JSON.stringify({ properties: value })),
      damaged('{"properties":{"filterType":"CorrelationFilter","correlationFilter":{"properties":{"a":"b"}}}}'),
    );
    await fc.assert(
      fc.asyncProperty(fc.constantFrom(...paths), bodies, async (path, body) => {
        const { status, text } = await request('PUT', armPath(path), body);
        expect([200, 400]).toContain(status);
        expect(JSON.parse(text)).toHaveProperty(status === 200 ? 'properties' : 'error.code');
      }),
      RUNS,
    );
  });

  test('no address or method is a fault of the broker', async () => {
    const { request, armPath } = await startWithSubscription();
    const words = ['orders', 'billing', 'topics', 'subscriptions', 'rules', '$Resources', '%', '%00', '%2F', '~', ''];
    const paths = fc.array(fc.constantFrom(...words), { maxLength: 7 }).map((segments) => segments.join('/'));
    const queries = fc.constantFrom('', '&$top=0', '&$skip=-1', '&$skip=1e999');
    const methods = fc.constantFrom('GET', 'PUT', 'POST', 'DELETE');
    await fc.assert(
      fc.asyncProperty(methods, paths, queries, fc.boolean(), async (method, path, query, isArm) => {
        const { status } = await request(method, (isArm ? armPath(path) : `/${path}?`) + query);
        expect([200, 204, 400, 404, 405]).toContain(status);
      }),
      RUNS,
    );
  });

  test("users' text stays text", async () => {
    const { arm, admin, at } = await startWithSubscription();
    const texts = fc
      .array(fc.oneof(MARKUP, fc.constantFrom('&amp;', 'é😀'), fc.string()))
      .map((parts) => `(${parts.join('')})`);
    await admin.createQueue('jobs');
    await fc.assert(
      fc.asyncProperty(texts, async (text) => {
        await admin.updateQueue({ ...(await admin.getQueue('jobs')), userMetadata: text });
        const correlationFilter = { label: text, properties: { [text]: text } };
        await arm.rules.createOrUpdate(...at, 'orders', 'billing', 'r', {
          filterType: 'CorrelationFilter',
          correlationFilter,
        });
        const { filter } = await admin.getRule('orders', 'billing', 'r');
        expect((await admin.getQueue('jobs')).userMetadata).toBe(text);
        expect(filter).toMatchObject({ subject: text, applicationProperties: { [text]: text } });
      }),
      { numRuns: 25 },
    );
  });

  test.each([
    [
      'an entity',
      `<!DOCTYPE entry [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>${entry('Queue', '<UserMetadata>&b;</UserMetadata>')}`,
      400,
    ],
    ['deep nesting', entry('Queue', '<a>'.repeat(30_000) + '</a>'.repeat(30_000)), 400],
    ['a value of the wrong type', entry('Queue', '<LockDuration>soon</LockDuration>'), 400],
    ['too many bytes', entry('Queue', ' '.repeat(2_000_000)), 413],
  ])('XML with %s is refused, and nothing is created', async (_, body, status) => {
    const { admin, request, atomPath } = await startBroker();

    expect(await request('PUT', atomPath('jobs'), body)).toMatchObject({
      status,
      text: expect.stringMatching(`^<Error><Code>${status}</Code>`),
    });
    expect(await namesOf(admin.listQueues())).toEqual([]);
  });

  test.each([
    ['deep nesting', `{"properties":{"status":${'['.repeat(100_000)}${']'.repeat(100_000)}}}`, 400],
    ['too many bytes', `{${' '.repeat(2_000_000)}}`, 413],
  ])('JSON with %s is refused, and nothing is created', async (_, body, status) => {
    const { admin, request, armPath } = await startBroker();

    expect((await request('PUT', armPath('queues/jobs'), body)).status).toBe(status);
    expect(await namesOf(admin.listQueues())).toEqual([]);
  });

  test.each([
    'GET /jobs HTTP/1.1\r\nHost: [\r\n\r\n',
    'PUT /jobs HTTP/1.1\r\nHost: h\r\nContent-Length: 100\r\n\r\n<entry>',
    'PUT /jobs HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n',
  ])('the broken request %j leaves the broker running', async (text) => {
    const { admin, bus } = await startBroker();
    await once(connect(bus.port, '127.0.0.1').end(text).resume(), 'close');

    expect(await namesOf(admin.listQueues())).toEqual([]);
  });
});
