import { randomBytes } from 'node:crypto';
import type { ResolvedBinding } from '../config/resolved.js';
import { nameFault } from '../entities/names.js';
import type { ConfigurationFault } from '../errors/errors.js';
import { Drafts, type Draft } from './drafts.js';
import { retryQueueName } from './retry-queue.js';
import type { ConsumerSource } from './routes.js';
import { rulesOf } from './rules.js';
import { labelOf, mayCreate, pathOf } from './topology.js';

export interface Declaration {
  readonly bindings: readonly ResolvedBinding[];
  readonly prefix: string;
  readonly handledChannels: ReadonlySet<string>;
  readonly privateSubscriptions: boolean;
}

/** Turns bindings into the entities that they need, and the places that their consumers receive from. */
export function declare(
  declaration: Declaration,
  faults: ConfigurationFault[],
): { drafts: Draft[]; sources: Map<string, ConsumerSource[]> } {
  const drafts = new Drafts(faults);
  const declarer = new Declarer(declaration, drafts);
  const sources = new Map(declaration.bindings.map((binding) => [binding.name, declarer.declare(binding)]));
  for (const binding of declaration.bindings) {
    if (binding.consumer.subQueueType) sources.get(binding.name)?.push(...declarer.retryQueuesOf(binding));
  }
  return { drafts: drafts.all(), sources };
}

class Declarer {
  constructor(
    private readonly declaration: Declaration,
    private readonly drafts: Drafts,
  ) {}

  declare(binding: ResolvedBinding): ConsumerSource[] {
    const consumes = binding.declaresConsumer || this.isHandled(binding);
    return binding.destinations.flatMap((destination) => {
      const entity = this.drafts.use(binding, { kind: binding.entityType, name: destination }, 'bound', binding.entity);
      if (entity.kind === 'queue' && binding.producer.sessionKey) this.requireSessions(entity, binding);
      for (const [name, options] of binding.producer.requiredGroups) {
        this.drafts.use(binding, { kind: 'subscription', name, topic: entity.name }, 'required', options);
      }
      if (!consumes) return [];
      const route = entity.kind === 'queue' ? this.consumeQueue(binding, entity) : this.consumeTopic(binding, entity);
      return route ? [{ destination, entity: this.prefixed(entity), ...route }] : [];
    });
  }

  /** A group's redelivered messages end in the dead-letter queue of its retry queue, so that is read as well. */
  retryQueuesOf({ binder, group, destinations }: ResolvedBinding): ConsumerSource[] {
    return destinations.flatMap((destination) => {
      const queue = group === undefined ? undefined : this.drafts.find(binder, retryQueueName(destination, group));
      if (!queue?.retries) return [];
      return [
        { destination, entity: this.prefixed(queue), subscription: undefined, isPrivate: false, retryQueue: undefined },
      ];
    });
  }

  private consumeQueue(binding: ResolvedBinding, queue: Draft): Route {
    this.receive(binding, queue);
    const retryQueue = redelivers(binding) ? this.prefixed(queue) : undefined;
    return { subscription: undefined, isPrivate: false, retryQueue };
  }

  private consumeTopic(binding: ResolvedBinding, topic: Draft): Route | undefined {
    const { group, consumer } = binding;
    if (group === undefined && !this.allowsPrivate(binding)) return undefined;
    const isPrivate = group === undefined;
    const subscription = this.drafts.use(
      binding,
      { kind: 'subscription', name: group ?? privateName(binding.name), topic: topic.name },
      isPrivate ? 'private' : 'bound',
      consumer.subscription,
    );
    this.receive(binding, subscription);
    if (!consumer.subQueueType) this.drafts.filter(subscription, binding.name, rulesOf(consumer));
    const retryQueue = redelivers(binding) ? this.retryQueue(binding, topic, subscription) : undefined;
    return { subscription: subscription.name, isPrivate, retryQueue };
  }

  private allowsPrivate(binding: ResolvedBinding): boolean {
    const fault = (message: string): false => {
      this.drafts.fault(`bindings.${binding.name}.group`, message);
      return false;
    };
    if (redelivers(binding))
      return fault('Redelivery on a topic uses the retry queue of a group. Name one, or set consumer.redelivery: [].');
    if (!this.declaration.privateSubscriptions) return false;
    return (
      mayCreate(binding.provisioningMode) ||
      fault(
        `A topic consumer with no group creates a subscription of its own, which provisioning.mode "${binding.provisioningMode}" forbids. Name a group, or use the mode "create".`,
      )
    );
  }

  private retryQueue(binding: ResolvedBinding, topic: Draft, subscription: Draft): string {
    const path = `bindings.${binding.name}.consumer.redelivery`;
    const name = retryQueueName(topic.name, subscription.name);
    const queue = this.drafts.use(binding, { kind: 'queue', name }, 'retry', {});
    const tooLong = nameFault('queue', this.prefixed(queue));
    if (tooLong) this.drafts.fault(path, `The retry queue <topic>.<group>.retry needs a shorter name. ${tooLong}`);
    const other = (queue.retries ??= { topic, subscription }).subscription;
    if (other !== subscription) {
      this.drafts.fault(
        path,
        `The groups "${pathOf(subscription)}" and "${pathOf(other)}" would share the retry ${labelOf(queue)}. Rename one.`,
      );
    }
    return this.prefixed(queue);
  }

  private receive(binding: ResolvedBinding, entity: Draft): void {
    if (binding.consumer.subQueueType) return;
    if (binding.consumer.sessions) this.requireSessions(entity, binding);
    if (!this.isHandled(binding)) return;
    entity.handledBy = binding.name;
    if (!binding.consumer.sessions) entity.plainFor = binding.name;
  }

  private requireSessions(entity: Draft, { name }: ResolvedBinding): void {
    entity.sessionsFor = name;
    this.drafts.set(entity, name, { requiresSession: true });
  }

  private isHandled({ name }: ResolvedBinding): boolean {
    return this.declaration.handledChannels.has(name);
  }

  private prefixed({ name }: Draft): string {
    return this.declaration.prefix + name;
  }
}

type Route = Omit<ConsumerSource, 'destination' | 'entity'>;

function redelivers({ consumer }: ResolvedBinding): boolean {
  return consumer.redelivery.length > 0;
}

function privateName(channel: string): string {
  return `private-${channel.replaceAll(/[^\w.-]/g, '-').slice(0, 24)}-${randomBytes(8).toString('hex')}`;
}
