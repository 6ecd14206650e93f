import { setTimeout as sleep } from 'node:timers/promises';
import { ChannelBridge, SendError } from 'nestjs-service-bus-binder';
import { type LocalMessage, LocalServiceBus, type LocalServiceBusOptions } from 'nestjs-service-bus-binder/local';
import { startApplication } from '../bench/support/application.js';
import { Child } from '../bench/support/child.js';
import type { ProxyMethods } from '../bench/support/proxy.js';
import { chance, inParallel, throughPort, times } from '../bench/support/tools.js';
import type { Evidence } from './checks.js';
import type { ConsumerMethods } from './consumer.js';
import { readCalls } from './journal.js';
import { type Job, jobOf, optionsFor } from './workload.js';

const ROUND_TRIP = 2;
const CALLERS = 64;
/** Longer than any recovery, and than `shutdownTimeout`. */
const PATIENCE = 45_000;

export type FaultName = 'cut' | 'loseLocks' | 'SIGKILL' | 'SIGTERM';

export interface Plan {
  readonly messages: number;
  /** Each sends its share of the messages, and has one fault at a seeded point. */
  readonly rounds: number;
  readonly faults: readonly FaultName[];
  readonly sessions: boolean;
  readonly locksAfterClose: LocalServiceBusOptions['locksAfterClose'];
  readonly seed: string;
  readonly journalPath: string;
  readonly verbose: boolean;
}

/** The broker and the sender run in this process, and three consumers in their own. */
export async function run(plan: Plan): Promise<Evidence> {
  const { messages, rounds, faults, sessions, locksAfterClose, seed, journalPath, verbose } = plan;
  const bus = await LocalServiceBus.start({ locksAfterClose });
  const proxy = new Child<ProxyMethods>(new URL('../bench/support/proxy.js', import.meta.url));
  const connectionString = throughPort(bus.connectionString, await proxy.call('open', bus.port, ROUND_TRIP));
  const sender = await startApplication(optionsFor(connectionString, sessions));
  const jobs = sender.get(ChannelBridge).channel<Job>('jobs');
  const consumers: Child<ConsumerMethods>[] = [];
  const acknowledged: number[] = [];
  const inputs: number[] = [];
  const heap: number[] = [];
  let isSent = false;
  let hasCrashed = false;
  bus.observe((message) => {
    if (message.entity === 'jobs') inputs.push(idOf(message));
  });

  const waiting = (): number => bus.counts('jobs').active + bus.counts('jobs').locked;

  async function send(id: number): Promise<void> {
    try {
      await jobs.send(jobOf(id));
      acknowledged.push(id);
    } catch (error) {
      if (!(error instanceof SendError)) throw error;
    }
  }

  async function startConsumer(place: number): Promise<void> {
    const consumer = (consumers[place] = new Child<ConsumerMethods>(new URL('consumer.js', import.meta.url)));
    void consumer.exited.then((end) => (hasCrashed ||= typeof end === 'number'));
    await consumer.call('start', { connectionString, sessions, seed, journalPath, verbose });
  }

  async function stopConsumer(place: number, signal: NodeJS.Signals): Promise<void> {
    const end = await Promise.race([consumers[place]?.stop(signal), sleep(PATIENCE, 'nothing', { ref: false })]);
    if (end !== signal) throw new Error(`A consumer that was sent ${signal} ended with ${end}.`);
  }

  async function until(isReached: () => boolean): Promise<void> {
    for (let least = Infinity, since = 0; !isReached(); await sleep(5)) {
      if (hasCrashed) throw new Error('A consumer ended by itself.');
      if (waiting() < least) [least, since] = [waiting(), performance.now()];
      if (performance.now() - since > PATIENCE) throw new Error(`Stalled: ${JSON.stringify(bus.counts('jobs'))}`);
    }
  }

  async function strike(round: number, point: number): Promise<void> {
    await until(() => inputs.length - waiting() >= point || (waiting() === 0 && isSent));
    const fault = faults[round % faults.length] as FaultName;
    if (verbose) console.log(`Round ${round}: ${fault}`, JSON.stringify(bus.counts('jobs')));
    if (fault === 'cut') return bus.faults.dropConnections();
    if (fault === 'loseLocks') return bus.faults.loseLocks();
    // The first consumer lives through the run, so that a leak would add up.
    const place = chance(seed, 'victim', round) < 0.5 ? 1 : 2;
    await stopConsumer(place, fault);
    await startConsumer(place);
  }

  try {
    await Promise.all(times(3, startConsumer));
    const size = Math.ceil(messages / rounds);
    for (let round = 0; round < rounds; round++) {
      const point = inputs.length - waiting() + size * (0.1 + 0.5 * chance(seed, 'point', round));
      isSent = false;
      const sending = inParallel(CALLERS, size, (index) => send(round * size + index)).then(() => (isSent = true));
      await Promise.all([sending, strike(round, point)]);
      // Leaves what is locked by the dead to a later round, and keeps the consumers abreast of the sender.
      await until(() => waiting() <= size);
      heap.push((await consumers[0]?.call('liveMegabytes')) ?? NaN);
    }
    await until(() => waiting() === 0);
    await Promise.all(times(3, (place) => stopConsumer(place, 'SIGTERM')));
    const outputs = bus.messages('results').map(idOf);
    const deadLetters = bus
      .messages('jobs/$DeadLetterQueue')
      .map((message) => ({ id: idOf(message), reason: String(message.applicationProperties.DeadLetterReason) }));
    return { acknowledged, inputs, outputs, deadLetters, heap, calls: readCalls(journalPath) };
  } finally {
    await sender.close();
    await Promise.all([...consumers, proxy].map((child) => child.stop()));
    await bus.close();
  }
}

function idOf({ body }: LocalMessage): number {
  return (JSON.parse(String(body)) as Job).id;
}
