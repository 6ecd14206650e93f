import type { IncomingHttpHeaders } from 'node:http';
import type { Access } from '../core/access.js';
import { Refusal } from '../core/descriptions/refusal.js';
import type { Checkpoint } from '../core/faults.js';
import type { Namespace } from '../core/namespace.js';

/**
 * What the resource manager does to a subscription's match-all `$Default` rule when another rule is put. Azure no
 * longer lists it; whether it is `removed`, or only `hidden` and still matching until it is deleted, is not known.
 */
export type ArmDefaultRule = 'removed' | 'hidden' | 'kept';

/** What the resource manager does, on an update, to the properties that the request leaves out. */
export type ArmOmittedProperties = 'reset' | 'kept';

/** What the two management APIs serve. */
export interface HttpContext {
  readonly namespace: Namespace;
  readonly access: Access;
  readonly faults: Checkpoint;
  readonly resourceManager: {
    readonly subscriptionId: string;
    readonly resourceGroup: string;
    readonly namespaceName: string;
  };
  /** `hidden` by default, which is hardest on clients. */
  readonly armDefaultRule?: ArmDefaultRule;
  /** `reset` by default, which is harder on clients. */
  readonly armOmittedProperties?: ArmOmittedProperties;
}

export interface HttpRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

export interface HttpResponse {
  readonly status: number;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
}

/** One of the two management APIs. */
export interface Api {
  /** Throws a `Refusal`, or gives `undefined` when a fault leaves the request unanswered. */
  answer(request: HttpRequest): HttpResponse | undefined;
  /** The API's way to say no. */
  refuse(refusal: Refusal): HttpResponse;
}

/** Counts the request, and lets the injected faults strike it. False: leave it unanswered. */
export function admits({ faults }: HttpContext, { method }: HttpRequest, path: string): boolean {
  return faults.admits(method === 'GET' ? 'managementRead' : 'managementWrite', path);
}

export function decodePath(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    throw new Refusal('invalid-argument', 'The path of the request is not correctly percent-encoded.');
  }
}

export function retryAfterHeader(wait: number | undefined): Record<string, string> {
  return wait === undefined ? {} : { 'retry-after': String(Math.ceil(wait / 1000)) };
}
