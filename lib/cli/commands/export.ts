import { type Command, Option } from 'commander';
import type { SourceFlags } from '../actions/source.js';
import type { ExportFormat } from '../export/export.js';
import { addExamples, addSourceOptions } from '../options.js';
import { print, terminalLog } from '../terminal.js';

const FORMATS: readonly ExportFormat[] = ['bicep', 'terraform', 'emulator', 'mermaid'];

export function registerExport(program: Command): void {
  const command = program
    .command('export')
    .summary('print the entities as Bicep, Terraform, an emulator configuration or a diagram')
    .description('Prints the entities of the bindings, with their rules and retry queues. It needs no connection.')
    .addOption(new Option('-f, --format <format>', 'what to print').choices(FORMATS).makeOptionMandatory())
    .action(async (flags: SourceFlags & { format: ExportFormat; binder?: string }) => {
      const { readOffline } = await import('../actions/source.js');
      const { exportEntities } = await import('../export/export.js');
      const blueprint = await readOffline(flags, terminalLog);
      print(await exportEntities(blueprint, flags, (message) => terminalLog.warn(message)));
    });
  addExamples(
    addSourceOptions(command),
    'export --format bicep --config service-bus.yaml > service-bus.bicep',
    'export --format mermaid --module dist/app.module.js',
  );
}
