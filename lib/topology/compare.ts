import { isDeepStrictEqual } from 'node:util';
import type { Definition, EntityKind } from '../entities/definitions.js';
import { canonicalName, plainName } from '../entities/names.js';
import {
  type EntityProperty,
  FORWARDING,
  PROPERTIES,
  propertiesOf,
  type Tier,
  tiersAllowing,
} from '../entities/properties.js';
import { parseIsoDuration } from '../units/duration.js';

/** Below Premium, a partitioned entity reports its size once for each partition. */
const PARTITIONS = 16;

/** Whether two spellings of a property's value mean the same. */
export function sameValue(property: EntityProperty, declared: unknown, actual: unknown): boolean {
  if (typeof declared === 'string' && typeof actual === 'string') {
    if (property.type === 'duration') return parseIsoDuration(declared) === parseIsoDuration(actual);
    if (property.type === 'entityName') return canonicalName(declared) === canonicalName(actual);
  }
  if (property.type === 'clientAffinity') return isDeepStrictEqual({ ...Object(actual), ...Object(declared) }, actual);
  return declared === actual;
}

/** The declared properties whose values the entity does not have. */
export function differingProperties(kind: EntityKind, declared: Definition, actual: Definition): EntityProperty[] {
  return propertiesOf(kind).filter((property) => {
    const value = declared[property.name];
    // The service sets the idle time of a forwarding entity to forever, whatever it is told.
    if (property.name === 'autoDeleteOnIdle' && (declared.forwardTo ?? actual.forwardTo)) return false;
    return value !== undefined && !sameValue(property, value, actual[property.name] ?? property.serviceDefault);
  });
}

/** The writable properties in either API's answer, as they would be declared. */
export function definitionFrom(kind: EntityKind, answer: Definition): Definition {
  const definition: Definition = Object.fromEntries(
    propertiesOf(kind)
      .map(({ name }) => [name, answer[name]] as const)
      .filter(([, value]) => value != null && value !== ''),
  );
  for (const name of FORWARDING) definition[name] &&= plainName(definition[name]);
  const { enablePartitioning, maxSizeInMegabytes = 0, maxMessageSizeInKilobytes = 0 } = definition;
  const isPremium = maxMessageSizeInKilobytes >= PROPERTIES.maxMessageSizeInKilobytes.min;
  const undivided = maxSizeInMegabytes / PARTITIONS;
  if (enablePartitioning && !isPremium && PROPERTIES.maxSizeInMegabytes.allowed.includes(undivided)) {
    definition.maxSizeInMegabytes = undivided;
  }
  return definition;
}

/**
 * What an update must write: both APIs replace the whole entity. Left out is only what the tier reports but refuses
 * to be told.
 */
export function mergeForUpdate(
  kind: EntityKind,
  current: Definition,
  changes: Definition,
  tier: Tier | undefined,
): Definition {
  const kept = propertiesOf(kind).filter((property) => {
    const value = current[property.name];
    if (value === undefined) return false;
    return tier === undefined || (property.tiers.includes(tier) && tiersAllowing(property, value).includes(tier));
  });
  return { ...Object.fromEntries(kept.map(({ name }) => [name, current[name]])), ...changes };
}
