import type { ProvisioningMode } from '../config/resolved.js';
import type { Definition, EntityKind, RuleDefinition } from '../entities/definitions.js';
import { canonicalName } from '../entities/names.js';
import type { ConsumerSource } from './routes.js';

/** A subscription's rules, by the names that the service keeps. */
export type Rules = ReadonlyMap<string, RuleDefinition>;

/** An entity within its namespace. Names carry the prefix. */
export interface EntityAddress {
  readonly kind: EntityKind;
  readonly name: string;
  /** For a subscription, its topic. */
  readonly topic?: string;
}

/**
 * Why an entity is there: a binding names it; only `requiredGroups` names it, so it is never compared or changed; it is
 * one process's own subscription; or it is a group's retry queue.
 */
export type EntityRole = 'bound' | 'required' | 'private' | 'retry';

/** An entity as the configuration and the customizers want it. */
export interface DeclaredEntity extends EntityAddress {
  readonly binder: string;
  readonly role: EntityRole;
  readonly mode: ProvisioningMode;
  readonly bindings: readonly string[];
  /** Only what was set. Forwarding targets carry the prefix. */
  readonly definition: Definition;
  /** Empty where no filter is declared. */
  readonly rules: Rules;
  /** A consumer of the subscription is declared. Producers and readers of dead letters have no say in its rules. */
  readonly ownsRules: boolean;
  /** A handler receives from it without sessions. */
  readonly receivedWithoutSessions: boolean;
  /** For a retry queue, the subscription whose messages it holds. */
  readonly retries?: EntityAddress;
}

/** An entity as the service has it. Its kind may differ from the declared one. */
export interface ActualEntity {
  readonly kind: EntityKind;
  readonly definition: Definition;
  /** Absent where they were not read. */
  readonly rules?: Rules;
}

export interface Topology {
  readonly entities: readonly DeclaredEntity[];
  /** Where each channel's consumer receives from. */
  readonly sources: ReadonlyMap<string, readonly ConsumerSource[]>;
}

/** Equal for one entity however it is spelled. Queues and topics share their names. */
export function keyOf(binder: string, { name, topic }: Pick<EntityAddress, 'name' | 'topic'>): string {
  return `${binder} ${topic === undefined ? '' : canonicalName(topic)} ${canonicalName(name)}`;
}

/** `orders`, or `orders/billing` for a subscription. */
export function pathOf({ name, topic }: Pick<EntityAddress, 'name' | 'topic'>): string {
  return topic === undefined ? name : `${topic}/${name}`;
}

/** Such as `topic "orders"`. */
export function labelOf(address: EntityAddress): string {
  return `${address.kind} "${pathOf(address)}"`;
}

export function mayCreate(mode: ProvisioningMode): boolean {
  return mode === 'create' || mode === 'update';
}
