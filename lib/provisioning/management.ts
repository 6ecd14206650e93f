import type { NamespaceClients } from '../connection/namespace-clients.js';
import type { Log } from '../telemetry/log.js';
import { AdministrationAdapter } from './administration-adapter.js';
import { withDeadline, type CallQueue } from './call-queue.js';
import type { ManagementPort } from './management-port.js';
import { type Cures, explainFailure } from './provisioning-error.js';
import { ResourceManagerAdapter } from './resource-manager-adapter.js';

/** One namespace's management API, for one run: calls are queued, retried, held to the deadline and explained. */
export interface Management {
  readonly port: ManagementPort;
  /** The namespace, for messages. */
  readonly name: string;
  /** `task` completes "Could not …", and `hint` follows a refusal. */
  readonly call: <T>(
    task: string,
    call: (signal: AbortSignal) => Promise<T>,
    options?: { urgent?: boolean; hint?: string },
  ) => Promise<T>;
}

export interface ManagementInput extends Pick<Cures, 'withoutRights'> {
  readonly clients: NamespaceClients;
  readonly queue: CallQueue;
  readonly timeout: number;
  /** Ends the run before its timeout. */
  readonly stop?: AbortSignal;
  readonly log: Log;
}

export async function withManagement<T>(
  { clients, queue, timeout, stop, withoutRights, log }: ManagementInput,
  work: (management: Management) => Promise<T>,
): Promise<T> {
  const port = await portOf(clients);
  const scope = clients.resourceManagerScope;
  const name = scope ? `namespace "${scope.namespaceName}" in resource group "${scope.resourceGroup}"` : clients.host;
  let warned = false;
  const onUnavailable = ({ message }: Error): void => {
    if (!warned) log.warn(`Cannot reach ${name}; trying until provisioning.timeout: ${message}`);
    warned = true;
  };
  return withDeadline(timeout, stop, (deadline) =>
    work({
      port,
      name,
      call: (task, call, { urgent, hint } = {}) =>
        queue.run(call, { deadline, urgent, onUnavailable }).catch((error: unknown) => {
          throw explainFailure(task, port.api, error, { hint, withoutRights });
        }),
    }),
  );
}

async function portOf(clients: NamespaceClients): Promise<ManagementPort> {
  const scope = clients.resourceManagerScope;
  if (!scope) return new AdministrationAdapter(await clients.administration());
  const client = await clients.resourceManager();
  const { getContinuationToken } = await import('@azure/arm-servicebus');
  return new ResourceManagerAdapter(client, [scope.resourceGroup, scope.namespaceName], getContinuationToken);
}
