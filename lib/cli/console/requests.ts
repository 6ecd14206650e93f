import { z } from 'zod';
import { ENTITY_KINDS } from '../../entities/properties.js';
import { Refusal } from './guards.js';
import type { CallName, Calls } from './protocol.js';

const text = z.string().optional();
const flag = z.boolean().optional();
const count = z.int().min(0).optional();
const kind = z.enum(['queue', 'topic']);
const entity = z.strictObject({ kind: z.enum(ENTITY_KINDS), name: z.string(), topic: text });

// Strict, since a misspelt reason would widen a replay.
const REQUESTS: { [Name in CallName]: z.ZodType<Calls[Name]['request']> } = {
  overview: z.strictObject({ fresh: flag }),
  fields: z.strictObject({ kind }),
  peek: z.strictObject({ entity, from: text }),
  reasons: z.strictObject({ entity, everything: flag }),
  deadLetters: z.strictObject({ entity, everything: flag, reason: text, skip: count }),
  replay: z.strictObject({ entity, reason: text }),
  send: z.strictObject({
    entity,
    body: z.string(),
    headers: text,
    contentType: text,
    subject: text,
    messageId: text,
    correlationId: text,
    sessionId: text,
  }),
  create: z.strictObject({ kind, name: z.string(), properties: z.record(z.string(), z.string()) }),
};

export function isCallName(name: string): name is CallName {
  return Object.hasOwn(REQUESTS, name);
}

export function checkRequest<Name extends CallName>(name: Name, request: unknown): Calls[Name]['request'] {
  const result = REQUESTS[name].safeParse(request);
  if (result.success) return result.data;
  throw new Refusal(400, z.prettifyError(result.error));
}
