import type { Command } from 'commander';
import { DEFAULT_RULE, describeRule } from '../../topology/rules.js';
import { pathOf } from '../../topology/topology.js';
import type { ListedEntity } from '../actions/list.js';
import { addExamples, addNamespaceOptions } from '../options.js';
import { print, printJson, table, withProgress } from '../terminal.js';
import { type CommonFlags, withWorkspace } from './with-workspace.js';

export function registerList(program: Command): void {
  const command = program
    .command('list')
    .summary('list queues, topics and subscriptions, with counts')
    .description("Lists all of a namespace's queues, topics and subscriptions, with their counts and filters.")
    .option('--json', 'print JSON, with all properties')
    .action((flags: CommonFlags) =>
      withWorkspace(flags, async (workspace) => {
        const { listEntities } = await import('../actions/list.js');
        const where = workspace.placeOf(flags.binder);
        const listing = await withProgress(() => `Reading ${where}...`, listEntities(workspace));
        if (flags.json) return printJson(listing);
        if (listing.entities.length === 0) return print(`${where} has no queues or topics.`);
        print(table([['KIND', 'NAME', 'ACTIVE', 'DEAD', 'SCHEDULED', 'NOTES'], ...listing.entities.map(rowOf)]));
      }),
    );
  addExamples(addNamespaceOptions(command), 'list', 'list --namespace shop --json');
}

function rowOf(entity: ListedEntity): (string | number)[] {
  const { active = '-', deadLetters = '-', scheduled = '-' } = entity.counts;
  const { status, requiresSession, forwardTo } = entity.properties;
  const rules = Object.entries(entity.rules ?? {}).map(([name, rule]) => [name, describeRule(rule)]);
  const takesAll = rules.length === 1 && rules[0]?.[0] === DEFAULT_RULE && rules[0][1] === '1=1';
  const notes = [
    status !== 'Active' && status,
    requiresSession && 'sessions',
    forwardTo && `forwards to ${forwardTo}`,
    entity.rules && !takesAll && (rules.map(([, text]) => text).join(' | ') || 'no rules, so no messages'),
  ];
  return [entity.kind, pathOf(entity), active, deadLetters, scheduled, notes.filter(Boolean).join('; ')];
}
