import { liveMegabytes } from '../support/tools.js';

/** Figures by name. `value` is the main one, and `cpu` this process's microseconds for each message. */
export type Sample = Readonly<Record<string, number>>;

/** One run of one side. `scale` is 1, or less to shorten a warm-up, a sweep or a quick pass. */
export type Trial = (scale: number) => Promise<Sample>;

/** Starts a stopwatch, and returns what reads it as messages a second. */
export function meter(): (messages: number, endedAt?: number) => { value: number; cpu: number } {
  const began = performance.now();
  const usage = process.cpuUsage();
  return (messages, endedAt = performance.now()) => {
    const { user, system } = process.cpuUsage(usage);
    return { value: (messages * 1000) / (endedAt - began), cpu: (user + system) / messages };
  };
}

export async function millisecondsOf(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** The time of a job, less its collections, and the most live memory that it added at any of ten points. */
export async function timeAndMemory(count: number, job: (step: () => void) => Promise<unknown>): Promise<Sample> {
  const before = liveMegabytes();
  let [steps, peak, paused] = [0, before, 0];
  const step = (): void => {
    if (++steps % Math.ceil(count / 11) !== 0) return;
    const began = performance.now();
    peak = Math.max(peak, liveMegabytes());
    paused += performance.now() - began;
  };
  const took = await millisecondsOf(() => job(step));
  return { value: took - paused, memory: peak - before };
}

/** For a trial that is too long to repeat, or that repeats itself. It gets no warm-up. */
export function onlyOnce(trial: Trial): Trial {
  return Object.assign(trial, { isOnce: true });
}
