// Every consumer appends to one file, with a write for each line. So the lines survive SIGKILL, and their order is
// the order of events across the processes.
import { openSync, readFileSync, writeSync } from 'node:fs';

/** `gaveUp` is a throw on the last attempt. */
export type Outcome = 'returned' | 'threw' | 'gaveUp';

/** One handler call. Its times are line numbers; a call that was killed has no end. */
export interface Call {
  readonly id: number;
  /** The lock token, which the retries of one delivery share. */
  readonly delivery: string;
  readonly start: number;
  end?: number;
  outcome?: Outcome;
}

export class Journal {
  readonly #file: number;
  #calls = 0;

  constructor(path: string) {
    this.#file = openSync(path, 'a');
  }

  /** Records the start of a call, and returns the function that records its end. */
  begin(id: number, delivery: string | undefined): (outcome: Outcome) => void {
    const key = `${process.pid}.${this.#calls++}`;
    writeSync(this.#file, `${key} began ${id} ${delivery}\n`);
    return (outcome) => void writeSync(this.#file, `${key} ${outcome}\n`);
  }
}

/** In the order in which they began. */
export function readCalls(path: string): Call[] {
  const calls: Call[] = [];
  const latest = new Map<string, Call>();
  for (const [time, line] of readFileSync(path, 'utf8').trimEnd().split('\n').entries()) {
    const [key = '', event, id, delivery = ''] = line.split(' ');
    if (event === 'began') {
      const call = { id: Number(id), delivery, start: time };
      calls.push(call);
      latest.set(key, call);
    } else {
      Object.assign(latest.get(key) ?? {}, { end: time, outcome: event });
    }
  }
  return calls;
}
