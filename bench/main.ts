// npm run bench -- [NAME...] [--quick] [--runs COUNT] [--profile] [--list]
// A name is `main`, `wide`, a scenario, or the part of scenarios' names before a hyphen, such as `receive`.
import { cpus, totalmem, type } from 'node:os';
import { parseArgs } from 'node:util';
import { Logger } from '@nestjs/common';
import { MAIN } from './main-scenarios.js';
import { profile } from './profile.js';
import { COLUMNS, measure } from './runner.js';
import { echoTime } from './support/lab.js';
import { markdownTable } from './support/tools.js';
import { WIDE } from './wide-scenarios.js';

const QUICK = 0.2;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    quick: { type: 'boolean' },
    runs: { type: 'string' },
    profile: { type: 'boolean' },
    list: { type: 'boolean' },
  },
});
const pace = { runs: Number(values.runs ?? (values.quick ? 1 : 3)), scale: values.quick ? QUICK : 1 };
const scenarios = Object.entries({ main: MAIN, wide: WIDE }).flatMap(([group, members]) =>
  Object.entries(members).map(([name, rows]) => ({ group, name, rows })),
);
type Scenario = (typeof scenarios)[number];

function isNamed({ group, name }: Scenario, word: string): boolean {
  return word === group || `${name}-`.startsWith(`${word}-`);
}

function refuse(message: string): never {
  console.error(message);
  process.exit(1);
}

async function printMethod(): Promise<void> {
  const memory = Math.round(totalmem() / 2 ** 30);
  console.log(`${cpus()[0]?.model}, ${cpus().length} cores, ${memory} GB, ${type()}, Node ${process.versions.node}.`);
  console.log('Measured against the embedded broker, not Azure. Bodies are 1 KiB of JSON unless a row says otherwise.');
  console.log(`A row's last time is its round trip. Each figure is the median of ${pace.runs}, ± half the range.`);
  if (values.quick) console.log(`A quick pass: times and sizes are ${QUICK} of those named, so the results are rough.`);
  const rows: string[][] = [];
  for (const roundTrip of [0, 2, 20]) {
    const echoes = [await echoTime(roundTrip, 1), await echoTime(roundTrip, 2)];
    rows.push([`${roundTrip} ms`, ...echoes.map((time) => `${time.toFixed(2)} ms`)]);
  }
  console.log(`\n${markdownTable(['Proxy setting', 'Measured round trip', 'Two small writes, Nagle on'], rows)}`);
}

async function printTables(chosen: readonly Scenario[]): Promise<void> {
  for (const [index, { group, rows }] of chosen.entries()) {
    if (group !== chosen[index - 1]?.group) console.log(`\n${markdownTable(COLUMNS, [])}`);
    for (const cells of await measure(rows, pace, index === 0)) console.log(`| ${cells.join(' | ')} |`);
  }
  console.log(`\nTook ${Math.round(process.uptime())} s.`);
}

async function printProfiles(chosen: readonly Scenario[]): Promise<void> {
  for (const { name, rows } of chosen) {
    for (const [index, ours] of [...new Set(rows.map((row) => row.ours))].entries()) {
      const path = `build/${name}-${index + 1}.cpuprofile`;
      const table = await profile(ours, pace.scale, path);
      console.log(`${rows.find((row) => row.ours === ours)?.work}: ${path}\n\n${table}\n`);
    }
  }
}

const unknown = positionals.find((word) => !scenarios.some((scenario) => isNamed(scenario, word)));
if (unknown) refuse(`There is no scenario "${unknown}". See their names with --list.`);
if (!Number.isInteger(pace.runs) || pace.runs < 1) refuse('--runs takes a whole number, 1 or more.');
const chosen = scenarios.filter((one) => positionals.length === 0 || positionals.some((word) => isNamed(one, word)));

Logger.overrideLogger(false);
if (values.list) {
  for (const { group, name } of chosen) console.log(group, name);
} else if (values.profile) {
  await printProfiles(chosen);
} else {
  await printMethod();
  await printTables(chosen);
}
process.exit();
