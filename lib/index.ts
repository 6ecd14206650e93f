export type { Codec } from './codec/codecs.js';
export type { HeaderValue, MessageHeaders } from './codec/headers.js';
export { readConfigFile } from './config/file.js';
export type {
  BatchOptions,
  BinderOptions,
  BindingOptions,
  CircuitBreakerOptions,
  ConsumerOptions,
  ProducerOptions,
  ProvisioningOptions,
  QueueOptions,
  ResourceManagerOptions,
  RetryOptions,
  RuleOptions,
  ServiceBusBinderOptions,
  SessionOptions,
  SubscriptionOptions,
  TopicOptions,
} from './config/options.js';
export type { ProvisioningMode } from './config/resolved.js';
export type {
  ClientCustomizerContext,
  CustomizableClientOptions,
  ServiceBusClientCustomizer,
} from './connection/namespace-clients.js';
export type { BindingState } from './consumer/consumer.js';
export type { MessageContext, MessageFailure } from './consumer/handler.js';
export { NonRetryableError, RetryLaterError } from './consumer/handler-errors.js';
export type { SourceContext } from './consumer/source.js';
export type { BindingCounts } from './consumer/tally.js';
export type { QueueDefinition, SubscriptionDefinition, TopicDefinition } from './entities/definitions.js';
export { ConfigurationError, ServiceBusBinderError } from './errors/errors.js';
export type { ConfigurationFault, ServiceBusBinderErrorCode } from './errors/errors.js';
export {
  ClientCustomizer,
  QueueCustomizer,
  SubscriptionCustomizer,
  TopicCustomizer,
} from './module/customizer.decorators.js';
export { ChannelErrorHandler, ChannelHandler } from './module/handler.decorators.js';
export type { ChannelHandlerOptions, PayloadOf, SourceHandlerOptions } from './module/handler.decorators.js';
export { SERVICE_BUS_CONTEXT } from './module/invocation.js';
export { InjectChannel, MessageCtx, MessageHeader, MessagePayload } from './module/parameter.decorators.js';
export { ServiceBusBinderModule } from './module/service-bus-binder.module.js';
export type {
  ServiceBusBinderAsyncOptions,
  ServiceBusBinderOptionsFactory,
} from './module/service-bus-binder.module.js';
export { getChannelToken } from './module/tokens.js';
export { BindingsService } from './operations/bindings.service.js';
export type { BindingStatus, PollOptions } from './operations/bindings.service.js';
export type { BrowsedMessage, BrowseOptions } from './operations/browse.js';
export { ChannelBridge } from './operations/channel-bridge.js';
export type { DeadLetterFilter } from './operations/dead-letter-filter.js';
export { DeadLetterService } from './operations/dead-letter.service.js';
export type { DeadLetter, DeadLetterCounts, PurgeResult, ReplayResult } from './operations/dead-letters.js';
export { ProvisioningService } from './operations/provisioning.service.js';
export type { DeadLetterJobOptions, DeadLetterProgress } from './operations/sweep/job.js';
export type { Channel, MessageOptions, ScheduledMessage, SendAllOptions, SendOptions } from './producer/channel.js';
export { outbound } from './producer/outbound.js';
export type { Outbound } from './producer/outbound.js';
export { SendAllError, SendError } from './producer/send-errors.js';
export type { UnconfirmedItem } from './producer/send-errors.js';
export { ProvisioningError } from './provisioning/provisioning-error.js';
export type { ProvisioningChange, ProvisioningDifference, ProvisioningPlan } from './topology/changes.js';
export type {
  CustomizerContext,
  CustomizerOptions,
  ServiceBusQueueCustomizer,
  ServiceBusSubscriptionCustomizer,
  ServiceBusTopicCustomizer,
} from './topology/customizers.js';
export type { Duration } from './units/duration.js';
