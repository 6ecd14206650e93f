import type { Consumer } from '../consumer/consumer.js';
import type { Inlet } from '../consumer/inlet.js';
import type { LocalServiceBus } from '../local/index.js';
import type { Runtime } from '../runtime/runtime.js';
import { brokerPathOf, type Brokers } from './brokers.js';

/** Something that will go on without time passing, or that keeps it from doing so. */
export interface Pending {
  /** `handler`: the user's code is running. `stuck`: it needs time to pass, or a fault to end. */
  readonly kind: 'handler' | 'traffic' | 'stuck';
  readonly what: string;
}

/** Holds what the module has in hand against what its brokers hold. Nothing means idle. */
export function pendingWork(runtime: Runtime, brokers: Brokers): Pending[] {
  const pending: Pending[] = [];
  const note = (kind: Pending['kind'], count: number, what: string): void => {
    if (count > 0) pending.push({ kind, what: `${count} ${what}` });
  };

  note('traffic', runtime.producers.unconfirmed, 'sends that the broker has not confirmed');
  for (const { pendingCalls } of runtime.namespaces.connections.values()) {
    note('traffic', pendingCalls, 'requests that the broker has not answered');
  }
  for (const source of runtime.sources) note('handler', source.calls.count, 'calls of a source');

  let inHand = 0;
  const locked = new Map<string, number>();
  for (const [name, consumer] of runtime.consumers) {
    const { engine, trouble, parts } = consumer;
    const bus = brokers.of(parts.binding.binder) as LocalServiceBus;
    const handlers = parts.handlers.map((handler) => handler.name).join(', ');
    inHand += engine.inHand.count;
    note('handler', engine.gate.running, `calls on "${name}" (${handlers})`);
    note('handler', engine.aftermath.announcements.count, `dead letters of "${name}" being moved or announced`);
    if (engine.gate.running === 0 && engine.waits.nextDue() === Infinity) {
      note('traffic', engine.inHand.count, `messages of "${name}" being settled`);
    }
    for (const inlet of consumer.inlets) {
      const counts = countsOf(bus, inlet);
      locked.set(`${parts.binding.binder}/${inlet.path}`, counts.locked);
      if (trouble)
        note('stuck', counts.active, `messages in ${inlet.path}, where "${name}" fails with: ${trouble.message}`);
      else if (counts.active > 0 && wantsAny(consumer, inlet, bus))
        note('traffic', counts.active, `messages in ${inlet.path}`);
    }
  }
  const elsewhere = [...locked.values()].reduce((sum, count) => sum + count, 0) - inHand;
  note('stuck', elsewhere, 'messages that are on their way, or locked by another receiver until their locks run out');
  return pending;
}

/** How long until a held message's wait is over. */
export function untilNextWait({ consumers, clock }: Runtime): number {
  return Math.min(...[...consumers.values()].map(({ engine }) => engine.waits.nextDue())) - clock.now();
}

function countsOf(bus: LocalServiceBus, inlet: Inlet): { active: number; locked: number } {
  try {
    const counts = bus.counts(brokerPathOf(inlet));
    return inlet.address.subQueueType ? counts.deadLetterQueue : counts;
  } catch {
    // The test has deleted the entity.
    return { active: 0, locked: 0 };
  }
}

function wantsAny(consumer: Consumer, inlet: Inlet, bus: LocalServiceBus): boolean {
  if (!consumer.engine.settings.sessions) return consumer.wants(inlet, undefined);
  const ready = bus.messages(brokerPathOf(inlet)).filter(({ state }) => state === 'active');
  return [...new Set(ready.map(({ sessionId }) => sessionId))].some((id) => consumer.wants(inlet, id));
}
