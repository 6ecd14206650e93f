import { outbound, type ProducerOptions, SendAllError } from 'nestjs-service-bus-binder';
import { describe, expect, it } from 'vitest';
import { range, startApp, startBus, startHarness } from '../support/app.js';

const jobs = (producer: ProducerOptions = {}) => ({ bindings: { jobs: { entityType: 'queue' as const, producer } } });
const KB = 1024;

describe('send', () => {
  it('carries native fields and headers, with no envelope', async () => {
    const harness = await startHarness(jobs());
    const fields = { messageId: 'id', subject: 'job', correlationId: 'c', replyTo: 'r', partitionKey: 'p' };
    await harness.send('jobs', { n: 1 }, { ...fields, headers: { region: 'EU', tries: 2 }, timeToLive: '5m' });
    expect(harness.bus.messages('jobs')).toMatchObject([
      {
        ...fields,
        body: Buffer.from('{"n":1}'),
        contentType: 'application/json',
        applicationProperties: { region: 'EU', tries: 2 },
        timeToLive: 300_000,
      },
    ]);
  });

  it('takes the payload as it is at the call', async () => {
    const harness = await startHarness(jobs());
    const payload = { n: 0 };
    await Promise.all(range(3).map((n) => harness.channel('jobs').send(Object.assign(payload, { n }))));
    expect(harness.published('jobs').map(({ payload }) => payload)).toEqual([{ n: 0 }, { n: 1 }, { n: 2 }]);
  });

  it('gathers 10,000 concurrent sends into a few batches, each within the count limit', async () => {
    const harness = await startHarness(jobs(), [], { bus: { tier: 'Premium' } });
    await Promise.all(
      range(10_000).map((n) => harness.channel('jobs').send(n, { messageId: String(n), contentType: 'a/b+json' })),
    );
    expect(harness.bus.counts('jobs').active).toBe(10_000);
    expect(harness.bus.stats.sends).toBeLessThan(8);
  });

  it.each([
    ['a plain queue', {}],
    ['a partitioned queue', { enablePartitioning: true }],
    ['a partitioned queue with duplicate detection', { enablePartitioning: true, requiresDuplicateDetection: true }],
  ])(
    'keeps the order of each key on %s, through throttling, whether or not it has read the entity',
    async (_, entity) => {
      const bus = await startBus();
      for (const mode of ['create', 'off'] as const) {
        const { channel } = await startApp(bus, {
          ...jobs({ ...entity, partitionKey: 'key' }),
          provisioning: { mode },
        });
        bus.purge();
        bus.faults.refuse('send', { count: 1 });
        const keys = ['a', 'b', 'c', undefined];
        const padding = 'x'.repeat(4 * KB);
        await Promise.all(range(400).map((n) => channel('jobs').send({ key: keys[n % 4], n, padding })));

        const stored = bus.messages('jobs').map(({ body }) => JSON.parse(String(body)));
        expect(stored).toHaveLength(400);
        for (const [index, key] of ['a', 'b', 'c'].entries()) {
          expect(stored.filter((job) => job.key === key).map(({ n }) => n)).toEqual(
            range(100).map((n) => n * 4 + index),
          );
        }
      }
    },
  );

  it('fails a refused message alone', async () => {
    const harness = await startHarness(jobs({ requiresSession: true }));
    const results = await Promise.allSettled(
      range(20).map((n) => harness.channel('jobs').send(n, { sessionId: n === 13 ? undefined : `s${n % 3}` })),
    );
    expect(results.filter(({ status }) => status === 'rejected')).toMatchObject([
      { reason: { code: 'SEND_REFUSED', outcome: 'unsent' } },
    ]);
    expect(harness.published('jobs').map(({ payload }) => payload)).toEqual(expect.not.arrayContaining([13]));
    expect(harness.published('jobs')).toHaveLength(19);
  });

  it.each(['disabled', 'unauthorized', 'quota-exceeded'] as const)(
    'rejects when the broker says %s',
    async (reason) => {
      const harness = await startHarness(jobs());
      harness.bus.faults.refuse('send', { reason });
      await expect(harness.send('jobs', { card: '4111' }, { messageId: 'id' })).rejects.toMatchObject({
        code: 'SEND_REFUSED',
        outcome: 'unsent',
        messageId: 'id',
        message: expect.not.stringContaining('4111'),
      });
    },
  );

  it('rejects at its deadline when the broker stays silent, and says that the outcome is unknown', async () => {
    const harness = await startHarness(jobs({ sendTimeout: '1s' }));
    await harness.send('jobs', 'opens the link');
    harness.bus.faults.ignore('send');
    await expect(harness.send('jobs', {})).rejects.toMatchObject({
      code: 'SEND_TIMEOUT',
      outcome: 'unknown',
      message: expect.stringContaining('producer.sendTimeout'),
    });
  });

  it('retries under the same id when the acknowledgement is lost', async () => {
    const harness = await startHarness({ ...jobs(), silenceTimeout: '1s' });
    harness.bus.faults.loseAcknowledgements({ count: 1 });
    await harness.send('jobs', {});
    const [first, second] = harness.published('jobs');
    expect(second!.messageId).toBe(first!.messageId);
  });

  it('notices a cut connection at once, and waits out the outage', async () => {
    // Far beyond the test's own limit: the cut must be noticed, not timed out.
    const harness = await startHarness({ ...jobs({ sendTimeout: '5m' }), silenceTimeout: '5m' });
    await harness.send('jobs', 1);
    harness.bus.faults.refuseConnections({ count: 3 });
    harness.bus.faults.dropConnections();
    await harness.send('jobs', 2);
    expect(harness.published('jobs').map(({ payload }) => payload)).toEqual([1, 2]);
  });

  it('gives up when its signal fires, and sends nothing that had not left', async () => {
    const harness = await startHarness(jobs());
    const controller = new AbortController();
    const sends = range(20).map((n) => harness.channel('jobs').send(n, { signal: controller.signal }));
    controller.abort();
    sends.push(harness.channel('jobs').send(20, { signal: controller.signal }));
    const aborted = { reason: { code: 'SEND_ABORTED', outcome: 'unsent' } };
    expect(await Promise.allSettled(sends)).toMatchObject(range(21).map(() => aborted));
    await harness.send('jobs', 'later');
    expect(harness.published('jobs')).toHaveLength(1);
  });

  it.each([
    [{ timeToLive: '50d' }, '49 days'],
    [{ timeToLive: 0 }, '49 days'],
    [{ messageId: 'x'.repeat(129) }, '129 characters'],
    [{ sessionId: '' }, '0 characters'],
    [{ sessionId: 'a', partitionKey: 'b' }, 'needs them equal'],
    [{ subject: 7 as never }, 'must be a string'],
    [{ subject: 'half \ud83d' }, 'surrogate'],
  ])('refuses %o, which the wire would change', async (options, cause) => {
    const harness = await startHarness(jobs());
    await expect(harness.send('jobs', {}, options)).rejects.toThrow(cause);
  });

  it('refuses a payload whose session key is missing or no text', async () => {
    const harness = await startHarness(jobs({ sessionKey: 'customer.id' }));
    await expect(harness.send('jobs', {})).rejects.toThrow('found no key');
    await expect(harness.send('jobs', { customer: { id: {} } })).rejects.toThrow('type object');
  });
});

