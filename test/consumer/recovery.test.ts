import { setImmediate } from 'node:timers/promises';
import { ClientCustomizer, type ConsumerOptions, type CustomizableClientOptions } from 'nestjs-service-bus-binder';
import { describe, expect, it } from 'vitest';
import { WebSocket } from 'ws';
import { handler, latch, range, sendFromOutside, startApp, startBus, startHarness } from '../support/app.js';

const jobs = (consumer: ConsumerOptions = {}) => ({ bindings: { jobs: { entityType: 'queue' as const, consumer } } });

function collector(channel = 'jobs') {
  const handled: unknown[] = [];
  return { handled, provider: handler(channel, (payload) => void handled.push(payload)) };
}

describe.each([
  ['plain', {}, {}],
  ['session', { sessions: true }, { sessionId: 's' }],
])('a %s consumer', (_, consumer: ConsumerOptions, sendOptions) => {
  it('says that it is recovering while reconnects are refused, and resumes unaided', async () => {
    const bus = await startBus();
    const { handled, provider } = collector();
    const { bindings, channel, status } = await startApp(bus, jobs(consumer), [provider]);
    const states: string[] = [];
    bindings.changes.subscribe(({ state }) => states.push(state));
    expect(status('jobs')).toMatchObject({ state: 'running', lastError: undefined });

    const refusal = bus.faults.refuseConnections({ count: 5 });
    bus.faults.dropConnections();
    await expect.poll(() => states.at(-1)).toBe('running');
    await channel('jobs').send('after', sendOptions);
    await expect.poll(() => handled).toEqual(['after']);
    expect(refusal.hits).toBe(5);
    expect(states[0]).toBe('recovering');
  });

  it('replaces a connection that swallows traffic without closing', async () => {
    const bus = await startBus();
    const { handled, provider } = collector();
    const { bindings } = await startApp(bus, { ...jobs(consumer), silenceTimeout: '1s' }, [provider]);
    const reasons: unknown[] = [];
    bindings.changes.subscribe(({ state, lastError }) => reasons.push([state, lastError?.message]));

    bus.faults.blackHoleConnections();
    await expect.poll(() => reasons).toContainEqual(['recovering', expect.stringContaining('silenceTimeout')]);
    await sendFromOutside(bus, 'jobs', [{ body: 'after', ...sendOptions }]);
    // The dead connection's receiver may have been given the message first.
    await expect.poll(async () => (await bus.advance('10s'), handled)).toEqual(['after']);
  });

  it('backs off while the entity is disabled, leaves it disabled, and resumes', async () => {
    const { handled, provider } = collector();
    const harness = await startHarness(jobs(consumer), [provider]);
    const admin = harness.bus.administrationClient();
    const setStatus = async (status: 'Active' | 'ReceiveDisabled') =>
      admin.updateQueue({ ...(await admin.getQueue('jobs')), status });

    await setStatus('ReceiveDisabled');
    await expect.poll(() => harness.status('jobs').state).toBe('recovering');
    await harness.send('jobs', 'waiting', sendOptions);
    await harness.advance('9m');
    const before = harness.bus.stats.authorizations;
    await harness.advance('1m');
    expect(harness.bus.stats.authorizations - before).toBeLessThan(10);
    expect(harness.status('jobs')).toMatchObject({
      state: 'recovering',
      lastError: { code: 'MessagingEntityDisabled' },
    });
    expect((await admin.getQueue('jobs')).status).toBe('ReceiveDisabled');

    await setStatus('Active');
    await harness.advance('40s');
    await expect.poll(() => handled).toEqual(['waiting']);
  });

  it('attaches again after its links are detached, and after throttling', async () => {
    const bus = await startBus();
    const { handled, provider } = collector();
    const { channel } = await startApp(bus, jobs(consumer), [provider]);
    const throttle = bus.faults.refuse('receive', { count: 3 });
    bus.faults.detachLinks();
    await channel('jobs').send('after', sendOptions);
    await expect.poll(() => handled).toEqual(['after']);
    expect(throttle.hits).toBe(3);
  });
});

