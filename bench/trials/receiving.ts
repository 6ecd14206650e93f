import { setTimeout as sleep } from 'node:timers/promises';
import { ServiceBusClient } from '@azure/service-bus';
import { broker, confirm, freshBroker } from '../support/lab.js';
import { orderOf } from '../support/orders.js';
import { percentile, times } from '../support/tools.js';
import { binder, type Consumer, type Job, OUTPUT } from './consumers.js';
import { meter, timeAndMemory, type Trial } from './trial.js';

const POLL = 10;
const PATIENCE = 30_000;
/** The end of a backlog is not measured, since `receiveMessages` waits a second for a batch that cannot fill. */
const RESERVE = 1_100;
const MOST_BYTES = 600e6;
const IDLE_GAP = 2;
const PLAIN_JOB = { queues: ['orders'], roundTrip: 0, slots: 16, hasOutput: false } as const;

export interface Load {
  readonly roundTrip: number;
  /** Milliseconds for each call, or a list that the calls go through. */
  readonly handlerTime?: number | readonly number[];
  readonly slots?: number;
  readonly bytes?: number;
  readonly bindings?: number;
  readonly hasOutput?: boolean;
  readonly sessions?: boolean;
  readonly seconds?: number;
}

/** Works on a backlog for a fixed time, counted from the first handler call on a new connection. */
export function receiving(consumer: Consumer, load: Load): Trial {
  const { roundTrip, slots = 16, bytes = 1024, bindings = 1, hasOutput = false, sessions = false, seconds = 2 } = load;
  const handlerTimes = [load.handlerTime ?? 0].flat();
  const queues: Job['queues'] = ['orders', ...times(bindings - 1, (index) => `orders-${index}`)];
  let bestRate = 0;
  return async (scale) => {
    const connectionString = await freshBroker(roundTrip);
    // Slow calls end in waves, so the run must not end inside one.
    const duration = Math.max(seconds * scale * 1000, 1.5 * Math.max(...handlerTimes));
    const reserve = Math.min(RESERVE * (sessions ? 3 : 1) + slots * bindings, MOST_BYTES / bytes / 4);
    const wanted = Math.min((bestRate || 10_000) * (duration / 1000) * 2 + reserve, MOST_BYTES / bytes);
    const each = Math.ceil(wanted / bindings);
    await broker.call('fill', [...queues], each, bytes, { requiresSession: sessions });
    if (hasOutput) await broker.call('fill', [OUTPUT]);

    let read: ReturnType<typeof meter> | undefined;
    let end = performance.now();
    let calls = 0;
    const handle = (): Promise<void> | undefined => {
      if (!read) [read, end] = [meter(), performance.now() + duration];
      const time = handlerTimes[calls++ % handlerTimes.length];
      return time ? sleep(time) : undefined;
    };
    const running = await consumer({ connectionString, queues, roundTrip, slots, hasOutput, handle });
    let [count, countedAt] = [0, 0];
    while (performance.now() < end + (count > 0 ? 0 : PATIENCE) && count < wanted - reserve) {
      await sleep(POLL);
      const now = running.completed();
      if (now > count) [count, countedAt] = [now, performance.now()];
    }
    // Timed to the last completion, or slow handlers would be charged for calls that are half done.
    const sample = read?.(count, countedAt);
    await running.stop();
    if (!sample || count === 0) throw new Error('No message was completed.');
    const completed = running.completed();
    confirm('completions', completed, each * bindings - (await broker.call('held', [...queues])));
    if (hasOutput) confirm('outputs', completed, Math.min(completed, await broker.call('held', [OUTPUT])));
    bestRate = Math.max(bestRate, sample.value);
    return sample;
  };
}

/** Milliseconds from a send to its handler's start, one message at a time. Both sides have the same sender. */
export function idleLatency(consumer: Consumer): Trial {
  return async (scale) => {
    const connectionString = await freshBroker(0);
    await broker.call('fill', ['orders']);
    let arrived = (_time: number): void => {};
    const running = await consumer({ ...PLAIN_JOB, connectionString, handle: () => arrived(performance.now()) });
    const client = new ServiceBusClient(connectionString);
    const sender = client.createSender('orders');
    const message = { body: orderOf(1024), contentType: 'application/json' };
    const latencies: number[] = [];
    while (latencies.length <= 1500 * scale) {
      const arrival = new Promise<number>((resolve) => (arrived = resolve));
      const sentAt = performance.now();
      await sender.sendMessages({ ...message, messageId: String(latencies.length) });
      latencies.push((await arrival) - sentAt);
      do await sleep(IDLE_GAP);
      while (running.completed() < latencies.length);
    }
    await Promise.all([running.stop(), client.close()]);
    confirm('messages left', 0, await broker.call('held'));
    // The first opened the connections.
    return { p50: percentile(latencies.slice(1), 0.5), p99: percentile(latencies.slice(1), 0.99) };
  };
}

/** The module empties a backlog, with an empty handler. */
export function draining(backlog: number, bytes: number): Trial {
  return async (scale) => {
    const connectionString = await freshBroker(2);
    const count = Math.ceil(backlog * scale);
    await broker.call('fill', ['orders'], count, bytes);
    const sample = await timeAndMemory(count, async (step) => {
      const running = await binder()({ ...PLAIN_JOB, connectionString, handle: step });
      while (running.completed() < count) await sleep(POLL);
      await running.stop();
    });
    confirm('messages left', 0, await broker.call('held'));
    return sample;
  };
}
