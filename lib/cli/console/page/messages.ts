import type { Message, MessagePage } from '../protocol.js';
import { attempt, button, empty, h, pairs } from './dom.js';

const PREVIEW_LENGTH = 160;
const time = new Intl.DateTimeFormat(undefined, { dateStyle: 'short', timeStyle: 'medium' });

/** Peeks at a page of messages, and at more when asked. */
export function messageList<Place>(
  read: (from?: Place) => Promise<MessagePage<Place>>,
  whenEmpty: string,
): HTMLElement {
  const list = h('div', { className: 'messages' });
  const outcome = h('div');
  let from: Place | undefined;
  const load = (): void =>
    attempt(outcome, async () => {
      const { messages, next } = await read(from);
      const items = messages.map(item);
      list.append(...items);
      if (document.activeElement === more) items[0]?.querySelector('summary')?.focus();
      from = next;
      more.hidden = next === undefined;
      if (more.hidden && list.childElementCount === 0) outcome.append(empty(whenEmpty));
    });
  const more = Object.assign(button('Show more', load, 'more'), { hidden: true });
  load();
  return h('div', {}, list, outcome, more);
}

function item(message: Message): HTMLElement {
  const { sequenceNumber, title, enqueuedAt, description, body } = message;
  const summary = h(
    'summary',
    {},
    h('span', { className: 'muted' }, `#${sequenceNumber}`),
    h('strong', {}, title),
    h('time', { className: 'muted', title: enqueuedAt }, time.format(new Date(enqueuedAt))),
    description && h('span', { className: 'line failure' }, description),
    h('code', { className: 'line' }, body.slice(0, PREVIEW_LENGTH)),
  );
  const details = h('details', {}, summary);
  details.addEventListener('toggle', () => details.append(contents(message)), { once: true });
  return details;
}

function contents({ body, bodyNote, headers, fields }: Message): HTMLElement {
  return h(
    'div',
    { className: 'contents' },
    h('pre', { tabIndex: 0 }, indented(body)),
    bodyNote && h('small', {}, bodyNote),
    pairs(fields),
    headers.length > 0 && h('h3', {}, 'Headers'),
    headers.length > 0 && pairs(headers),
  );
}

/** Indents JSON only where that changes nothing else: parsing rounds a long number, and drops a repeated key. */
function indented(body: string): string {
  try {
    const value: unknown = JSON.parse(body);
    const text = JSON.stringify(value) === body ? JSON.stringify(value, undefined, 2) : body;
    // Deep nesting would be all indentation.
    return text.length > 10 * body.length ? body : text;
  } catch {
    return body;
  }
}
