import * as z from 'zod';
import { fold } from './spelling.js';

/** How a value is written: in the reference page, in TypeScript and in JSON Schema. */
export interface Form {
  readonly label: string;
  readonly typescript: string;
  /** Absent for what only code can give. */
  readonly json?: object;
}

/** A short way to write a group of settings, such as `true`. */
export interface Shorthand extends Form {
  /** Gives the long form, `undefined` for "off", or the input if it is not the short form. */
  readonly expand: (input: unknown) => unknown;
}

/** What a schema says of itself through `meta`. */
interface Notes {
  readonly description?: string;
  /** The name of its TypeScript type. */
  readonly title?: string;
  /** The title of a group whose keys this one repeats. */
  readonly base?: string;
  readonly default?: unknown;
  readonly shorthand?: Shorthand;
  /** Its names must match those of message headers, so a variable's spelling is kept. */
  readonly exactNames?: boolean;
  /** Left blank it is a fault, since taking it for unset would send messages elsewhere, or lose them. */
  readonly neverBlank?: boolean;
  readonly form?: Form;
}

/** Settings under fixed keys. */
export interface GroupOutline extends Notes {
  readonly kind: 'group';
  readonly keys: ReadonlyMap<string, Outline>;
  /** Each key by its folded spelling. */
  readonly spellings: ReadonlyMap<string, string>;
}

/** Settings under names that the user chose. */
export interface NamedOutline extends Notes {
  readonly kind: 'named';
  readonly item: Outline;
}

/** The structure of a schema: all that is needed to spell, merge and document its keys. */
export type Outline = GroupOutline | NamedOutline | (Notes & { readonly kind: 'value'; readonly form: Form });

const outlines = new WeakMap<z.core.$ZodType, Outline>();

export function outlineOf(schema: z.core.$ZodType): Outline {
  const outline = outlines.get(schema) ?? trace(schema, {});
  outlines.set(schema, outline);
  return outline;
}

function trace(schema: z.core.$ZodType, outer: Notes): Outline {
  const notes: Notes = { ...z.globalRegistry.get(schema), ...outer };
  if (notes.form) return { ...notes, kind: 'value', form: notes.form };
  if (schema instanceof z.ZodRecord) return { ...notes, kind: 'named', item: outlineOf(schema.valueType) };
  if (schema instanceof z.ZodPrefault) return trace(schema.unwrap(), { default: schema.def.defaultValue, ...notes });
  if (schema instanceof z.ZodOptional) return trace(schema.unwrap(), notes);
  if (schema instanceof z.ZodPipe) return trace(schema.out, notes);
  const entries = Object.entries((schema as z.ZodObject).shape as z.core.$ZodShape);
  return {
    ...notes,
    kind: 'group',
    keys: new Map(entries.map(([key, child]) => [key, outlineOf(child)])),
    spellings: new Map(entries.map(([key]) => [fold(key), key])),
  };
}

/** The outline of what stands under a key or a name. */
export function childOf(outline: Outline, key: string): Outline | undefined {
  if (outline.kind === 'value') return undefined;
  return outline.kind === 'named' ? outline.item : outline.keys.get(key);
}
