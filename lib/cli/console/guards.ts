import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';

/** Room for the largest message of the Standard tier, escaped as JSON. */
const MAX_REQUEST_BYTES = 1024 * 1024;

/** On every answer. The page may run only its own files, talk only to its own server, and make no markup from text. */
export const SECURITY_HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
} as const;

/** A request that is turned away, with its HTTP status. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Any port will do, so that the console can be reached through an SSH tunnel. */
export function isLoopback(host: string): boolean {
  return /^(127\.0\.0\.1|localhost)(:\d{1,5})?$/.test(host);
}

/** Turns away other sites, those that point a name of their own at this machine included. */
export function checkSource({ headers: { host = '', origin } }: IncomingMessage): void {
  if (!isLoopback(host)) throw new Refusal(403, 'The console answers only as 127.0.0.1 or localhost.');
  if (origin !== undefined && origin !== `http://${host}`) {
    throw new Refusal(403, 'The console answers only its own page.');
  }
}

export function checkToken({ headers: { authorization = '' } }: IncomingMessage, token: string): void {
  // Digests have one length, so the comparison takes the same time whatever was sent.
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  if (timingSafeEqual(digest(authorization), digest(`Bearer ${token}`))) return;
  throw new Refusal(401, 'Open the whole address that "service-bus-binder console" printed. Each run has a new token.');
}

export async function readJson(request: IncomingMessage): Promise<unknown> {
  const { 'content-type': type = '', 'content-length': length } = request.headers;
  if (!/^application\/json\s*(;|$)/i.test(type)) throw new Refusal(415, 'Send the request as application/json.');
  // Node reads no more than the declared length.
  if (length === undefined) throw new Refusal(411, 'Give the request a Content-Length.');
  if (Number(length) > MAX_REQUEST_BYTES) {
    throw new Refusal(413, 'A request holds at most 1 MB. Send a larger message with "service-bus-binder send".');
  }
  return json(request).catch(() => {
    throw new Refusal(400, 'The request is not JSON.');
  });
}
