import * as z from 'zod';
import type { Definition, EntityKind } from '../entities/definitions.js';
import { type NamedKind, nameFault } from '../entities/names.js';
import { ENTITY_KINDS, ENTITY_PROPERTIES, type EntityProperty, STATUSES } from '../entities/properties.js';
import { formatIsoDuration } from '../units/duration.js';
import { formatSize, parseSize } from '../units/size.js';
import { either } from './spelling.js';
import { choice, durationWithin, flag, formOf, group, number, oneLine, reading, refuse, text } from './values.js';

export function entityName(kind: NamedKind): z.ZodType<string> {
  return text('name', (name) => {
    const fault = nameFault(kind, name);
    return fault === undefined ? name : refuse(fault);
  });
}

function size(property: EntityProperty & { type: 'size' }): z.ZodType<number> {
  const show = (amount: number): string => formatSize(amount, property.unit);
  const isAllowed = (amount: number): boolean =>
    property.unit === 'MB'
      ? property.allowed.includes(amount)
      : Number.isInteger(amount) && amount >= property.min && amount <= property.max;
  const label =
    property.unit === 'MB'
      ? either(property.allowed.map((amount) => `${amount} (${show(amount)})`))
      : `whole KB from ${property.min} (${show(property.min)}) to ${property.max} (${show(property.max)})`;
  const read = (input: unknown): number => {
    const amount = parseSize(input as string, property.unit);
    return isAllowed(amount) ? amount : refuse(`The service does not allow ${show(amount)}. Write ${label}.`);
  };
  const numbers =
    property.unit === 'MB'
      ? { enum: property.allowed }
      : { type: 'integer', minimum: property.min, maximum: property.max };
  const json = { anyOf: [numbers, { type: 'string' }] };
  return z.transform(reading(read)).meta({ form: { label, typescript: 'Size', json } });
}

function valueOf(property: EntityProperty, kind: EntityKind): z.ZodType {
  switch (property.type) {
    case 'boolean':
      return flag;
    case 'integer':
      return number(property.min, property.max);
    case 'duration': {
      const milliseconds = durationWithin(property.min, property.max, true);
      return milliseconds.transform(formatIsoDuration).meta({ form: formOf(milliseconds) });
    }
    case 'size':
      return size(property);
    case 'status':
      return choice(STATUSES[kind]);
    case 'entityName':
      return entityName('queue');
    case 'text':
      return text('text', (input) =>
        Buffer.byteLength(input) <= property.maxBytes
          ? oneLine(input)
          : refuse(`Shorten this to ${property.maxBytes} bytes.`),
      );
    case 'clientAffinity':
      return group({
        clientId: text('text').optional().describe('The id of the JMS client.'),
        isDurable: flag.optional().describe('Whether the subscription outlives the client.'),
        isShared: flag.optional().describe('Whether several consumers of the client share it.'),
      }).meta({ title: 'ClientAffinityOptions' });
  }
}

type EntityShape = { [Name in keyof Definition]-?: z.ZodOptional<z.ZodType<Definition[Name]>> };

/** The entity options that any of these kinds has. */
export function entityShape(...kinds: readonly [EntityKind, ...EntityKind[]]): EntityShape {
  const properties = ENTITY_PROPERTIES.filter((property) => kinds.some((kind) => property.kinds.includes(kind)));
  return Object.fromEntries(
    properties.map((property) => [
      property.name,
      valueOf(property, kinds[0]).optional().describe(property.description),
    ]),
  ) as EntityShape;
}

function entityOptions(kind: EntityKind, title: string): z.ZodType<Definition> {
  return group(entityShape(kind)).meta({ title, description: `Entity options of a ${kind}.` });
}

export const entitySchemas: Readonly<Record<EntityKind, z.ZodType<Definition>>> = {
  queue: entityOptions('queue', 'QueueOptions'),
  topic: entityOptions('topic', 'TopicOptions'),
  subscription: entityOptions('subscription', 'SubscriptionOptions'),
};

/** Every entity option, for the reference page and the option types. */
export function allEntityOptions(): z.ZodType<Definition> {
  return group(entityShape(...ENTITY_KINDS)).meta({
    title: 'EntityOptions',
    description: 'The writable properties of queues, topics and subscriptions. A duration needs its unit.',
  });
}
