import { Inject, Injectable } from '@nestjs/common';
import type { HealthIndicatorResult } from '@nestjs/terminus';
import { HOST } from '../module/tokens.js';
import { HealthProbe } from '../operations/health.js';
import type { RuntimeRef } from '../runtime/runtime.js';
import { type Duration, parseDuration } from '../units/duration.js';

/** Which bindings a health check covers, and how long it may take. */
export interface ServiceBusHealthOptions {
  /** The bindings to look at (all). */
  readonly bindings?: readonly string[];
  /** How long the broker may take to answer, where it has to be asked (3s). */
  readonly timeout?: Duration;
}

/** Tells `@nestjs/terminus` whether each binding can do its work. List it among a module's providers. */
@Injectable()
export class ServiceBusHealthIndicator {
  readonly #runtime: RuntimeRef;
  readonly #probe = new HealthProbe();

  constructor(@Inject(HOST) runtime: RuntimeRef) {
    this.#runtime = runtime;
  }

  /** Idle and paused bindings are up. It makes no management call, and sends and takes no message. */
  async isHealthy(
    key: string = 'serviceBus',
    { bindings: names, timeout = '3s' }: ServiceBusHealthOptions = {},
  ): Promise<HealthIndicatorResult> {
    const limit = parseDuration(timeout);
    const runtime = this.#runtime.current;
    if (!runtime) return { [key]: { status: 'down', message: 'Not started yet.' } };
    const entries = await Promise.all(
      (names ?? [...runtime.config.bindings.keys()]).map(
        async (name) => [name, await this.#probe.check(runtime, name, limit)] as const,
      ),
    );
    const status = entries.every(([, health]) => health.status === 'up') ? 'up' : 'down';
    return { [key]: { status, bindings: Object.fromEntries(entries) } };
  }
}
