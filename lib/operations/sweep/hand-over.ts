import type { ServiceBusSessionReceiver } from '@azure/service-bus';
import { shuttingDown } from '../../connection/messaging-connection.js';
import type { Consumer } from '../../consumer/consumer.js';
import { subjectOf } from '../../consumer/context.js';
import { Delivery, type Link } from '../../consumer/delivery.js';
import { Inlet } from '../../consumer/inlet.js';
import { decodePayload, validatePayload } from '../../consumer/payload.js';
import { noHandlerFor } from '../../consumer/processor.js';
import { onAbort } from '../../time/abort.js';
import { SessionTurns } from './session-turns.js';
import type { Treatment } from './sweep.js';

/** Enough to keep the slots busy, and few enough that live messages still get their turn. */
const WAITING_PER_SLOT = 4;

/** Gives each dead letter to the binding's handler, once, within the binding's concurrency and rate. */
export function handOver(consumer: Consumer, deadLetters: Inlet): Treatment {
  const { engine } = consumer;
  const { sessions, concurrency } = engine.settings;
  const turns = sessions && new SessionTurns(new Inlet(deadLetters.connection, deadLetters.source), engine.locks);
  return {
    keepsSessionOrder: sessions !== undefined,
    window: concurrency * WAITING_PER_SLOT,
    ended: engine.stopping,
    apply(delivery, stop, sessionBroken) {
      const { sessionId } = delivery.message;
      const call = (session?: ServiceBusSessionReceiver): Promise<void> =>
        callHandler(consumer, session ? inSession(delivery, session) : delivery, stop);
      const handled = turns && sessionId !== undefined ? turns.take(sessionId, call, stop, sessionBroken) : call();
      // So that a shutdown waits for it as for any other message, and no longer.
      engine.inHand.track(handled.catch(() => {}));
      return new Promise((resolve, reject) => {
        const stopListening = onAbort(engine.halted, () => reject(shuttingDown()));
        void handled.then(resolve, reject).finally(stopListening);
      });
    },
  };
}

async function callHandler({ engine, processor }: Consumer, delivery: Delivery, stop: AbortSignal): Promise<void> {
  const { gate, calls, settings, parts } = engine;
  const { message, lease } = delivery;
  delete message.applicationProperties?.DeadLetterReason;
  delete message.applicationProperties?.DeadLetterErrorDescription;
  const handler = processor.route(delivery);
  if (!handler && settings.unhandled === 'ignore') return;
  if (!handler) throw noHandlerFor(subjectOf(message, settings));

  const ticket = await gate.enter(1);
  if (ticket === undefined) throw shuttingDown();
  try {
    let payload: unknown;
    try {
      stop.throwIfAborted();
      payload = decodePayload(parts.codecs, message, parts.binding.contentType);
      if (handler.schema) payload = await validatePayload(handler.schema, payload);
      if (lease.lost) throw lease.lost;
    } catch (error) {
      gate.leave();
      throw error;
    }
    const failure = await calls.make(handler, [delivery], [payload], 1);
    if (failure) throw failure;
  } finally {
    // Dead letters are known to be difficult, and say little about an outage.
    gate.record(ticket, 'neither');
  }
}

/** The same message under the same lock, for a handler that may ask for its session's state. */
function inSession({ message, link, lease, returnCredit }: Delivery, session: ServiceBusSessionReceiver): Delivery {
  const view = Object.create(link, { session: { value: session }, leaseFor: { value: () => lease } }) as Link;
  return new Delivery(message, view, returnCredit);
}
