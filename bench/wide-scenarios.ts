import { LINEAR, type Row, type Scenarios, within } from './rows.js';
import { times } from './support/tools.js';
import { binder, subscribe } from './trials/consumers.js';
import { commandLine, filtering, importing, replaying, startingHarness, withTelemetry } from './trials/others.js';
import { draining, type Load, receiving } from './trials/receiving.js';
import { send, sending, singleSends, streaming } from './trials/sending.js';
import { onlyOnce, type Trial } from './trials/trial.js';

const SECONDS = 1;
const PACKAGE = 'nestjs-service-bus-binder';
const DEPENDENCIES = ['@nestjs/core', '@nestjs/config', '@azure/service-bus'];

function receive(work: string, load: Load): Row {
  const brief = { seconds: SECONDS, ...load };
  const peer = { label: '`subscribe()`', side: receiving(subscribe(), brief) };
  return { work, ours: receiving(binder(), brief), peer };
}

function body(size: string, bytes: number): Row[] {
  const peer = { label: 'single `sendMessages` calls', side: sending(singleSends(100), 2, bytes, SECONDS) };
  return [
    receive(`Receive ${size}, empty handler, 2 ms`, { roundTrip: 2, bytes }),
    { work: `Send ${size}, 100 callers, 2 ms`, ours: sending(send(100), 2, bytes, SECONDS), peer },
  ];
}

function handler(name: string, handlerTime: Load['handlerTime'], seconds = SECONDS): Row[] {
  return [receive(`Receive, ${name}, 20 ms`, { roundTrip: 20, handlerTime, seconds })];
}

function bindings(): Row[] {
  const trial = (count: number): Trial => receiving(binder(), { roundTrip: 2, bindings: count, seconds: SECONDS });
  const peer = { label: '1 binding', side: trial(1) };
  return [20, 200].map((count) => ({
    work: `Receive on ${count} bindings, empty handler, 2 ms`,
    ours: trial(count),
    peer,
  }));
}

function telemetry(): Row[] {
  const trial = (): Trial => receiving(binder(), { roundTrip: 0, seconds: SECONDS });
  const peer = { label: 'telemetry off', side: trial() };
  return [{ work: 'Receive with every span and metric, empty handler, 0 ms', ours: withTelemetry(trial()), peer }];
}

function filters(): Row[] {
  const row = { ours: filtering(1_000), peer: { label: '100 subscriptions', side: filtering(100) } };
  return [
    { ...row, work: 'Provision 1,000 filtered subscriptions, 2 ms', figure: 'start', unit: 'ms', target: LINEAR },
    { ...row, work: 'Send to their topic, 100 callers' },
  ];
}

/** A job beside one a tenth of its size. */
function tenfold(work: string, ours: Trial, side: Trial): Row[] {
  const row = { ours, peer: { label: 'a tenth as many', side } };
  return [
    { ...row, work, unit: 'ms', target: LINEAR },
    { ...row, work: 'Its peak of live memory', figure: 'memory', unit: 'MB', target: within(16, 'MB') },
  ];
}

function commands(): Row[] {
  const row = { ours: commandLine(200), unit: 'ms' };
  const peer = { label: '20 queues', side: commandLine(20) };
  return [
    { ...row, work: 'Command line, `--help`', figure: '--help' },
    ...['apply', 'plan', 'export'].map((figure) => ({ ...row, work: `\`${figure}\`, 200 queues, 2 ms`, figure, peer })),
  ];
}

const replay: Row = {
  work: 'Replay 10,000 dead letters, 2 ms',
  ours: replaying(10_000),
  unit: 'ms',
  peer: { label: 'a tenth as many', side: replaying(1_000) },
  target: LINEAR,
};

const imports: Row[] = [
  {
    work: 'Import the package, after Nest and the SDK',
    ours: importing([PACKAGE], DEPENDENCIES),
    unit: 'ms',
    peer: { label: 'Nest and the SDK', side: importing(DEPENDENCIES) },
  },
  { work: 'Import the embedded broker alone', ours: importing([`${PACKAGE}/local`]), unit: 'ms' },
];

export const WIDE: Scenarios = {
  'body-100B': body('100 B', 100),
  'body-10KB': body('10 KB', 10_000),
  'body-200KB': body('200 KB', 200_000),
  'handler-0ms': handler('empty handler', 0),
  'handler-50ms': handler('50 ms handler', 50),
  'handler-500ms': handler('500 ms handler', 500, 2.3),
  'handler-uneven': handler('1 ms handler, every 50th call 200 ms', [...times(49, () => 1), 200]),
  bindings: bindings(),
  telemetry: telemetry(),
  filters: filters(),
  'tenfold-sendAll': tenfold('`sendAll` of 100,000, 2 ms', streaming(100_000), streaming(10_000)),
  'tenfold-backlog': tenfold(
    'Empty a backlog of 500,000 of 256 B, 2 ms',
    onlyOnce(draining(500_000, 256)),
    draining(50_000, 256),
  ),
  replay: [replay],
  commands: commands(),
  import: imports,
  harness: [1, 20].map((count) => ({
    work: `Start and close the harness, ${count} ${count === 1 ? 'queue' : 'queues'}`,
    ours: startingHarness(count),
    unit: 'ms',
  })),
};
