import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';

const MB = 2 ** 20;

describe.concurrent('links, listeners, timers and heap', () => {
  it.each([
    ['100,000 messages, sent 10,000 at once', 'messages', 2],
    ['shutdowns while links open, and on a dead connection', 'exits', 0],
    // A hundred accepts are under way at any moment, each with a few links and timers.
    ['10,000 empty session accepts', 'accepts', 600],
  ])('return to their level after %s, and the process then exits', { timeout: 300_000 }, async (_, scenario, slack) => {
    const run = ['--expose-gc', 'test/consumer/fixtures/long-run.mjs', scenario];
    const { stdout } = await promisify(execFile)(process.execPath, run, { timeout: 290_000 });
    const { before, after, warnings } = JSON.parse(stdout);
    expect(warnings).toEqual([]);
    expect(after.links).toBeLessThanOrEqual(before.links + slack);
    expect(after.timers).toBeLessThanOrEqual(before.timers + slack);
    expect(after.heap - before.heap).toBeLessThan(5 * MB);
  });
});
