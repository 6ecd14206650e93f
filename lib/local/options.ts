import { ServiceBusBinderError } from '../errors/errors.js';
import type { Duration } from '../units/duration.js';
import type { Tier } from './core/descriptions/tiers.js';
import type { AccessRight } from './core/descriptions/types.js';
import type { LocksAfterClose } from './core/entity.js';
import type { ArmDefaultRule, ArmOmittedProperties } from './http/exchange.js';
import type { Certificate } from './ports.js';

/** How to start a `LocalServiceBus`. */
export interface LocalServiceBusOptions {
  /** The port for AMQP and HTTP in the clear. By default any free one. */
  readonly port?: number;
  /** The address to listen on: `127.0.0.1` by default. The keys are public, so any other exposes the broker. */
  readonly host?: string;
  /** `Standard` by default. */
  readonly tier?: Tier;
  /** Also listens with TLS, for clients that insist on it. */
  readonly tls?: TlsOptions;
  /** How many milliseconds the broker's time is ahead of this machine's, or behind it if negative. */
  readonly clockOffset?: number;
  /**
   * When a receiver closes, its message locks are `kept` until they run out (the default), or `released` at once.
   * Azure is reported to do both.
   */
  readonly locksAfterClose?: LocksAfterClose;
  /** What the resource manager does to `$Default` when a subscription's first other rule is written. */
  readonly armDefaultRule?: ArmDefaultRule;
  /** What the resource manager does to the properties that an update leaves out. */
  readonly armOmittedProperties?: ArmOmittedProperties;
}

/** A certificate, and the ports that use it. */
export interface TlsOptions extends Certificate {
  /** 5671 by default; 0 for any free one. */
  readonly amqpPort?: number;
  /** 443 by default; 0 for any free one. */
  readonly httpsPort?: number;
}

/** What the tokens of a credential allow. */
export interface CredentialOptions {
  /** All three by default. */
  readonly rights?: readonly AccessRight[];
  /** How long each token lasts, in real time: one hour by default. Links that rest on it are closed when it ends. */
  readonly lifetime?: Duration;
}

/** The settings that point `provisioning.resourceManager` at the broker. */
export interface LocalResourceManager {
  readonly endpoint: string;
  readonly subscriptionId: string;
  readonly resourceGroup: string;
  readonly namespaceName: string;
}

const CHOICES = {
  tier: ['Basic', 'Standard', 'Premium'],
  locksAfterClose: ['kept', 'released'],
  armDefaultRule: ['removed', 'hidden', 'kept'],
  armOmittedProperties: ['reset', 'kept'],
};

export function checkOptions(options: LocalServiceBusOptions): void {
  for (const [name, choices] of Object.entries(CHOICES)) {
    const value = options[name as keyof typeof CHOICES];
    if (value !== undefined && !choices.includes(value)) throw badOption(name, `one of ${choices.join(', ')}`);
  }
  // An empty host would listen on every interface.
  if (options.host !== undefined && !options.host) throw badOption('host', 'an address, or left out for 127.0.0.1');
  if (!Number.isFinite(options.clockOffset ?? 0)) throw badOption('clockOffset', 'a number of milliseconds');
  if (options.tls && !(options.tls.key && options.tls.cert)) throw badOption('tls', 'given a key and a cert, in PEM');
}

function badOption(name: string, wanted: string): ServiceBusBinderError {
  return new ServiceBusBinderError('INVALID_CONFIGURATION', `The embedded broker's ${name} must be ${wanted}.`);
}
