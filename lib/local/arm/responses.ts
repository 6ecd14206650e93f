import { STATUS_CODES } from 'node:http';
import type { Refusal } from '../core/descriptions/refusal.js';
import { type HttpResponse, retryAfterHeader } from '../http/exchange.js';
import { gatewayError } from '../http/statuses.js';

/** The resource manager's throttling always says how long to wait. */
const THROTTLING_WAIT = 1000;

export function json(status: number, content: unknown, headers?: HttpResponse['headers']): HttpResponse {
  return {
    status,
    headers: { 'content-type': 'application/json; charset=utf-8', ...headers },
    body: JSON.stringify(content),
  };
}

export function failure(status: number, code: string, message: string, retryAfter?: number): HttpResponse {
  return json(status, { error: { code, message } }, retryAfterHeader(retryAfter));
}

export function refusalResponse(refusal: Refusal): HttpResponse {
  const { reason, retryAfter } = refusal;
  if (reason === 'unauthorized') return failure(403, 'AuthorizationFailed', refusal.message);
  if (reason === 'busy') return failure(429, 'TooManyRequests', refusal.message, retryAfter ?? THROTTLING_WAIT);
  const gateway = gatewayError(refusal);
  // Where ATOM answers a race between writes with 409, the resource manager says 429.
  const status = reason === 'conflict-in-progress' ? 429 : gateway.status;
  return failure(status, `MessagingGateway${STATUS_CODES[status]?.replaceAll(' ', '')}`, gateway.message, retryAfter);
}
