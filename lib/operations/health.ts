import type { ResolvedBinding } from '../config/resolved.js';
import { type MessagingConnection, shuttingDown } from '../connection/messaging-connection.js';
import { kindOf, sdkError } from '../connection/messaging-errors.js';
import type { BindingState } from '../consumer/consumer.js';
import { declaredBinding } from '../runtime/blueprint.js';
import type { Runtime } from '../runtime/runtime.js';
import { endsWithin } from '../time/waiting.js';
import { formatDuration } from '../units/duration.js';

export interface BindingHealth {
  readonly status: 'up' | 'down';
  /** Absent for a binding that only sends. */
  readonly state?: BindingState;
  /** Why it is down. */
  readonly message?: string;
}

/** Judges a started consumer by its state, and any other binding by asking the broker with the rights that it needs anyway. */
export class HealthProbe {
  /** Checks that overlap share one question, so that a flood of them costs the broker no more than one. */
  readonly #asking = new Map<string, Promise<Error | undefined>>();

  async check(runtime: Runtime, name: string, timeout: number): Promise<BindingHealth> {
    const binding = declaredBinding(runtime.config, name);
    const consumer = runtime.consumers.get(name);
    let fault: Error | undefined;
    if (consumer?.engine.stopping.aborted) fault = shuttingDown();
    else if (consumer && consumer.state !== 'stopped') fault = consumer.trouble;
    else fault = await this.#ask(runtime, binding, timeout);
    return {
      status: fault ? 'down' : 'up',
      ...(consumer && { state: consumer.state }),
      ...(fault && { message: fault.message }),
    };
  }

  async #ask(runtime: Runtime, binding: ResolvedBinding, timeout: number): Promise<Error | undefined> {
    const { name } = binding;
    const answer = this.#asking.get(name) ?? firstFault(runtime, binding).finally(() => this.#asking.delete(name));
    this.#asking.set(name, answer);
    if (await endsWithin(timeout, answer)) return answer;
    return new Error(`The broker did not answer within ${formatDuration(timeout)}.`);
  }
}

async function firstFault(
  { config, consumers, namespaces }: Runtime,
  binding: ResolvedBinding,
): Promise<Error | undefined> {
  const connection = namespaces.connectionOf(binding.binder);
  const probes =
    consumers.get(binding.name)?.inlets.map((inlet) => inlet.probe()) ??
    binding.destinations.map((destination) => probeSending(connection, config.prefix + destination));
  return (await Promise.all(probes)).find((fault) => fault !== undefined);
}

/** Opens a new link: one that is open already would say nothing of a broker that has gone silent. */
async function probeSending(connection: MessagingConnection, entity: string): Promise<Error | undefined> {
  try {
    const sender = connection.client.createSender(entity);
    try {
      await connection.call(() => sender.createMessageBatch());
    } finally {
      void connection.dispose(`a sender to ${entity}`, sender);
    }
    return undefined;
  } catch (thrown) {
    const error = sdkError(thrown);
    return kindOf(error) === 'busy' ? undefined : error;
  }
}
