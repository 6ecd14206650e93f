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
import { Invocation } from './invocation.js';
import { customizersOf, methodsOf } from './metadata.js';
import { uncheckedBatch, unknownEnhancers } from './skipped-enhancers.js';
import { Target } from './target.js';
import { CHANNEL_TOKEN_PREFIX, HOST } from './tokens.js';

export interface NestBlueprint extends Blueprint {
  /** Those that it was read from. */
  readonly providers: readonly Discovered[];
}

/** Reads what a Nest application declares: its configuration, its customizers and its handlers. */
export async function readBlueprint(
  container: NestContainer,
  options: unknown,
  isLocal: boolean,
  log: Log,
): Promise<NestBlueprint> {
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
  const faults: ConfigurationFault[] = [];
  return {
    config,
    providers,
    faults,
    injectedChannels: [...new Set(injectedChannels)],
    ...(await readCustomizers(providers, faults)),
    ...readMethods(container, providers, config, faults),
  };
}

/** A send from a factory reads the blueprint early, when nothing tells what class another factory will give. */
export function checkNothingMissed(container: NestContainer, { providers }: NestBlueprint): void {
  const known = new Set(providers.map(({ wrapper }) => wrapper));
  const missed = discover(container.getModules()).filter(({ wrapper }) => !known.has(wrapper));
  const message =
    'Its factory ended after the first send, too late to be seen. Provide it under its class, or send from onModuleInit.';
  if (missed.length > 0) throw new ConfigurationError(missed.map(({ type }) => ({ path: type.name, message })));
}

async function readCustomizers(
  providers: readonly Discovered[],
  faults: ConfigurationFault[],
): Promise<Pick<Blueprint, 'customizers' | 'clientCustomizers'>> {
  const customizers: EntityCustomizer[] = [];
  const forClients: { order: number; instance: ServiceBusClientCustomizer }[] = [];
  for (const { type, wrapper } of providers) {
    for (const { kind, options } of customizersOf(type)) {
      const instance = await instanceOf<Pick<EntityCustomizer, 'customize'> & ServiceBusClientCustomizer>(wrapper);
      if (typeof instance?.customize !== 'function')
        faults.push({ path: type.name, message: 'Give it a customize() method.' });
      else if (kind === 'client') forClients.push({ order: options.order ?? 0, instance });
      else customizers.push({ kind, name: type.name, options, customize: (...args) => instance.customize(...args) });
    }
  }
  return {
    customizers,
    clientCustomizers: forClients.toSorted((a, b) => a.order - b.order).map(({ instance }) => instance),
  };
}

function readMethods(
  container: NestContainer,
  providers: readonly Discovered[],
  config: ResolvedConfig,
  faults: ConfigurationFault[],
): Pick<Blueprint, 'handlers' | 'sources' | 'errorHandlers'> {
  const handlers: HandlerDescription[] = [];
  const sources: SourceDescription[] = [];
  const errorHandlers: ErrorHandlerDescription[] = [];
  for (const provider of providers) {
    const { type, wrapper } = provider;
    const target = new Target(container, provider);
    for (const metadata of methodsOf(type)) {
      const { method } = metadata;
      const name = `${type.name}.${method}`;
      if (metadata.role === 'fault') {
        faults.push({ path: name, message: metadata.message });
      } else if (isOverriddenWithout(wrapper, method)) {
        continue;
      } else if (metadata.role === 'handler') {
        const { input, output, subject, schema } = metadata;
        const consumer = config.bindings.get(input)?.consumer;
        const { invoke } = new Invocation(target, method, consumer?.globalEnhancers ?? []);
        handlers.push({ name, input, output, subject, schema, invoke });
        const skipped = [
          ...unknownEnhancers(provider, method),
          ...(consumer && !schema ? uncheckedBatch(target, method, consumer) : []),
        ];
        faults.push(...skipped.map((message) => ({ path: name, message })));
      } else if (metadata.role === 'source') {
        const { output, every } = metadata;
        sources.push({ name, output, every, invoke: (context) => target.call(method, context, context) });
      } else {
        const { channel } = metadata;
        errorHandlers.push({ name, channel, listener: (failure) => target.call(method, failure, failure.context) });
      }
    }
  }
  return { handlers, sources, errorHandlers };
}

/** Overriding a provider with something that lacks a method turns the method off. */
function isOverriddenWithout({ instance }: Discovered['wrapper'], method: string): boolean {
  return Boolean(instance) && !(method in Object(instance));
}
