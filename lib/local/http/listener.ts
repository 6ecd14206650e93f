import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { toError } from '../../errors/errors.js';
import { ArmApi, isArmPath } from '../arm/api.js';
import { AtomApi } from '../atom/api.js';
import { Refusal } from '../core/descriptions/refusal.js';
import type { Api, HttpContext, HttpResponse } from './exchange.js';

/** The largest real request, an entity with twelve authorization rules, has about 8 KiB. */
const MAX_BODY_BYTES = 256 * 1024;

const utf8 = new TextDecoder();

/** Serves both management APIs: the resource manager under `/subscriptions/…/resourceGroups/`, and ATOM elsewhere. */
export function createHttpListener(context: HttpContext): RequestListener {
  const arm = new ArmApi(context);
  const atom = new AtomApi(context);
  return (request, response) => {
    const api = isArmPath(request.url ?? '') ? arm : atom;
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MAX_BODY_BYTES) chunks.push(chunk);
      // The rest is read and dropped, so that a client that is still writing gets to read the answer.
      else if (!response.headersSent) send(response, api.refuse(tooLarge()));
    });
    request.on('end', () => {
      if (!response.headersSent) send(response, answer(api, request, utf8.decode(Buffer.concat(chunks))));
    });
  };
}

function answer(api: Api, request: IncomingMessage, body: string): HttpResponse | undefined {
  try {
    return api.answer({ method: request.method ?? '', url: urlOf(request), headers: request.headers, body });
  } catch (error) {
    if (error instanceof Refusal) return api.refuse(error);
    return { status: 500, headers: { 'content-type': 'text/plain; charset=utf-8' }, body: toError(error).message };
  }
}

function urlOf({ socket, headers, url }: IncomingMessage): URL {
  const address = `${'encrypted' in socket ? 'https' : 'http'}://${headers.host ?? 'localhost'}${url}`;
  if (!URL.canParse(address)) throw new Refusal('invalid-argument', 'The address of the request is not a valid URL.');
  return new URL(address);
}

function tooLarge(): Refusal {
  return new Refusal('too-large', `The request is larger than the limit of ${MAX_BODY_BYTES} bytes.`);
}

function send(response: ServerResponse, answered: HttpResponse | undefined): void {
  if (!answered) return;
  const { status, headers, body = '' } = answered;
  response.writeHead(status, { ...headers, 'content-length': Buffer.byteLength(body) }).end(body);
}
