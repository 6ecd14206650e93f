import type { Field } from '../protocol.js';
import { call } from './api.js';
import { attempt, button, fill, h, labelled, openDialog, valuesOf } from './dom.js';

/** Asks for a name and for any of the properties that the server lists, and creates the entity. */
export function openCreateDialog(kind: 'queue' | 'topic', onCreated: (id: string) => void): void {
  const fields = h('div', { className: 'columns' });
  const outcome = h('div');
  const onsubmit = (event: Event): void => {
    event.preventDefault();
    attempt(outcome, async () => {
      const { name = '', ...properties } = valuesOf(form);
      const { id } = await call('create', { kind, name: name.trim(), properties });
      dialog.close();
      onCreated(id);
    });
  };
  const form = h(
    'form',
    { onsubmit, autocomplete: 'off', spellcheck: false },
    labelled(
      'Name',
      h('input', { name: 'name', required: true }),
      "Every field below may stay empty, for the service's default.",
    ),
    h('div', { className: 'scroll' }, fields),
    outcome,
    h(
      'footer',
      {},
      button('Cancel', () => dialog.close()),
      h('button', { className: 'primary' }, `Create ${kind}`),
    ),
  );
  const dialog = openDialog(`New ${kind}`, form);
  attempt(outcome, async () => void fill(fields, ...(await call('fields', { kind })).map(fieldOf)));
}

function fieldOf({ name, description, fallback = '', choices, notes }: Field): HTMLElement {
  const control = choices
    ? h('select', { name }, new Option(`default (${fallback})`, ''), ...choices.map((choice) => new Option(choice)))
    : h('input', { name, placeholder: fallback });
  return labelled(name, control, notes.length > 0 ? `${description} (${notes.join('; ')})` : description);
}
