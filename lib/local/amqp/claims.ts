import { systemClock, type Timer } from '../../time/clock.js';
import { type Access, covers, type Grant, missingRight, pathOf } from '../core/access.js';
import { nameKey } from '../core/descriptions/names.js';
import { Refusal } from '../core/descriptions/refusal.js';
import type { AccessRight } from '../core/descriptions/types.js';
import type { Checkpoint } from '../core/faults.js';
import type { AmqpMessage } from './amqp-message.js';
import { badArgument, type Reply, type RequestNode } from './requests.js';

/** The `$cbs` node of one connection: the tokens that its client has put, each for one path and all under it. */
export class Claims implements RequestNode {
  readonly maxRequestSize = 64 * 1024;
  readonly names = { status: 'status-code', description: 'status-description', condition: 'error-condition' };
  /** Whether the client has ever proved who it is. */
  isKnown = false;
  readonly #byPath = new Map<string, { grant: Grant; expiry: Timer | undefined }>();

  constructor(
    private readonly access: Access,
    private readonly checkpoint: Checkpoint,
    private readonly checkExists: (audience: string) => void,
    private readonly onExpiry: () => void,
  ) {}

  answer({ applicationProperties: { operation, name: audience }, body: token }: AmqpMessage): Reply | undefined {
    if (operation !== 'put-token') throw badArgument('operation', "'put-token'");
    if (typeof audience !== 'string') throw badArgument('name', 'a string');
    const path = pathOf(audience);
    if (!this.checkpoint.admits('authorize', path)) return undefined;
    const grant = this.access.verify(String(token));
    if (!covers(grant.scope, path))
      throw new Refusal('unauthorized', 'InvalidAudience: The token is for another resource.');
    if (path !== '') this.checkExists(audience);
    this.#put(path, grant);
    return { status: 202, description: 'Accepted' };
  }

  signIn(keyName: string, key: string): boolean {
    try {
      this.#put('', this.access.signIn(keyName, key));
      return true;
    } catch {
      return false;
    }
  }

  /** Refuses unless a token gives one of `rights` over `path`. */
  require(rights: readonly [AccessRight, ...AccessRight[]], path: string): void {
    for (let scope = nameKey(path); ; scope = scope.slice(0, Math.max(0, scope.lastIndexOf('/')))) {
      if (this.#byPath.get(scope)?.grant.rights.some((right) => rights.includes(right))) return;
      if (scope === '') throw missingRight(rights[0], path);
    }
  }

  close(): void {
    for (const { expiry } of this.#byPath.values()) expiry?.cancel();
  }

  #put(path: string, grant: Grant): void {
    const scope = nameKey(path);
    const expire = (): void => {
      this.#byPath.delete(scope);
      this.onExpiry();
    };
    this.#byPath.get(scope)?.expiry?.cancel();
    const expiry = grant.expiresAt === Infinity ? undefined : systemClock.after(grant.expiresAt - Date.now(), expire);
    this.#byPath.set(scope, { grant, expiry });
    this.isKnown = true;
  }
}
