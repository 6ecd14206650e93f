import type { Refusal, RefusalReason } from '../core/descriptions/refusal.js';

/** The HTTP status and the service's finer "SubCode", which clients look for in the message. */
const CODES: Partial<Record<RefusalReason, readonly [status: number, subCode: number]>> = {
  unauthorized: [401, 40100],
  'quota-exceeded': [403, 40300],
  'not-allowed': [403, 40301],
  disabled: [403, 40301],
  'not-found': [404, 40400],
  'already-exists': [409, 40900],
  'conflict-in-progress': [409, 40901],
  'too-large': [413, 41300],
  busy: [503, 50009],
  timeout: [504, 50400],
};

/** A refusal as the service's gateway reports it. The resource manager passes most of these on. */
export function gatewayError({ reason, message }: Refusal): { status: number; message: string } {
  const [status, subCode] = CODES[reason] ?? [400, 40000];
  return { status, message: `SubCode=${subCode}. ${message}` };
}
