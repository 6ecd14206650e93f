import * as z from 'zod';
import { ServiceBusBinderError, toError } from '../errors/errors.js';
import { formatDuration, lacksUnit, parseDuration } from '../units/duration.js';
import { EMPTY } from './faults.js';
import type { Form, Shorthand } from './outline.js';
import { either, fold, unquote } from './spelling.js';

// The kinds of value that settings hold. Each reads every form that people type, and no message quotes its input.

const NUMBER = String.raw`^\s*-?\d+(\.\d+)?\s*$`;
const NUMBER_TEXT = new RegExp(NUMBER);
/** Node runs a timer that is any longer at once. */
const LONGEST_TIMER = '24d';

export function refuse(message: string): never {
  throw new ServiceBusBinderError('INVALID_VALUE', message);
}

/** A transform that reports what `read` throws as the setting's fault. */
export function reading<In, Out>(read: (input: In) => Out): (input: In, context: z.RefinementCtx) => Out {
  return (input, context) => {
    try {
      return read(input);
    } catch (error) {
      context.addIssue(toError(error).message);
      return z.NEVER;
    }
  };
}

export function formOf(schema: z.ZodType): Form {
  return schema.meta()?.form as Form;
}

/** A JSON Schema pattern for words in any letter case, with or without `-` and `_`. */
function anySpelling(words: readonly string[]): string {
  const letters = (word: string): string =>
    word.replace(/[a-z]/gi, (letter, index: number) => {
      const gap = index > 0 && letter < 'a' ? '[-_ ]?' : '';
      return `${gap}[${letter.toLowerCase()}${letter.toUpperCase()}]`;
    });
  return `^(${words.map(letters).join('|')})$`;
}

const toggle = z.union([z.boolean(), z.stringbool()], 'Write true or false.');
const toggleText = (input: unknown): unknown =>
  typeof input === 'string' || typeof input === 'number' ? String(input).trim() : input;

export const flag = z.preprocess(toggleText, toggle).meta({
  form: {
    label: 'boolean',
    typescript: 'boolean',
    json: {
      anyOf: [
        { type: 'boolean' },
        { enum: [0, 1] },
        { type: 'string', pattern: anySpelling(['true', 'false', 'yes', 'no', 'on', 'off', '1', '0']) },
      ],
    },
  },
});

/** Text. A whole number counts as its digits, since YAML reads `group: 2024` as a number. */
export function text<Out = string>(label: string, read?: (text: string) => Out): z.ZodType<Out> {
  const error = 'Write text here. In YAML, put it in quotes.';
  return z
    .preprocess((input) => (Number.isSafeInteger(input) ? String(input) : input), z.string(error).trim())
    .transform(reading(read ?? ((input) => (input || refuse(EMPTY)) as Out)))
    .meta({ form: { label, typescript: 'string | undefined', json: { type: ['string', 'integer'] } } });
}

/** The administration client drops line feeds from what it sends, which would store something else. */
export function oneLine(input: string): string {
  return /[\r\n]/.test(input) ? refuse('Service Bus would store this without its line break. Remove it.') : input;
}

export function number(min: number, max: number, step: 'whole' | 'any' = 'whole'): z.ZodType<number> {
  const label = `${step === 'whole' ? 'whole number' : 'number'} from ${thousands(min)} to ${thousands(max)}`;
  const error = `Write a ${label}.`;
  const range = (step === 'whole' ? z.int(error) : z.number(error)).min(min, error).max(max, error);
  const json = {
    anyOf: [
      { type: step === 'whole' ? 'integer' : 'number', minimum: min, maximum: max },
      { type: 'string', pattern: NUMBER },
    ],
  };
  return z
    .preprocess((input) => (typeof input === 'string' && NUMBER_TEXT.test(input) ? Number(input) : input), range)
    .meta({ form: { label, typescript: 'number', json } });
}

