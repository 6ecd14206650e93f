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
    super('PROVISIONING_FAILED', `Service Bus provisioning failed:\n  - ${capped(problems).join('\n  - ')}`, options);
  }
}

export function capped(lines: readonly string[]): readonly string[] {
  return lines.length <= MOST_SHOWN ? lines : [...lines.slice(0, MOST_SHOWN), `and ${lines.length - MOST_SHOWN} more`];
}

export const RIGHTS: Readonly<Record<ManagementApi, string>> = {
  administration:
    'This takes a valid key with the Manage right on the namespace, or the role Azure Service Bus Data Owner.',
  resourceManager:
    'Through Resource Manager, this takes the role Contributor on the namespace, or Reader to only read.',
};

/** What only the caller knows. */
export interface Cures {
  /** For a refusal of no known kind. */
  readonly hint?: string;
  /** What can be done without the right to manage. */
  readonly withoutRights?: string;
}

/** Turns a failed call into an error with its cure. `task` is such as `create queue "jobs"`. */
export function explainFailure(
  task: string,
  api: ManagementApi,
  error: unknown,
  { hint = '', withoutRights = '' }: Cures,
): ProvisioningError {
  const kind = classify(error);
  // The SDK's error holds the request, with its token and an entity's keys, so it is not kept whole.
  const { name, message, stack, code, statusCode }: RestFailure = toError(error);
  const cause = Object.assign(new Error(message), { name, stack, code, statusCode });
  const said = message.replace(/\s*(To know more visit|TrackingId:)[^]*/, '').replace(/\.?$/, '.');
  let cure = hint;
  if (kind === 'rights') cure = `${RIGHTS[api]} ${withoutRights}`;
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
