import type { ResolvedBinder } from '../config/resolved.js';
import type { NamespaceClients } from '../connection/namespace-clients.js';
import { ServiceBusBinderError } from '../errors/errors.js';
import type { Log } from '../telemetry/log.js';
import type { ProvisioningPlan } from '../topology/changes.js';
import { planNamespace } from '../topology/plan.js';
import { labelOf, type DeclaredEntity } from '../topology/topology.js';
import { applyPlans, assertNoRefusal, type Outcome } from './apply.js';
import { CallQueue } from './call-queue.js';
import { withManagement, type Management, type ManagementInput } from './management.js';
import { allOrFail } from './provisioning-error.js';
import { readNamespace } from './read.js';

/** Reads, plans and applies, for the module and the command line alike. Entities in the mode `off` are passed over. */
export class Reconciler {
  private readonly queues = new Map<string, CallQueue>();

  constructor(
    private readonly binders: ReadonlyMap<string, ResolvedBinder>,
    private readonly clients: ReadonlyMap<string, NamespaceClients>,
    private readonly log: Log,
    /** For every plan and apply. */
    private readonly options: Pick<ManagementInput, 'stop' | 'withoutRights'> = {},
  ) {}

  /** How the namespaces differ from these entities, whatever their modes would do about it. Writes nothing. */
  async plan(entities: readonly DeclaredEntity[]): Promise<ProvisioningPlan> {
    const plans = await this.inEachNamespace(entities, async (management, own) =>
      planNamespace(own, await readNamespace(management, own)),
    );
    return { changes: plans.flatMap(({ change }) => change ?? []) };
  }

  /**
   * Does what each entity's mode allows, and tells `onOutcome` as each is finished. Where a mode refuses what was read,
   * nothing is written to that namespace.
   */
  apply(
    entities: readonly DeclaredEntity[],
    onOutcome: (outcome: Outcome) => void = () => undefined,
  ): Promise<Outcome[]> {
    return this.inEachNamespace(entities, async (management, own) => {
      const state = await readNamespace(management, own);
      const plans = planNamespace(own, state);
      assertNoRefusal(plans);
      return applyPlans(management, plans, state.tier, onOutcome);
    });
  }

  /** Deletes the private subscriptions among these entities. It does not wait in line behind other runs. */
  async removePrivate(entities: readonly DeclaredEntity[], timeout: number): Promise<void> {
    await this.inEachNamespace(
      entities.filter(({ role }) => role === 'private'),
      ({ port, call }, own) =>
        allOrFail(
          own.map((each) => call(`remove ${labelOf(each)}`, (signal) => port.deleteSubscription(each, signal))),
        ),
      (binder) => ({ queue: queueFor(binder), timeout }),
    );
  }

  private async inEachNamespace<T>(
    entities: readonly DeclaredEntity[],
    work: (management: Management, entities: readonly DeclaredEntity[]) => Promise<T[]>,
    limits = (binder: ResolvedBinder): Limits => this.sharedLimits(binder),
  ): Promise<T[]> {
    const managed = entities.filter(({ mode }) => mode !== 'off');
    const results = await allOrFail(
      [...new Set(managed.map(({ binder }) => binder))].map(async (name) => {
        const [binder, clients] = [this.binders.get(name), this.clients.get(name)];
        if (!binder || !clients) throw new ServiceBusBinderError('INVALID_OPERATION', `There is no binder "${name}".`);
        const own = managed.filter((entity) => entity.binder === name);
        return withManagement({ clients, log: this.log, ...limits(binder) }, (management) => work(management, own));
      }),
    );
    return results.flat();
  }

  private sharedLimits(binder: ResolvedBinder): Limits {
    const queue = this.queues.get(binder.name) ?? queueFor(binder);
    this.queues.set(binder.name, queue);
    return { queue, timeout: binder.provisioning.timeout, ...this.options };
  }
}

type Limits = Omit<ManagementInput, 'clients' | 'log'>;

function queueFor({ provisioning, silenceTimeout }: ResolvedBinder): CallQueue {
  return new CallQueue(provisioning.maxInFlight, silenceTimeout);
}
