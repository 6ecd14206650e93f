/** One place that a binding's consumer receives from. Names carry the prefix, except `destination`. */
export interface ConsumerSource {
  /** The name as configured. */
  readonly destination: string;
  /** The queue or topic. */
  readonly entity: string;
  readonly subscription: string | undefined;
  /** The subscription belongs to this process alone. */
  readonly isPrivate: boolean;
  /** Where delayed copies go: the queue itself, or the group's retry queue. Absent without `redelivery`. */
  readonly retryQueue: string | undefined;
}

/** What provisioning learned of a queue or topic that bears on how its messages may be batched. */
export interface EntityTraits {
  readonly partitioned: boolean;
  readonly duplicateDetection: boolean;
}
