import type { LocalServiceBus } from '../../local/index.js';
import { report } from '../../provisioning/report.js';
import type { Blueprint } from '../../runtime/blueprint.js';
import type { Log } from '../../telemetry/log.js';
import { declaredEntities } from '../actions/declared.js';
import { readConnected, readOffline } from '../actions/source.js';
import { type NamespaceFlags, Workspace } from '../actions/workspace.js';
import { ConsoleApi } from './api.js';
import { serve } from './server.js';

/** Management calls at once. With more, a first look at a large namespace would throttle its applications. */
const MAX_IN_FLIGHT = 2;

export type ConsoleFlags = NamespaceFlags & {
  readonly port?: number;
  readonly local?: boolean;
  readonly brokerPort?: number;
};

export interface RunningConsole {
  /** With the token. */
  readonly url: string;
  /** The broker that `--local` started. */
  readonly bus: LocalServiceBus | undefined;
  readonly close: () => Promise<void>;
}

export async function startConsole(flags: ConsoleFlags, log: Log): Promise<RunningConsole> {
  const opened: { close(): Promise<void> }[] = [];
  const keep = <T extends (typeof opened)[number]>(part: T): T => {
    opened.unshift(part);
    return part;
  };
  const close = async (): Promise<void> => {
    for (const part of opened.splice(0)) await part.close();
  };
  try {
    const blueprint = flags.local ? await readOffline(flags, log) : unhurried(await readConnected(flags, log));
    const bus = flags.local ? keep(await startBroker(flags.brokerPort)) : undefined;
    const workspace = keep(await Workspace.of(blueprint, log, bus && (() => Promise.resolve(bus)), flags.binder));
    if (bus && blueprint.config.bindings.size > 0) {
      report(await workspace.reconciler.apply(await declaredEntities(blueprint, 'create', flags.binder)), log);
    }
    const { url } = keep(await serve(keep(new ConsoleApi(workspace)), flags.port ?? 0));
    return { url, bus, close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function startBroker(port: number | undefined): Promise<LocalServiceBus> {
  return (await import('../../local/index.js')).LocalServiceBus.start({ port });
}

function unhurried(blueprint: Blueprint): Blueprint {
  const binders = new Map(blueprint.config.binders);
  for (const [name, binder] of binders) {
    const maxInFlight = Math.min(binder.provisioning.maxInFlight, MAX_IN_FLIGHT);
    binders.set(name, { ...binder, provisioning: { ...binder.provisioning, maxInFlight } });
  }
  return { ...blueprint, config: { ...blueprint.config, binders } };
}
