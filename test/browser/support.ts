import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { chromium } from 'playwright-core';

/** After a communication error the SDK asks a name server whether the network is up. */
const NO_DNS = `data:text/javascript,import dns from 'node:dns'; import { syncBuiltinESMExports } from 'node:module'; dns.resolve = (_, done) => done(null, []); syncBuiltinESMExports();`;

export function launchChromium() {
  const names = ['chromium', 'chromium-browser', 'google-chrome'];
  const candidates = (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)));
  const executablePath = process.env.CHROMIUM_PATH ?? candidates.find((path) => existsSync(path));
  if (!executablePath) throw new Error('Chromium was not found. Put it on PATH, or set CHROMIUM_PATH.');
  // With no name resolving, the browser cannot leave this machine.
  const args = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--no-proxy-server', '--disable-quic'];
  return chromium.launch({ executablePath, args });
}

/** Runs the built command on a broker of its own, as a user would. */
export async function runConsole(...flags: string[]) {
  const command = ['--import', NO_DNS, 'dist/esm/cli/main.js', 'console', '--local', ...flags];
  const child = spawn(process.execPath, command, { env: {} });
  const exited = once(child, 'exit');
  let errors = '';
  child.stderr.on('data', (chunk) => (errors += chunk));
  const printed: string[] = [];
  for await (const line of createInterface(child.stdout)) if (printed.push(line.replace(/^.*?: /, '')) === 2) break;
  const [url, connectionString] = printed;
  if (!url || !connectionString) throw new Error(`The console did not start: ${errors}`);
  const stop = async () => {
    child.kill('SIGINT');
    return { code: (await exited)[0] as number | null, errors };
  };
  return { url, connectionString, stop };
}
