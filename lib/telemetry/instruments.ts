import { type Counter, createNoopMeter, type Histogram, type MeterProvider, metrics } from '@opentelemetry/api';

export const INSTRUMENTATION_SCOPE = 'nestjs-service-bus-binder';

const COUNTERS = {
  sent: ['messaging.client.sent.messages', '{message}', 'Messages that a producer tried to send.'],
  received: ['messaging.client.consumed.messages', '{message}', 'Messages delivered to the application.'],
  completed: ['service_bus_binder.completed', '{message}', 'Messages that the broker confirmed as completed.'],
  retried: ['service_bus_binder.retries', '{retry}', 'Failures that are tried again in this process.'],
  redelivered: ['service_bus_binder.redeliveries', '{message}', 'Copies scheduled for a later delivery.'],
  deadLettered: ['service_bus_binder.dead_letters', '{message}', 'Messages moved to the dead-letter queue.'],
  abandoned: ['service_bus_binder.abandoned', '{message}', 'Messages handed back to the broker.'],
  locksLost: ['service_bus_binder.lost_locks', '{lock}', 'Message and session locks lost before settlement.'],
  reconnects: ['service_bus_binder.reconnects', '{reconnect}', 'Times that a consumer opened its links again.'],
} as const;

export type CounterName = keyof typeof COUNTERS;

export interface Instruments {
  readonly counters: Readonly<Record<CounterName, Counter>>;
  readonly operationDuration: Histogram;
  readonly processDuration: Histogram;
}

const SECONDS = {
  unit: 's',
  advice: { explicitBucketBoundaries: [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10] },
};

let provider: MeterProvider | undefined;
let instruments: Instruments | undefined;

/** Absent while no SDK is registered. The metrics API has no proxy, so one that is registered late is looked for here. */
export function currentInstruments(): Instruments | undefined {
  const current = metrics.getMeterProvider();
  if (current !== provider) {
    provider = current;
    instruments = createInstruments(current);
  }
  return instruments;
}

function createInstruments(meterProvider: MeterProvider): Instruments | undefined {
  const meter = meterProvider.getMeter(INSTRUMENTATION_SCOPE);
  if (meter === createNoopMeter()) return undefined;
  const counters = Object.entries(COUNTERS).map(([key, [name, unit, description]]) => [
    key,
    meter.createCounter(name, { unit, description }),
  ]);
  return {
    counters: Object.fromEntries(counters) as Record<CounterName, Counter>,
    operationDuration: meter.createHistogram('messaging.client.operation.duration', SECONDS),
    processDuration: meter.createHistogram('messaging.process.duration', SECONDS),
  };
}
