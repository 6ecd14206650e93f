import type { Log } from '../telemetry/log.js';

/** Control characters, line separators, and the marks that reorder text. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;
const SECRET = /(SharedAccess(?:Key|Signature)\s*=\s*)(?:SharedAccessSignature )?[^;\s]+/gi;

/** Text on one line that cannot steer a terminal. The escapes are JSON's, so JSON stays valid and keeps its meaning. */
export function inert(text: string): string {
  return text.replace(UNSAFE, (character) =>
    character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Writes lines of a command's result. */
export function print(lines: string | readonly string[]): void {
  for (const line of [lines].flat()) process.stdout.write(`${inert(line)}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, undefined, 2).split('\n'));
}

/** Writes to standard error. A message may quote an argument, which may be a connection string in the wrong place. */
export function remark(message: string): void {
  process.stderr.write(`${message.replace(SECRET, '$1(not shown)').trimEnd().split('\n').map(inert).join('\n')}\n`);
}

export const terminalLog: Log = {
  // The engines' own reports would repeat what each command prints.
  log: () => undefined,
  warn: (message) => remark(`warning: ${message}`),
  error: (message) => remark(`error: ${message}`),
};

/** Lines up cells in columns, numbers to the right. */
export function table(rows: readonly (readonly (string | number)[])[]): string[] {
  const widths: number[] = [];
  const numeric = new Set<number>();
  const cells = rows.map((row) =>
    row.map((cell, column) => {
      const text = inert(String(cell));
      widths[column] = Math.max(widths[column] ?? 0, text.length);
      if (typeof cell === 'number') numeric.add(column);
      return text;
    }),
  );
  const pad = (text: string, column: number): string =>
    numeric.has(column) ? text.padStart(widths[column] ?? 0) : text.padEnd(widths[column] ?? 0);
  return cells.map((row) => row.map(pad).join('  ').trimEnd());
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

const PROGRESS_INTERVAL = 2_000;

/** Says how far `work` is, for as long as it takes. Quick work says nothing. */
export async function withProgress<T>(describe: () => string, work: Promise<T>): Promise<T> {
  let shown: string | undefined;
  const timer = setInterval(() => {
    if (shown !== describe()) remark((shown = describe()));
  }, PROGRESS_INTERVAL);
  try {
    return await work;
  } finally {
    clearInterval(timer);
  }
}

/** Fires at the first SIGINT or SIGTERM. A second one ends the process at once. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  const stop = (): void => {
    process.off('SIGINT', stop).off('SIGTERM', stop);
    controller.abort();
  };
  process.on('SIGINT', stop).on('SIGTERM', stop);
  return controller.signal;
}