describe('size limits', () => {
  it('refuses 300 KB on Standard with its size and the limit, and takes what just fits', async () => {
    const harness = await startHarness(jobs());
    const headers = { note: 'x'.repeat(20 * KB) };
    const results = await Promise.allSettled([
      harness.send('jobs', 'before'),
      harness.send('jobs', Buffer.alloc(300 * KB)),
      harness.send('jobs', Buffer.alloc(230 * KB), { headers }),
      harness.send('jobs', Buffer.alloc(250 * KB), { headers }),
      harness.send('jobs', 'after'),
    ]);
    expect(results).toMatchObject([
      { status: 'fulfilled' },
      { reason: { code: 'MESSAGE_TOO_LARGE', outcome: 'unsent', message: expect.stringMatching(/307200.*262144/) } },
      { status: 'fulfilled' },
      { reason: { code: 'MESSAGE_TOO_LARGE' } },
      { status: 'fulfilled' },
    ]);
  });

  it('sends 5 MB alone among 300 small ones on Premium', async () => {
    const harness = await startHarness(jobs({ maxMessageSizeInKilobytes: '10MB' }), [], { bus: { tier: 'Premium' } });
    await Promise.all(range(301).map((n) => harness.send('jobs', n === 150 ? Buffer.alloc(5 * KB * KB) : n)));
    expect(harness.bus.counts('jobs').active).toBe(301);
    expect(harness.bus.stats.sends).toBe(3);
  });
});

