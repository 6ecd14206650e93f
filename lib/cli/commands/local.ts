import { once } from 'node:events';
import type { Command } from 'commander';
import type { LocalServiceBus, LocalServiceBusOptions } from '../../local/index.js';
import { report } from '../../provisioning/report.js';
import type { Blueprint } from '../../runtime/blueprint.js';
import { declaredEntities } from '../actions/declared.js';
import type { SourceFlags } from '../actions/source.js';
import { addExamples, addSourceOptions, wholeNumber } from '../options.js';
import { print, remark, stopSignal, terminalLog } from '../terminal.js';

type LocalFlags = SourceFlags & Pick<LocalServiceBusOptions, 'port' | 'tier'> & { readonly binder?: string };

const AMQP_PORT = 5672;

export function registerLocal(program: Command): void {
  const command = program
    .command('local')
    .summary('run the embedded broker')
    .description('Runs the embedded broker on loopback, and prints its connection string once it is ready.')
    .option('-p, --port <port>', 'for AMQP and HTTP; 0 takes any free one', wholeNumber(0, 65_535), AMQP_PORT)
    .option('--tier <tier>', 'whose limits apply: Basic, Standard or Premium')
    .action(run);
  addExamples(addSourceOptions(command), 'local', 'local --config service-bus.yaml --port 5673');
}

async function run(flags: LocalFlags): Promise<void> {
  const hasSource = (flags.config ?? flags.module) !== undefined;
  const blueprint = hasSource && (await (await import('../actions/source.js')).readOffline(flags, terminalLog));
  const { LocalServiceBus } = await import('../../local/index.js');
  const stopped = once(stopSignal(), 'abort');
  const bus = await LocalServiceBus.start({ port: flags.port, tier: flags.tier });
  try {
    if (blueprint) await provision(bus, blueprint, flags.binder);
    print(bus.connectionString);
    remark('The embedded broker is ready. It keeps everything in memory. Stop it with Ctrl+C.');
    await stopped;
  } finally {
    await bus.close();
  }
}

async function provision(bus: LocalServiceBus, blueprint: Blueprint, binder: string | undefined): Promise<void> {
  const { Workspace } = await import('../actions/workspace.js');
  const workspace = await Workspace.of(blueprint, terminalLog, () => Promise.resolve(bus));
  try {
    report(await workspace.reconciler.apply(await declaredEntities(blueprint, 'create', binder)), {
      ...terminalLog,
      log: remark,
    });
  } finally {
    await workspace.close();
  }
}
