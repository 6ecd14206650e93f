import { once } from 'node:events';
import { type Command, Option } from 'commander';
import { addExamples, addNamespaceOptions, wholeNumber } from '../options.js';
import { print, remark, stopSignal, terminalLog } from '../terminal.js';
import type { ConsoleFlags } from './start.js';

export function registerConsole(program: Command): void {
  const port = wholeNumber(0, 65_535);
  const connection = ['connectionString', 'namespace', 'resourceGroup', 'subscriptionId'];
  const local = new Option('--local', 'start the embedded broker, and provision --config or --module on it');
  const brokerPort = new Option('--broker-port <port>', 'as --local, on this port').implies({ local: true });
  const command = program
    .command('console')
    .summary('serve a web page to look into a namespace')
    .description('Serves a page on loopback that draws a namespace, and peeks, sends, replays and creates.')
    .option('-p, --port <port>', 'for the page; any free one unless given', port)
    .addOption(local.conflicts(connection))
    .addOption(brokerPort.argParser(port).conflicts(connection))
    .action(run);
  addExamples(addNamespaceOptions(command), 'console --namespace shop', 'console --local --config service-bus.yaml');
}

async function run(flags: ConsoleFlags): Promise<void> {
  const { startConsole } = await import('./start.js');
  const { url, bus, close } = await startConsole(flags, terminalLog);
  const stopped = once(stopSignal(), 'abort');
  print(`Console: ${url}`);
  if (bus) print(`Embedded broker: ${bus.connectionString}`);
  remark('The address holds the token for this run, so keep it to yourself. Stop with Ctrl+C.');
  await stopped;
  await close();
}
