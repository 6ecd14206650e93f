import { spawnSync } from 'node:child_process';
import { delimiter, dirname } from 'node:path';
import { stripVTControlCharacters } from 'node:util';

const MINUTE = 60_000;

/** The caller's Node comes first, and neither the caller's namespace nor the caller's repository is inherited. */
export const environment = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(SERVICE_BUS|GIT)_/.test(name))),
  PATH: dirname(process.execPath) + delimiter + process.env.PATH,
};

/** Runs a program to its end and gives all that it printed. Throws if it fails, or does not exit by itself. */
export function run(cwd, [program, ...args], { env, minutes = 3, exitCodes = [0] } = {}) {
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    cwd,
    env: { ...environment, ...env },
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: minutes * MINUTE,
    killSignal: 'SIGKILL',
  });
  const output = stripVTControlCharacters(`${stdout ?? ''}${stderr ?? ''}`);
  if (exitCodes.includes(status)) return output;
  throw new Error(`${[program, ...args].join(' ')}: ${error?.message ?? `exit code ${status}`}\n${output}`);
}

let lastPassed = performance.now();

export function passed(what) {
  console.log(`  ok  ${what} [${Math.round((performance.now() - lastPassed) / 1000)} s]`);
  lastPassed = performance.now();
}
