import type { Entity } from '../protocol.js';
import { addressOf, call } from './api.js';
import { attempt, fill, h, labelled, notice, valuesOf } from './dom.js';

/** Sends one message to a queue or a topic. The form keeps its values, for the next one. */
export function sendForm(entity: Entity, onChange: () => void): HTMLElement {
  const outcome = h('div');
  const input = (name: string, more: Partial<HTMLInputElement> = {}): HTMLElement => h('input', { name, ...more });
  const onsubmit = (event: Event): void => {
    event.preventDefault();
    attempt(outcome, async () => {
      const { messageId } = await call('send', { entity: addressOf(entity), body: '', ...valuesOf(form) });
      fill(outcome, notice('good', `Sent, with the id ${messageId}.`));
      onChange();
    });
  };
  const form = h(
    'form',
    { onsubmit, autocomplete: 'off', spellcheck: false },
    labelled('Body', h('textarea', { name: 'body', rows: 6, placeholder: '{ "id": 1 }' })),
    h(
      'div',
      { className: 'columns' },
      labelled('Content type', input('contentType', { placeholder: "the binding's, or JSON" })),
      labelled('Subject', input('subject')),
      labelled('Message id', input('messageId', { placeholder: 'a random one' })),
      labelled('Correlation id', input('correlationId')),
      labelled('Session id', input('sessionId', { placeholder: entity.requiresSession ? 'this queue needs one' : '' })),
    ),
    labelled(
      'Headers',
      h('textarea', { name: 'headers', rows: 2, placeholder: '{ "region": "EU" }' }),
      'A JSON object. Rules see these, and never the body.',
    ),
    outcome,
    h('footer', {}, h('button', { className: 'primary' }, 'Send message')),
  );
  return form;
}
