// Strings, so that the ESM and CommonJS builds of this package agree on them.

export const OPTIONS = 'service-bus-binder:options';
export const HOST = 'service-bus-binder:host';
/** What the test harness overrides. */
export const ENVIRONMENT = 'service-bus-binder:environment';
export const CHANNEL_TOKEN_PREFIX = 'service-bus-binder:channel:';

/** The injection token of a channel, for providing a recording channel in a unit test. */
export function getChannelToken(name: string): string {
  return `${CHANNEL_TOKEN_PREFIX}${name}`;
}
