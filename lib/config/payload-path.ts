import type { KeyOf } from './resolved.js';
import { refuse } from './values.js';

const STEP = /^[\p{L}\p{N}_$@-]+$/u;

/** Turns a path such as `customer.id` or `items[0].sku` into a function. A leading `$.` stands for the payload. */
export function keyAt(path: string): KeyOf {
  if (path.startsWith('headers[')) {
    refuse('A key comes from the payload. To take it from elsewhere, pass sessionId or partitionKey to send().');
  }
  const steps = path
    .replace(/^\$\./, '')
    .replace(/\[(\d+)\]/g, '.$1')
    .split('.');
  if (!steps.every((step) => STEP.test(step))) {
    refuse('Write a path in the payload, such as customer.id or items[0].sku, or give a function.');
  }
  if (path.startsWith('payload.')) {
    const rest = path.slice('payload.'.length);
    refuse(`A path starts inside the payload: write ${rest}. For a field that is named payload, write $.${path}.`);
  }
  return (payload) =>
    steps.reduce((value, step) => (value as Record<string, unknown> | null | undefined)?.[step], payload) ?? undefined;
}
