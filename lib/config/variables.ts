import type { Log } from '../telemetry/log.js';
import type { Faults } from './faults.js';
import { childOf, type NamedOutline, type Outline } from './outline.js';
import { either, fold, nearest, printable, unquote } from './spelling.js';
import { keyPaths } from './suggestions.js';
import { isTree, mergeInto, nest, newTree, readTree, reportOverlap, valueAt } from './tree.js';

const PREFIX = 'SERVICE_BUS_';

export type Variables = Readonly<Record<string, string | undefined>>;

/** The settings of the other sources, in which variables find the names that the user chose. */
export interface OtherSources {
  readonly earlier: unknown;
  readonly later: unknown;
}

type Target =
  | { readonly path: string[]; readonly isHeader: boolean; readonly neverBlank?: boolean }
  | { readonly hint: string | undefined };

/** Reads the `SERVICE_BUS_*` variables as one source. An empty one counts as a blank in a file does. */
export function readVariables(
  root: Outline,
  variables: Variables,
  others: OtherSources,
  faults: Faults,
  log: Log,
): unknown {
  const names = new Names(others, faults);
  const unknown: string[] = [];
  let tree: unknown = newTree();
  // Sorted, so that the result never depends on the order of the environment.
  for (const variable of Object.keys(variables)
    .filter((name) => name.startsWith(PREFIX))
    .sort()) {
    if (variables[variable] === undefined) continue;
    const value = unquote(String(variables[variable]));
    const target = locate(root, variable.slice(PREFIX.length).replace(/^_/, '').split('__'), names);
    if (value === '') {
      if ('hint' in target || !target.neverBlank) continue;
      faults.blanks.push(target.path);
      if ((valueAt(others.later, target.path) ?? valueAt(others.earlier, target.path)) === undefined)
        faults.blame(target.path, variable);
      continue;
    }
    if ('hint' in target) {
      unknown.push(printable(variable) + (target.hint ? ` (did you mean ${printable(target.hint)}?)` : ''));
      continue;
    }
    if (valueAt(others.later, target.path) === undefined) faults.blame(target.path, variable);
    if (target.isHeader && /^(-?\d+(\.\d+)?|true|false)$/i.test(value)) {
      faults.add(
        target.path,
        'A variable cannot say whether this is text, and a filter compares types. Use a sql rule.',
      );
    }
    const setting = readTree(root, nest(target.path, value), [], faults);
    reportOverlap(root, tree, setting, [], faults);
    tree = mergeInto(root, tree, setting);
  }
  if (unknown.length > 0) log.warn(`Ignored variables that match no setting: ${unknown.join(', ')}`);
  return tree;
}

function locate(root: Outline, segments: readonly string[], names: Names): Target {
  const path: string[] = [];
  let outline = root;
  let isHeader = false;
  for (const [index, segment] of segments.entries()) {
    if (outline.kind === 'value' || segment === '') return { hint: undefined };
    isHeader = outline.exactNames === true;
    const key = outline.kind === 'named' ? names.find(outline, path, segment) : outline.spellings.get(fold(segment));
    if (key === undefined) return { hint: suggest(outline, segments.slice(0, index), segments.slice(index)) };
    path.push(key);
    outline = childOf(outline, key) as Outline;
  }
  return outline.kind === 'value' || outline.shorthand
    ? { path, isHeader, neverBlank: outline.neverBlank }
    : { hint: undefined };
}

function suggest(outline: Outline, known: readonly string[], rest: readonly string[]): string | undefined {
  if (outline.kind !== 'group') return undefined;
  const spellings = keyPaths(outline).map((path) => path.join('__').replace(/[A-Z]/g, '_$&').toUpperCase());
  const whole = nearest(rest.join(''), spellings);
  const first = nearest(rest[0] ?? '', spellings);
  if (whole !== undefined) return PREFIX + [...known, whole].join('__');
  return first === undefined ? undefined : PREFIX + [...known, first, ...rest.slice(1)].join('__');
}

/** Matches a variable's `ORDER_EVENTS` to the `orderEvents` or `order-events` of another source. */
class Names {
  readonly #byPlace = new Map<string, Map<string, string[]>>();

  constructor(
    private readonly others: OtherSources,
    private readonly faults: Faults,
  ) {}

  find(outline: NamedOutline, path: readonly string[], segment: string): string {
    const matches = this.#at(outline, path).get(fold(segment)) ?? [];
    if (matches.includes(segment)) return segment;
    if (matches.length > 1) {
      const candidates = either(matches.map(printable));
      this.faults.add(path, `${printable(segment)} in a variable could mean ${candidates}. Rename one of them.`);
    }
    const keepsSpelling = outline.exactNames === true || /[a-z]/.test(segment);
    return matches[0] ?? (keepsSpelling ? segment : segment.toLowerCase().replaceAll('_', '-'));
  }

  #at(outline: NamedOutline, path: readonly string[]): Map<string, string[]> {
    const place = JSON.stringify(path);
    let byFold = this.#byPlace.get(place);
    if (byFold) return byFold;
    this.#byPlace.set(place, (byFold = new Map<string, string[]>()));
    const written = [this.others.earlier, this.others.later].map((source) => valueAt(source, path));
    const groups = written.map((value) => outline.shorthand?.expand(value) ?? value).filter(isTree);
    for (const name of new Set(groups.flatMap((group) => Object.keys(group)))) {
      byFold.set(fold(name), [...(byFold.get(fold(name)) ?? []), name]);
    }
    return byFold;
  }
}
