export type { RefusalReason } from './core/descriptions/refusal.js';
export type { Tier } from './core/descriptions/tiers.js';
export type { AccessRight } from './core/descriptions/types.js';
export type { Fault, Faults, FaultScope, Operation, RefusalOptions } from './core/faults.js';
export { LocalServiceBus } from './local-service-bus.js';
export type { CredentialOptions, LocalResourceManager, LocalServiceBusOptions, TlsOptions } from './options.js';
export type { AcceptedMessage, BrokerStats, EntityCounts, HeldMessage, LocalMessage } from './views.js';
