import type { Pair } from '../protocol.js';

export type Child = Node | string | false | undefined;

/** Makes an element. A string child becomes a text node, so nothing on this page is ever read as markup. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<Omit<HTMLElementTagNameMap[Tag], 'innerHTML' | 'outerHTML'>> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

export function fill<Parent extends Element>(parent: Parent, ...children: Child[]): Parent {
  parent.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
  return parent;
}

export function byId<Found extends HTMLElement>(id: string): Found {
  return document.getElementById(id) as Found;
}

export function button(label: string, onclick: () => void, className = ''): HTMLButtonElement {
  return h('button', { type: 'button', className, onclick }, label);
}

export function empty(text: string): HTMLElement {
  return h('p', { className: 'empty' }, text);
}

export function notice(tone: 'good' | 'bad', text: string): HTMLElement {
  return h('p', { className: `notice ${tone}`, role: tone === 'bad' ? 'alert' : 'status' }, text);
}

export function pairs(list: readonly Pair[]): HTMLElement {
  return h('dl', {}, ...list.flatMap(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]));
}

export function labelled(label: string, control: HTMLElement, hint?: string): HTMLElement {
  return h('label', { className: 'field' }, h('span', {}, label), control, hint && h('small', {}, hint));
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString()} ${noun}${count === 1 ? '' : 's'}`;
}

/** What the user filled in, by the names of the inputs. */
export function valuesOf(form: HTMLFormElement): Record<string, string> {
  return Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== '')) as Record<string, string>;
}

/** Runs `work` and shows its failure in `outcome`. Until it ends, a second press does nothing. */
export function attempt(outcome: HTMLElement, work: () => Promise<void>): void {
  if (outcome.ariaBusy === 'true') return;
  fill(outcome).ariaBusy = 'true';
  void work()
    .catch((error: Error) => void fill(outcome, notice('bad', error.message)))
    .finally(() => (outcome.ariaBusy = 'false'));
}

/** Shows a modal dialog, which leaves the page when it closes. */
export function openDialog(title: string, content: HTMLElement): HTMLDialogElement {
  const dialog = h('dialog', { ariaLabel: title, onclose: () => dialog.remove() }, h('h2', {}, title), content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
