// Flattens an answer of either API to path → value, leaving out what differs from one namespace or moment to the next.
// It uses none of the broker's code.
import { XMLParser } from 'fast-xml-parser';

type Facts = Map<string, string>;

const TIMESTAMP = /(created|updated|accessed)At$/i;
const ZONELESS_TIME = /^\d{4}-\d\d-\d\dT[\d:]{8}$/;
/** The Python SDK rounds "forever" down by 42 microseconds, and Azure keeps that. */
const FOREVER = /^P10675199DT2H48M5\.477\d*S$/;

const parser = new XMLParser({
  ignoreAttributes: (name) => !name.endsWith('type'),
  removeNSPrefix: true,
  parseTagValue: false,
  isArray: (name) => name === 'entry',
});

export function factsOfXml(text: string): Facts {
  const { Error: error, feed, entry } = parser.parse(text);
  if (error) return flatten({ error: error.Code });
  const entries: { id: string; title: { '#text': string }; content: object }[] = feed?.entry ?? entry ?? [];
  return flatten({
    feed: feed?.title['#text'],
    entries: entries.map(({ id, title, content }) => ({ path: new URL(id).pathname, title, content })),
  });
}

export function factsOfJson(body: unknown): Facts {
  interface Resource {
    id: string;
    name: string;
    type: string;
    properties: object;
  }
  if (body === null) return new Map();
  const { error, value } = body as { error?: { code: string }; value?: Resource[] };
  if (error) return flatten({ error: error.code });
  const resources = (value ?? [body as Resource]).map(({ id, name, type, properties }) => [
    name,
    { path: id.replace(/^.*\/namespaces\/[^/]+/, ''), type: type.toLowerCase(), properties },
  ]);
  return flatten({ isList: value !== undefined, ...Object.fromEntries(resources) });
}

/** An empty element or object gives no fact, so it is the same as none. */
function flatten(value: unknown, path = '', facts: Facts = new Map()): Facts {
  if (typeof value === 'object' && value !== null) {
    for (const [key, inner] of Object.entries(value)) flatten(inner, `${path}/${key}`, facts);
  } else if (TIMESTAMP.test(path)) {
    facts.set(path, 'a time');
  } else if (value !== undefined && value !== '') {
    facts.set(path, JSON.stringify(typeof value === 'string' ? normalized(value) : value));
  }
  return facts;
}

function normalized(text: string) {
  if (FOREVER.test(text)) return 'forever';
  return ZONELESS_TIME.test(text) ? `${text}.000Z` : text.replace(/^sb:\/\/[^/]+/, 'sb://host');
}

/** Both ways: a property that Azure did not send is a difference too. */
export function differences(recorded: Facts, answered: Facts): string[] {
  return [...new Set(['status', ...recorded.keys(), ...answered.keys()])]
    .filter((path) => recorded.get(path) !== answered.get(path))
    .map((path) => `${path} was ${recorded.get(path)}, is ${answered.get(path)}`);
}
