import { copyOf } from '../../consumer/lineage.js';
import type { Outbox } from '../../producer/outbox.js';
import { SendError } from '../../producer/send-errors.js';
import type { Treatment } from './sweep.js';

const NO_HISTORY = { attempts: 0, redeliveries: 0 };

/** Sends a copy of each dead letter. The copy's id is the same if this is repeated after a crash. */
export function resend(outbox: Outbox): Treatment {
  const ended = new AbortController();
  return {
    keepsSessionOrder: true,
    ended: ended.signal,
    async apply({ message, link }, _stop, sessionBroken) {
      try {
        await outbox.send(copyOf(message, link.inlet.idempotencyKeyOf(message, false), NO_HISTORY), sessionBroken);
      } catch (error) {
        if (error instanceof SendError && (error.mayPassLater || error.code === 'SHUTTING_DOWN')) ended.abort(error);
        throw error;
      }
    },
  };
}
