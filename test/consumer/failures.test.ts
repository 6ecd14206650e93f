import { Injectable } from '@nestjs/common';
import {
  ChannelErrorHandler,
  type ConsumerOptions,
  type MessageContext,
  type MessageFailure,
  NonRetryableError,
  RetryLaterError,
} from 'nestjs-service-bus-binder';
import { describe, expect, it } from 'vitest';
import { handler, range, sendFromOutside, startHarness } from '../support/app.js';

const jobs = (consumer: ConsumerOptions = {}) => ({ bindings: { jobs: { entityType: 'queue' as const, consumer } } });
const fail = (error: unknown = new Error('The database is away')) => {
  throw error;
};

describe('retry in process', () => {
  it('backs off with the lock held, then dead-letters with the name and message of the error', async () => {
    class OutOfStock extends Error {}
    const calls: { attempt: number; at: number }[] = [];
    const harness = await startHarness(jobs({ retry: { delay: '1m', maxDelay: '5m' } }), [
      handler('jobs', (_, { attempt }) => {
        calls.push({ attempt, at: harness.bus.clock.now() });
        throw new OutOfStock('No bolts left');
      }),
    ]);
    await harness.send('jobs', { id: 1 });
    await harness.advance('13m');

    expect(calls.map(({ attempt }) => attempt)).toEqual([1, 2, 3, 4, 5]);
    [1, 2, 4, 5].forEach((minutes, index) => {
      const waited = (calls[index + 1]!.at - calls[index]!.at) / 60_000;
      expect(waited).toBeGreaterThanOrEqual(minutes * 0.8);
      expect(waited).toBeLessThan(minutes * 1.1);
    });
    expect(harness.deadLetters('jobs')).toMatchObject([
      { payload: { id: 1 }, reason: 'OutOfStock', description: 'No bolts left' },
    ]);
    expect(harness.status('jobs').counts).toMatchObject({ received: 1, retried: 4, deadLettered: 1, locksLost: 0 });
  });

  it('gives each attempt a payload of its own', async () => {
    const seen: number[] = [];
    const harness = await startHarness(jobs({ retry: { delay: 0, attempts: 3 } }), [
      handler('jobs', (payload) => fail(seen.push(payload.count++))),
    ]);
    await harness.send('jobs', { count: 7 });
    await harness.waitUntilIdle();
    expect(seen).toEqual([7, 7, 7]);
    expect(harness.deadLetters('jobs')).toHaveLength(1);
  });

  it('takes no slot while it waits', async () => {
    const done: number[] = [];
    const harness = await startHarness(jobs({ concurrency: 2, retry: { delay: '1m' } }), [
      handler('jobs', (id) => (id < 20 ? fail() : void done.push(id))),
    ]);
    await harness.channel('jobs').sendAll(range(25));
    await harness.waitUntilIdle();
    expect(done.toSorted((a, b) => a - b)).toEqual([20, 21, 22, 23, 24]);
    expect(harness.status('jobs')).toMatchObject({ running: 0, held: 20 });
  });

  it('is strictly sequential at a concurrency of 1, while prefetch grows', async () => {
    const calls: number[] = [];
    const harness = await startHarness(jobs({ concurrency: 1, retry: { delay: '1m' } }), [
      handler('jobs', (id, { attempt }) => {
        calls.push(id);
        if (id % 500 === 1 && attempt === 1) fail();
      }),
    ]);
    await harness.channel('jobs').sendAll(range(1500), { partitionKey: 'one' });
    await harness.advance('5m');
    expect(calls).toEqual(range(1500).flatMap((id) => (id % 500 === 1 ? [id, id] : [id])));
  });

  it('dead-letters a NonRetryableError at once, and waits as a RetryLaterError says', async () => {
    class Fraud extends NonRetryableError {}
    const calls: string[] = [];
    const harness = await startHarness(jobs(), [
      handler('jobs', (kind, { attempt }) => {
        calls.push(kind);
        if (kind === 'fraud') throw new Fraud('Stolen card');
        if (attempt === 1) throw new RetryLaterError('10m');
      }),
    ]);
    await harness.channel('jobs').sendAll(['fraud', 'later']);
    await harness.advance('9m');
    expect(calls).toEqual(['fraud', 'later']);
    expect(harness.deadLetters('jobs')).toMatchObject([{ reason: 'Fraud', description: 'Stolen card' }]);
    await harness.advance('2m');
    expect(calls).toEqual(['fraud', 'later', 'later']);
  });

  it('dead-letters undecodable bodies with their bytes and no retry, and goes on', async () => {
    const handled: unknown[] = [];
    const harness = await startHarness(jobs(), [handler('jobs', (order) => void handled.push(order))]);
    const bodies = ['{"card":"4111', '{"x":NaN}', '{"id":1}'].map((text) => Buffer.from(text));
    await sendFromOutside(
      harness.bus,
      'jobs',
      bodies.map((body) => ({ body })),
    );
    await harness.waitUntilIdle();

    expect(handled).toEqual([{ id: 1 }]);
    expect(harness.deadLetters('jobs')).toMatchObject(
      bodies.slice(0, 2).map((body) => ({ body, reason: 'UndecodableBody' })),
    );
    expect(harness.status('jobs').counts.retried).toBe(0);
    expect(harness.logs.join()).not.toContain('4111');
  });

  it('survives an error whose message is no text', async () => {
    const error = Object.assign(new Error(), { message: Object.create(null) });
    const harness = await startHarness(jobs({ retry: { attempts: 1 } }), [handler('jobs', () => fail(error))]);
    await harness.send('jobs', {});
    await harness.waitUntilIdle();
    expect(harness.deadLetters('jobs')).toHaveLength(1);
  });

  it('logs a storm of failures in a few lines', async () => {
    const harness = await startHarness(jobs({ retry: { delay: 0 } }), [handler('jobs', () => fail())]);
    await harness.channel('jobs').sendAll(range(200));
    await harness.waitUntilIdle();
    expect(harness.deadLetters('jobs')).toHaveLength(200);
    expect(harness.logs.filter((line) => !line.startsWith('log'))).toHaveLength(2);
  });
});

