import { provisionSerially, provisionWithModule } from './provisioning.js';
import { AHEAD, atLeast, atMost, LEVEL, LINEAR, type Row, type Scenarios, within } from './rows.js';
import { binder, receiveLoop, sessionLoop, subscribe } from './trials/consumers.js';
import { brokerAlone, provisioning } from './trials/others.js';
import { idleLatency, receiving } from './trials/receiving.js';
import { handBuiltBatches, send, sendAll, sending, singleSends } from './trials/sending.js';
import type { Trial } from './trials/trial.js';

const HANDLER_TIME = 5;
const DEFAULT_SLOTS = 16;
/** Seconds, where opening links takes many round trips. */
const LONG_RUN = 5;
const LOOP = '`receiveMessages(512)` loop';

function receive(slots: number, roundTrip: number, factor?: number): Row[] {
  const load = { roundTrip, slots, handlerTime: HANDLER_TIME, seconds: roundTrip > 2 ? LONG_RUN : undefined };
  const row = { work: `Receive, 5 ms handler, ${slots} slots, ${roundTrip} ms`, ours: receiving(binder(), load) };
  const plain = { label: '`subscribe()`', side: receiving(subscribe(), load) };
  const defaults = { label: "the SDK's defaults", side: receiving(subscribe({ calls: 1, untuned: true }), load) };
  const targeted = (ratio: number): Row[] => [
    { ...row, peer: plain, target: atLeast(ratio) },
    { ...row, peer: { label: 'slots ÷ handler time', side: (slots * 1000) / HANDLER_TIME }, target: atLeast(0.9) },
    { ...row, peer: { label: LOOP, side: receiving(receiveLoop(), load) }, target: AHEAD },
  ];
  return [
    ...(factor ? targeted(factor) : [{ ...row, peer: plain }]),
    ...(slots === DEFAULT_SLOTS ? [{ ...row, peer: defaults }] : []),
  ];
}

function emptyHandler(): Row[] {
  const load = { roundTrip: 0 };
  const ours = receiving(binder(), load);
  const settings = [64, 256, 1024].flatMap((calls): [string, Trial][] => [
    [`${calls} calls`, receiving(subscribe({ calls }), load)],
    [`${calls} calls, completions not awaited`, receiving(subscribe({ calls, pipelined: true }), load)],
  ]);
  const best = { label: 'best `subscribe()`', side: Object.fromEntries(settings) };
  const peer = { label: 'the module without it', side: ours };
  return [
    { work: 'Receive, empty handler, 0 ms', ours, peer: best, target: LEVEL },
    { work: 'The same, with a Zod schema', ours: receiving(binder({ validates: true }), load), peer },
    { work: 'The same, in request scope', ours: receiving(binder({ requestScoped: true }), load), peer },
  ];
}

function output(): Row[] {
  const load = { roundTrip: 20, handlerTime: HANDLER_TIME, hasOutput: true };
  const peer = { label: '`subscribe()` with an awaited send', side: receiving(subscribe(), load) };
  return [{ work: '5 ms handler with an output, 20 ms', ours: receiving(binder(), load), peer, target: atLeast(2) }];
}

function batch(): Row[] {
  const load = { roundTrip: 20, handlerTime: 20 };
  const ours = receiving(binder({ consumer: { batch: true } }), load);
  const peer = { label: LOOP, side: receiving(receiveLoop(100), load) };
  return [{ work: 'Batches of 100, 20 ms handler, 20 ms', ours, peer }];
}

function sessions(): Row[] {
  const load = { roundTrip: 20, handlerTime: HANDLER_TIME, sessions: true, seconds: LONG_RUN };
  const ours = receiving(binder({ consumer: { sessions: true } }), load);
  const row = { work: 'Sessions of 20 to 180 messages, 16 at once, 5 ms handler, 20 ms', ours };
  const loops = (pipelined: boolean): Record<string, Trial> =>
    Object.fromEntries([32, 256].map((size) => [`batches of ${size}`, receiving(sessionLoop(size, pipelined), load)]));
  return [
    { ...row, peer: { label: '`acceptNextSession` loop', side: loops(false) }, target: atLeast(2) },
    { ...row, peer: { label: 'that loop, completions not awaited', side: loops(true) } },
  ];
}

function sends(roundTrip: number): Row[] {
  // The SDK sleeps for a second whenever it has used up its link's credit, so an expert may admit fewer at once.
  const settings = [1000, 700, 400].map((most): [string, Trial] => [
    `${most} at once`,
    sending(singleSends(most), roundTrip),
  ]);
  const peer = { label: 'single `sendMessages` calls', side: Object.fromEntries(settings) };
  const row = { work: `Send, 1,000 callers, ${roundTrip} ms`, ours: sending(send(1000), roundTrip), peer };
  return [roundTrip > 0 ? { ...row, target: atLeast(2) } : row];
}

function streams(roundTrip: number): Row[] {
  const peer = { label: 'hand-built batches, 4 in flight', side: sending(handBuiltBatches, roundTrip) };
  return [{ work: `\`sendAll\`, ${roundTrip} ms`, ours: sending(sendAll, roundTrip), peer, target: atLeast(0.9) }];
}

function latency(): Row[] {
  const peer = { label: '`subscribe()`', side: idleLatency(subscribe()) };
  const row = { ours: idleLatency(binder()), unit: 'ms', peer, target: within(1, 'ms') };
  return ['p50', 'p99'].map((figure) => ({ ...row, work: `Idle latency, ${figure}, 0 ms`, figure }));
}

function provision(): Row[] {
  const ours = provisioning(provisionWithModule, 200, true);
  const serial = { label: 'serial get-then-create', side: provisioning(provisionSerially, 200) };
  const nothing = { text: 'none', isMet: (writes: number): boolean => writes === 0 };
  return [
    {
      work: 'Provisioning, 200 entities, 20 ms',
      ours,
      unit: 'ms',
      peer: serial,
      target: atMost(0.1, '10x (0.1x the time)'),
    },
    { work: 'A second start', ours, figure: 'second', unit: 'ms' },
    { work: 'A second start', ours, figure: 'writes', unit: 'writes', target: nothing },
    {
      work: 'Provisioning, 2,000 entities, 20 ms',
      ours: provisioning(provisionWithModule, 2_000),
      unit: 'ms',
      peer: { label: '200 entities', side: ours },
      target: LINEAR,
    },
  ];
}

const broker: Row[] = [
  {
    work: 'Broker start, once loaded',
    ours: brokerAlone,
    figure: 'start',
    unit: 'ms',
    target: { text: 'under 100 ms', isMet: (took) => took < 100 },
  },
  {
    work: 'Broker CPU for each message, backlog of 500,000',
    ours: brokerAlone,
    figure: 'large',
    unit: 'µs',
    peer: { label: 'backlog of 10,000', side: brokerAlone, figure: 'small' },
    target: atMost(1.1, 'no growth (1.1x)'),
  },
];

export const MAIN: Scenarios = {
  'receive-16-20ms': receive(16, 20, 8),
  'receive-64-20ms': receive(64, 20, 8),
  'receive-16-2ms': receive(16, 2, 2),
  'receive-64-2ms': receive(64, 2, 2),
  'receive-16-0ms': receive(16, 0),
  'receive-empty': emptyHandler(),
  output: output(),
  batch: batch(),
  sessions: sessions(),
  'send-0ms': sends(0),
  'send-2ms': sends(2),
  'send-20ms': sends(20),
  'sendAll-2ms': streams(2),
  'sendAll-20ms': streams(20),
  latency: latency(),
  provisioning: provision(),
  broker,
};
