import { type Command, Option } from 'commander';
import type { Outcome } from '../../provisioning/apply.js';
import { warningsOf } from '../../provisioning/report.js';
import type { ProvisioningChange } from '../../topology/changes.js';
import { detailsOf } from '../../topology/describe.js';
import { changeOf } from '../../topology/plan.js';
import { type DeclaredEntity, labelOf } from '../../topology/topology.js';
import { declaredEntities } from '../actions/declared.js';
import type { Workspace } from '../actions/workspace.js';
import { addExamples, addNamespaceOptions } from '../options.js';
import { counted, print, printJson, terminalLog, withProgress } from '../terminal.js';
import { type CommonFlags, withWorkspace } from './with-workspace.js';

export const DRIFT_EXIT_CODE = 2;

const MARKS = { create: '+', update: '~', conflict: '!' } as const;

export function registerPlan(program: Command): void {
  const command = program
    .command('plan')
    .summary('show how the namespace differs from the bindings')
    .description('Shows how the namespace differs from the bindings. Exits 0 in step, 2 on drift and 1 on error.')
    .option('--json', 'print JSON')
    .action((flags: CommonFlags) => withWorkspace(flags, (workspace) => plan(workspace, flags)));
  addExamples(
    addNamespaceOptions(command),
    'plan --config service-bus.yaml',
    'plan --module dist/app.module.js --json',
  );
}

export function registerApply(program: Command): void {
  const mode = new Option('--mode <mode>', '"update" also rewrites properties and removes superseded rules');
  const command = program
    .command('apply')
    .summary('create what is missing')
    .description('Creates what is missing, whatever provisioning.mode says. Exits 2 where differences are left.')
    .addOption(mode.choices(['create', 'update']).default('create'))
    .option('--json', 'print JSON')
    .action((flags: CommonFlags & { mode: 'create' | 'update' }) =>
      withWorkspace(flags, (workspace) => apply(workspace, flags)),
    );
  addExamples(
    addNamespaceOptions(command),
    'apply --config service-bus.yaml',
    'apply -c service-bus.yaml --mode update',
  );
}

async function plan(workspace: Workspace, { binder, json }: CommonFlags): Promise<void> {
  const entities = await declaredEntities(workspace.blueprint, 'verify', binder);
  const where = placesOf(workspace, entities);
  const { changes } = await withProgress(() => `Reading ${where}...`, workspace.reconciler.plan(entities));
  if (changes.length > 0) process.exitCode = DRIFT_EXIT_CODE;
  if (json) return printJson({ changes });
  const count = (action: string): number => changes.filter((change) => change.action === action).length;
  const drift = `${count('create')} to create, ${count('update')} to update, ${counted(count('conflict'), 'conflict')}, `;
  print(describeChanges(workspace, changes));
  print(`${where}: ${changes.length > 0 ? drift : ''}${entities.length - changes.length} in step.`);
}

async function apply(workspace: Workspace, flags: CommonFlags & { mode: 'create' | 'update' }): Promise<void> {
  const entities = await declaredEntities(workspace.blueprint, flags.mode, flags.binder);
  const finished = new Map<string, Outcome>();
  const run = workspace.reconciler.apply(entities, (outcome) => {
    finished.set(`${outcome.entity.binder} ${labelOf(outcome.entity)}`, outcome);
  });
  // What was written is shown even where the run then fails.
  const [result] = await withProgress(
    () => `${finished.size} of ${entities.length} done...`,
    Promise.allSettled([run]),
  );
  const outcomes = entities.flatMap((entity) => finished.get(`${entity.binder} ${labelOf(entity)}`) ?? []);
  const changes = outcomes.flatMap(({ change }) => change ?? []);
  const left = outcomes
    .filter((outcome) => outcome.left.length > 0)
    .map(({ entity, left }) => changeOf(entity, left.some(({ reason }) => reason) ? 'conflict' : 'update', left));

  if (flags.json) printJson({ changes, left });
  else print(describeChanges(workspace, changes));
  for (const warning of outcomes.flatMap(warningsOf)) terminalLog.warn(warning);
  if (result.status === 'rejected') throw result.reason;
  if (left.length > 0) process.exitCode = DRIFT_EXIT_CODE;
  if (flags.json) return;
  const created = changes.filter(({ action }) => action === 'create').length;
  const cure = left.some(({ action }) => action === 'update') ? ' To update them, add --mode update.' : '';
  const counts = `${created} created, ${changes.length - created} updated, ${left.length} left different`;
  print(`${placesOf(workspace, entities)}: ${counts}.${cure}`);
}

function describeChanges({ config }: Workspace, changes: readonly ProvisioningChange[]): string[] {
  const lines = changes.flatMap((change) => [
    `${MARKS[change.action]} ${labelOf(change)}${config.binders.size > 1 ? ` in binder ${change.binder}` : ''}`,
    ...detailsOf(change).map((detail) => `    ${detail}`),
    ...(change.reason === undefined ? [] : [`    ${change.reason}`]),
  ]);
  return lines.length > 0 ? [...lines, ''] : [];
}

function placesOf(workspace: Workspace, entities: readonly DeclaredEntity[]): string {
  return [...new Set(entities.map(({ binder }) => binder))].map((binder) => workspace.placeOf(binder)).join(', ');
}
