import { readFileSync } from 'node:fs';
import { LineCounter, parseDocument, visit, type ErrorCode } from 'yaml';
import { ServiceBusBinderError } from '../errors/errors.js';
import { fold } from './spelling.js';
import { isTree } from './tree.js';

const MAX_FILE_BYTES = 4 * 1024 * 1024;
/** The parser's own limit of 100 would refuse a file in which many bindings share one anchor. */
const MAX_ALIASES = 10_000;

// The parser's own messages can quote the file, and with it a secret.
const CURES: Partial<Record<ErrorCode, string>> = {
  DUPLICATE_KEY: 'This key appears twice. Keep one.',
  TAB_AS_INDENT: 'YAML is indented with spaces. Replace the tabs.',
  BAD_INDENT: 'Line this up with the keys beside it, and close every bracket.',
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation, and put a value that holds ": " in quotes.',
  MULTILINE_IMPLICIT_KEY: 'Check the indentation, and that each key is followed by ": ".',
  MISSING_CHAR: 'A quote, comma, colon or bracket is missing.',
  BAD_DQ_ESCAPE: 'Double the backslash, or use single quotes.',
  RESOURCE_EXHAUSTION: 'This is nested too deeply. Check the brackets.',
  MULTIPLE_DOCS: 'A second document starts here. Keep one in each file.',
  TAG_RESOLVE_FAILED: 'Put a value that starts with "!" in quotes.',
};

/**
 * Reads a JSON or YAML file, and returns what stands under its `serviceBus` key, or all of it if there is none.
 *
 * @example
 * ConfigModule.forRoot({ load: [() => ({ serviceBus: readConfigFile('service-bus.yaml') })] })
 */
export function readConfigFile(path: string): unknown {
  const content = parse(readText(path), path);
  if (!isTree(content)) throw unreadable(path, 'It holds no settings. Write keys such as bindings, in YAML or JSON.');
  const key = Object.keys(content).find((candidate) => fold(candidate) === 'servicebus');
  return key === undefined ? content : content[key];
}

function readText(path: string): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    throw unreadable(path, `It cannot be opened (${code}). Check the path, which starts from ${process.cwd()}.`, cause);
  }
  if (bytes.length > MAX_FILE_BYTES) throw unreadable(path, 'It is larger than 4MB. Check that it is the right file.');
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (cause) {
    throw unreadable(path, 'It is not UTF-8. Save it in that encoding.', cause);
  }
}

function parse(text: string, path: string): unknown {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, logLevel: 'error' });
  const [problem] = [...document.errors, ...document.warnings];
  if (problem) {
    const { line, col } = lineCounter.linePos(problem.pos[0]);
    const cure = CURES[problem.code] ?? 'This is not valid YAML or JSON. Check the quotes, brackets and indentation.';
    throw unreadable(path, `Line ${line}, column ${col}: ${cure}`);
  }
  visit(document, {
    Scalar(_, node) {
      // As a number, the name 007 would become 7.
      if (typeof node.value === 'number' && /^0[\dxo]/.test(node.source ?? '')) node.value = node.source;
    },
  });
  try {
    return document.toJS({ maxAliasCount: MAX_ALIASES });
  } catch {
    throw unreadable(path, 'An alias has no anchor, or expands too far. Put a value that starts with "*" in quotes.');
  }
}

function unreadable(path: string, reason: string, cause?: unknown): ServiceBusBinderError {
  return new ServiceBusBinderError('INVALID_CONFIGURATION', `Cannot read ${path}. ${reason}`, { cause });
}
