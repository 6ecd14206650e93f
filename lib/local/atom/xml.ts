import { XMLParser, XMLValidator } from 'fast-xml-parser';
import { Refusal } from '../core/descriptions/refusal.js';

/** An element of a request, without namespace prefixes. */
export interface XmlElement {
  readonly name: string;
  /** The `i:type` attribute, without its prefix. */
  readonly type?: string;
  readonly text: string;
  readonly children: readonly XmlElement[];
}

interface ParsedNode {
  readonly ':@'?: { readonly '@_type'?: string };
  readonly '#text'?: string;
  readonly [name: string]: unknown;
}

/** The deepest real request, a subscription with a rule that has parameters, has eight levels. */
const MAX_DEPTH = 16;

const parser = new XMLParser({
  preserveOrder: true,
  ignoreAttributes: false,
  ignoreDeclaration: true,
  ignorePiTags: true,
  removeNSPrefix: true,
  parseTagValue: false,
  trimValues: false,
  // Without this, character references such as &#xD; stay as they are.
  htmlEntities: true,
  maxNestedTags: MAX_DEPTH,
});

/** Reads a document's root element. Throws a `Refusal` for anything but plain, well-formed XML. */
export function parseXml(text: string): XmlElement {
  // With no DTD there are no entities to expand or fetch.
  if (text.includes('<!DOCTYPE')) throw malformed('A DTD is prohibited.');
  const verdict = XMLValidator.validate(text);
  if (verdict !== true) throw malformed(`It is not well-formed XML at line ${verdict.err.line}.`);
  let nodes: ParsedNode[];
  try {
    nodes = parser.parse(text) as ParsedNode[];
  } catch {
    throw malformed(`It is not well-formed XML, or is nested more than ${MAX_DEPTH} deep.`);
  }
  const [root] = toElements(nodes);
  if (!root) throw malformed('It has no root element.');
  return root;
}

function toElements(nodes: readonly ParsedNode[]): XmlElement[] {
  return nodes.flatMap((node) => {
    const name = Object.keys(node).find((key) => key !== ':@' && key !== '#text');
    if (name === undefined) return [];
    const content = node[name] as ParsedNode[];
    return {
      name,
      type: node[':@']?.['@_type']?.split(':').pop(),
      text: content.map((part) => part['#text'] ?? '').join(''),
      children: toElements(content),
    };
  });
}

export function child(parent: XmlElement | undefined, name: string): XmlElement | undefined {
  return parent?.children.find((element) => element.name === name);
}

export function malformed(cause: string): Refusal {
  return new Refusal('invalid-argument', `The specified resource description is invalid. ${cause}`);
}

const ESCAPES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', '\r': '&#xD;' };

/** Markup, and the characters that XML 1.0 cannot carry at all. */
const NOT_TEXT = /[&<>"]|[^\t\n -\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/gu;

export function escapeXml(text: string): string {
  return text.replace(NOT_TEXT, (character) => ESCAPES[character] ?? '\uFFFD');
}

/** An element that holds markup. */
export function element(name: string, markup: string, attributes: string = ''): string {
  return `<${name}${attributes && ' '}${attributes}>${markup}</${name}>`;
}

/** An element that holds text; nothing when there is no value. */
export function textElement(name: string, value: string | number | boolean | undefined, attributes?: string): string {
  return value === undefined ? '' : element(name, escapeXml(String(value)), attributes);
}
