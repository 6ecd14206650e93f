import type { EntityKind } from './definitions.js';

export type NamedKind = EntityKind | 'rule';

/** The longest name that the service accepts. */
export const MAX_NAME_LENGTH: Readonly<Record<NamedKind, number>> = {
  queue: 260,
  topic: 260,
  subscription: 50,
  rule: 50,
};

/**
 * What is wrong with a name, and the cure; `undefined` for a good one.
 * The name is not quoted, since a bad one may be a secret that was pasted in the wrong place.
 */
export function nameFault(kind: NamedKind, name: string): string | undefined {
  const max = MAX_NAME_LENGTH[kind];
  const isPath = kind === 'queue' || kind === 'topic';
  const subject = `A ${isPath ? 'queue or topic' : kind} name`;
  if (name.length === 0 || name.length > max) return `${subject} has 1 to ${max} characters, not ${name.length}.`;
  const stray = (isPath ? /[^\w./-]/u : /[^\w.-]/u).exec(name)?.[0];
  if (stray !== undefined) {
    const marks = isPath ? '".", "-", "_" and "/"' : '".", "-" and "_"';
    const cure = isPath && stray === '~' ? ' Write "/" where Resource Manager shows "~".' : '';
    return `${subject} holds only ASCII letters, digits, ${marks}, not ${JSON.stringify(stray)}.${cure}`;
  }
  if (!/^[a-z\d]/i.test(name) || !/[a-z\d]$/i.test(name)) return `${subject} starts and ends with a letter or a digit.`;
  // A URL drops these parts, so the management call would reach another entity.
  if (/\/\.{0,2}\//.test(name)) return `${subject} cannot hold "//", "/./" or "/../".`;
  return undefined;
}

/** The name as it is configured, from any way in which an API spells it: a forwarding URL, or `~` for `/`. */
export function plainName(spelling: string): string {
  return spelling
    .replace(/^[a-z]+:\/\/[^/]*\//i, '')
    .replace(/~|%2F|%7E/gi, '/')
    .replace(/\/$/, '');
}

/** Equal for two spellings of one entity's name. The service ignores letter case. */
export function canonicalName(spelling: string): string {
  return plainName(spelling).toLowerCase();
}

/** The name as Resource Manager spells it. */
export function resourceManagerName(name: string): string {
  return name.replaceAll('/', '~');
}
