import type { ManagementApi } from '../entities/properties.js';
import { ServiceBusBinderError, toError } from '../errors/errors.js';
import type { ProvisioningChange } from '../topology/changes.js';
import { classify, passes, type RestFailure } from './failures.js';

const MOST_SHOWN = 20;

/** Provisioning failed, or found that the namespace cannot serve the bindings. Nothing was deleted. */
export class ProvisioningError extends ServiceBusBinderError {
  override name = 'ProvisioningError';

  constructor(
    /** Each names an entity or a namespace, what is wrong, and the cure. */
    readonly problems: readonly string[],
    /** The differences that stopped the start-up. Empty where a call failed instead. */
    readonly changes: readonly ProvisioningChange[] = [],
    options?: ErrorOptions,
  ) {
    const lines = problems.slice(0, MOST_SHOWN);
    if (problems.length > MOST_SHOWN) lines.push(`and ${problems.length - MOST_SHOWN} more`);
    super('PROVISIONING_FAILED', `Service Bus provisioning failed:\n  - ${lines.join('\n  - ')}`, options);
  }
}

const RIGHTS: Readonly<Record<ManagementApi, string>> = {
  administration:
    'Provisioning needs a valid key with the Manage right on the namespace, or the role Azure Service Bus Data Owner',
  resourceManager: 'Provisioning through Resource Manager needs the role Contributor on the namespace',
};

/** Turns a failed call into an error with its cure. `task` is such as `create queue "jobs"`. */
export function explainFailure(task: string, api: ManagementApi, error: unknown, hint = ''): ProvisioningError {
  const kind = classify(error);
  // The SDK's error holds the request, with its token and an entity's keys, so it is not kept whole.
  const { name, message, stack, code, statusCode }: RestFailure = toError(error);
  const cause = Object.assign(new Error(message), { name, stack, code, statusCode });
  const said = message.replace(/\s*(To know more visit|TrackingId:)[^]*/, '').replace(/\.?$/, '.');
  let cure = hint;
  if (kind === 'rights') cure = `${RIGHTS[api]}. With only Send or Listen rights, set provisioning.mode to off.`;
  if (kind === 'quota') cure = 'A quota of the namespace is used up: remove unused entities, or use a larger tier.';
  if (passes(kind)) cure = 'This lasted until provisioning.timeout ran out. Check the namespace, or allow more time.';
  return new ProvisioningError([`Could not ${task}: ${said} ${cure}`.trimEnd()], [], { cause });
}

/** Waits for all, so that nothing is still being written after a failure, and then reports every failure at once. */
export async function allOrFail<T>(tasks: readonly Promise<T>[]): Promise<T[]> {
  const results = await Promise.allSettled(tasks);
  const errors = [
    ...new Set(results.flatMap((result) => (result.status === 'rejected' ? toError(result.reason) : []))),
  ];
  const [first] = errors;
  if (!first) return Promise.all(tasks);
  const explained = errors.filter((error) => error instanceof ProvisioningError);
  if (errors.length === 1 || explained.length < errors.length)
    throw errors.find((error) => !(error instanceof ProvisioningError)) ?? first;
  throw new ProvisioningError(
    [...new Set(explained.flatMap(({ problems }) => problems))],
    explained.flatMap(({ changes }) => changes),
    { cause: first.cause },
  );
}
