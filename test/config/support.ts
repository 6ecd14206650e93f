import { expect } from 'vitest';
import { resolveConfig } from '../../lib/config/resolve.js';

export const KEY = 'c2VjcmV0LXNlY3JldC1zZWNyZXQ=';
export const CONNECTION = `Endpoint=sb://shop.example/;SharedAccessKeyName=app;SharedAccessKey=${KEY}`;

export function resolve(sources, warnings: string[] = []) {
  return resolveConfig(sources, { log() {}, error() {}, warn: (message) => warnings.push(message) });
}

/** The binding `orders`, on the embedded broker. */
export function binding(orders, rest = {}) {
  return resolve({ config: { local: true, bindings: { orders }, ...rest } }).bindings.get('orders')!;
}

/** The faults as `path: message` lines, none of which may hold the key. */
export function faultsOf(sources): string[] {
  try {
    resolve(sources);
    return [];
  } catch (error) {
    if (error.code !== 'INVALID_CONFIGURATION') throw error;
    expect(error.message).not.toContain(KEY.slice(0, 12));
    return error.faults.map(({ path, message }) => `${path}: ${message}`);
  }
}
