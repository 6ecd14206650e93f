import { type Command, Option } from 'commander';
import { ServiceBusBinderError } from '../../errors/errors.js';
import type { DeadLetterFilter } from '../../operations/dead-letter-filter.js';
import type { DeadLetterCounts } from '../../operations/dead-letters.js';
import type { Site } from '../../operations/site.js';
import type { DeadLetterJobOptions } from '../../operations/sweep/job.js';
import type { Target } from '../actions/target.js';
import { addExamples, addNamespaceOptions, addTargetOptions, wholeNumber } from '../options.js';
import { counted, print, printJson, stopSignal, table, withProgress } from '../terminal.js';
import { MESSAGES_SHOWN, printMessages } from './messages.js';
import { type CommonFlags, withWorkspace } from './with-workspace.js';

type Flags = CommonFlags & Omit<Target, 'name'> & DeadLetterFilter & { dryRun?: boolean; show?: number | true };
type Operation = (site: Site, filter: DeadLetterFilter, flags: Flags) => Promise<void>;

const CONDITIONS = {
  reason: ['--reason <text>', "the error's name, or the broker's reason"],
  subject: ['--subject <text>', "the message's type"],
  messageId: ['--message-id <id>', 'the id that the sender gave'],
  sessionId: ['--session-id <id>', 'the session'],
  since: ['--since <time>', 'enqueued at or after: an ISO date, or an age such as 2h'],
  until: ['--until <time>', 'enqueued before, in the same forms'],
} as const satisfies Partial<Record<keyof DeadLetterFilter, readonly [string, string]>>;

export function registerDeadLetters(program: Command): void {
  const dlq = program.command('dlq').description('list, replay or purge dead letters');
  addExamples(dlq, 'dlq list jobs', 'dlq replay jobs --reason TimeoutError', 'dlq purge jobs --all');
  const add = (name: string, operation: Operation, description: string, options: readonly Option[]): Command => {
    const command = addTargetOptions(dlq.command(name)).description(description);
    for (const option of options) command.addOption(option);
    command.option('--json', 'print JSON').optionsGroup('Filter, of which all must match:');
    for (const [flag, help] of Object.values(CONDITIONS)) command.option(flag, help);
    command.option('--max <count>', 'stop after this many matches', wholeNumber(1));
    return addNamespaceOptions(command).action((target: string, flags: Flags) => run(operation, target, flags));
  };
  const dryRun = (): Option => new Option('--dry-run', 'count what matches, and change nothing');
  const show = new Option('--show [count]', `show the first messages (${MESSAGES_SHOWN}) in place of the counts`);
  const all = new Option('--all', 'every dead letter').conflicts(Object.keys(CONDITIONS));

  addExamples(
    add('list', list, 'count dead letters by reason, or show them', [show.argParser(wholeNumber(1))]),
    'dlq list jobs',
    'dlq list orders --group billing --reason TimeoutError --show 3',
  );
  addExamples(
    add('replay', replay, 'give dead letters to their consumer again, and to no other', [dryRun()]),
    'dlq replay jobs --reason TimeoutError --since 2h --dry-run',
  );
  addExamples(
    add('purge', purge, 'delete dead letters for good', [dryRun(), all]),
    'dlq purge jobs --until 30d',
    'dlq purge jobs --all',
  );
}

function run(operation: Operation, name: string, flags: Flags): Promise<void> {
  const keys = [...Object.keys(CONDITIONS), 'max', 'all'];
  const filter = Object.fromEntries(Object.entries(flags).filter(([key]) => keys.includes(key)));
  return withWorkspace(flags, async (workspace) => {
    const { siteOf } = await import('../actions/target.js');
    await operation(await siteOf(workspace, { ...flags, name }), filter, flags);
  });
}

async function list(site: Site, filter: DeadLetterFilter, { show, json, dryRun }: Flags): Promise<void> {
  const { countDeadLetters, readDeadLetters } = await import('../../operations/dead-letters.js');
  if (show !== undefined) {
    const max = Math.min(filter.max ?? Infinity, show === true ? MESSAGES_SHOWN : show);
    const count = await printMessages(readDeadLetters(site, { ...filter, max }), json);
    if (!json) print(`${site.name}: ${counted(count, 'dead letter')} shown.`);
    return;
  }
  const counts = await withProgress(() => 'Reading every dead letter...', countDeadLetters(site, filter));
  if (json) return printJson(counts);
  const ending = dryRun ? ' found. This was a dry run, so nothing changed.' : '.';
  print([...reasons(counts), `${site.name}: ${counted(counts.total, 'dead letter')}${ending}`]);
}

function reasons({ total, byReason }: DeadLetterCounts): string[] {
  const rows = byReason.map(({ count, reason }) => [count, reason ?? '(none)']);
  return total === 0 ? [] : [...table([['COUNT', 'REASON'], ...rows]), ''];
}

async function replay(site: Site, filter: DeadLetterFilter, flags: Flags): Promise<void> {
  if (flags.dryRun) return list(site, filter, flags);
  const { replayDeadLetters } = await import('../../operations/dead-letters.js');
  await work(site, flags, (options) => replayDeadLetters(site, filter, options));
}

async function purge(site: Site, filter: DeadLetterFilter, flags: Flags): Promise<void> {
  const { selectionOf } = await import('../../operations/dead-letter-filter.js');
  if (!selectionOf(site, filter).isDeliberate) {
    throw new ServiceBusBinderError(
      'INVALID_VALUE',
      'A purge deletes for good. Give a filter such as --reason, or --all.',
    );
  }
  if (flags.dryRun) return list(site, filter, flags);
  const { purgeDeadLetters } = await import('../../operations/dead-letters.js');
  await work(site, flags, (options) => purgeDeadLetters(site, filter, options));
}

async function work(
  site: Site,
  { json }: Flags,
  job: (options: DeadLetterJobOptions) => Promise<{ readonly failed: number }>,
): Promise<void> {
  let progress = 'Reading every dead letter...';
  const running = job({
    signal: stopSignal(),
    onProgress: ({ phase, scanned, matched, done }) => {
      progress = phase === 'scanning' ? `${scanned} read, ${matched} match...` : `${done} of ${matched} done...`;
    },
  });
  const result = await withProgress(() => progress, running);
  if (result.failed > 0) process.exitCode = 1;
  const counts = Object.entries(result).map(([what, count]) => `${count} ${what}`);
  if (json) printJson(result);
  else print(`${site.name}: ${counts.join(', ')}.`);
}
