import { Refusal } from './refusal.js';

/** The pricing tier of a namespace, which decides its features and limits. */
export type Tier = 'Basic' | 'Standard' | 'Premium';

/** Refuses a feature in a tier that lacks it. */
export function requireTier(tier: Tier, offeredBy: readonly Tier[], feature: string): void {
  if (offeredBy.includes(tier)) return;
  throw new Refusal(
    'invalid-argument',
    `${feature} cannot be used because the namespace is using the '${tier}' tier. ` +
      `It is only supported in the '${offeredBy.join("' or '")}' tier.`,
  );
}

export const ABOVE_BASIC: readonly Tier[] = ['Standard', 'Premium'];
