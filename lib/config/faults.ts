import { ConfigurationError, type ConfigurationFault } from '../errors/errors.js';
import { printable } from './spelling.js';

export type Path = readonly PropertyKey[];

export const EMPTY = 'This is empty. Fill it in or remove it.';

function formatPath(path: Path): string {
  const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${printable(String(step))}`));
  return steps.join('').slice(1);
}

/** Gathers faults, so that all are reported together. */
export class Faults {
  /** Settings that a source left blank. Each is a fault unless another source fills it in. */
  readonly blanks: Path[] = [];
  readonly #faults = new Map<string, ConfigurationFault>();
  readonly #paths = new Set<string>();
  readonly #variables = new Map<string, string>();

  get list(): ConfigurationFault[] {
    return [...this.#faults.values()];
  }

  add(at: Path, problem: string): void {
    const path = formatPath(at);
    const variable = this.#variables.get(formatPath(at.filter((step) => typeof step !== 'number')));
    const message = variable === undefined ? problem : `${problem} (Set by ${variable}.)`;
    this.#faults.set(`${path}\n${message}`, { path, message });
    for (let length = 1; length <= at.length; length++) this.#paths.add(formatPath(at.slice(0, length)));
  }

  /** Whether this setting, or one below it, has a fault. Calling it missing as well would mislead. */
  has(at: Path): boolean {
    return this.#paths.has(formatPath(at));
  }

  /** Makes faults at this path name the variable that gave the value. */
  blame(at: Path, variable: string): void {
    this.#variables.set(formatPath(at), printable(variable));
  }

  throwIfAny(): void {
    if (this.#faults.size === 0) return;
    throw new ConfigurationError(this.list.map(({ path, message }) => ({ path: path || 'serviceBus', message })));
  }
}
