import { type Command, InvalidArgumentError, Option } from 'commander';

export const ENTITY_HELP = "the name is an entity's full name, whatever the bindings say";

/** Gives a command the `SourceFlags`. */
export function addSourceOptions(command: Command): Command {
  return command
    .optionsGroup('Bindings:')
    .addOption(new Option('-c, --config <file>', 'a JSON or YAML configuration').conflicts('module'))
    .option('-m, --module <file>', 'a compiled Nest module, so that customizers and handlers count')
    .option('--binder <name>', 'one namespace, of a configuration that has several');
}

/** Gives a command the `NamespaceFlags`. */
export function addNamespaceOptions(command: Command): Command {
  const connectionString = new Option(
    '--connection-string <text>',
    'better set SERVICE_BUS_CONNECTION_STRING, which stays out of the shell history',
  );
  return addSourceOptions(command)
    .optionsGroup('Connection, in place of the configured one:')
    .addOption(connectionString.conflicts('namespace'))
    .option('--namespace <name>', 'a short name or a host, with Entra ID')
    .option('-g, --resource-group <name>', 'with --subscription-id, manages entities through Resource Manager')
    .option('--subscription-id <id>', 'the Azure subscription of the resource group');
}

export function addExamples(command: Command, ...examples: readonly string[]): Command {
  const lines = examples.map((example) => `  service-bus-binder ${example}`);
  return command.addHelpText('after', ['', 'Examples:', ...lines].join('\n'));
}

/** A parser for an option's value. */
export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    const range = max === Number.MAX_SAFE_INTEGER ? `of ${min} or more` : `from ${min} to ${max}`;
    throw new InvalidArgumentError(`Write a whole number ${range}.`);
  };
}

/** Gives a command that looks into a queue or a subscription its name, and the rest of a `Target`. */
export function addTargetOptions(command: Command): Command {
  return command
    .argument('<name>', 'a channel, a queue, or a topic with --group')
    .option('--group <subscription>', "the topic's subscription")
    .option('--entity', ENTITY_HELP);
}
