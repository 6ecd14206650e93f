import type * as z from 'zod';
import type { Faults, Path } from './faults.js';
import { childOf, type GroupOutline, type NamedOutline, type Outline } from './outline.js';
import { fold } from './spelling.js';
import { cureForUnknown } from './suggestions.js';

/** Settings with their keys as the schema spells them, and their values still as the user gave them. */
export type Tree = Record<string, unknown>;

export function isTree(value: unknown): value is Tree {
  return Object.prototype.toString.call(value) === '[object Object]';
}

// No prototype, so that a name such as `constructor` finds nothing.
export function newTree(...sources: readonly Tree[]): Tree {
  return Object.assign(Object.create(null), ...sources) as Tree;
}

export function valueAt(tree: unknown, path: Path): unknown {
  return path.reduce(
    (value, key) => (isTree(value) && Object.hasOwn(value, key) ? value[String(key)] : undefined),
    tree,
  );
}

/** The group at a path, or an empty one. */
export function treeAt(tree: unknown, ...path: Path): Tree {
  const value = valueAt(tree, path);
  return isTree(value) ? value : newTree();
}

export function nest(path: readonly string[], value: unknown): unknown {
  return path.reduceRight((inner, key) => ({ [key]: inner }), value);
}

/** Copies the groups of one source, respells their keys and reports those that are unknown. Values are not copied. */
export function readTree(outline: Outline, input: unknown, path: Path, faults: Faults, parent?: GroupOutline): unknown {
  if (input === null && outline.neverBlank) return void faults.blanks.push(path);
  // In YAML, `consumer:` with nothing under it is null.
  if (input === null) return outline.kind === 'value' || outline.shorthand ? undefined : newTree();
  if (outline.kind === 'value' || !isTree(input)) return input;
  return outline.kind === 'named'
    ? readNamed(outline, input, path, faults)
    : readGroup(outline, input, path, faults, parent);
}

function readNamed({ item, exactNames }: NamedOutline, input: Tree, path: Path, faults: Faults): Tree {
  const tree = newTree();
  for (const [name, written] of Object.entries(input)) {
    const value = readTree(item, written, [...path, name], faults);
    if (name === '__proto__' || name.trim() === '') faults.add([...path, name], 'Choose another name.');
    else if (value !== undefined) tree[name] = value;
    // Leaving out one equality of a filter would let more messages through.
    else if (exactNames) faults.add([...path, name], 'This has no value. Give it one or remove it.');
  }
  return tree;
}

function readGroup(outline: GroupOutline, input: Tree, path: Path, faults: Faults, parent?: GroupOutline): Tree {
  const tree = newTree();
  for (const [spelling, written] of Object.entries(input)) {
    const [first = '', ...rest] = outline.spellings.has(fold(spelling)) ? [spelling] : spelling.split('.');
    const key = outline.spellings.get(fold(first)) ?? '';
    const child = outline.keys.get(key);
    if (!child) {
      if (spelling !== '$schema')
        faults.add([...path, spelling], `Unknown key. ${cureForUnknown(first, outline, parent)}`);
      continue;
    }
    const value = readTree(child, nest(rest, written), [...path, key], faults, outline);
    reportOverlap(child, tree[key], value, [...path, key], faults);
    if (value !== undefined) tree[key] = mergeInto(child, tree[key], value);
  }
  return tree;
}

/** Within one source nothing wins, so two spellings of one key must agree. */
export function reportOverlap(outline: Outline, one: unknown, other: unknown, path: Path, faults: Faults): void {
  if (one === undefined || other === undefined || one === other) return;
  if (outline.kind !== 'value' && isTree(one) && isTree(other)) {
    for (const [key, value] of Object.entries(other)) {
      reportOverlap(childOf(outline, key) as Outline, one[key], value, [...path, key], faults);
    }
  } else if (!outline.shorthand || isTree(one) === isTree(other)) {
    faults.add(path, 'This is set twice, in different spellings. Keep one.');
  }
}

/** Lays later settings over earlier ones, group by group. A value or a list replaces the earlier one. */
export function merge(outline: Outline, earlier: unknown, later: unknown): unknown {
  return overlay(outline, earlier, later, newTree);
}

/** The same, changing the earlier settings: a source that is built key by key is not copied for each key. */
export function mergeInto(outline: Outline, earlier: unknown, later: unknown): unknown {
  return overlay(outline, earlier, later, (tree) => tree);
}

function overlay(outline: Outline, earlier: unknown, later: unknown, writable: (tree: Tree) => Tree): unknown {
  if (earlier === undefined || later === undefined || outline.kind === 'value') return later ?? earlier;
  const expand = outline.shorthand?.expand ?? ((input: unknown): unknown => input);
  const under = expand(earlier);
  // `true` keeps a feature's earlier settings, while a list of names replaces the earlier names.
  const over = outline.kind === 'group' ? expand(later) : later;
  if (!isTree(under) || !isTree(over)) return later;
  const merged = writable(under);
  for (const [key, value] of Object.entries(over)) {
    merged[key] = overlay(childOf(outline, key) as Outline, merged[key], value, writable);
  }
  return merged;
}

/**
 * Parses a tree and reports its faults. Faulty values are taken out of the tree, and the rest is returned,
 * so that the checks which compare settings can still run. No key of a schema is required, so the rest always parses.
 */
export function check<Out>(schema: z.ZodType<Out>, tree: unknown, path: Path, faults: Faults): Out {
  const result = schema.safeParse(tree);
  if (result.success) return result.data;
  for (const issue of result.error.issues) {
    faults.add([...path, ...issue.path], issue.message);
    prune(tree, issue.path);
  }
  return schema.parse(isTree(tree) ? tree : {});
}

function prune(tree: unknown, [key, ...rest]: Path): void {
  if (!isTree(tree) || typeof key !== 'string') return;
  if (typeof rest[0] === 'string') prune(tree[key], rest);
  else delete tree[key];
}
