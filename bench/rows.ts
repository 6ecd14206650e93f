import type { Trial } from './trials/trial.js';

export interface Target {
  readonly text: string;
  isMet(ours: number, theirs: number): boolean;
}

/** What our figure stands beside. */
export interface Peer {
  readonly label: string;
  /** A trial; or settings by name, of which a sweep picks the fastest; or a constant. */
  readonly side: Trial | Readonly<Record<string, Trial>> | number;
  /** The row's own unless given. */
  readonly figure?: string;
}

export interface Row {
  readonly work: string;
  readonly ours: Trial;
  /** `value` unless given. */
  readonly figure?: string;
  /** Messages a second unless given. */
  readonly unit?: string;
  readonly peer?: Peer;
  readonly target?: Target;
}

/** Rows by the name that picks them. Rows under one name are measured together, and a trial that they share runs once. */
export type Scenarios = Readonly<Record<string, readonly Row[]>>;

export function atLeast(ratio: number, text = `${ratio}x`): Target {
  return { text, isMet: (ours, theirs) => ours >= theirs * ratio };
}

export function atMost(ratio: number, text = `at most ${ratio}x`): Target {
  return { text, isMet: (ours, theirs) => ours <= theirs * ratio };
}

export function within(margin: number, unit: string): Target {
  return { text: `within ${margin} ${unit}`, isMet: (ours, theirs) => ours <= theirs + margin };
}

export const AHEAD: Target = { text: 'ahead', isMet: (ours, theirs) => ours > theirs };
export const LEVEL = atLeast(0.97, 'level (0.97x) or ahead');
export const LINEAR = atMost(11, 'about 10x (11x) or less');