// `toLocaleString` would load locale data, which takes longer than all the rest of this module.
function thousands(amount: number): string {
  return amount < 1000 ? String(amount) : String(amount).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function choice<const Word extends string>(words: readonly Word[]): z.ZodType<Word> {
  const spell = (input: unknown): unknown =>
    typeof input === 'string' ? words.find((word) => fold(word) === fold(input)) : input;
  return z.preprocess(spell, z.enum(words, `Write ${either(words)}.`)).meta({
    form: {
      label: either(words.map((word) => `\`${word}\``)),
      typescript: words.map((word) => `'${word}'`).join(' | '),
      json: { anyOf: [{ enum: words }, { type: 'string', pattern: anySpelling(words) }] },
    },
  });
}

/** Milliseconds within limits. With `needsUnit`, a bare number is refused. */
export function durationWithin(min: number, max: number, needsUnit: boolean): z.ZodType<number> {
  const label = `duration from ${formatDuration(min)} to ${formatDuration(max)}`;
  const read = (input: unknown): number => {
    const ms = parseDuration(input as string);
    if (needsUnit && lacksUnit(input as string)) {
      refuse(`${ms} has no unit, and a wrong guess could delete messages. Add one: ${ms}ms, ${ms}s, ${ms}m or ${ms}d.`);
    }
    return ms >= min && ms <= max ? ms : refuse(`${formatDuration(ms)} is out of range. Write a ${label}.`);
  };
  const form = needsUnit
    ? { label, typescript: 'string', json: { type: 'string', not: { pattern: NUMBER } } }
    : { label, typescript: 'Duration', json: { type: ['string', 'number'], minimum: min, maximum: max } };
  return z.transform(reading(read)).meta({ form });
}

/** A run-time duration, as milliseconds. */
export function duration(min = '1ms', max = LONGEST_TIMER): z.ZodType<number> {
  return durationWithin(parseDuration(min), parseDuration(max), false);
}

/** The items of a list, of text with commas (in brackets or not), or of a single value. */
export function toList(input: unknown): readonly unknown[] {
  if (typeof input !== 'string') return Array.isArray(input) ? input : [input];
  return input
    .replace(/^\s*\[(.*)\]\s*$/s, '$1')
    .split(',')
    .map(unquote)
    .filter((item) => item !== '');
}

export function list<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  const { label, typescript, json } = formOf(item);
  const one = typescript.replace(' | undefined', '');
  return z.preprocess(toList, z.array(item)).meta({
    form: {
      label: `list, each: ${label}`,
      typescript: `readonly (${one})[] | ${one}`,
      json: { anyOf: [{ type: 'array', items: json }, { type: ['string', 'number'] }] },
    },
  });
}

export function neverBlank<Schema extends z.ZodType>(schema: Schema): Schema {
  return schema.meta({ neverBlank: true });
}

/** Settings under fixed keys. `readTree` has already respelled the keys and reported the unknown ones. */
export function group<Shape extends z.core.$ZodShape>(shape: Shape, orElse = ''): z.ZodObject<Shape> {
  const examples = either(Object.keys(shape).slice(0, 3));
  return z.object(shape, `Write ${orElse}a group of settings here, with keys such as ${examples}.`);
}

/** Settings under names that the user chooses. */
export function named<Item extends z.ZodType>(item: Item): z.ZodRecord<z.ZodString, Item> {
  return z.record(z.string(), item, 'Write a map here, with a name as each key.');
}

const SWITCH: Shorthand = {
  ...formOf(flag),
  expand: (input) => {
    if (typeof input === 'object') return input;
    const { data: isOn } = flag.safeParse(input);
    if (isOn === undefined) return input;
    return isOn ? {} : undefined;
  },
};

/** A feature that is off unless it is given `true` or its settings. */
export function feature<Shape extends z.core.$ZodShape>(
  shape: Shape,
): z.ZodType<z.output<z.ZodObject<Shape>> | undefined> {
  return z.preprocess(SWITCH.expand, group(shape, 'true, false or ').optional()).meta({ shorthand: SWITCH });
}
