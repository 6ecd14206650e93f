// npm run soak -- [VARIANT...] [--short] [--seed TEXT] [--messages COUNT] [--verbose]
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { heapFloors, lost, outOfOrder, overlapping, repeatedSuccesses, repeats } from './checks.js';
import { type FaultName, type Plan, run } from './run.js';

const MOST_HEAP_GROWTH = 3;
const EVERY_FAULT: FaultName[] = ['cut', 'SIGKILL', 'loseLocks', 'SIGTERM'];
const SHORT = { messages: 3_200, rounds: 4 };
const READINGS: Plan['locksAfterClose'][] = ['kept', 'released'];

const VARIANTS: Record<string, Pick<Plan, 'messages' | 'rounds' | 'faults' | 'sessions'>> = {
  faults: { messages: 200_000, rounds: 40, faults: EVERY_FAULT, sessions: false },
  sigterm: { messages: 48_000, rounds: 12, faults: ['SIGTERM'], sessions: false },
  sessions: { messages: 48_000, rounds: 16, faults: EVERY_FAULT, sessions: true },
  'sessions-sigterm': { messages: 16_000, rounds: 8, faults: ['SIGTERM'], sessions: true },
};
const SHORT_VARIANTS = ['faults', 'sigterm', 'sessions'];

/** Prints what happened, and resolves to whether every check held. */
async function soak(title: string, plan: Plan): Promise<boolean> {
  const began = performance.now();
  const evidence = await run(plan);
  const { acknowledged, inputs, outputs, deadLetters, calls } = evidence;
  const isGentle = plan.faults.every((fault) => fault === 'SIGTERM');
  const duplicates = {
    'duplicate sends': repeats(inputs),
    'duplicate successful calls': repeatedSuccesses(evidence),
    'duplicate outputs and dead letters': repeats([...outputs, ...deadLetters.map(({ id }) => id)]),
  };
  const forbidden = {
    lost: lost(evidence),
    ...(isGentle && duplicates),
    ...(plan.sessions && { 'out of order': outOfOrder(evidence), overlapping: overlapping(evidence, !isGentle) }),
  };
  const { early, late } = heapFloors(evidence);
  const failures = Object.entries(forbidden)
    .filter(([, ids]) => ids.length > 0)
    .map(([name, ids]) => `${name}: jobs ${ids.slice(0, 10).join(', ')}`);
  if (!(late - early <= MOST_HEAP_GROWTH)) failures.push(`the heap grew by more than ${MOST_HEAP_GROWTH} MB`);
  if (acknowledged.length < plan.messages * 0.99) failures.push('more than one send in a hundred failed');

  const threw = calls.filter(({ outcome }) => outcome === 'threw' || outcome === 'gaveUp');
  const byBroker = deadLetters.filter(({ reason }) => reason === 'MaxDeliveryCountExceeded');
  const count = (lists: Record<string, readonly unknown[]>): string =>
    Object.entries(lists)
      .map(([name, list]) => `${list.length.toLocaleString('en-US')} ${name}`)
      .join(', ');
  const lines = [
    `${title}: ${plan.rounds} faults (${plan.faults.join(', ')}), ${((performance.now() - began) / 1000).toFixed(0)} s`,
    count({ acknowledged, calls, threw, outputs, 'dead letters': deadLetters, 'of them by delivery count': byBroker }),
    count({ ...forbidden, ...duplicates }),
    `heap ${early.toFixed(1)} MB, then ${late.toFixed(1)} MB`,
    ...failures.map((failure) => `FAILED, ${failure}`),
  ];
  console.log(lines.join('\n  '));
  return failures.length === 0;
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    short: { type: 'boolean', default: false },
    seed: { type: 'string', default: '1' },
    messages: { type: 'string' },
    verbose: { type: 'boolean', default: false },
  },
});
const { short, seed, messages, verbose } = values;
if (messages !== undefined && !/^[1-9]\d*$/.test(messages)) throw new Error('--messages takes a whole number.');
const names = positionals.length > 0 ? positionals : short ? SHORT_VARIANTS : Object.keys(VARIANTS);
const variants = names.map((name) => {
  if (!VARIANTS[name])
    throw new Error(`There is no variant "${name}". Choose from ${Object.keys(VARIANTS).join(', ')}.`);
  return { name, ...VARIANTS[name], ...(short && SHORT), ...(messages && { messages: Number(messages) }) };
});

const folder = mkdtempSync(join(tmpdir(), 'soak-'));
const runsOf = ({ name, ...variant }: (typeof variants)[number], readings: typeof READINGS): Promise<boolean>[] =>
  readings.map((locksAfterClose) => {
    const title = `${name}, locks ${locksAfterClose} after close`;
    const journalPath = join(folder, `${name}-${locksAfterClose}.log`);
    return soak(title, { ...variant, locksAfterClose, seed, journalPath, verbose }).catch((error: unknown) => {
      console.log(`${title}\n  FAILED,`, error);
      return false;
    });
  });

const verdicts: boolean[] = [];
if (short) {
  // All at once, and the variants take the readings in turn.
  const runs = variants.flatMap((variant, index) => runsOf(variant, READINGS.slice(index % 2, (index % 2) + 1)));
  verdicts.push(...(await Promise.all(runs)));
} else {
  for (const variant of variants) verdicts.push(...(await Promise.all(runsOf(variant, READINGS))));
}
const hasPassed = verdicts.every(Boolean);
if (hasPassed) rmSync(folder, { recursive: true });
console.log(hasPassed ? `Passed with seed ${seed}.` : `Failed with seed ${seed}. The journals are in ${folder}.`);
process.exit(hasPassed ? 0 : 1);