describe('sendAll', () => {
  it('reads no further ahead of the broker than a bound', async () => {
    const harness = await startHarness(jobs());
    let lead = 0;
    async function* bodies() {
      for (const n of range(400)) {
        lead = Math.max(lead, n - harness.bus.counts('jobs').active);
        yield Buffer.alloc(100 * KB);
      }
    }
    harness.bus.faults.refuse('send', { count: 8 });
    expect(await harness.channel('jobs').sendAll(bodies())).toBe(400);
    expect(lead).toBeLessThan(50);
  });

  it("lets an item's options win over the shared ones", async () => {
    const harness = await startHarness(jobs());
    const own = outbound(2, { subject: 'own', headers: { b: 2 } });
    await harness.channel('jobs').sendAll([1, own], { subject: 'shared', headers: { a: 1 } });
    expect(harness.published('jobs')).toMatchObject([
      { subject: 'shared', headers: { a: 1 } },
      { subject: 'own', headers: { a: 1, b: 2 } },
    ]);
    await expect(harness.channel('jobs').sendAll([1, 2], { messageId: 'one' } as never)).rejects.toThrow('duplicates');
  });

  it('says what was sent, unsent and unknown', async () => {
    const harness = await startHarness(jobs({ sendTimeout: '1s' }));
    async function* items() {
      yield 'sent';
      await expect.poll(() => harness.published('jobs')).toHaveLength(1);
      harness.bus.faults.loseAcknowledgements();
      yield 'unknown';
      yield NaN;
      yield 'never read';
    }
    const error = await harness
      .channel('jobs')
      .sendAll(items())
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(SendAllError);
    expect(error).toMatchObject({ taken: 3, sent: 1 });
    expect([error.unknown, error.unsent]).toMatchObject([[{ index: 1, item: 'unknown' }], [{ index: 2, item: NaN }]]);
  });

  it('reports an iterable that throws, after sending what it gave', async () => {
    const harness = await startHarness(jobs());
    function* items() {
      yield* [1, 2];
      throw new Error('The cursor broke');
    }
    await expect(harness.channel('jobs').sendAll(items())).rejects.toMatchObject({
      sent: 2,
      cause: { message: 'The cursor broke' },
    });
  });
});

describe('schedule', () => {
  it('delivers at a date or after a duration, unless cancelled by a stored handle', async () => {
    const harness = await startHarness({ bindings: { ...jobs().bindings, other: { entityType: 'queue' } } });
    const channel = harness.channel('jobs');
    harness.bus.faults.refuse('send', { count: 1 });
    await channel.schedule('in an hour', '1h');
    await channel.schedule('in two', new Date(Date.now() + 7_200_000));
    const handle = JSON.parse(JSON.stringify(await channel.schedule('never', '30m')));
    await expect(harness.channel('other').cancel(handle)).rejects.toThrow('its own channel');
    await channel.cancel(handle);

    await harness.advance('61m');
    expect(harness.bus.counts('jobs')).toMatchObject({ active: 1, scheduled: 1 });
    await harness.advance('1h');
    expect(harness.bus.messages('jobs').map(({ body }) => String(body))).toEqual(['"in an hour"', '"in two"']);
  });

  it('is not repeated when its answer is lost', async () => {
    const harness = await startHarness({ ...jobs(), silenceTimeout: '1s' });
    harness.bus.faults.loseAcknowledgements({ count: 1 });
    await expect(harness.channel('jobs').schedule({}, '1h')).rejects.toMatchObject({ outcome: 'unknown' });
    expect(harness.bus.counts('jobs').scheduled).toBe(1);
  });

  it('rejects a bad date, a refusal, and silence', async () => {
    const harness = await startHarness(jobs({ sendTimeout: '1s' }));
    const channel = harness.channel('jobs');
    await expect(channel.schedule({}, new Date(NaN))).rejects.toThrow('valid date');
    await expect(channel.schedule({}, '1h', { signal: AbortSignal.abort() })).rejects.toMatchObject({
      code: 'SEND_ABORTED',
    });
    harness.bus.faults.refuse('send', { reason: 'disabled', count: 1 });
    await expect(channel.schedule({}, '1h')).rejects.toMatchObject({ code: 'SEND_REFUSED', outcome: 'unsent' });
    harness.bus.faults.ignore('send');
    await expect(channel.schedule({}, '1h')).rejects.toMatchObject({ code: 'SEND_TIMEOUT', outcome: 'unknown' });
  });
});
