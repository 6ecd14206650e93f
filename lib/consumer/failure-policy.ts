import type { ResolvedConsumer } from '../config/resolved.js';
import { jittered } from '../time/waiting.js';
import { isNonRetryable, requestedDelay } from './handler-errors.js';

export type NextStep = { readonly step: 'retry' | 'redeliver'; readonly delay: number } | { readonly step: 'giveUp' };

/** What follows a message's `failures`th failure in this delivery, after so many `redeliveries`. */
export function nextStep(settings: ResolvedConsumer, error: Error, failures: number, redeliveries: number): NextStep {
  if (isNonRetryable(error)) return { step: 'giveUp' };
  const { attempts, delay, multiplier, maxDelay } = settings.retry;
  const requested = requestedDelay(error);
  const redelivery = settings.redelivery[redeliveries];

  // A long wait is better spent in the broker than under a lock, where that is possible.
  const belongsInBroker = redelivery !== undefined && requested !== undefined && requested > maxDelay;
  if ((failures < attempts && !belongsInBroker) || settings.sessions?.onFailure === 'block') {
    const backOff = delay === 0 ? 0 : Math.min(delay * multiplier ** (failures - 1), maxDelay);
    return { step: 'retry', delay: requested ?? jittered(failures < attempts ? backOff : maxDelay) };
  }
  return redelivery === undefined ? { step: 'giveUp' } : { step: 'redeliver', delay: requested ?? redelivery };
}
