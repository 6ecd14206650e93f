import { expect, it } from 'vitest';
import { parseDefinition } from '../../lib/config/definition.js';
import { canonicalName, resourceManagerName } from '../../lib/entities/names.js';
import { ENTITY_KINDS, ENTITY_PROPERTIES, propertiesOf, tiersAllowing } from '../../lib/entities/properties.js';

it.each([
  'Shop/Orders',
  resourceManagerName('shop/orders'),
  'sb://ns.example/shop/orders',
  'https://ns:443/shop~orders/',
])('knows %s for shop/orders', (spelling) => {
  expect(canonicalName(spelling)).toBe('shop/orders');
});

it.each([
  ['requiresSession', false, 'Basic Standard Premium'],
  ['requiresSession', true, 'Standard Premium'],
  ['defaultMessageTimeToLive', 'P14D', 'Basic Standard Premium'],
  ['defaultMessageTimeToLive', 'P30D', 'Standard Premium'],
  ['maxSizeInMegabytes', 5120, 'Basic Standard Premium'],
  ['maxSizeInMegabytes', 10_240, 'Premium'],
])('allows %s = %s on %s', (name, value, tiers) => {
  const property = ENTITY_PROPERTIES.find((candidate) => candidate.name === name)!;
  expect(tiersAllowing(property, value).join(' ')).toBe(tiers);
});

it.each(ENTITY_KINDS)("accepts the service's defaults for a %s, unchanged", (kind) => {
  const preset = propertiesOf(kind).filter(({ serviceDefault }) => serviceDefault !== undefined);
  const definition = Object.fromEntries(preset.map(({ name, serviceDefault }) => [name, serviceDefault]));
  expect(parseDefinition(kind, definition, kind)).toEqual({ definition, faults: [] });
});
