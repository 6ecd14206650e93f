import { propertiesOf, STATUSES, type EntityProperty } from '../../entities/properties.js';
import { showValue } from '../../topology/describe.js';
import { formatDuration } from '../../units/duration.js';
import { formatSize } from '../../units/size.js';
import type { Field } from './protocol.js';

type Creatable = 'queue' | 'topic';

/** The inputs of the form that creates a queue or a topic: one for each writable property. */
export function fieldsOf(kind: Creatable): Field[] {
  return propertiesOf(kind).map((property) => ({
    name: property.name,
    description: property.description,
    fallback: fallbackOf(property),
    choices: choicesOf(kind, property),
    notes: [
      rangeOf(property),
      property.mutable ? undefined : 'cannot change later',
      property.tiers.includes('Basic') ? undefined : property.tiers.join(' or '),
    ].filter((note) => note !== undefined),
  }));
}

function fallbackOf(property: EntityProperty): string | undefined {
  const { name, serviceDefault } = property;
  if (serviceDefault === undefined) return undefined;
  return property.type === 'size' ? formatSize(Number(serviceDefault), property.unit) : showValue(name, serviceDefault);
}

function choicesOf(kind: Creatable, property: EntityProperty): readonly string[] | undefined {
  if (property.type === 'boolean') return ['true', 'false'];
  if (property.type === 'status') return STATUSES[kind];
  return 'allowed' in property ? property.allowed.map((size) => formatSize(size, property.unit)) : undefined;
}

function rangeOf(property: EntityProperty): string | undefined {
  if (property.type === 'duration') return `${formatDuration(property.min)} to ${formatDuration(property.max)}`;
  if (property.type !== 'size' || !('min' in property)) return undefined;
  return `${formatSize(property.min, property.unit)} to ${formatSize(property.max, property.unit)}`;
}
