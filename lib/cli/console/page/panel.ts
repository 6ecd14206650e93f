import type { Entity } from '../protocol.js';
import { addressOf, call } from './api.js';
import { badges } from './counts.js';
import { DeadLetters } from './dead-letters.js';
import { button, empty, fill, h, pairs } from './dom.js';
import { messageList } from './messages.js';
import { sendForm } from './send.js';

type Tab = readonly [title: string, draw: (entity: Entity) => HTMLElement];

/** Shows one entity. Its counts follow the namespace; messages are read only when a tab is opened. */
export class Panel {
  private readonly welcome: Node[];
  private readonly counts = h('span', { className: 'counts' });
  private latest: Entity | undefined;

  constructor(
    private readonly root: HTMLElement,
    private readonly onChange: () => void,
  ) {
    this.welcome = [...root.childNodes];
  }

  clear(): void {
    fill(this.root, ...this.welcome);
  }

  update(entity: Entity): void {
    this.latest = entity;
    fill(this.counts, ...badges(entity.counts, 'long'));
  }

  open(entity: Entity): void {
    const { kind, name, topic, counts } = entity;
    const content = h('div', { className: 'content', role: 'tabpanel' });
    const tabs = this.tabsOf(entity).map(([title, draw]): HTMLButtonElement => {
      const tab = button(title, () => {
        for (const each of tabs)
          Object.assign(each, { ariaSelected: String(each === tab), tabIndex: each === tab ? 0 : -1 });
        fill(content, draw(this.latest ?? entity)).ariaLabel = title;
      });
      return Object.assign(tab, { role: 'tab' });
    });
    const onkeydown = ({ key, target }: KeyboardEvent): void => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (step) tabs.at((tabs.indexOf(target as HTMLButtonElement) + step) % tabs.length)?.focus();
    };
    fill(
      this.root,
      h(
        'header',
        {},
        h('small', { className: `kind ${kind}` }, topic === undefined ? kind : `${kind} of ${topic}`),
        h('div', { className: 'bar' }, h('h2', {}, name), this.counts),
        h('div', { role: 'tablist', onkeydown }, ...tabs),
      ),
      content,
    );
    this.update(entity);
    tabs[kind !== 'topic' && counts.deadLetters > 0 ? 1 : 0]?.click();
  }

  private tabsOf(entity: Entity): Tab[] {
    const messages: Tab = ['Messages', (now) => this.messages(now)];
    const dead: Tab = ['Dead letters', (now) => new DeadLetters(now, this.onChange).element];
    // Kept, so that a look at another tab loses no draft.
    const form = sendForm(entity, this.onChange);
    const send: Tab = ['Send', () => form];
    const settings: Tab = ['Properties', properties];
    const tabs = { queue: [messages, dead, send], subscription: [messages, dead], topic: [send] };
    return [...tabs[entity.kind], settings];
  }

  private messages(entity: Entity): HTMLElement {
    if (entity.forwardTo !== undefined) return empty(`Every message is passed on to ${entity.forwardTo}.`);
    const list = h('div');
    const peek = (): void =>
      void fill(
        list,
        messageList((from?: string) => call('peek', { entity: addressOf(entity), from }), 'No messages.'),
      );
    peek();
    const hint = h('span', { className: 'muted' }, 'Oldest first. Peeking locks and removes nothing.');
    return h('div', {}, h('div', { className: 'bar' }, hint, button('Peek again', peek)), list);
  }
}

function properties({ rules, properties }: Entity): HTMLElement {
  const hasRules = rules !== undefined && rules.length > 0;
  return h(
    'div',
    {},
    hasRules && h('h3', {}, 'Rules'),
    hasRules && pairs(rules),
    h('h3', {}, 'Properties'),
    pairs(properties),
  );
}