describe('settlement', () => {
  it('never gives a message the outcome of the one beside it', async () => {
    const harness = await startHarness(jobs({ concurrency: 64 }), [
      handler('jobs', (id) => (id % 2 ? fail(new NonRetryableError('Odd')) : undefined)),
    ]);
    // The fault strikes the first two settlements of a turn, so each pair comes by itself.
    for (const pair of range(10)) {
      await harness.channel('jobs').sendAll(pair % 2 ? [0, 1] : [1, 0]);
      await harness.waitUntilIdle();
    }
    expect(harness.deadLetters('jobs').map(({ payload }) => payload)).toEqual(range(10).map(() => 1));
  });

  it('keeps apart the reasons of neighbouring dead letters', async () => {
    const harness = await startHarness(jobs({ concurrency: 64 }), [
      handler('jobs', (id) => fail(new NonRetryableError(`Fault ${id}`))),
    ]);
    await harness.channel('jobs').sendAll(range(100));
    await harness.waitUntilIdle();
    const dead = harness.deadLetters<number>('jobs');
    expect(dead.map(({ description }) => description)).toEqual(dead.map(({ payload }) => `Fault ${payload}`));
    expect(dead).toHaveLength(100);
  });

  it('retries only the settlement when the broker is busy', async () => {
    let calls = 0;
    const harness = await startHarness(jobs(), [handler('jobs', () => calls++)]);
    const busy = harness.bus.faults.refuse('settle', { count: 2 });
    await harness.send('jobs', {});
    await harness.waitUntilIdle();
    expect([busy.hits, calls]).toEqual([2, 1]);
    expect(harness.bus.messages('jobs')).toEqual([]);
  });

  it('does not complete an input whose output cannot be sent', async () => {
    const harness = await startHarness({ bindings: { ...jobs().bindings, results: { entityType: 'queue' } } }, [
      handler('jobs', (id) => ({ id }), { output: 'results' }),
    ]);
    const refusal = harness.bus.faults.refuse('send', { entity: 'results', reason: 'disabled' });
    await harness.send('jobs', 1);
    await harness.waitUntilIdle();
    expect(harness.bus.counts('jobs').locked).toBe(1);
    expect(harness.published('results')).toEqual([]);

    refusal.end();
    await harness.advance('1s');
    expect(harness.published('results')).toMatchObject([{ payload: { id: 1 } }]);
    expect(harness.bus.messages('jobs')).toEqual([]);
  });
});

