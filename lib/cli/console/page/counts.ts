import type { Counts } from '../protocol.js';
import { h } from './dom.js';

const LABELS = [
  ['active', 'active'],
  ['scheduled', 'scheduled'],
  ['deadLetters', 'dead'],
] as const;

const compact = new Intl.NumberFormat(undefined, { notation: 'compact' });

/** A badge for each count above zero. A short badge leaves its word to colour, tooltip and screen readers. */
export function badges(counts: Counts, form: 'short' | 'long'): HTMLElement[] {
  return LABELS.filter(([key]) => counts[key] > 0).map(([key, label]) => {
    const exact = counts[key].toLocaleString();
    return h(
      'span',
      { className: `count ${key}`, title: `${exact} ${label}` },
      form === 'short' ? compact.format(counts[key]) : exact,
      h('span', { className: form === 'short' ? 'unseen' : '' }, ` ${label}`),
    );
  });
}

export function total(all: readonly Counts[]): Counts {
  const sum = (key: keyof Counts): number => all.reduce((found, counts) => found + counts[key], 0);
  return { active: sum('active'), scheduled: sum('scheduled'), deadLetters: sum('deadLetters') };
}
