import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { describeFailure } from './actions/failure.js';
import { registerCreate } from './commands/create.js';
import { registerDeadLetters } from './commands/dead-letters.js';
import { registerExport } from './commands/export.js';
import { registerList } from './commands/list.js';
import { registerLocal } from './commands/local.js';
import { registerPeek } from './commands/peek.js';
import { registerApply, registerPlan } from './commands/provision.js';
import { registerSend } from './commands/send.js';
import { registerConsole } from './console/command.js';
import { addExamples } from './options.js';
import { remark, terminalLog } from './terminal.js';

const COMMANDS = [
  registerPlan,
  registerApply,
  registerExport,
  registerCreate,
  registerList,
  registerSend,
  registerPeek,
  registerDeadLetters,
  registerLocal,
  registerConsole,
];

/** Resolves when the command has ended, and never rejects: the outcome is in `process.exitCode`. */
export async function run(args: readonly string[]): Promise<void> {
  const { version } = createRequire(import.meta.url)('nestjs-service-bus-binder/package.json') as { version: string };
  const program = new Command('service-bus-binder')
    .description('Provisions, inspects and mends Azure Service Bus from the bindings of a NestJS application.')
    .version(version)
    .configureOutput({ writeErr: remark })
    .exitOverride();
  addExamples(program, 'plan --config service-bus.yaml', 'dlq list jobs', 'help send');
  for (const register of COMMANDS) register(program);
  await program.parseAsync(args, { from: 'user' }).catch(fail);
}

export function fail(error: unknown): void {
  // Commander has said its piece already.
  if (!(error instanceof CommanderError)) terminalLog.error(describeFailure(error));
  process.exitCode = error instanceof CommanderError ? error.exitCode : 1;
}
