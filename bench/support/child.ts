import { type ChildProcess, fork } from 'node:child_process';
import { inspect } from 'node:util';
import './loopback.js';

type Methods = Record<string, (...parameters: never[]) => unknown>;
type Request = { id: number; name: string; parameters: never[] };
type Reply = { id: number; value?: unknown; error?: string };

/** Makes this process answer a `Child`'s calls, and end when its parent does. */
export function serve(methods: Methods): void {
  const answer = async ({ id, name, parameters }: Request): Promise<Reply> => {
    try {
      return { id, value: await methods[name]?.(...parameters) };
    } catch (error) {
      return { id, error: inspect(error) };
    }
  };
  process.on('message', (request: Request) => void answer(request).then((reply) => process.send?.(reply)));
  process.on('disconnect', () => process.exit());
}

/** A process that runs a module which calls `serve`. */
export class Child<Served extends Methods> {
  /** Resolves to the signal or the exit code. */
  readonly exited: Promise<string | number | null>;
  readonly #process: ChildProcess;
  readonly #waiting = new Map<number, (reply: Reply) => void>();
  #calls = 0;

  constructor(module: URL) {
    this.#process = fork(module, { execArgv: ['--expose-gc'], serialization: 'advanced' });
    this.#process.on('message', (reply: Reply) => this.#waiting.get(reply.id)?.(reply));
    this.exited = new Promise((resolve) => this.#process.on('exit', (code, signal) => resolve(signal ?? code)));
    void this.exited.then((end) => {
      for (const [id, settle] of this.#waiting) settle({ id, error: `The process ended with ${end}.` });
    });
  }

  async call<Name extends keyof Served>(
    name: Name,
    ...parameters: Parameters<Served[Name]>
  ): Promise<Awaited<ReturnType<Served[Name]>>> {
    const id = this.#calls++;
    const { value, error } = await new Promise<Reply>((resolve) => {
      this.#waiting.set(id, resolve);
      this.#process.send({ id, name, parameters }, (failure) => failure && resolve({ id, error: failure.message }));
    });
    this.#waiting.delete(id);
    if (error !== undefined) throw new Error(`${String(name)}: ${error}`);
    return value as Awaited<ReturnType<Served[Name]>>;
  }

  stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<string | number | null> {
    this.#process.kill(signal);
    return this.exited;
  }
}
