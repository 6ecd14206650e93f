import type { Consumer } from '../consumer/consumer.js';
import type { Handler } from '../consumer/handler.js';
import { formatDuration } from '../units/duration.js';
import type { Blueprint } from './blueprint.js';

/** One line for each binding and each source: where it reads or writes, and through which method. */
export function describeBindings(
  { config, sources = [] }: Blueprint,
  consumers: ReadonlyMap<string, Consumer>,
): string[] {
  const bindings = [...config.bindings.values()].map(({ name, entityType, destinations }) => {
    const consumer = consumers.get(name);
    if (!consumer) return `${name}: sends to ${entityType} ${destinations.map((to) => config.prefix + to).join(', ')}`;
    const from = consumer.inlets.map(({ path }) => path).join(', ');
    const handlers = consumer.parts.handlers.map(describeHandler).join(', ') || 'no handler (poll)';
    return `${name}: ${entityType} ${from} -> ${handlers} [${describePace(consumer)}]`;
  });
  const generators = sources.map(({ name, output, every }) => {
    return `${output}: ${name} is its source${every === undefined ? '' : `, every ${formatDuration(every)}`}`;
  });
  return [...bindings, ...generators];
}

function describeHandler({ name, subject, output }: Handler): string {
  return `${name}${subject === undefined ? '' : ` (${subject})`}${output ? ` -> ${output.name}` : ''}`;
}

function describePace({ engine, state }: Consumer): string {
  const { sessions, concurrency, batch } = engine.settings;
  const pace = sessions ? `${sessions.ids?.length ?? sessions.maxConcurrent} sessions` : `concurrency ${concurrency}`;
  return [pace, batch && `batches of ${batch.maxSize}`, state].filter(Boolean).join(', ');
}
