/** Why the service says no. Each protocol turns a reason into a code of its own. */
export type RefusalReason =
  | 'not-found'
  | 'already-exists'
  | 'conflict-in-progress'
  | 'invalid-argument'
  | 'not-allowed'
  | 'unauthorized'
  | 'busy'
  | 'quota-exceeded'
  | 'too-large'
  | 'disabled'
  | 'message-lock-lost'
  | 'session-lock-lost'
  | 'session-cannot-be-locked'
  | 'message-not-found'
  | 'timeout';

/** The service's answer to a request that it will not carry out. It goes to the client, and is no fault of the broker. */
export class Refusal extends Error {
  override name = 'Refusal';

  /** @param retryAfter How many milliseconds the client should wait, where the service says so. */
  constructor(
    readonly reason: RefusalReason,
    message: string,
    readonly retryAfter?: number,
  ) {
    super(message);
  }
}
