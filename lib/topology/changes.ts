import type { EntityKind } from '../entities/definitions.js';

/** One property or rule that is not as declared. */
export interface ProvisioningDifference {
  /** A property's name, `entityType`, or `rules.<stored name>`. */
  readonly property: string;
  /** Durations are ISO 8601. `undefined` for a rule that should go. */
  readonly declared: unknown;
  /** `undefined` where the service has none. */
  readonly actual: unknown;
}

/** One entity that is missing or differs from what is declared. */
export interface ProvisioningChange {
  /** `conflict`: no mode can bring it in step, and `reason` says why. */
  readonly action: 'create' | 'update' | 'conflict';
  readonly kind: EntityKind;
  /** With the prefix; `topic/subscription` for a subscription. */
  readonly name: string;
  readonly binder: string;
  /** For `create`, all that is declared. */
  readonly differences: readonly ProvisioningDifference[];
  readonly reason?: string;
}

/** How the namespaces differ from what is declared. There are no changes when all is in step. */
export interface ProvisioningPlan {
  readonly changes: readonly ProvisioningChange[];
}
