// Writes the JSON Schema, the reference page and the option types from the configuration schema in dist/esm.
// Run `npm run build` first. With --check it writes nothing, and fails if any of them is stale.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { allEntityOptions } from '../dist/esm/config/entity-schema.js';
import { outlineOf } from '../dist/esm/config/outline.js';
import { configSchema } from '../dist/esm/config/schema.js';
import { ENTITY_PROPERTIES, PROPERTIES } from '../dist/esm/entities/properties.js';
import { formatDuration, parseIsoDuration } from '../dist/esm/units/duration.js';

const NOTICE = 'Generated from the configuration schema by scripts/reference.mjs.';
const root = outlineOf(configSchema);
const entityOptions = outlineOf(allEntityOptions());

/** Every group of settings by its title, with the paths at which it stands. */
const groups = new Map();
(function collect(outline, path) {
  if (outline.kind === 'named') collect(outline.item, [...path, '<name>']);
  if (outline.kind !== 'group') return;
  const { title } = outline;
  if (groups.has(title)) {
    groups.get(title).paths.push(path);
    return;
  }
  groups.set(title, { outline, paths: [path] });
  for (const [key, child] of outline.keys) collect(child, [...path, key]);
})(root, []);

const isEntityOption = (key) => Object.hasOwn(PROPERTIES, key);
const isInherited = (outline, key) => groups.get(outline.base)?.outline.keys.has(key) ?? false;
const entityKeys = (outline) => [...outline.keys.keys()].filter(isEntityOption);
const ownKeys = (outline) => [...outline.keys].filter(([key]) => !isEntityOption(key) && !isInherited(outline, key));
const defaultOf = (outline) =>
  outline.kind === 'value' && String(outline.default ?? '') ? outline.default : undefined;
const show = (value) => `\`${Array.isArray(value) ? `[${value.join(', ')}]` : value}\``;

function jsonOf(outline) {
  if (outline.kind === 'value') return outline.form.json;
  const long =
    outline.kind === 'group'
      ? { $ref: `#/definitions/${outline.title}` }
      : { type: ['object', 'null'], additionalProperties: jsonOf(outline.item) };
  return { anyOf: outline.shorthand ? [long, outline.shorthand.json] : [long] };
}

function jsonProperties({ title, keys }) {
  const properties = [...keys].flatMap(([key, child]) => {
    const json = jsonOf(child);
    if (!json) return [];
    const kebab = key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    const entry = [key, { description: child.description, default: defaultOf(child), ...json }];
    return kebab === key ? [entry] : [entry, [kebab, { $ref: `#/definitions/${title}/properties/${key}` }]];
  });
  return Object.fromEntries(properties);
}

function jsonSchema() {
  const definitions = {};
  for (const [title, { outline }] of groups) {
    definitions[title] = { type: ['object', 'null'], properties: jsonProperties(outline), additionalProperties: false };
  }
  definitions[root.title].properties.$schema = { type: 'string' };
  const settings = { $ref: `#/definitions/${root.title}` };
  const wrappers = ['serviceBus', 'service-bus'];
  return JSON.stringify({
    $schema: 'http://json-schema.org/draft-07/schema#',
    $comment: NOTICE,
    title: 'nestjs-service-bus-binder',
    description: 'The settings, by themselves or under a serviceBus key.',
    type: 'object',
    anyOf: [settings, ...wrappers.map((key) => ({ required: [key], properties: { [key]: settings } }))],
    definitions,
  });
}

function typeOf(outline) {
  if (outline.kind === 'value') return outline.form.typescript;
  const long = outline.kind === 'group' ? outline.title : `Readonly<Record<string, ${typeOf(outline.item)}>>`;
  return outline.shorthand ? `${outline.shorthand.typescript} | ${long}` : long;
}

function declaration(outline, bases, keys) {
  const members = keys.map(([key, child]) => {
    const range =
      child.form && /\d/.test(child.form.label)
        ? ` Takes ${child.form.label.replace(/^(?=duration|whole n|number|list)/, 'a ')}.`
        : '';
    const preset = defaultOf(child) === undefined ? '' : ` Default: ${show(defaultOf(child))}.`;
    return `${comment(`${child.description}${range}${preset}`, '  ')}\n${key}?: ${typeOf(child)};`;
  });
  const heading = comment(outline.description, '');
  if (members.length === 0) return `${heading}\nexport type ${outline.title} = ${bases.join(' & ')};`;
  const heritage = bases.length > 0 ? `extends ${bases.join(', ')}` : '';
  return `${heading}\nexport interface ${outline.title} ${heritage} {\n${members.join('\n')}\n}`;
}

function comment(text, indent) {
  const lines = text.match(/\S.{0,110}(?= |$)/g);
  if (lines.length === 1) return `${indent}/** ${text} */`;
  return ['/**', ...lines.map((line) => ` * ${line}`), ' */'].map((line) => indent + line).join('\n');
}

