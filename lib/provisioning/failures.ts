import { toError } from '../errors/errors.js';

/** What a failed management call means. The first three pass. */
export type FailureKind = 'throttled' | 'conflict' | 'unavailable' | 'missing' | 'rights' | 'quota' | 'refused';

/** The part of the SDKs' `RestError` that is read here. */
export interface RestFailure extends Error {
  readonly statusCode?: number;
  readonly code?: string;
  readonly response?: { readonly headers: { get(name: string): string | undefined }; readonly parsedBody?: unknown };
}

const PASSING_NETWORK_FAULT = /^(ECONN\w+|ETIMEDOUT|EPIPE|EAI_AGAIN|E(HOST|NET)UNREACH)$/;

export function classify(error: unknown): FailureKind {
  const { statusCode: status, code = '', message }: RestFailure = toError(error);
  // The administration API answers 200, with an empty feed, for an entity that is not there.
  if (status === 404 || code === 'MessageEntityNotFoundError') return 'missing';
  if (status === undefined) return PASSING_NETWORK_FAULT.test(code) ? 'unavailable' : 'refused';
  // Resource Manager reports a race between two writers as 429.
  if (status === 429) return /SubCode=4090[01]/i.test(message) ? 'conflict' : 'throttled';
  if (status === 503) return 'throttled';
  if (status === 408 || status >= 500) return 'unavailable';
  if (status === 401 || code.endsWith('AuthorizationFailed')) return 'rights';
  if (code.includes('QuotaExceeded') || message.includes('SubCode=40300')) return 'quota';
  return status === 409 ? 'conflict' : 'refused';
}

export function passes(kind: FailureKind): boolean {
  return kind === 'throttled' || kind === 'conflict' || kind === 'unavailable';
}

/** The wait in milliseconds that the service asked for. */
export function retryAfter(error: unknown, now: number): number | undefined {
  const failure: RestFailure = toError(error);
  const header = failure.response?.headers.get('retry-after');
  if (!header) return undefined;
  const wait = /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now;
  return Number.isFinite(wait) ? Math.max(0, wait) : undefined;
}

/** For `catch`: turns "there is no such entity" into `undefined`, and nothing else. */
export function ignoreMissing(error: unknown): undefined {
  if (classify(error) === 'missing') return undefined;
  throw error;
}
