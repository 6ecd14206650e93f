import type { RuntimeRef } from '../runtime/runtime.js';
import type { ProvisioningPlan } from '../topology/changes.js';

/** Compares what is declared with what the namespaces hold. */
export class ProvisioningService {
  readonly #runtime: RuntimeRef;

  /** Inject it: the module provides it. */
  constructor(runtime: RuntimeRef) {
    this.#runtime = runtime;
  }

  /** Reads the namespaces, and writes nothing. It has no changes when all is in step. */
  async plan(): Promise<ProvisioningPlan> {
    return (await this.#runtime.declared()).provisioner.plan();
  }
}
