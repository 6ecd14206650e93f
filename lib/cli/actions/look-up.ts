import { Inlet } from '../../consumer/inlet.js';
import { entitySite, type SiteAddress } from '../../operations/site.js';
import { CallQueue } from '../../provisioning/call-queue.js';
import { withManagement } from '../../provisioning/management.js';
import type { Workspace } from './workspace.js';

const MANAGEMENT_PATIENCE = 3_000;

/** Needs only the Listen right. */
export async function isReadable({ runtime, log }: Workspace, binder: string, address: SiteAddress): Promise<boolean> {
  const { connection, sources } = entitySite(runtime.namespaces.connectionOf(binder), address, log);
  const troubles = await Promise.all(sources.map((source) => new Inlet(connection, source).probe()));
  return !troubles.some(Boolean);
}

/** False too where the management API may not be asked or does not answer: reading messages must not depend on it. */
export function isTopic(workspace: Workspace, binder: string, name: string): Promise<boolean> {
  const input = {
    clients: workspace.clientsOf(binder),
    queue: new CallQueue(1, MANAGEMENT_PATIENCE),
    timeout: MANAGEMENT_PATIENCE,
    log: { ...workspace.log, warn: () => undefined },
  };
  return withManagement(input, ({ call, port }) =>
    call(`read "${name}"`, (signal) => port.get({ kind: 'topic', name }, signal)),
  ).then(Boolean, () => false);
}
