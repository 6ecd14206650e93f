import type { Peer, Row } from './rows.js';
import { percentile } from './support/tools.js';
import type { Sample, Trial } from './trials/trial.js';

const WARM_UP = 0.25;

export const COLUMNS = ['Work', 'Ours', 'Against', 'Theirs', 'Ratio', 'CPU µs, ours / theirs', 'Target', 'Result'];

export interface Pace {
  readonly runs: number;
  readonly scale: number;
}

/** Warms every side up, then runs them in turn, and resolves to the cells of each row. A cold process warms up longer. */
export async function measure(rows: readonly Row[], { runs, scale }: Pace, isCold: boolean): Promise<string[][]> {
  const brief = isCold ? scale : Math.min(scale, WARM_UP);
  const sides = new Set(rows.flatMap(({ ours, peer }) => (peer ? [ours, peer.side] : [ours])));
  const entrants = new Map<Peer['side'], { trial: Trial; setting: string; samples: Sample[] }>();
  for (const side of sides) {
    if (typeof side === 'number') continue;
    const [setting, trial] = typeof side === 'function' ? ['', side] : await sweep(side, brief);
    if (!('isOnce' in trial)) await trial(brief);
    entrants.set(side, { trial, setting, samples: [] });
  }
  const order = [...entrants.values()];
  for (let run = 0; run < runs; run++, order.reverse()) {
    for (const { trial, samples } of order) if (run === 0 || !('isOnce' in trial)) samples.push(await trial(scale));
  }

  const valuesOf = (side: Peer['side'] | undefined, figure: string): number[] => {
    if (typeof side === 'number') return figure === 'cpu' ? [] : [side];
    return (side && entrants.get(side))?.samples.flatMap((sample) => sample[figure] ?? []) ?? [];
  };
  return rows.map(({ work, ours, figure = 'value', unit = 'msg/s', peer, target }) => {
    const [our, their] = [valuesOf(ours, figure), valuesOf(peer?.side, peer?.figure ?? figure)];
    const setting = peer && entrants.get(peer.side)?.setting;
    const cpu = [ours, peer?.side].map((side) => valuesOf(side, 'cpu')).filter((values) => values.length > 0);
    return [
      work,
      summary(our, unit),
      setting ? `${peer.label} (${setting})` : (peer?.label ?? ''),
      peer ? summary(their, unit) : '',
      peer ? `${(median(our) / median(their)).toFixed(2)}x` : '',
      figure === 'value' ? cpu.map((values) => show(median(values))).join(' / ') : '',
      target?.text ?? '',
      target ? (target.isMet(median(our), median(their)) ? 'met' : '**missed**') : '',
    ];
  });
}

async function sweep(settings: Readonly<Record<string, Trial>>, scale: number): Promise<[string, Trial]> {
  const entries = Object.entries(settings);
  const rates: number[] = [];
  await entries[0]?.[1](scale);
  for (const [, trial] of entries) rates.push((await trial(scale)).value ?? 0);
  return entries[rates.indexOf(Math.max(...rates))] as [string, Trial];
}

function median(values: readonly number[]): number {
  return percentile(values, 0.5);
}

function summary(values: readonly number[], unit: string): string {
  const spread = (Math.max(...values) - Math.min(...values)) / 2 / median(values);
  const suffix = values.length > 1 && Number.isFinite(spread) ? ` ±${Math.round(spread * 100)}%` : '';
  return `${show(median(values))} ${unit}${suffix}`;
}

function show(value: number): string {
  return value.toLocaleString('en-US', value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
}
