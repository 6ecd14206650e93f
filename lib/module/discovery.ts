import type { InjectionToken, Type } from '@nestjs/common';
import { type ContextId, ModuleRef, type ModulesContainer } from '@nestjs/core';
import { STATIC_CONTEXT } from '@nestjs/core/injector/constants.js';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import { ServiceBusBinderError } from '../errors/errors.js';
import { sleep, systemClock } from '../time/clock.js';
import { customizersOf, methodsOf } from './metadata.js';

const LONGEST_WAIT_FOR_A_PROVIDER = 30_000;

/** A provider or controller that carries our decorators. */
export interface Discovered {
  /** The class that has them, which after `overrideProvider` is not the instance's. */
  readonly type: Type<object>;
  readonly wrapper: InstanceWrapper;
  readonly moduleKey: string;
}

export function* wrappersOf(modules: ModulesContainer): Generator<Omit<Discovered, 'type'>> {
  for (const [moduleKey, { providers, controllers }] of modules) {
    for (const wrapper of [...providers.values(), ...controllers.values()])
      if (!wrapper.isAlias) yield { wrapper, moduleKey };
  }
}

/** Finds them, and runs nothing. */
export function discover(modules: ModulesContainer): Discovered[] {
  const found: Discovered[] = [];
  const all = [...wrappersOf(modules)];
  // A factory may hand out an instance that Nest made for another provider, whose module holds its enhancers.
  const made = new Set<unknown>(all.flatMap(({ wrapper }) => (isMadeByNest(wrapper) ? [wrapper.instance] : [])));
  for (const { wrapper, moduleKey } of all) {
    const instance = wrapper.instance as object | null | undefined;
    // The token first: an override leaves the decorated class nowhere else.
    const type = [wrapper.token, wrapper.metatype, instance?.constructor].find(isDecorated);
    if (!type) continue;
    if (instance && !isMadeByNest(wrapper)) {
      if (made.has(instance) && type === instance.constructor) continue;
      made.add(instance);
    }
    found.push({ type, wrapper, moduleKey });
  }
  return found;
}

export function moduleRefOf(wrapper: InstanceWrapper): ModuleRef {
  return wrapper.host?.getProviderByKey<ModuleRef>(ModuleRef).instance as ModuleRef;
}

/** The one instance of a provider. A send from another provider's factory may ask before Nest has made it. */
export async function instanceOf<T>(wrapper: InstanceWrapper, contextId?: ContextId): Promise<T> {
  const deadline = systemClock.now() + LONGEST_WAIT_FOR_A_PROVIDER;
  while (!wrapper.isTransient && wrapper.isDependencyTreeStatic()) {
    if (wrapper.getInstanceByContextId(STATIC_CONTEXT).isResolved) return wrapper.instance as T;
    if (systemClock.now() > deadline) {
      const message = `A send waits for ${String(wrapper.name)}, which Nest has not created. Send from onModuleInit or later.`;
      throw new ServiceBusBinderError('INVALID_OPERATION', message);
    }
    await sleep(systemClock, 5);
  }
  return moduleRefOf(wrapper).resolve(wrapper.token as InjectionToken<T>, contextId, { strict: true });
}

function isMadeByNest({ metatype, inject }: InstanceWrapper): boolean {
  return Boolean(metatype) && !inject;
}

function isDecorated(candidate: unknown): candidate is Type<object> {
  return typeof candidate === 'function' && (methodsOf(candidate).length > 0 || customizersOf(candidate).length > 0);
}
