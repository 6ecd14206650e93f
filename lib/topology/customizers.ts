import type {
  Definition,
  EntityKind,
  QueueDefinition,
  SubscriptionDefinition,
  TopicDefinition,
} from '../entities/definitions.js';

/** Which entity a customizer is looking at. Names are without `prefix`. */
export interface CustomizerContext {
  /** The name of the queue, topic or subscription. */
  readonly name: string;
  /** For a subscription, the name of its topic. */
  readonly topic?: string;
  /** The channels that use the entity. */
  readonly bindings: readonly string[];
  /** The binder whose namespace holds the entity. */
  readonly binder: string;
}

/** Which entities a customizer sees, and when. */
export interface CustomizerOptions {
  /**
   * A name without `prefix`, in any letter case, or a pattern. A subscription answers to its own name and to
   * `topic/subscription`. Absent: every entity of the kind.
   */
  readonly match?: string | RegExp;
  /** Lower runs first, so higher has the last word. Default 0. */
  readonly order?: number;
}

/** A provider marked with `@TopicCustomizer()`. */
export interface ServiceBusTopicCustomizer {
  /** Changes `definition` in place. It reads ISO durations, and may write any form that configuration takes. */
  customize(definition: TopicDefinition, context: CustomizerContext): void | Promise<void>;
}

/** A provider marked with `@QueueCustomizer()`. */
export interface ServiceBusQueueCustomizer {
  /** Changes `definition` in place. It reads ISO durations, and may write any form that configuration takes. */
  customize(definition: QueueDefinition, context: CustomizerContext): void | Promise<void>;
}

/** A provider marked with `@SubscriptionCustomizer()`. */
export interface ServiceBusSubscriptionCustomizer {
  /** Changes `definition` in place. It reads ISO durations, and may write any form that configuration takes. */
  customize(definition: SubscriptionDefinition, context: CustomizerContext): void | Promise<void>;
}

/** A customizer as discovery describes it. */
export interface EntityCustomizer {
  readonly kind: EntityKind;
  /** The provider's name, for errors. */
  readonly name: string;
  readonly options: CustomizerOptions;
  customize(definition: Definition, context: CustomizerContext): void | Promise<void>;
}
