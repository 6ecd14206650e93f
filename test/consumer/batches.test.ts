import { type ConsumerOptions, type MessageContext, outbound } from 'nestjs-service-bus-binder';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { handler, range, startHarness } from '../support/app.js';

const rows = (consumer: ConsumerOptions) => ({
  bindings: { rows: { entityType: 'queue' as const, consumer }, totals: { entityType: 'queue' as const } },
});
const ascending = (numbers: number[]) => numbers.toSorted((a, b) => a - b);

describe('batch handlers', () => {
  it('get full arrays at once, and the rest after maxWait', async () => {
    const batches: [number[], number][] = [];
    const harness = await startHarness(rows({ batch: { maxSize: 10, maxWait: '1m' } }), [
      handler<number[], MessageContext[]>('rows', (ids, contexts) => void batches.push([ids, contexts.length])),
    ]);
    await harness.channel('rows').sendAll(range(25));
    await harness.waitUntilIdle();
    expect(batches.map(([, size]) => size)).toEqual([10, 10]);
    await harness.advance('1m');
    expect(batches.flatMap(([ids]) => ids)).toEqual(range(25));
    expect(harness.bus.messages('rows')).toEqual([]);
  });

  it('lose only the message at fault', async () => {
    const stored: number[] = [];
    const harness = await startHarness(rows({ batch: { maxSize: 20 }, retry: { attempts: 2 } }), [
      handler<number[]>(
        'rows',
        (ids) => {
          if (ids.includes(7)) throw new Error('Row 7 breaks a constraint');
          stored.push(...ids);
        },
        { schema: z.number() },
      ),
    ]);
    await harness
      .channel('rows')
      .sendAll([...range(10), 'not a number', Buffer.from('{'), ...range(8).map((n) => n + 10)]);
    await harness.advance('5s');
    expect(ascending(stored)).toEqual(range(18).filter((id) => id !== 7));
    expect(
      harness
        .deadLetters('rows')
        .map(({ reason }) => reason!)
        .toSorted(),
    ).toEqual(['Error', 'InvalidPayload', 'UndecodableBody']);
  });

  it('keep order in a session around a failure', async () => {
    const stored: unknown[] = [];
    const harness = await startHarness(rows({ batch: { maxSize: 8 }, sessions: true }), [
      handler<number[], MessageContext[]>('rows', (ids, [first]) => {
        if (ids.includes(3) && first!.attempt < 3) throw new Error('Not yet');
        stored.push(...ids);
      }),
    ]);
    await harness.channel('rows').sendAll([...range(10), Buffer.from('{'), 10, 11], { sessionId: 's' });
    await harness.advance('10s');
    expect(stored).toEqual(range(12));
    expect(harness.deadLetters('rows')).toHaveLength(1);
  });

  it('are gathered for each subject, and send their outputs', async () => {
    const total = (subject: string) =>
      handler<number[]>('rows', (ids) => ({ [subject]: ids }), { subject, output: 'totals' });
    const harness = await startHarness(rows({ batch: { maxSize: 3, maxWait: '1m' } }), [total('even'), total('odd')]);
    await harness.channel('rows').sendAll(range(6).map((id) => outbound(id, { subject: id % 2 ? 'odd' : 'even' })));
    await harness.waitUntilIdle();
    expect(harness.published('totals').map(({ payload }) => payload)).toEqual([
      { even: [0, 2, 4] },
      { odd: [1, 3, 5] },
    ]);
  });
});
