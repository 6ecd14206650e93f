import { createReadStream } from 'node:fs';
import type { Readable } from 'node:stream';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { HeaderValue, MessageHeaders } from '../../codec/headers.js';
import { PROPERTIES } from '../../entities/properties.js';
import { ServiceBusBinderError } from '../../errors/errors.js';
import type { MessageOptions } from '../../producer/channel.js';
import { lacksUnit } from '../../units/duration.js';
import { addExamples, addNamespaceOptions, ENTITY_HELP } from '../options.js';
import { counted, print, printJson, withProgress } from '../terminal.js';
import { type CommonFlags, withWorkspace } from './with-workspace.js';

type SendFlags = CommonFlags &
  MessageOptions & { header?: MessageHeaders; file?: string; lines?: boolean; entity?: boolean };

const LARGEST_BODY = PROPERTIES.maxMessageSizeInKilobytes.max * 1024;
const [LF, CR] = [0x0a, 0x0d];

export function registerSend(program: Command): void {
  const command = program
    .command('send')
    .summary('send a message, or one for each line')
    .description('Sends a message to a channel, a queue or a topic. It creates nothing.')
    .argument('<name>', 'a channel, a queue or a topic')
    .argument('[body]', 'the body; without it, --file or standard input')
    .option('--entity', ENTITY_HELP)
    .option('-f, --file <file>', 'read the body from a file')
    .addOption(new Option('--lines', 'send each line that is not empty as a message').conflicts('messageId'))
    .option('--json', 'print JSON')
    .optionsGroup('Message:')
    .option('-H, --header <name=text>', 'may repeat; name:=5 and name:=true give a number and a boolean', addHeader)
    .option('--content-type <type>', "the binding's, or JSON, unless given")
    .option('--subject <text>', "the message's type")
    .option('--message-id <id>', 'a random UUID unless given')
    .option('--correlation-id <id>')
    .option('--session-id <id>')
    .option('--partition-key <key>')
    .option('--reply-to <name>')
    .option('--time-to-live <duration>', 'such as 10m', withUnit)
    .action(run);
  addExamples(
    addNamespaceOptions(command),
    `send orders '{"id":7}' --subject OrderPlaced --header region=EU`,
    'send jobs --lines --file jobs.ndjson',
  );
}

async function run(name: string, body: string | undefined, flags: SendFlags): Promise<void> {
  const { file, entity, binder, header: headers } = flags;
  if (body !== undefined && file !== undefined) throw invalid('There is both a body and a --file. Keep one.');
  if ((body ?? file) === undefined && process.stdin.isTTY) throw invalid('Give a body, or --file, or pipe one in.');
  let count = 0;
  async function* bodies(): AsyncGenerator<Buffer> {
    const open = (): Readable => (file === undefined ? process.stdin : createReadStream(file));
    for await (const each of split(body === undefined ? open() : [Buffer.from(body)], flags.lines === true)) {
      count++;
      yield each;
    }
    if (count === 0) throw invalid('The body is empty, so nothing was sent. Give one, or --file, or pipe one in.');
  }

  await withWorkspace(flags, async (workspace) => {
    const { sendBodies } = await import('../actions/send.js');
    const sending = sendBodies(workspace, { name, entity, binder }, bodies(), { ...flags, headers });
    const sent = await withProgress(() => `Sending ${counted(count, 'message')}...`, sending);
    if (flags.json) printJson(sent);
    else print(`Sent ${flags.lines ? counted(sent.count, 'message') : `message ${sent.messageId}`} to ${sent.entity}.`);
  });
}

/** Works on bytes, so that text in any encoding arrives as it was written. Nothing empty comes out. */
async function* split(chunks: Iterable<Buffer> | AsyncIterable<Buffer>, byLine: boolean): AsyncGenerator<Buffer> {
  let parts: Buffer[] = [];
  let size = 0;
  const add = (part: Buffer): void => {
    parts.push(part);
    if ((size += part.length) > LARGEST_BODY) throw invalid('The body is larger than any tier takes. Split it.');
  };
  const take = (): Buffer[] => {
    const whole = Buffer.concat(parts);
    const body = byLine && whole.at(-1) === CR ? whole.subarray(0, -1) : whole;
    [parts, size] = [[], 0];
    return body.length > 0 ? [body] : [];
  };
  for await (const chunk of chunks) {
    let start = 0;
    for (let end; byLine && (end = chunk.indexOf(LF, start)) >= 0; start = end + 1) {
      add(chunk.subarray(start, end));
      yield* take();
    }
    add(chunk.subarray(start));
  }
  yield* take();
}

/** The type is spelled out, since a filter tells the number 5 from the text "5". */
function addHeader(text: string, earlier: MessageHeaders = {}): MessageHeaders {
  const [, name, isTyped, written = ''] = /^([^=]+?)(:)?=(.*)$/s.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Write name=text, or name:=5 for a number or a boolean.');
  if (Object.hasOwn(earlier, name)) throw new InvalidArgumentError('That header is given twice. Keep one.');
  if (isTyped && !/^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$/.test(written)) {
    throw new InvalidArgumentError('After :=, write a number, true or false. For text, write name=text.');
  }
  return { ...earlier, [name]: isTyped ? (JSON.parse(written) as HeaderValue) : written };
}

function withUnit(duration: string): string {
  if (lacksUnit(duration)) throw new InvalidArgumentError('Add a unit, as in 30s or 10m.');
  return duration;
}

function invalid(message: string): Error {
  return new ServiceBusBinderError('INVALID_VALUE', message);
}
