import type { Entity, Overview } from '../protocol.js';
import { call, takeToken } from './api.js';
import { badges, total } from './counts.js';
import { openCreateDialog } from './create.js';
import { byId, fill } from './dom.js';
import { Panel } from './panel.js';
import { Topology } from './topology.js';

const AFTER_FAILURE = 30_000;

const filter = byId<HTMLInputElement>('filter');
const onlyDead = byId<HTMLInputElement>('only-dead');
const trouble = byId('trouble');
const topology = new Topology(byId('topology'), choose);
const panel = new Panel(byId('panel'), () => void refresh());

let entities: readonly Entity[] = [];
let selected: string | undefined;
let timer: number | undefined;
let latest = 0;

function choose(id: string | undefined): void {
  const entity = entities.find((each) => each.id === id);
  selected = entity?.id;
  topology.select(selected);
  if (entity) panel.open(entity);
  else panel.clear();
}

function draw(): void {
  topology.show(entities, { text: filter.value, onlyDeadLetters: onlyDead.checked });
}

function show(overview: Overview): void {
  ({ entities } = overview);
  document.title = `${overview.namespace} · Service Bus console`;
  fill(byId('namespace'), overview.namespace);
  byId('local').hidden = !overview.isLocal;
  fill(byId('freshness'), `Updated ${new Date(overview.readAt).toLocaleTimeString()}`);
  fill(byId('totals'), ...badges(total(entities.map(({ counts }) => counts)), 'long'));
  draw();
  const entity = entities.find(({ id }) => id === selected);
  if (entity) panel.update(entity);
  else if (selected !== undefined) choose(undefined);
}

/** Reads the namespace, and again when the server says so. A hidden tab reads nothing: each read costs credits. */
async function refresh(fresh = false): Promise<void> {
  clearTimeout(timer);
  if (document.hidden) return;
  const turn = ++latest;
  const answer = await call('overview', { fresh }).catch((error: Error) => error);
  if (turn !== latest) return;
  const failed = answer instanceof Error;
  fill(trouble, failed && answer.message).hidden = !failed;
  if (!failed) show(answer);
  else if (entities.length === 0) byId('topology').querySelector('.empty')?.remove();
  timer = setTimeout(() => void refresh(), failed ? AFTER_FAILURE : answer.refreshAfter);
}

function create(kind: 'queue' | 'topic'): void {
  openCreateDialog(kind, (id) => {
    filter.value = '';
    onlyDead.checked = false;
    void refresh().then(() => {
      choose(id);
      topology.focus();
    });
  });
}

function onKey(event: KeyboardEvent): void {
  const target = event.target as HTMLElement;
  if (target.closest('dialog')) return;
  if (event.key === '/' && !target.matches('input:not([type=checkbox]), textarea')) filter.select();
  else if (target === filter ? ['ArrowDown', 'Enter'].includes(event.key) : event.key === 'Escape') topology.focus();
  else return;
  event.preventDefault();
}

filter.oninput = onlyDead.onchange = draw;
byId('refresh').onclick = () => void refresh(true);
byId('new-queue').onclick = () => create('queue');
byId('new-topic').onclick = () => create('topic');
document.addEventListener('keydown', onKey);
document.addEventListener('visibilitychange', () => void refresh());
// The address of a new run on the same port differs only in its fragment, which loads no page.
window.addEventListener('hashchange', () => takeToken() && location.reload());

takeToken();
void refresh();
