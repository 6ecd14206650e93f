import { ConfigService } from '@nestjs/config';
import type { NestContainer } from '@nestjs/core';
import { resolveConfig } from '../config/resolve.js';
import type { ResolvedConfig } from '../config/resolved.js';
import type { ServiceBusClientCustomizer } from '../connection/namespace-clients.js';
import { ConfigurationError, type ConfigurationFault } from '../errors/errors.js';
import type {
  Blueprint,
  ErrorHandlerDescription,
  HandlerDescription,
  SourceDescription,
} from '../runtime/blueprint.js';
import type { Log } from '../telemetry/log.js';
import type { EntityCustomizer } from '../topology/customizers.js';
import { discover, type Discovered, instanceOf, wrappersOf } from './discovery.js';
import { Invocation, type Methods } from './invocation.js';
import { customizersOf, methodsOf } from './metadata.js';
import { iterableIfObservable } from './observables.js';
import { CHANNEL_TOKEN_PREFIX, HOST } from './tokens.js';

/** Reads what a Nest application declares: its configuration, its customizers and its handlers. */
export async function readBlueprint(
  container: NestContainer,
  options: unknown,
  isLocal: boolean,
  log: Log,
): Promise<Blueprint> {
  const wrappers = [...wrappersOf(container.getModules())].map(({ wrapper }) => wrapper);
  if (wrappers.filter(({ token }) => token === HOST).length > 1) {
    const message =
      'It is imported twice, so each handler would run twice. Import it once; for more namespaces, use binders.';
    throw new ConfigurationError([{ path: 'ServiceBusBinderModule.forRoot()', message }]);
  }

  // Found by looking, not by injection, so that it need not be global. They all share one store.
  const services = wrappers
    .filter(({ token }) => token === ConfigService)
    .map((wrapper) => instanceOf<ConfigService>(wrapper));
  const written = (await Promise.all(services)).map((service) => service.get<unknown>('serviceBus')).find(Boolean);
  const config = resolveConfig(
    { config: written, variables: process.env, options, connection: isLocal ? 'local' : undefined },
    log,
  );

  const providers = discover(container.getModules());
  const injectedChannels = wrappers
    .filter(
      ({ token, inject }) => typeof token === 'string' && token.startsWith(CHANNEL_TOKEN_PREFIX) && inject?.length,
    )
    .map(({ token }) => (token as string).slice(CHANNEL_TOKEN_PREFIX.length));
  return {
    config,
    injectedChannels: [...new Set(injectedChannels)],
    ...(await readCustomizers(providers)),
    ...readMethods(container, providers, config),
  };
}

async function readCustomizers(
  providers: readonly Discovered[],
): Promise<Pick<Blueprint, 'customizers' | 'clientCustomizers'>> {
  const customizers: EntityCustomizer[] = [];
  const forClients: { order: number; instance: ServiceBusClientCustomizer }[] = [];
  const faults: ConfigurationFault[] = [];
  for (const { type, wrapper } of providers) {
    for (const { kind, options } of customizersOf(type)) {
      const instance = await instanceOf<Pick<EntityCustomizer, 'customize'> & ServiceBusClientCustomizer>(wrapper);
      if (typeof instance?.customize !== 'function')
        faults.push({ path: type.name, message: 'Give it a customize() method.' });
      else if (kind === 'client') forClients.push({ order: options.order ?? 0, instance });
      else customizers.push({ kind, name: type.name, options, customize: (...args) => instance.customize(...args) });
    }
  }
  if (faults.length > 0) throw new ConfigurationError(faults);
  return {
    customizers,
    clientCustomizers: forClients.toSorted((a, b) => a.order - b.order).map(({ instance }) => instance),
  };
}

function readMethods(
  container: NestContainer,
  providers: readonly Discovered[],
  config: ResolvedConfig,
): Pick<Blueprint, 'handlers' | 'sources' | 'errorHandlers'> {
  const handlers: HandlerDescription[] = [];
  const sources: SourceDescription[] = [];
  const errorHandlers: ErrorHandlerDescription[] = [];
  for (const provider of providers) {
    const { type, wrapper } = provider;
    let shared: Promise<Methods> | undefined;
    for (const metadata of methodsOf(type)) {
      const { method } = metadata;
      const name = `${type.name}.${method}`;
      // Overriding a provider with something that lacks the method turns it off.
      const instance = wrapper.instance as Methods | null | undefined;
      if (instance && !wrapper.isTransient && wrapper.isDependencyTreeStatic() && !(method in instance)) continue;
      const call = async (argument: unknown): Promise<unknown> => {
        const target = wrapper.isDependencyTreeStatic()
          ? (shared ??= instanceOf(wrapper))
          : instanceOf<Methods>(wrapper);
        return (await target)[method]?.(argument);
      };

      if (metadata.role === 'handler') {
        const { input, output, subject, schema } = metadata;
        const { invoke } = new Invocation(
          container,
          provider,
          method,
          config.bindings.get(input)?.consumer.globalEnhancers ?? [],
        );
        handlers.push({ name, input, output, subject, schema, invoke });
      } else if (metadata.role === 'source') {
        const { output, every } = metadata;
        sources.push({
          name,
          output,
          every,
          invoke: async (context) => iterableIfObservable(await call(context), context.signal),
        });
      } else {
        errorHandlers.push({ name, channel: metadata.channel, listener: call });
      }
    }
  }
  return { handlers, sources, errorHandlers };
}
