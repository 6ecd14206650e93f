import { resolveConfig } from '../../config/resolve.js';
import type { ResolvedBinding } from '../../config/resolved.js';
import { printable } from '../../config/spelling.js';
import { canonicalName, nameFault } from '../../entities/names.js';
import { ServiceBusBinderError } from '../../errors/errors.js';
import { bindingSite, entitySite, type Site } from '../../operations/site.js';
import { Producer } from '../../producer/producer.js';
import { sendingBinding, unknownChannel } from '../../runtime/blueprint.js';
import { retryQueueName } from '../../topology/retry-queue.js';
import { type DeclaredEntity, keyOf, pathOf } from '../../topology/topology.js';
import { isReadable, isTopic } from './look-up.js';
import type { Workspace } from './workspace.js';

/** What to send to, or to look into. */
export interface Target {
  /** A channel; or the full name of a queue or topic; or `topic/subscriptions/name`. */
  readonly name: string;
  /** A subscription of that topic. */
  readonly group?: string;
  /** The name is an entity's, even if a channel has it too or no binding declares it. */
  readonly entity?: boolean;
  readonly binder?: string;
}

interface Place {
  readonly binder: string;
  readonly name: string;
  readonly topic?: string;
  readonly declared: DeclaredEntity | undefined;
}

/** What `browse`, `readDeadLetters`, `countDeadLetters`, `replayDeadLetters` and `purgeDeadLetters` work on. */
export async function siteOf(workspace: Workspace, target: Target): Promise<Site> {
  const { runtime, topology, log } = workspace;
  if (channelOf(workspace, target) && target.group === undefined) {
    const site = bindingSite(runtime, target.name, log);
    if (site.sources.some(({ isPrivate }) => isPrivate)) throw needsGroup(target.name);
    return site;
  }
  const written = placeOf(workspace, target);
  const isOpen = !written.declared && written.topic === undefined && !target.entity;
  const { binder, name, topic, declared } = isOpen ? await lookUp(workspace, written) : written;
  if (declared?.kind === 'topic') throw needsGroup(name);
  const address = topic === undefined ? { entity: name } : { entity: topic, subscription: name };
  let retryQueue = topic === undefined ? undefined : retryQueueName(topic, name);
  if (retryQueue !== undefined) {
    // Where no consumer is declared, only the namespace can say whether the group has a retry queue.
    const key = keyOf(binder, { name: retryQueue });
    const isThere = declared?.ownsRules
      ? topology.entities.some((entity) => keyOf(entity.binder, entity) === key)
      : await isReadable(workspace, binder, { entity: retryQueue });
    if (!isThere) retryQueue = undefined;
  }
  const site = entitySite(runtime.namespaces.connectionOf(binder), { ...address, retryQueue }, log);
  const binding = workspace.config.bindings.get(declared?.bindings[0] ?? '');
  if (!binding) return site;
  const { contentType, consumer } = binding;
  return { ...site, codecs: runtime.codecs, contentType, subjectHeader: consumer.subjectHeader };
}

/** A producer for a queue or topic, which is never created here. Close its `outbox` after use. */
export function producerOf(
  workspace: Workspace,
  target: Target,
): { producer: Producer; entity: string; binding: ResolvedBinding } {
  const { config, runtime } = workspace;
  const channel = channelOf(workspace, target) && sendingBinding(config, target.name);
  const { binder, name: entity, topic, declared } = placeOf(workspace, target);
  if (topic !== undefined) throw invalid(`A subscription takes no sends. Send to its topic, ${topic}.`);
  const binding = channel ?? config.bindings.get(declared?.bindings[0] ?? '') ?? plainBinding(workspace);
  const { codecs, clock, namespaces } = runtime;
  const connection = namespaces.connectionOf(binder);
  return { producer: new Producer({ binding, entity, traits: undefined, connection, codecs, clock }), entity, binding };
}

function channelOf(workspace: Workspace, { name, entity, binder }: Target): ResolvedBinding | undefined {
  const binding = entity ? undefined : workspace.config.bindings.get(name);
  if (!binding || binding.binder === (binder ?? binding.binder)) return binding;
  throw invalid(
    `The channel "${name}" belongs to the binder "${binding.binder}". Leave out --binder, or add --entity.`,
  );
}

function placeOf(workspace: Workspace, target: Target): Place {
  const { config, topology } = workspace;
  const channel = channelOf(workspace, target);
  const binder = channel?.binder ?? workspace.binder(target.binder).name;
  const own = topology.entities.filter((entity) => entity.binder === binder);
  const written = channel ? config.prefix + sendingBinding(config, channel.name).destinations[0] : target.name;
  const [, entity = written, subscription] = /^(.+)\/subscriptions\/([^/]+)$/i.exec(written) ?? [];
  if (subscription !== undefined && target.group !== undefined) throw invalid('Two subscriptions are named. Keep one.');
  const group = target.group ?? subscription;
  const fault = nameFault('queue', entity) ?? (group === undefined ? undefined : nameFault('subscription', group));
  if (fault) throw invalid(fault);

  const address = group === undefined ? { name: entity } : { name: group, topic: entity };
  const find = (sought: typeof address): DeclaredEntity | undefined =>
    own.find((each) => keyOf(binder, each) === keyOf(binder, sought));
  // `orders/billing` is how plans and lists show a subscription.
  const shown = target.entity ? undefined : own.find((each) => canonicalName(pathOf(each)) === canonicalName(entity));
  const declared = find(address) ?? (group === undefined ? shown : undefined);
  // Beside bindings, a stray name is more likely a slip, and without the prefix it may be another environment's entity.
  if (!declared && !target.entity && config.bindings.size > 0 && !find({ name: entity })) {
    const { message } = unknownChannel(config, printable(entity));
    throw new ServiceBusBinderError('UNKNOWN_CHANNEL', `${message} For an entity of that full name, add --entity.`);
  }
  return { binder, ...(declared ? { name: declared.name, topic: declared.topic } : address), declared };
}

/** What a bare name is in the namespace. A topic would pass for an empty queue. */
async function lookUp(workspace: Workspace, place: Place): Promise<Place> {
  const { binder, name } = place;
  if (await isTopic(workspace, binder, name)) throw needsGroup(name);
  const [, topic, subscription] = /^(.+)\/([^/]+)$/.exec(name) ?? [];
  if (topic === undefined || subscription === undefined) return place;
  const isSubscription =
    !(await isReadable(workspace, binder, { entity: name })) &&
    (await isReadable(workspace, binder, { entity: topic, subscription }));
  return isSubscription ? { ...place, name: subscription, topic } : place;
}

/** A binding with nothing but the module's defaults. */
function plainBinding({ log }: Workspace): ResolvedBinding {
  const config = { bindings: { plain: { entityType: 'queue' } } };
  return resolveConfig({ config, connection: 'local' }, log).bindings.get('plain') as ResolvedBinding;
}

function needsGroup(name: string): Error {
  return invalid(`"${name}" is a topic, whose messages are in its subscriptions. Name one with --group.`);
}

function invalid(message: string): Error {
  return new ServiceBusBinderError('INVALID_VALUE', message);
}
