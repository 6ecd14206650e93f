import { Refusal } from './refusal.js';

export type EntityKind = 'queue' | 'topic' | 'subscription' | 'rule';

/** The rule that a subscription is born with, unless it is given another. It matches every message. */
export const DEFAULT_RULE_NAME = '$Default';

const PATH = {
  longest: 260,
  pattern: /^[a-z\d]([\w./-]*[a-z\d])?$/i,
  marks: 'periods, hyphens, underscores and slashes',
};
const SEGMENT = { longest: 50, pattern: /^[a-z\d]([\w.-]*[a-z\d])?$/i, marks: 'periods, hyphens and underscores' };

/** Such a path would be the address of a subscription, or of nothing. */
const AMBIGUOUS_PATH = /\/\/|\/subscriptions(\/|$)/i;

/** JMS clients name a subscription `name$client$D`, or `$ND` when it is not durable. */
const CLIENT_AFFINE_SUFFIX = /\$[\w.-]{0,128}\$N?D$/;

/** Refuses a name that the service would. */
export function checkName(kind: EntityKind, name: string): void {
  if (kind === 'rule' && nameKey(name) === nameKey(DEFAULT_RULE_NAME)) return;
  const { longest, pattern, marks } = kind === 'queue' || kind === 'topic' ? PATH : SEGMENT;
  const own = kind === 'subscription' ? name.replace(CLIENT_AFFINE_SUFFIX, '') : name;
  if (own.length <= longest && pattern.test(own) && !AMBIGUOUS_PATH.test(own)) return;
  throw new Refusal(
    'invalid-argument',
    `'${name.slice(0, 300)}' is not a valid ${kind} name. It must have 1 to ${longest} letters, numbers, ${marks}, ` +
      'and start and end with a letter or a number.',
  );
}

/** Names that differ only in letter case are one name. */
export function nameKey(name: string): string {
  return name.toLowerCase();
}
