import { Injectable } from '@nestjs/common';
import { SCOPE_OPTIONS_METADATA } from '@nestjs/common/constants.js';
import type { CustomizerOptions } from '../topology/customizers.js';
import { addCustomizer, type CustomizerMetadata } from './metadata.js';

/** Marks a provider that implements `ServiceBusTopicCustomizer`. */
export function TopicCustomizer(options: CustomizerOptions = {}): ClassDecorator {
  return customizer({ kind: 'topic', options });
}

/** Marks a provider that implements `ServiceBusQueueCustomizer`. */
export function QueueCustomizer(options: CustomizerOptions = {}): ClassDecorator {
  return customizer({ kind: 'queue', options });
}

/** Marks a provider that implements `ServiceBusSubscriptionCustomizer`. */
export function SubscriptionCustomizer(options: CustomizerOptions = {}): ClassDecorator {
  return customizer({ kind: 'subscription', options });
}

/** Marks a provider that implements `ServiceBusClientCustomizer`. */
export function ClientCustomizer(options: Pick<CustomizerOptions, 'order'> = {}): ClassDecorator {
  return customizer({ kind: 'client', options });
}

function customizer(metadata: CustomizerMetadata): ClassDecorator {
  return (type) => {
    if (!Reflect.hasOwnMetadata(SCOPE_OPTIONS_METADATA, type)) Injectable()(type);
    addCustomizer(type, metadata);
  };
}
