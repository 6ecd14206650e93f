import type { ServiceBusReceivedMessage, ServiceBusReceiver } from '@azure/service-bus';
import { sdkError } from '../connection/messaging-errors.js';

/**
 * Uses `subscribe()` only to keep `credit` messages coming. The SDK asks for one more each time `processMessage`
 * resolves, so whoever holds a message's `returnCredit` decides when that is.
 */
export function pump(
  receiver: ServiceBusReceiver,
  credit: number,
  onMessage: (message: ServiceBusReceivedMessage, returnCredit: () => void) => void,
  onError: (error: Error) => void,
  abortSignal?: AbortSignal,
): { close(): Promise<void> } {
  return receiver.subscribe(
    {
      processMessage: (message) => new Promise((resolve) => onMessage(message, resolve)),
      processError: async ({ error }) => onError(sdkError(error)),
    },
    { autoCompleteMessages: false, maxConcurrentCalls: credit, abortSignal },
  );
}
