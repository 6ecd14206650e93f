import { Refusal } from './refusal.js';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const DAY = 24 * 60 * MINUTE;

/** Refuses a property's value unless `holds`. The service's messages name properties with a capital. */
export function check(holds: boolean, property: string, complaint: string): void {
  if (!holds) throw new Refusal('invalid-argument', `${complaint} Parameter name: ${capitalized(property)}`);
}

/** Refuses an update that changes a property which is fixed at creation. */
export function checkUnchanged<T>(
  kind: string,
  properties: readonly (keyof T & string)[],
  next: T,
  existing: T | undefined,
): void {
  const changed = existing && properties.find((property) => next[property] !== existing[property]);
  if (!changed) return;
  throw new Refusal(
    'invalid-argument',
    `The value for the ${capitalized(changed)} property of an existing ${kind} cannot be changed.`,
  );
}

export function capitalized(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}