function optionTypes() {
  const declarations = [...groups.values()].map(({ outline }) => {
    const picked = entityKeys(outline).map((key) => `'${key}'`);
    const bases = [outline.base, picked.length > 0 && `Pick<${entityOptions.title}, ${picked.join(' | ')}>`];
    return declaration(outline, bases.filter(Boolean), ownKeys(outline));
  });
  const heading = `// ${NOTICE}
    import type { TokenCredential } from '@azure/core-auth';
    import type { Codec } from '../codec/codecs.js';
    import type { Duration } from '../units/duration.js';
    import type { Size } from '../units/size.js';`;
  return [heading, ...declarations, declaration(entityOptions, [], [...entityOptions.keys])].join('\n\n');
}

const link = (heading) => `[${heading}](#${heading.toLowerCase().replace(' ', '-')})`;

function table(columns, rows) {
  return [columns, columns.map(() => '-'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** A row for each key, and for those below it, down to the groups that have a section of their own. */
function rowsOf(key, outline) {
  const inner = outline.kind === 'named' ? outline.item : outline;
  const path = outline.kind === 'named' && !outline.shorthand ? `${key}.<name>` : key;
  const section =
    SECTIONS.get(inner.title) ?? (inner.kind === 'group' && entityKeys(inner).length > 0 && ENTITY_SECTION);
  const long = section ? link(section) : (inner.form?.label ?? 'group');
  const takes = outline.shorthand
    ? `${outline.shorthand.label}; or ${outline.kind === 'named' ? 'map of name to ' : ''}${long}`
    : long;
  const row = [
    `\`${path}\``,
    takes,
    defaultOf(outline) === undefined ? '' : show(defaultOf(outline)),
    outline.description,
  ];
  const below = inner.kind === 'group' && !section ? [...inner.keys] : [];
  return [row, ...below.flatMap(([name, child]) => rowsOf(`${path}.${name}`, child))];
}

const ENTITY_SECTION = 'Entity options';
const SECTIONS = new Map([
  ['ServiceBusBinderOptions', 'Top level'],
  ['BinderOptions', 'Binder'],
  ['BindingOptions', 'Binding'],
  ['ProducerOptions', 'Producer'],
  ['ProducerDefaults', 'Producer defaults'],
  ['ConsumerOptions', 'Consumer'],
  ['ConsumerDefaults', 'Consumer defaults'],
]);

function section([title, heading]) {
  const { outline, paths } = groups.get(title);
  const place = paths[0].length > 0 ? `Under \`${paths[0].join('.')}\`.` : '';
  const base = SECTIONS.get(outline.base);
  const more = [base && link(base), entityKeys(outline).length > 0 && link(ENTITY_SECTION)];
  const also = more.some(Boolean) ? `It also takes the keys of ${more.filter(Boolean).join(' and ')}.` : '';
  const rows = ownKeys(outline).flatMap(([key, child]) => rowsOf(key, child));
  const keys = rows.length > 0 ? table(['Key', 'Takes', 'Default', 'Meaning'], rows) : '';
  return `## ${heading}\n\n${[place, outline.description, also].join(' ').trim()}\n\n${keys}`;
}

function entitySection() {
  const rows = ENTITY_PROPERTIES.flatMap(({ name, kinds, type, serviceDefault, mutable, tiers, apis }) => {
    const outline = entityOptions.keys.get(name);
    const preset = type === 'duration' ? formatDuration(parseIsoDuration(serviceDefault)) : serviceDefault;
    const limits = [
      !mutable && 'fixed at creation',
      tiers.length < 3 && tiers.join(' and '),
      apis.length === 1 && (apis[0] === 'administration' ? 'administration client only' : 'Resource Manager only'),
    ];
    return rowsOf(name, outline).map(([key, takes, , meaning]) => [
      key,
      kinds.join(', '),
      takes,
      preset === undefined ? '' : show(preset),
      limits.filter(Boolean).join('; '),
      meaning,
    ]);
  });
  const columns = ['Key', 'On', 'Takes', "Service's default", 'Limits', 'Meaning'];
  const unset = 'An option that is left unset is never sent and never compared.';
  return `## ${ENTITY_SECTION}\n\n${entityOptions.description} ${unset}\n\n${table(columns, rows)}`;
}

function referencePage() {
  return [
    `<!-- ${NOTICE} -->`,
    '# Configuration reference',
    'Every key under `serviceBus`. [Configuration](configuration.md) explains the sources and the ways to write values.',
    ...[...SECTIONS].map(section),
    entitySection(),
  ].join('\n\n');
}

const outputs = {
  'schema.json': jsonSchema(),
  'lib/config/options.ts': optionTypes(),
  'docs/configuration-reference.md': referencePage(),
};
for (const [filepath, draft] of Object.entries(outputs)) {
  const text = await format(draft, { ...(await resolveConfig(filepath)), filepath });
  if (!process.argv.includes('--check')) {
    writeFileSync(filepath, text);
  } else if (!existsSync(filepath) || readFileSync(filepath, 'utf8').replaceAll('\r\n', '\n') !== text) {
    console.error(`${filepath} is stale. Run: npm run build && node scripts/reference.mjs`);
    process.exitCode = 1;
  }
}
