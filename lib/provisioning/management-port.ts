import type { Definition, EntityKind, RuleDefinition } from '../entities/definitions.js';
import type { ManagementApi, Tier } from '../entities/properties.js';
import type { EntityAddress, Rules } from '../topology/topology.js';

/** The most that the service puts in one page. */
export const PAGE_SIZE = 100;

/** A queue, a topic or a subscription, as the service spells its name. */
export type NamedDefinition = readonly [name: string, definition: Definition];

/**
 * What provisioning needs of a management API. A method sends one request at a time, does not retry, and may safely be
 * called again after a failure.
 */
export interface ManagementPort {
  readonly api: ManagementApi;
  /** Whether a subscription and its first rule come into being together. If not, `$Default` may also go unlisted. */
  readonly createsWithRule: boolean;

  tier(signal: AbortSignal): Promise<Tier | undefined>;
  /** `undefined` where there is no entity of that name and kind. */
  get(address: EntityAddress, signal: AbortSignal): Promise<Definition | undefined>;
  /** One page of the queues, the topics or a topic's subscriptions. */
  list(kind: EntityKind, topic: string | undefined, next: string | undefined, signal: AbortSignal): Promise<Page>;
  /** Leaves an entity that exists as it is. */
  create(
    address: EntityAddress,
    definition: Definition,
    firstRule: readonly [string, RuleDefinition] | undefined,
    signal: AbortSignal,
  ): Promise<{ created: boolean; definition: Definition }>;
  /** Reads the entity afresh, and replaces it with what `merge` makes of it. */
  update(address: EntityAddress, merge: (current: Definition) => Definition, signal: AbortSignal): Promise<void>;
  /** Only for a private subscription. */
  deleteSubscription(address: EntityAddress, signal: AbortSignal): Promise<void>;

  rules(address: EntityAddress, signal: AbortSignal): Promise<Rules>;
  /** Creates the rule, or replaces the one of that name. */
  putRule(address: EntityAddress, name: string, rule: RuleDefinition, signal: AbortSignal): Promise<void>;
  deleteRule(address: EntityAddress, name: string, signal: AbortSignal): Promise<void>;
}

export interface Page {
  readonly entities: readonly NamedDefinition[];
  /** Asks for the following page. Absent on the last. */
  readonly next: string | undefined;
}
