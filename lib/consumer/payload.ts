import type { ServiceBusReceivedMessage } from '@azure/service-bus';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Codecs } from '../codec/codecs.js';
import { toError } from '../errors/errors.js';
import { RejectedMessageError } from './handler-errors.js';

const MOST_ISSUES_NAMED = 20;

export function decodePayload(codecs: Codecs, message: ServiceBusReceivedMessage, contentType: string): unknown {
  try {
    return codecs.decode(message, contentType);
  } catch (thrown) {
    throw new RejectedMessageError('UndecodableBody', toError(thrown).message);
  }
}

/** For showing a message that may be beyond decoding. */
export function payloadIfDecodable(codecs: Codecs, message: ServiceBusReceivedMessage, contentType: string): unknown {
  try {
    return codecs.decode(message, contentType);
  } catch {
    return undefined;
  }
}

/** Resolves to the schema's output. */
export async function validatePayload(schema: StandardSchemaV1, payload: unknown): Promise<unknown> {
  const result = await schema['~standard'].validate(payload);
  if (!result.issues) return result.value;
  const issues = result.issues.slice(0, MOST_ISSUES_NAMED);
  const paths = [...new Set(issues.map(pathOf))].join(', ');
  const detail = issues.map((issue) => `${pathOf(issue)}: ${issue.message}`).join('; ');
  throw new RejectedMessageError('InvalidPayload', `The payload does not match the schema at ${paths}.`, detail);
}

function pathOf({ path = [] }: StandardSchemaV1.Issue): string {
  return path.map((segment) => String(typeof segment === 'object' ? segment.key : segment)).join('.') || '(the root)';
}