describe('redelivery', () => {
  const consumer = { retry: { attempts: 2 }, redelivery: ['1m', '10m', '1h'] };

  it('goes through a queue with duplicate detection, as the same message', async () => {
    const seen: MessageContext[] = [];
    const harness = await startHarness(jobs({ ...consumer, requiresDuplicateDetection: true }), [
      handler('jobs', (_, context) => fail(new Error(`Attempt ${seen.push(context)}`))),
    ]);
    await harness.send('jobs', { id: 1 }, { messageId: 'first', headers: { region: 'EU' }, subject: 'job' });
    await harness.advance('5m');
    expect(seen).toHaveLength(4);
    expect(harness.bus.counts('jobs')).toMatchObject({ scheduled: 1, locked: 0 });

    await harness.advance('70m');
    expect(seen.map(({ attempt }) => attempt)).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
    expect(new Set(seen.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(1);
    expect(new Set(seen.map(({ raw }) => raw.messageId)).size).toBe(4);
    expect(seen.at(-1)).toMatchObject({ messageId: 'first', subject: 'job', destination: 'jobs' });
    expect(seen.at(-1)!.headers).toEqual({ region: 'EU' });
    expect(harness.deadLetters('jobs')).toMatchObject([{ messageId: 'first', description: 'Attempt 8' }]);
  });

  it("uses a group's own retry queue, so that other groups see nothing", async () => {
    const calls = { billing: 0, shipping: 0 };
    const harness = await startHarness(
      {
        bindings: {
          billing: { destination: 'orders', group: 'billing', consumer },
          shipping: { destination: 'orders', group: 'shipping' },
        },
      },
      [
        handler('billing', () => (++calls.billing < 3 ? fail() : undefined)),
        handler('shipping', () => calls.shipping++),
      ],
    );
    await harness.send('billing', {});
    await harness.advance('30s');
    expect(harness.bus.counts('orders.billing.retry').scheduled).toBe(1);
    await harness.advance('1m');
    expect(calls).toEqual({ billing: 3, shipping: 1 });
    expect(harness.deadLetters('billing')).toEqual([]);
  });

  it('keeps an AMQP value a value, and spends a long requested wait in the broker', async () => {
    const seen: unknown[] = [];
    const harness = await startHarness(jobs(consumer), [
      handler('jobs', (payload, { raw, attempt }) => {
        seen.push([payload, raw._rawAmqpMessage.bodyType]);
        if (attempt === 1) throw new RetryLaterError('2h');
      }),
    ]);
    await sendFromOutside(harness.bus, 'jobs', [{ body: { id: 1 }, bodyType: 'value' } as never]);
    await harness.advance('119m');
    expect(harness.bus.counts('jobs')).toMatchObject({ scheduled: 1, locked: 0 });
    await harness.advance('2m');
    expect(seen).toEqual(range(2).map(() => [{ id: 1 }, 'value']));
  });

  it('dead-letters the original if its copy is refused', async () => {
    const harness = await startHarness(jobs(consumer), [handler('jobs', () => fail())]);
    await harness.send('jobs', { id: 1 });
    harness.bus.faults.refuse('send', { reason: 'disabled' });
    await harness.advance('2s');
    expect(harness.deadLetters('jobs')).toMatchObject([{ payload: { id: 1 } }]);
  });
});

describe('error handlers', () => {
  it('hear of each final failure on their channel, and cannot harm the consumer', async () => {
    const heard: [string, MessageFailure][] = [];
    @Injectable()
    class Alerts {
      @ChannelErrorHandler('jobs')
      onJobs(failure: MessageFailure) {
        heard.push(['jobs', failure]);
        throw new Error('The pager is off');
      }
      @ChannelErrorHandler('other')
      onOther(failure: MessageFailure) {
        heard.push(['other', failure]);
      }
      @ChannelErrorHandler()
      onAny(failure: MessageFailure) {
        heard.push(['any', failure]);
      }
    }
    const harness = await startHarness({ bindings: { ...jobs().bindings, other: { entityType: 'queue' } } }, [
      handler('jobs', () => fail('text')),
      Alerts,
    ]);
    await harness.send('jobs', { id: 1 });
    await harness.advance('1m');

    expect(heard.map(([who]) => who)).toEqual(['jobs', 'any']);
    expect(heard[0]![1]).toMatchObject({
      channel: 'jobs',
      payload: { id: 1 },
      outcome: 'deadLettered',
      error: { message: 'text' },
      context: { attempt: 5 },
    });
    expect(harness.logs.join()).toContain('The pager is off');
    expect(harness.status('jobs').state).toBe('running');
  });
});

describe('the circuit breaker', () => {
  it('spends no attempt and no delivery while open, probes, and closes', async () => {
    let isDown = true;
    let calls = 0;
    const done: number[] = [];
    const circuitBreaker = { failureRatio: 0.5, minimumCalls: 4, openFor: '1m' };
    const harness = await startHarness(jobs({ concurrency: 2, circuitBreaker, retry: { attempts: 2 } }), [
      handler('jobs', (id) => (calls++, isDown ? fail() : void done.push(id))),
    ]);
    await harness.channel('jobs').sendAll(range(50));
    await harness.advance('30s');
    expect(harness.status('jobs')).toMatchObject({ state: 'paused', isCircuitOpen: true });

    const before = calls;
    await harness.advance('30m');
    expect(calls - before).toBe(30);
    expect(harness.bus.messages('jobs').map(({ deliveryCount }) => deliveryCount)).toEqual(range(50).map(() => 0));

    isDown = false;
    await harness.advance('1m');
    expect(done.toSorted((a, b) => a - b)).toEqual(range(50));
    expect(harness.status('jobs').state).toBe('running');
  });

  it.each([[{}], [{ concurrency: 1 }], [{ concurrency: 1, batch: { maxSize: 30 } }]])(
    'is not held open for good by messages that always fail (%j)',
    async (consumer) => {
      const done: number[] = [];
      const circuitBreaker = { minimumCalls: 2, openFor: '1s' };
      const harness = await startHarness(jobs({ ...consumer, circuitBreaker, retry: { attempts: 2 } }), [
        handler('jobs', (ids) => ([ids].flat().some((id) => id < 2) ? fail() : void done.push(...[ids].flat()))),
      ]);
      await harness.channel('jobs').sendAll(range(30));
      await harness.advance('3m');
      expect(done).toHaveLength(28);
      expect(harness.deadLetters('jobs')).toHaveLength(2);
    },
  );

  it('is not opened by messages that are themselves at fault', async () => {
    const harness = await startHarness(jobs({ circuitBreaker: { minimumCalls: 2 } }), [
      handler('jobs', () => fail(new NonRetryableError('Malformed'))),
    ]);
    await harness.channel('jobs').sendAll(range(10));
    await harness.waitUntilIdle();
    expect(harness.deadLetters('jobs')).toHaveLength(10);
  });
});

describe('maxPerSecond', () => {
  it('spaces the calls, and holds no more than a second of work', async () => {
    const starts: number[] = [];
    let mostHeld = 0;
    const harness = await startHarness(jobs({ maxPerSecond: 4 }), [
      handler('jobs', () => {
        starts.push(harness.bus.clock.now());
        mostHeld = Math.max(mostHeld, harness.bus.counts('jobs').locked);
      }),
    ]);
    await harness.channel('jobs').sendAll(range(41));
    await harness.waitUntilIdle();
    expect(starts).toHaveLength(41);
    expect(starts.at(-1)! - starts[0]!).toBeGreaterThan(9_900);
    expect(mostHeld).toBeLessThanOrEqual(8);
  });
});

describe('a consumer of the dead-letter queue', () => {
  it('abandons a failure after maxDelay, and loses nothing', async () => {
    const reasons: unknown[] = [];
    let isMended = false;
    const retry = { attempts: 1, maxDelay: '1m' };
    const harness = await startHarness(
      {
        bindings: {
          ...jobs().bindings,
          graveyard: { destination: 'jobs', entityType: 'queue', consumer: { subQueueType: 'deadLetter', retry } },
        },
      },
      [
        handler('jobs', () => fail(new NonRetryableError('No'))),
        handler('graveyard', (_, { raw }) => (reasons.push(raw.deadLetterReason), isMended ? undefined : fail())),
      ],
    );
    await harness.send('jobs', {});
    await harness.advance('150s');
    expect(reasons).toEqual(range(3).map(() => 'NonRetryableError'));
    expect(harness.deadLetters('jobs')).toHaveLength(1);
    isMended = true;
    await harness.advance('1m');
    expect(harness.deadLetters('jobs')).toEqual([]);
  });
});
