import { createHmac } from 'node:crypto';
import { nameKey } from './descriptions/names.js';
import { Refusal } from './descriptions/refusal.js';
import type { AccessRight, AuthorizationRule } from './descriptions/types.js';
import type { Namespace } from './namespace.js';

/** The key of every rule of the namespace, and the bearer token that allows everything. Neither is a secret. */
export const LOCAL_KEY = 'local';

const ALL_RIGHTS: readonly AccessRight[] = ['Manage', 'Send', 'Listen'];
const NAMESPACE_RULES = new Map<string, readonly AccessRight[]>([
  ['RootManageSharedAccessKey', ALL_RIGHTS],
  ['SendListen', ['Send', 'Listen']],
  ['Send', ['Send']],
  ['Listen', ['Listen']],
  ['None', []],
]);
const SIGNATURE_PREFIX = 'SharedAccessSignature ';
const ISSUED_TOKEN = /^local\.(\w+)\.(\d+)$/;

/** What a key or token allows. */
export interface Grant {
  readonly rights: readonly AccessRight[];
  /** It covers this path and all under it; the whole namespace if empty. In lower case. */
  readonly scope: string;
  /** By the real clock, which is the one that clients sign with. */
  readonly expiresAt: number;
}

/** The namespace's shared access rule that has these rights. Manage includes the other two. */
export function keyNameFor(rights: readonly AccessRight[]): string {
  if (rights.includes('Manage')) return 'RootManageSharedAccessKey';
  return ALL_RIGHTS.filter((right) => rights.includes(right)).join('') || 'None';
}

/** A stand-in for an Entra ID token. It says what it allows and until when, so that any broker accepts it. */
export function issueToken(rights: readonly AccessRight[], expiresAt: number): string {
  return `${LOCAL_KEY}.${keyNameFor(rights)}.${Math.round(expiresAt)}`;
}

/** The path in a URL such as `sb://host/orders`, or in a bare address. */
export function pathOf(address: string): string {
  const path = address.replace(/^([a-z]+:\/\/[^/]*)?\/?/i, '');
  return path.endsWith('/') ? path.slice(0, -1) : path;
}

function allows({ rights, scope, expiresAt }: Grant, right: AccessRight, path: string): boolean {
  return rights.includes(right) && covers(scope, path) && Date.now() < expiresAt;
}

export function covers(scope: string, path: string): boolean {
  return scope === '' || `${nameKey(path)}/`.startsWith(`${scope}/`);
}

export function missingRight(right: AccessRight, path: string): Refusal {
  return unauthorized(
    `Unauthorized access. '${right}' claim(s) are required to perform this operation. Resource: '${path}'.`,
  );
}

/** Turns keys and tokens into rights. Each method throws an `unauthorized` refusal for one that is no good. */
export class Access {
  constructor(private readonly namespace: Namespace) {}

  /** Takes a shared access signature, or a bearer token with or without `Bearer `. */
  verify(token: string): Grant {
    const grant = token.startsWith(SIGNATURE_PREFIX) ? this.#verifySignature(token) : verifyBearer(token);
    if (grant.expiresAt <= Date.now()) throw unauthorized('ExpiredToken: The token is expired.');
    return grant;
  }

  /** A rule's name and key given in the clear. */
  signIn(keyName: string, key: string): Grant {
    const rights = NAMESPACE_RULES.get(keyName);
    if (!rights || key !== LOCAL_KEY) throw unauthorized('The key name or the key is wrong.');
    return { rights, scope: '', expiresAt: Infinity };
  }

  /**
   * Checks the `Authorization` header of a management request about `path`. It takes the Manage right, except that
   * the Entra ID roles for sending and receiving may read.
   */
  authorizeManagement(authorization: string | undefined, action: 'read' | 'write', path: string): void {
    if (!authorization) throw unauthorized('MissingToken: The authorization header was not found.');
    const grant = this.verify(authorization);
    const mayRead = !authorization.startsWith(SIGNATURE_PREFIX) && grant.rights.length > 0;
    if (!(action === 'read' && mayRead) && !allows(grant, 'Manage', path)) throw missingRight('Manage', path);
  }

  #verifySignature(token: string): Grant {
    const text = token.slice(SIGNATURE_PREFIX.length);
    const parts = new URLSearchParams(text.replaceAll('+', '%2B'));
    const expiry = parts.get('se') ?? '';
    // What was signed is the resource as the client encoded it.
    const signed = `${/(?:^|&)sr=([^&]*)/.exec(text)?.[1]}\n${expiry}`;
    const scope = nameKey(pathOf(parts.get('sr')?.split('?')[0] ?? ''));
    const rule = this.#rulesOver(scope).find(({ keyName }) => keyName === parts.get('skn'));
    const signs = (key: string): boolean =>
      createHmac('sha256', key).update(signed).digest('base64') === parts.get('sig');
    if (!rule || !/^\d+$/.test(expiry) || !(signs(rule.primaryKey) || signs(rule.secondaryKey))) {
      throw unauthorized('InvalidSignature: The token has an invalid signature.');
    }
    return { rights: rule.rights, scope, expiresAt: Number(expiry) * 1000 };
  }

  /** The namespace's rules, and those of the queue or topic that `path` is under. */
  #rulesOver(path: string): AuthorizationRule[] {
    const entity = this.namespace.find(path.split(/\/(?:subscriptions\/|\$)/)[0] ?? '');
    const shared = [...NAMESPACE_RULES].map(([keyName, rights]) => ({
      keyName,
      rights,
      primaryKey: LOCAL_KEY,
      secondaryKey: LOCAL_KEY,
    }));
    return [...(entity?.description.authorizationRules ?? []), ...shared];
  }
}

function verifyBearer(header: string): Grant {
  const token = header.replace(/^Bearer /i, '');
  if (token === LOCAL_KEY) return { rights: ALL_RIGHTS, scope: '', expiresAt: Infinity };
  const [, keyName = '', expiresAt] = ISSUED_TOKEN.exec(token) ?? [];
  const rights = NAMESPACE_RULES.get(keyName);
  if (!rights) throw unauthorized('InvalidIssuer: The token was not issued by this broker.');
  return { rights, scope: '', expiresAt: Number(expiresAt) };
}

function unauthorized(message: string): Refusal {
  return new Refusal('unauthorized', message);
}
