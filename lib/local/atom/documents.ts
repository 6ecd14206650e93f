// The envelopes of the Atom format: an entry holds one description, and a feed holds entries.
import { timestamp } from '../http/properties.js';
import { element, escapeXml, textElement } from './xml.js';

const ATOM = 'xmlns="http://www.w3.org/2005/Atom"';
const CONTRACT =
  'xmlns="http://schemas.microsoft.com/netservices/2010/10/servicebus/connect" ' +
  'xmlns:i="http://www.w3.org/2001/XMLSchema-instance"';

export interface Entry {
  /** Its address, from which the JavaScript SDK takes the names. */
  readonly id: string;
  readonly title: string;
  readonly published: number;
  readonly updated: number;
  /** Such as `QueueDescription`. */
  readonly type: string;
  readonly markup: string;
}

export interface Feed {
  readonly id: string;
  readonly title: string;
  readonly updated: number;
  readonly entries: readonly Entry[];
  readonly nextLink?: string;
}

export function writeEntry({ id, title, published, updated, type, markup }: Entry): string {
  const content =
    heading(id, title, updated) +
    textElement('published', timestamp(published)) +
    element('content', element(type, markup, CONTRACT), 'type="application/xml"');
  return element('entry', content, ATOM);
}

export function writeFeed({ id, title, updated, entries, nextLink }: Feed): string {
  const next = nextLink === undefined ? '' : link('next', nextLink);
  return element('feed', heading(id, title, updated) + next + entries.map(writeEntry).join(''), ATOM);
}

function heading(id: string, title: string, updated: number): string {
  return (
    textElement('id', id) +
    textElement('title', title, 'type="text"') +
    textElement('updated', timestamp(updated)) +
    link('self', id)
  );
}

function link(relation: string, address: string): string {
  return `<link rel="${relation}" href="${escapeXml(address)}"/>`;
}
