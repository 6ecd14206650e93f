import { DEFAULT_BINDER, type ResolvedBinding } from '../config/resolved.js';
import type { Consumer } from '../consumer/consumer.js';
import type { Handler } from '../consumer/handler.js';
import { formatDuration } from '../units/duration.js';
import type { Blueprint } from './blueprint.js';

/** One line for each binding and each source: where it reads or writes, and through which method. */
export function describeBindings(
  { config, sources = [] }: Blueprint,
  consumers: ReadonlyMap<string, Consumer>,
): string[] {
  const bindings = [...config.bindings.values()].map((binding) => {
    const consumer = consumers.get(binding.name);
    if (consumer) return `${binding.name}: ${describeConsumer(binding, consumer)}`;
    const entities = binding.destinations.map((destination) => config.prefix + destination);
    return `${binding.name}: sends to ${describeEntities(binding, entities)}`;
  });
  const generators = sources.map(({ name, output, every }) => {
    return `${output}: ${name} is its source${every === undefined ? '' : `, every ${formatDuration(every)}`}`;
  });
  return [...bindings, ...generators];
}

function describeEntities({ entityType, binder }: ResolvedBinding, paths: readonly string[]): string {
  return `${entityType} ${paths.join(', ')}${binder === DEFAULT_BINDER ? '' : ` on ${binder}`}`;
}

function describeConsumer(binding: ResolvedBinding, { inlets, parts, state }: Consumer): string {
  const paths = inlets.filter(({ address }) => address.retryQueue === undefined).map(({ path }) => path);
  const from = describeEntities(binding, paths);
  // Usually a provider that no module lists.
  if (parts.handlers.length === 0) return `${from} -> no handler; messages wait for poll()`;
  const { sessions, concurrency, batch, maxPerSecond, redelivery } = binding.consumer;
  const facts = [
    state === 'stopped' ? 'stopped until resume()' : state,
    sessions ? `${sessions.ids?.length ?? sessions.maxConcurrent} sessions` : `concurrency ${concurrency}`,
    batch && `batches of ${batch.maxSize}`,
    maxPerSecond !== undefined && `at most ${maxPerSecond}/s`,
    redelivery.length > 0 && `redelivery after ${redelivery.map(formatDuration).join(' ')}`,
  ];
  return `${from} -> ${parts.handlers.map(describeHandler).join(', ')} [${facts.filter(Boolean).join(', ')}]`;
}

function describeHandler({ name, subject, output }: Handler): string {
  return `${name}${subject === undefined ? '' : ` (${subject})`}${output ? ` -> ${output.name}` : ''}`;
}
