import type { ServiceBusReceivedMessage } from '@azure/service-bus';
import { Codecs } from '../codec/codecs.js';
import type { MessagingConnection } from '../connection/messaging-connection.js';
import type { Consumer } from '../consumer/consumer.js';
import { subjectOf } from '../consumer/context.js';
import { Inlet } from '../consumer/inlet.js';
import { ServiceBusBinderError } from '../errors/errors.js';
import { Outbox } from '../producer/outbox.js';
import { declaredBinding } from '../runtime/blueprint.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Log } from '../telemetry/log.js';
import { type Clock, systemClock } from '../time/clock.js';
import type { ConsumerSource } from '../topology/routes.js';

const SEND_TIMEOUT = 30_000;

/** The queues and subscriptions that an operator looks into, and how to read what is there. */
export interface Site {
  /** The binding's name, or the entity's path. */
  readonly name: string;
  readonly connection: MessagingConnection;
  readonly sources: readonly ConsumerSource[];
  /** It is a binding with `consumer.subQueueType`. */
  readonly consumesDeadLetters: boolean;
  readonly codecs: Codecs;
  /** For messages that carry none. */
  readonly contentType: string;
  readonly subjectHeader: string | undefined;
  /** The binding's consumer, if it has handlers in this process. */
  readonly consumer: Consumer | undefined;
  readonly clock: Clock;
  readonly log: Log;
  readonly outboxTo: (queue: string) => Outbox;
}

/** A queue, or a topic with a subscription, by the names that they have in the namespace. */
export interface SiteAddress {
  readonly entity: string;
  readonly subscription?: string;
  /** The subscription's retry queue, if it is known to have one. */
  readonly retryQueue?: string;
}

/** The runtime need not have been provisioned, and needs no handlers. */
export function bindingSite(runtime: Runtime, name: string, log: Log): Site {
  const { config, codecs, clock, namespaces, provisioner, producers, consumers } = runtime;
  const binding = declaredBinding(config, name);
  let sources = provisioner.sourcesOf(name);
  if (sources.length === 0 && binding.entityType === 'topic') {
    const message = `The binding "${name}" only sends to a topic, which keeps no messages. Use a binding with a group.`;
    throw new ServiceBusBinderError('INVALID_OPERATION', message);
  }
  if (sources.length === 0) sources = binding.destinations.map((to) => sourceAt({ entity: config.prefix + to }, to));
  const consumer = consumers.get(name);
  return {
    name,
    connection: namespaces.connectionOf(binding.binder),
    sources,
    consumesDeadLetters: binding.consumer.subQueueType !== undefined,
    codecs,
    contentType: binding.contentType,
    subjectHeader: binding.consumer.subjectHeader,
    consumer: consumer?.parts.handlers.length ? consumer : undefined,
    clock,
    log,
    outboxTo: (queue) => producers.outboxTo(binding, queue),
  };
}

/** For an entity that no configuration describes. */
export function entitySite(connection: MessagingConnection, address: SiteAddress, log: Log): Site {
  return {
    name: [address.entity, address.subscription].filter(Boolean).join('/'),
    connection,
    sources: [sourceAt(address, address.entity)],
    consumesDeadLetters: false,
    codecs: new Codecs([]),
    contentType: 'application/json',
    subjectHeader: undefined,
    consumer: undefined,
    clock: systemClock,
    log,
    outboxTo: (queue) => new Outbox(connection, queue, undefined, SEND_TIMEOUT),
  };
}

/** Each source, followed by its retry queue; or the dead-letter queues of those. */
export function inletsOf({ connection, sources }: Site, subQueueType?: 'deadLetter'): Inlet[] {
  return sources.flatMap((source) => Inlet.allOf(connection, source, subQueueType));
}

export function subjectIn({ subjectHeader }: Site, message: ServiceBusReceivedMessage): string | undefined {
  return subjectOf(message, { subjectHeader });
}

function sourceAt({ entity, subscription, retryQueue }: SiteAddress, destination: string): ConsumerSource {
  return { destination, entity, subscription, retryQueue, isPrivate: false };
}
