import type { Entity } from '../protocol.js';
import { badges } from './counts.js';
import { empty, fill, h, type Child } from './dom.js';

const RULES_SHOWN = 3;
const LONG_NAME = 24;

export interface Filter {
  readonly text: string;
  readonly onlyDeadLetters: boolean;
}

/** An entity with those that are drawn to its right: a topic's subscriptions, or a subscription's retry queue. */
interface Branch {
  readonly entity: Entity;
  readonly children: readonly Branch[];
}

/** Draws the namespace. It is one stop for the Tab key; the arrow keys move inside it. */
export class Topology {
  private nodes = new Map<string, HTMLElement>();
  private names = new Map<string, string>();
  private drawn = '';
  private selected: string | undefined;

  constructor(
    private readonly root: HTMLElement,
    private readonly onChoose: (id: string) => void,
  ) {
    root.addEventListener('keydown', (event) => this.move(event));
  }

  show(entities: readonly Entity[], filter: Filter): void {
    const branches = prune(branchesOf(entities), filter);
    // New counts alone leave the elements in place, and with them the focus and the scroll position.
    const shape = JSON.stringify([entities.length, branches], (key, value: unknown) => (key === 'counts' ? 0 : value));
    if (shape !== this.drawn) this.draw(branches, entities);
    this.drawn = shape;
    for (const { id, counts } of entities) {
      const slot = this.nodes.get(id)?.querySelector('.counts');
      if (slot) fill(slot, ...badges(counts, 'short'));
    }
  }

  select(id: string | undefined): void {
    this.selected = id;
    for (const [each, node] of this.nodes) node.ariaCurrent = each === id ? 'true' : null;
    this.makeTabStop(this.current());
  }

  focus(): void {
    this.current()?.focus();
  }

  private current(): HTMLElement | undefined {
    return this.nodes.get(this.selected ?? '') ?? this.nodes.values().next().value;
  }

  private makeTabStop(stop: HTMLElement | undefined): void {
    for (const node of this.nodes.values()) node.tabIndex = node === stop ? 0 : -1;
  }

  private move(event: KeyboardEvent): void {
    const stops = [...this.root.querySelectorAll<HTMLElement>('button')];
    const at = stops.indexOf(event.target as HTMLElement);
    const to = {
      ArrowDown: at + 1,
      ArrowRight: at + 1,
      ArrowUp: at - 1,
      ArrowLeft: at - 1,
      Home: 0,
      End: stops.length - 1,
    }[event.key];
    if (to === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    stops[to]?.focus();
  }

  private draw(branches: readonly Branch[], entities: readonly Entity[]): void {
    const focused = [...this.nodes].find(([, node]) => node === document.activeElement)?.[0];
    this.nodes = new Map();
    this.names = new Map(entities.map(({ id, name }) => [id, name]));
    const group = (title: string, kind: Entity['kind']): Child => {
      const members = branches.filter(({ entity }) => entity.kind === kind);
      const rows = members.map((branch) => this.row(branch));
      const width = members.some(({ entity }) => entity.name.length > LONG_NAME) ? 'wide' : '';
      const heading = h('h2', {}, title, h('span', { className: 'muted' }, ` ${rows.length}`));
      return rows.length > 0 && h('section', {}, heading, h('ul', { className: `${kind}s ${width}` }, ...rows));
    };
    const nothing = entities.length > 0 ? 'Nothing matches.' : 'This namespace has no queue and no topic yet.';
    fill(this.root, group('Topics', 'topic'), group('Queues', 'queue'), branches.length === 0 && empty(nothing));
    this.select(this.selected);
    this.nodes.get(focused ?? '')?.focus({ preventScroll: true });
  }

  private row({ entity, children }: Branch): HTMLElement {
    const node = this.node(entity);
    const onward = [
      ...children.map((child) => this.row(child)),
      this.link('forwards to', entity.forwardTo),
      this.link('dead letters to', entity.forwardDeadLettersTo),
    ].filter((row) => row !== undefined);
    return h('li', {}, node, onward.length > 0 && h('ul', {}, ...onward));
  }

  private node(entity: Entity): HTMLElement {
    const { id, kind, name, parent, status, requiresSession } = entity;
    const isRetry = kind === 'queue' && parent !== undefined;
    const node = h(
      'button',
      { type: 'button', className: `node ${kind}`, title: name, onclick: () => this.onChoose(id) },
      h('span', { className: 'unseen' }, isRetry ? `${name} ` : `${kind} `),
      h('span', { className: 'name' }, ...breakable(isRetry ? 'retry queue' : name)),
      requiresSession && h('span', { className: 'tag' }, 'sessions'),
      status !== 'Active' && h('span', { className: 'tag warning' }, status),
      h('span', { className: 'counts' }),
      ...ruleLines(entity),
    );
    this.nodes.set(id, node);
    return node;
  }

  private link(label: string, id: string | undefined): HTMLElement | undefined {
    if (id === undefined) return undefined;
    const name = this.names.get(id) ?? `${id} (missing)`;
    const follow = (): void => {
      this.onChoose(id);
      this.focus();
    };
    const properties = { type: 'button', className: 'link', tabIndex: -1, title: name, onclick: follow } as const;
    return h('li', { className: 'forward' }, h('button', properties, h('small', {}, `${label} `), ...breakable(name)));
  }
}

/** Names often differ only at their end, so they wrap and are never cut. */
function breakable(name: string): Child[] {
  return name.split(/(?<=[./_])/).flatMap((part) => [part, h('wbr')]);
}

function ruleLines({ rules }: Entity): HTMLElement[] {
  if (!rules) return [];
  if (rules.length === 0) return [h('span', { className: 'rule warning' }, 'no rules: it receives nothing')];
  if (rules.length === 1 && rules[0]?.[1] === '1=1') return [];
  const lines = rules.slice(0, RULES_SHOWN).map(([, text]) => text);
  if (rules.length > RULES_SHOWN) lines.push(`and ${rules.length - RULES_SHOWN} more`);
  return lines.map((text) => h('code', { className: 'rule', title: text }, text));
}

function branchesOf(entities: readonly Entity[]): Branch[] {
  const byParent = new Map<string | undefined, Entity[]>();
  for (const entity of entities) {
    if (!byParent.get(entity.parent)?.push(entity)) byParent.set(entity.parent, [entity]);
  }
  const under = (parent?: string): Branch[] =>
    (byParent.get(parent) ?? []).map((entity) => ({ entity, children: under(entity.id) }));
  return under();
}

/** Keeps what matches, and what leads to it. A name that matches counts for all that hangs from it. */
function prune(branches: readonly Branch[], { text, onlyDeadLetters }: Filter): Branch[] {
  return branches.flatMap(({ entity, children }) => {
    const named = entity.id.includes(text.trim().toLowerCase());
    const kept = prune(children, { text: named ? '' : text, onlyDeadLetters });
    const matches = named && (!onlyDeadLetters || entity.counts.deadLetters > 0);
    return matches || kept.length > 0 ? [{ entity, children: kept }] : [];
  });
}
