import type { ServiceBusBinderOptions } from 'nestjs-service-bus-binder';

export const ATTEMPTS = 3;
const SESSIONS_AT_ONCE = 40;
const SESSION_LENGTH = 50;

export interface Job {
  readonly id: number;
  readonly session: string;
}

export function jobOf(id: number): Job {
  return { id, session: `${Math.floor(id / (SESSIONS_AT_ONCE * SESSION_LENGTH))}-${id % SESSIONS_AT_ONCE}` };
}

/** Neither queue detects duplicates, so every one shows. Short locks and waits keep the run short. */
export function optionsFor(connectionString: string, sessions: boolean): ServiceBusBinderOptions {
  const consumer = { lockDuration: '5s', retry: { attempts: ATTEMPTS, delay: '5ms' }, sessions };
  return {
    connectionString,
    bindings: {
      jobs: { entityType: 'queue', consumer, producer: sessions ? { sessionKey: 'session' } : {} },
      results: { entityType: 'queue' },
    },
  };
}
