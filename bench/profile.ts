import { writeFileSync } from 'node:fs';
import { Session } from 'node:inspector/promises';
import { markdownTable } from './support/tools.js';
import type { Trial } from './trials/trial.js';

const LINES = 30;

/** Writes a CPU profile of one warm run, and resolves to a table of the functions with the most time of their own. */
export async function profile(trial: Trial, scale: number, path: string): Promise<string> {
  await trial(scale / 2);
  const session = new Session();
  session.connect();
  await session.post('Profiler.enable');
  await session.post('Profiler.start');
  await trial(scale);
  const { profile: recorded } = await session.post('Profiler.stop');
  session.disconnect();
  writeFileSync(path, JSON.stringify(recorded));

  const hits = new Map<string, number>();
  for (const { callFrame, hitCount = 0 } of recorded.nodes) {
    const file = callFrame.url.replace(/.*\/(node_modules|dist\/esm|build)\//, '');
    const name = `${callFrame.functionName || '(anonymous)'} ${file && `${file}:${callFrame.lineNumber + 1}`}`;
    if (callFrame.functionName !== '(idle)') hits.set(name, (hits.get(name) ?? 0) + hitCount);
  }
  const busy = [...hits.values()].reduce((sum, count) => sum + count, 0);
  const top = [...hits].sort(([, one], [, other]) => other - one).slice(0, LINES);
  const rows = top.map(([name, count]) => [`${((100 * count) / busy).toFixed(1)}%`, name]);
  return markdownTable(['Share of busy time', 'Function'], rows);
}
