import type { MessageOptions } from './channel.js';

// A registered symbol, so that the ESM and CommonJS builds recognise each other's values.
const OUTBOUND: unique symbol = Symbol.for('nestjs-service-bus-binder:outbound');

/** A payload with options of its own. */
export interface Outbound<Payload = unknown> {
  readonly [OUTBOUND]: true;
  readonly payload: Payload;
  readonly options: MessageOptions;
}

/** Sets the options of a handler's output, or of one item of a `sendAll`. */
export function outbound<Payload>(payload: Payload, options: MessageOptions = {}): Outbound<Payload> {
  return { [OUTBOUND]: true, payload, options };
}

export function isOutbound(value: unknown): value is Outbound {
  return typeof value === 'object' && value !== null && OUTBOUND in value;
}

/** An item's payload and options. What the item sets wins over `shared`, header by header. */
export function unwrap(item: unknown, shared: MessageOptions): { payload: unknown; options: MessageOptions } {
  if (!isOutbound(item)) return { payload: item, options: shared };
  const own = Object.fromEntries(Object.entries(item.options).filter(([, value]) => value !== undefined));
  const headers = shared.headers && { headers: { ...shared.headers, ...item.options.headers } };
  return { payload: item.payload, options: { ...shared, ...own, ...headers } };
}
