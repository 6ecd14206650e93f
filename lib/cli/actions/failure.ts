import { toError } from '../../errors/errors.js';
import { classify } from '../../provisioning/failures.js';
import { capped, ProvisioningError } from '../../provisioning/provisioning-error.js';

/** An error in words alone: an SDK's also holds its request, with the token. */
export function describeFailure(error: unknown): string {
  if (!(error instanceof ProvisioningError)) return toError(error).message;
  // A wrong key fails every call alike.
  return capped(classify(error.cause) === 'rights' ? error.problems.slice(0, 1) : error.problems).join('\n');
}
