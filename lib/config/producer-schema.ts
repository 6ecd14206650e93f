import * as z from 'zod';
import { entitySchemas, entityShape } from './entity-schema.js';
import type { Shorthand } from './outline.js';
import { keyAt } from './payload-path.js';
import type { KeyOf } from './resolved.js';
import { newTree } from './tree.js';
import { duration, formOf, group, list, neverBlank, number, reading, refuse, text, toList } from './values.js';

function readKey(input: unknown): KeyOf {
  if (typeof input === 'function') return input as KeyOf;
  return typeof input === 'string' ? keyAt(input.trim()) : refuse('Write a path such as customer.id, or a function.');
}

const key = neverBlank(z.transform(reading(readKey))).meta({
  form: {
    label: 'payload path or function',
    typescript: 'string | ((payload: never) => unknown)',
    json: { type: 'string' },
  },
});

const GROUP_NAMES: Shorthand = {
  ...formOf(list(text('name'))),
  expand: (input) => {
    const names = toList(input);
    if (!names.every((name) => typeof name === 'string' || Number.isSafeInteger(name))) return input;
    return newTree(Object.fromEntries(names.map((name) => [String(name).trim(), newTree()])));
  },
};

const groups = z.record(
  z.string(),
  entitySchemas.subscription,
  'Write a list of names, or a map of each name to its subscription options.',
);

const runTime = {
  requiredGroups: z
    .preprocess(GROUP_NAMES.expand, groups)
    .meta({ shorthand: GROUP_NAMES, neverBlank: true })
    .optional()
    .describe('Subscriptions that exist before the first send. One that exists already is never touched.'),
  sessionKey: key.optional().describe('Gives the `sessionId`. On a queue it implies `requiresSession`.'),
  partitionCount: number(1, 2 ** 31 - 1)
    .optional()
    .describe('Hashes `sessionKey` to one of this many sessions, named from `"0"` up.'),
  partitionKey: key.optional().describe('Gives the native `partitionKey`.'),
  sendTimeout: duration().prefault('30s').describe('How long a send may take.'),
};

export const producerDefaultsSchema = group(runTime).meta({
  title: 'ProducerDefaults',
  description: 'How every binding sends.',
});

export const producerSchema = group({ ...runTime, ...entityShape('queue', 'topic') }).meta({
  title: 'ProducerOptions',
  base: 'ProducerDefaults',
  description: 'How the binding sends, and entity options of its queue or topic.',
});
