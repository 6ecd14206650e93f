/** The elements of each description, in the order in which the service reads and writes them. */
export const ELEMENT_ORDER = {
  queue: words(`
    LockDuration MaxSizeInMegabytes RequiresDuplicateDetection RequiresSession DefaultMessageTimeToLive
    DeadLetteringOnMessageExpiration DuplicateDetectionHistoryTimeWindow MaxDeliveryCount EnableBatchedOperations
    SizeInBytes MessageCount IsAnonymousAccessible AuthorizationRules Status ForwardTo CreatedAt UpdatedAt AccessedAt
    UserMetadata SupportOrdering CountDetails AutoDeleteOnIdle EnablePartitioning ForwardDeadLetteredMessagesTo
    EntityAvailabilityStatus EnableExpress MaxMessageSizeInKilobytes`),
  topic: words(`
    DefaultMessageTimeToLive MaxSizeInMegabytes RequiresDuplicateDetection DuplicateDetectionHistoryTimeWindow
    EnableBatchedOperations SizeInBytes FilteringMessagesBeforePublishing IsAnonymousAccessible AuthorizationRules
    Status CreatedAt UpdatedAt AccessedAt UserMetadata SupportOrdering CountDetails SubscriptionCount AutoDeleteOnIdle
    EnablePartitioning EntityAvailabilityStatus EnableSubscriptionPartitioning EnableExpress MaxMessageSizeInKilobytes`),
  subscription: words(`
    LockDuration RequiresSession DefaultMessageTimeToLive DeadLetteringOnMessageExpiration
    DeadLetteringOnFilterEvaluationExceptions DefaultRuleDescription MessageCount MaxDeliveryCount
    EnableBatchedOperations Status ForwardTo CreatedAt UpdatedAt AccessedAt UserMetadata CountDetails
    ForwardDeadLetteredMessagesTo AutoDeleteOnIdle EntityAvailabilityStatus`),
};

function words(text: string): readonly string[] {
  return text.trim().split(/\s+/);
}
