import {
  QueueCustomizer,
  type QueueDefinition,
  type ServiceBusQueueCustomizer,
  type ServiceBusTopicCustomizer,
  TopicCustomizer,
  type TopicDefinition,
} from 'nestjs-service-bus-binder';

/** An order that is placed twice within ten minutes is taken once. */
@TopicCustomizer({ match: 'orders' })
export class DeduplicateOrders implements ServiceBusTopicCustomizer {
  customize(definition: TopicDefinition): void {
    definition.requiresDuplicateDetection = true;
    definition.duplicateDetectionHistoryTimeWindow = '10m';
  }
}

/** An order that is billed again adds no second invoice, and one that nobody reads is kept as a dead letter. */
@QueueCustomizer({ match: 'invoices' })
export class ProtectInvoices implements ServiceBusQueueCustomizer {
  customize(definition: QueueDefinition): void {
    definition.requiresDuplicateDetection = true;
    definition.deadLetteringOnMessageExpiration = true;
  }
}
