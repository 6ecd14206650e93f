import { type Command, InvalidArgumentError } from 'commander';
import type { Target } from '../actions/target.js';
import { addExamples, addNamespaceOptions, addTargetOptions, wholeNumber } from '../options.js';
import { counted, print } from '../terminal.js';
import { MESSAGES_SHOWN, printMessages } from './messages.js';
import { type CommonFlags, withWorkspace } from './with-workspace.js';

type PeekFlags = CommonFlags & Omit<Target, 'name'> & { max: number; from?: string };

export function registerPeek(program: Command): void {
  const command = addTargetOptions(program.command('peek'))
    .summary('show messages without consuming them')
    .description('Shows the messages of a queue or a subscription, oldest first. It locks nothing.')
    .option('--max <count>', 'the most to show', wholeNumber(1), MESSAGES_SHOWN)
    .option('--from <sequence-number>', 'where to start', digits)
    .option('--json', 'print a line of JSON for each message')
    .action((name: string, flags: PeekFlags) =>
      withWorkspace(flags, async (workspace) => {
        const { siteOf } = await import('../actions/target.js');
        const { browse } = await import('../../operations/browse.js');
        const { max, from, json } = flags;
        const site = await siteOf(workspace, { ...flags, name });
        const count = await printMessages(browse(site, { max, from }), json);
        if (!json)
          print(`${site.name}: ${counted(count, 'message')} shown.${count === max ? ' For more, raise --max.' : ''}`);
      }),
    );
  addExamples(addNamespaceOptions(command), 'peek jobs', 'peek orders --group billing --max 100 --json');
}

/** Stays text, since a sequence number may be beyond 2^53. */
function digits(text: string): string {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Write a sequence number, as it stands after "#".');
  return text;
}