describe('recovery', () => {
  it('waits for a deleted queue without creating it, and says why', async () => {
    const bus = await startBus();
    const { handled, provider } = collector();
    const { channel, status } = await startApp(bus, jobs(), [provider]);
    await bus.administrationClient().deleteQueue('jobs');
    await expect
      .poll(() => status('jobs'))
      .toMatchObject({ state: 'recovering', lastError: { code: 'MessagingEntityNotFound' } });
    expect(bus.entities()).toEqual([]);
    await bus.administrationClient().createQueue('jobs');
    await channel('jobs').send('after');
    await expect.poll(() => handled).toEqual(['after']);
  });

  it('keeps a private subscription alive while paused, and makes it again if it is gone', async () => {
    const { handled, provider } = collector('news');
    const harness = await startHarness({ bindings: { news: { entityType: 'topic' } } }, [provider]);
    const [topic, subscription] = harness.status('news').entities[0]!.split('/') as [string, string];
    await harness.bindings.pause('news');
    await harness.send('news', 'while paused');
    await harness.advance('20m');
    await harness.bindings.resume('news');
    await harness.waitUntilIdle();

    await harness.bus.administrationClient().deleteSubscription(topic, subscription);
    await expect.poll(() => harness.status('news').counts.reconnects).toBe(1);
    await harness.send('news', 'after');
    await expect.poll(() => handled).toEqual(['while paused', 'after']);
  });

  it.each(['kept', 'released'] as const)(
    'never exceeds its concurrency through cut connections, and loses nothing (locks %s)',
    async (locksAfterClose) => {
      const bus = await startBus({ locksAfterClose });
      let running = 0;
      let most = 0;
      let calls = 0;
      const { bindings } = jobs({ concurrency: 4, maxDeliveryCount: 100 });
      const outputs = new Set<string>();
      bus.observe(({ entity, body }) => entity === 'results' && outputs.add(String(body)));
      const { channel } = await startApp(
        bus,
        { bindings: { ...bindings, results: { entityType: 'queue' } }, silenceTimeout: '1s' },
        [
          handler(
            'jobs',
            async (id) => {
              most = Math.max(most, ++running);
              if (++calls % 150 === 0 && calls < 500) bus.faults.dropConnections();
              await setImmediate();
              running--;
              return id;
            },
            { output: 'results' },
          ),
        ],
      );
      await channel('jobs').sendAll(range(600));
      const left = () => {
        // What was on its way when the connection was cut stays locked.
        if (bus.counts('jobs').active === 0) bus.faults.loseLocks();
        return bus.messages('jobs').length;
      };
      await expect.poll(left, { interval: 500 }).toBe(0);
      expect([outputs.size, most]).toEqual([600, 4]);
    },
  );

  it('handles a later message after the credential has failed once and its token has expired', async () => {
    const bus = await startBus();
    await bus.administrationClient().createQueue('jobs');
    const shortLived = bus.credentialFor({ lifetime: '1s' });
    let isDown = false;
    let failures = 0;
    const credential = {
      getToken: async (scope: string | string[]) => {
        if (isDown) throw new Error(`The identity service is down (${++failures})`);
        const token = (await shortLived.getToken(scope))!;
        // The SDK renews two minutes early.
        return { ...token, expiresOnTimestamp: token.expiresOnTimestamp + 119_500 };
      },
    };
    const { handled, provider } = collector();
    // A namespace is reached through TLS, which this broker was not given.
    class PlainWebSocket extends WebSocket {
      constructor(_url: string, protocols: string[]) {
        super(`ws://127.0.0.1:${bus.port}/$servicebus/websocket`, protocols);
      }
    }
    @ClientCustomizer()
    class WithoutTls {
      customize(options: CustomizableClientOptions) {
        options.webSocketOptions = { webSocket: PlainWebSocket as never };
      }
    }
    const connection = { connectionString: undefined, namespace: `localhost:${bus.port}`, credential };
    const { status } = await startApp(bus, { ...jobs(), ...connection, provisioning: { mode: 'off' } }, [
      provider,
      WithoutTls,
    ]);
    expect(status('jobs').state).toBe('running');

    isDown = true;
    await expect.poll(() => status('jobs').state).toBe('recovering');
    isDown = false;
    await sendFromOutside(bus, 'jobs', [{ body: 'after' }]);
    await expect.poll(() => handled).toEqual(['after']);
    expect(failures).toBeGreaterThan(0);
  });

  it('logs a close that the broker never answers, and goes on with the other bindings', async () => {
    const bus = await startBus();
    const { handled, provider } = collector('other');
    const options = { bindings: { ...jobs().bindings, other: { entityType: 'queue' as const } } };
    const { bindings, channel, logs } = await startApp(bus, options, [collector().provider, provider]);
    const silence = bus.faults.ignore('close');
    await bindings.pause('jobs');
    await expect.poll(() => logs.join()).toContain('did not answer the closing of the receiver of jobs');
    silence.end();
    await channel('other').send('still');
    await expect.poll(() => handled).toEqual(['still']);
  });

  it.each(['dropConnections', 'blackHoleConnections'] as const)(
    'ends the old socket after %s, and renews and completes a running message on the new one',
    async (fault) => {
      const bus = await startBus();
      const finish = latch();
      let calls = 0;
      const { channel, status } = await startApp(bus, { ...jobs(), silenceTimeout: '1s' }, [
        handler('jobs', () => (calls++, finish.opened)),
      ]);
      await channel('jobs').send({}, { sessionId: 'on a queue without sessions' });
      await expect.poll(() => calls).toBe(1);
      bus.faults[fault]();
      await expect.poll(() => bus.stats.renewals).toBeGreaterThan(0);
      finish.open();
      await expect.poll(() => status('jobs').counts).toMatchObject({ completed: 1, locksLost: 0, reconnects: 1 });
      expect(calls).toBe(1);
    },
  );

  it('settles by lock token when a settlement gets no answer', async () => {
    const bus = await startBus();
    const { handled, provider } = collector();
    const { channel } = await startApp(bus, { ...jobs(), silenceTimeout: '1s' }, [provider]);
    bus.faults.ignore('settle', { count: 1 });
    await channel('jobs').send('once');
    await expect.poll(() => bus.messages('jobs')).toEqual([]);
    expect(handled).toEqual(['once']);
  });
});
