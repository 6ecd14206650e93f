import { type Command, Option } from 'commander';
import { type EntityProperty, propertiesOf, type PropertyName } from '../../entities/properties.js';
import { ConfigurationError, ServiceBusBinderError } from '../../errors/errors.js';
import { describeDifference } from '../../topology/describe.js';
import { addExamples, addNamespaceOptions } from '../options.js';
import { print, printJson } from '../terminal.js';
import { DRIFT_EXIT_CODE } from './provision.js';
import { type CommonFlags, withWorkspace } from './with-workspace.js';

type Kind = 'queue' | 'topic';

/** The Azure CLI's other names for a property. Its own name, in kebab case, always works. */
const AZURE_CLI_NAMES: Partial<Record<PropertyName, string>> = {
  maxSizeInMegabytes: '--max-size',
  maxMessageSizeInKilobytes: '--max-message-size',
  requiresSession: '--enable-session',
  requiresDuplicateDetection: '--enable-duplicate-detection',
  deadLetteringOnMessageExpiration: '--enable-dead-lettering-on-message-expiration',
  supportOrdering: '--enable-ordering',
};

const PLACEHOLDERS: Partial<Record<EntityProperty['type'], string>> = {
  boolean: '[true|false]',
  integer: '<number>',
  entityName: '<name>',
};

export function registerCreate(program: Command): void {
  const create = program.command('create').description('create one topic or queue, with flags as in the Azure CLI');
  const examples = {
    topic: 'create topic --name orders --default-message-time-to-live P7D --max-size-in-megabytes 2048',
    queue: 'create queue --name jobs --lock-duration 2m --enable-session',
  };
  addExamples(create, ...Object.values(examples));
  for (const kind of ['topic', 'queue'] as const) {
    const command = create
      .command(kind)
      .summary(`create a ${kind}`)
      .description(`Creates a ${kind}. One that exists is left as it is, and the exit code is 2 if it differs.`)
      .requiredOption('-n, --name <name>', 'its full name')
      .option('--json', 'print JSON')
      .optionsGroup('Properties:');
    for (const option of propertiesOf(kind).flatMap(optionsFor)) command.addOption(option);
    addNamespaceOptions(command)
      .option('--namespace-name <name>', 'the same as --namespace')
      .option('--subscription <id>', 'the same as --subscription-id')
      .action((flags: CreateFlags) => run(kind, flags));
    addExamples(command, examples[kind]);
  }
}

type CreateFlags = CommonFlags &
  Partial<Record<PropertyName, unknown>> & { name: string; namespaceName?: string; subscription?: string };

function flagOf(property: string): string {
  return `--${property.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
}

function optionsFor({ name, type, description }: EntityProperty): Option[] {
  const [alias, value] = [AZURE_CLI_NAMES[name], PLACEHOLDERS[type] ?? `<${type}>`];
  const own = new Option(`${flagOf(name)} ${value}`, alias ? `${description} Also ${alias}.` : description);
  return alias ? [own, new Option(`${alias} ${value}`).conflicts(name).hideHelp()] : [own];
}

function run(kind: Kind, flags: CreateFlags): Promise<void> {
  const { name, binder, namespaceName, subscription, json } = flags;
  const given = new Map(Object.entries(flags).map(([key, value]) => [flagOf(key), value]));
  const properties = Object.fromEntries(
    propertiesOf(kind).map(({ name: key }) => [key, flags[key] ?? given.get(AZURE_CLI_NAMES[key] ?? '')]),
  );
  return withWorkspace({ namespace: namespaceName, subscriptionId: subscription, ...flags }, async (workspace) => {
    const { createEntity } = await import('../actions/create.js');
    const { created, differences } = await createEntity(workspace, { kind, name, properties }).catch(blameFlags);
    if (differences.length > 0) process.exitCode = DRIFT_EXIT_CODE;
    if (json) return printJson({ kind, name, created, differences });
    const where = workspace.placeOf(binder);
    if (created) return print(`Created ${kind} "${name}" in ${where}.`);
    print(`The ${kind} "${name}" is already in ${where}, and is left as it is.`);
    print(differences.map((difference) => `    ${describeDifference(difference)}`));
  });
}

function blameFlags(error: unknown): never {
  if (!(error instanceof ConfigurationError)) throw error;
  const lines = error.faults.map(({ path, message }) => `${flagOf(path)}: ${message}`);
  throw new ServiceBusBinderError('INVALID_VALUE', lines.join('\n'));
}
