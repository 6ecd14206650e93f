import type { RuleDefinition } from '../entities/definitions.js';
import { nameFault } from '../entities/names.js';
import { ENTITY_PROPERTIES } from '../entities/properties.js';
import type { Binder } from './binders.js';
import { checkBinding } from './binding-checks.js';
import type { Faults } from './faults.js';
import { outlineOf } from './outline.js';
import { DEFAULT_BINDER, type ResolvedBinding, type ResolvedConsumer, type ResolvedProducer } from './resolved.js';
import { bindingSchema, type BindingSettings, type SharedSettings } from './schema.js';
import { either, fold, printable } from './spelling.js';
import { check, isTree, merge, type Tree, valueAt } from './tree.js';

/** What the rest of the configuration means for a binding. */
export interface Surroundings {
  readonly shared: SharedSettings;
  /** `defaults.producer` and `defaults.consumer` as they were written, already checked. */
  readonly inherited: Tree;
  readonly binders: ReadonlyMap<string, Binder>;
}

/** Gives no binding where its faults leave too little to make one. */
export function resolveBinding(
  name: string,
  own: unknown,
  around: Surroundings,
  faults: Faults,
): ResolvedBinding | undefined {
  const path = ['bindings', name];
  const tree = merge(outlineOf(bindingSchema), around.inherited, own);
  const settings = check(bindingSchema, tree, path, faults);
  if (!isTree(own)) return undefined;

  const binder = findBinder(settings.binder ?? DEFAULT_BINDER, around.binders);
  if (!binder && !faults.has([...path, 'binder'])) {
    const known = either([...around.binders.keys()].map(printable));
    faults.add([...path, 'binder'], `No binder has this name. Write ${known}, or add it under binders.`);
  }
  const destinations = settings.destination ?? [name];
  const badName = own.destination === undefined && !faults.has([...path, 'destination']) && nameFault('queue', name);
  if (badName) faults.add([...path, 'destination'], `Give one, since the channel's name cannot serve. ${badName}`);
  const entityType = entityTypeOf(settings, own, around.shared);
  if (
    !entityType &&
    ![
      [...path, 'entityType'],
      [...path, 'group'],
      ['defaults', 'entityType'],
    ].some((at) => faults.has(at))
  ) {
    faults.add(
      [...path, 'entityType'],
      'Write queue or topic, here or in defaults.entityType. A group implies a topic.',
    );
  }

  const binding: ResolvedBinding = {
    name,
    binder: binder?.resolved.name ?? DEFAULT_BINDER,
    destinations,
    entityType: entityType ?? 'topic',
    group: settings.group,
    contentType: settings.contentType,
    provisioningMode: settings.provisioning?.mode ?? binder?.mode ?? 'create',
    entity: { ...entityOptions(settings.producer), ...entityOptions(settings.consumer) },
    declaresConsumer: own.group !== undefined || own.consumer !== undefined,
    producer: resolveProducer(settings, entityType === 'topic' && destinations.length === 1),
    consumer: resolveConsumer(settings, (...keys) => valueAt(tree, ['consumer', ...keys]) !== undefined),
  };
  const { prefix } = around.shared;
  const type = faults.has([...path, 'entityType']) ? undefined : entityType;
  checkBinding({ binding, type, settings, own, prefix, entityPath: binder?.entityPath }, faults);
  return binding;
}

/** A binder that only variables describe has no spelling of its own, so any spelling finds it. */
function findBinder(name: string, binders: ReadonlyMap<string, Binder>): Binder | undefined {
  const exact = binders.get(name);
  if (exact) return exact;
  const alike = [...binders].filter(([candidate]) => fold(candidate) === fold(name));
  return alike.length === 1 ? alike[0]?.[1] : undefined;
}

function entityTypeOf(
  settings: BindingSettings,
  own: Tree,
  { defaults }: SharedSettings,
): 'queue' | 'topic' | undefined {
  const hasGroups = Object.keys(settings.producer.requiredGroups ?? {}).length > 0;
  const ownsGroups = hasGroups && valueAt(own, ['producer', 'requiredGroups']) !== undefined;
  if (settings.entityType) return settings.entityType;
  if (settings.group !== undefined || ownsGroups) return 'topic';
  return defaults.entityType ?? (hasGroups ? 'topic' : undefined);
}

function entityOptions(side: Tree): ResolvedBinding['entity'] {
  return Object.fromEntries(ENTITY_PROPERTIES.filter(({ name }) => name in side).map(({ name }) => [name, side[name]]));
}

function resolveProducer({ producer }: BindingSettings, sendsToTopic: boolean): ResolvedProducer {
  const { requiredGroups = {}, sessionKey, partitionCount, partitionKey, sendTimeout } = producer;
  return {
    requiredGroups: new Map(sendsToTopic ? Object.entries(requiredGroups) : []),
    sessionKey,
    partitionCount: sessionKey && partitionCount,
    partitionKey,
    sendTimeout,
  };
}

function resolveConsumer({ consumer }: BindingSettings, isSet: (...keys: string[]) => boolean): ResolvedConsumer {
  const { retry, sessions } = consumer;
  return {
    subscription: consumer.subscription ?? {},
    selectorSql: consumer.selector,
    rules: new Map(Object.entries(consumer.rules ?? {}) as [string, RuleDefinition][]),
    concurrency: sessions && !isSet('concurrency') ? sessions.maxConcurrent : consumer.concurrency,
    prefetch: consumer.prefetch,
    retry: isSet('retry', 'maxDelay') ? retry : { ...retry, maxDelay: Math.max(retry.delay, retry.maxDelay) },
    redelivery: consumer.redelivery,
    handlerTimeout: consumer.handlerTimeout,
    sessions: sessions && { ...sessions, ids: sessions.ids && [...new Set(sessions.ids)] },
    batch: consumer.batch,
    circuitBreaker: consumer.circuitBreaker,
    maxPerSecond: consumer.maxPerSecond,
    subjectHeader: consumer.subjectHeader,
    unhandled: consumer.unhandled,
    subQueueType: consumer.subQueueType,
    autoStartup: consumer.autoStartup,
    globalEnhancers: consumer.globalEnhancers,
  };
}
