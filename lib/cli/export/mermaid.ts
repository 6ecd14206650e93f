import { describeRule } from '../../topology/rules.js';
import { type EntityAddress, keyOf } from '../../topology/topology.js';
import { type ExportInput, indent } from './exporter.js';

const SHAPES = { queue: ['[(', ')]'], topic: ['{{', '}}'], subscription: ['([', '])'], method: ['[', ']'] } as const;

/** A flowchart of where messages go. Handlers are in it where a module was read. */
export function toMermaid({ blueprint, binder, entities, sources }: ExportInput): string[] {
  const ids = new Map<string, string>();
  const nodes: string[] = [];
  const edges = new Set<string>();
  const node = (key: string, shape: keyof typeof SHAPES, text: string): string => {
    const id = ids.get(key) ?? `n${ids.size}`;
    if (!ids.has(key)) nodes.push(`${id}${SHAPES[shape][0]}${quote(text)}${SHAPES[shape][1]}`);
    ids.set(key, id);
    return id;
  };
  const entity = (address: EntityAddress): string => node(keyOf(binder, address), address.kind, address.name);
  const named = (name: string): string => entity({ kind: 'queue', name });
  const method = (name: string): string => node(`\n${name}`, 'method', name);
  const edge = (from: string, arrow: string, to: string, text = ''): void =>
    void edges.add(`${from} ${arrow}${text && `|${quote(text)}|`} ${to}`);

  entities.forEach(entity);
  for (const each of entities) {
    const { forwardTo, forwardDeadLetteredMessagesTo } = each.definition;
    const filter = [...each.rules.values()].map(describeRule).join(' | ');
    if (each.topic !== undefined) edge(named(each.topic), '-->', entity(each), filter);
    if (each.retries) edge(entity(each.retries), '-.->', entity(each), 'retry');
    if (forwardTo) edge(entity(each), '-->', named(forwardTo), 'forward');
    if (forwardDeadLetteredMessagesTo) edge(entity(each), '-.->', named(forwardDeadLetteredMessagesTo), 'dead letters');
  }

  const { config, handlers = [], sources: generators = [] } = blueprint;
  const destinationsOf = (channel: string | undefined): string[] => {
    const binding = channel === undefined ? undefined : config.bindings.get(channel);
    return binding?.binder === binder ? binding.destinations.map((name) => config.prefix + name) : [];
  };
  for (const { name, input, subject } of handlers) {
    const own = sources.get(input) ?? [];
    const destinations = destinationsOf(input);
    // A private subscription has no name until a process makes it.
    if (own.length === 0) for (const topic of destinations) edge(named(topic), '-->', method(name), subject);
    for (const { entity: from, subscription, retryQueue } of destinations.length > 0 ? own : []) {
      const start = subscription ? entity({ kind: 'subscription', name: subscription, topic: from }) : named(from);
      edge(start, '-->', method(name), subject);
      if (subscription && retryQueue) edge(named(retryQueue), '-.->', method(name));
    }
  }
  for (const { name, output } of [...handlers, ...generators]) {
    for (const destination of destinationsOf(output)) edge(method(name), '-->', named(destination));
  }
  return ['flowchart LR', ...indent([...nodes, ...edges])];
}

/** All that Mermaid, its Markdown or HTML could read as markup becomes an entity code. */
function quote(text: string): string {
  const oneLine = text.replace(/\s+/g, ' ');
  return `"${oneLine.replace(/[^\p{L}\p{N} .,/='()-]/gu, (character) => `#${character.codePointAt(0)};`)}"`;
}
