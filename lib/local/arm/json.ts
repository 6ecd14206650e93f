import { Refusal } from '../core/descriptions/refusal.js';
import { readBoolean, unreadable } from '../http/properties.js';

export type JsonObject = Readonly<Record<string, unknown>>;

/** The `properties` of a request. Throws a `Refusal` for anything but a JSON object. */
export function parseProperties(body: string): JsonObject {
  let resource: unknown;
  try {
    resource = JSON.parse(body);
  } catch {
    throw new Refusal('invalid-argument', 'The request content is not valid JSON.');
  }
  if (!isObject(resource)) throw new Refusal('invalid-argument', 'The request content must be a JSON object.');
  return objectAt(resource, 'properties') ?? {};
}

export function objectAt(parent: JsonObject, key: string): JsonObject | undefined {
  const value = parent[key] ?? undefined;
  return value === undefined || isObject(value) ? value : unreadable(key);
}

/** The service is lenient about scalars: `"10"` and `10` are the same to it. Null is the same as absent. */
export function textAt(parent: JsonObject, key: string): string | undefined {
  const value = parent[key] ?? undefined;
  if (value === undefined || typeof value === 'string') return value;
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : unreadable(key);
}

export function booleanAt(parent: JsonObject, key: string): boolean | undefined {
  const text = textAt(parent, key);
  return text === undefined ? undefined : (readBoolean(text) ?? unreadable(key));
}

function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
