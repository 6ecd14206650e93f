import { ENTITY_PROPERTIES } from '../entities/properties.js';
import { formatDuration, parseIsoDuration } from '../units/duration.js';
import type { ProvisioningChange, ProvisioningDifference } from './changes.js';
import { labelOf } from './topology.js';

const DURATIONS = new Set<string>(ENTITY_PROPERTIES.filter(({ type }) => type === 'duration').map(({ name }) => name));

/** A property's value, for people. */
export function showValue(property: string, value: unknown): string {
  if (value === undefined) return 'absent';
  if (typeof value !== 'string') return JSON.stringify(value);
  return DURATIONS.has(property) ? formatDuration(parseIsoDuration(value)) : value.replaceAll(/\s*[\r\n]\s*/g, ' ');
}

/** Such as `lockDuration is 1m, declared 2m`. */
export function describeDifference({ property, declared, actual }: ProvisioningDifference): string {
  const wanted = declared === undefined ? 'no longer declared' : `declared ${showValue(property, declared)}`;
  return `${property} is ${showValue(property, actual)}, ${wanted}`;
}

/** Such as `lockDuration: 1m -> 2m`, for each difference. */
export function detailsOf({ action, differences }: ProvisioningChange): string[] {
  return differences.map(({ property, declared, actual }) => {
    const before = action === 'create' ? '' : `${showValue(property, actual)} -> `;
    return `${property}: ${before}${showValue(property, declared)}`;
  });
}

/** Such as `queue "jobs" (lockDuration: 1m -> 2m)`. */
export function describeChange(change: ProvisioningChange): string {
  const details = detailsOf(change);
  return labelOf(change) + (details.length > 0 ? ` (${details.join(', ')})` : '');
}
