import { type InjectionToken, ValidationPipe } from '@nestjs/common';
import {
  EXCEPTION_FILTERS_METADATA,
  GUARDS_METADATA,
  INTERCEPTORS_METADATA,
  PIPES_METADATA,
} from '@nestjs/common/constants.js';
import type { ResolvedConsumer } from '../config/resolved.js';
import type { Discovered } from './discovery.js';
import { parameterPipes } from './parameter.decorators.js';
import type { Target } from './target.js';

// Where Nest would run a handler without a check that its author counts on, and say nothing.

/** A fault for each enhancer class of a method that its module lacks. */
export function unknownEnhancers(provider: Discovered, method: string): string[] {
  const { type, wrapper } = provider;
  const keys = [GUARDS_METADATA, PIPES_METADATA, INTERCEPTORS_METADATA, EXCEPTION_FILTERS_METADATA];
  return [...keys.flatMap((key) => enhancersOn(provider, method, key)), ...parameterPipes(type, method, 'all')]
    .filter((enhancer) => typeof enhancer === 'function')
    .filter((enhancer) => !wrapper.host?.injectables.has(enhancer as InjectionToken))
    .map(
      ({ name }) =>
        `Nest would skip its ${name}. List ${type.name} itself under providers, or pass an instance of ${name}.`,
    );
}

/** A fault for a batch that only a `ValidationPipe` would check: the class of an array's items is not known at run time. */
export function uncheckedBatch({ provider, container }: Target, method: string, consumer: ResolvedConsumer): string[] {
  const own = parameterPipes(provider.type, method, 'payload');
  if (!consumer.batch || !own.every(isValidationPipe)) return [];
  const appWide = consumer.globalEnhancers.includes('pipes') ? container.applicationConfig?.getGlobalPipes() : [];
  if (![...(appWide ?? []), ...enhancersOn(provider, method, PIPES_METADATA), ...own].some(isValidationPipe)) return [];
  return [
    'ValidationPipe does not check the items of a batch. Give the handler a schema, or @MessagePayload(new ParseArrayPipe({ items: YourDto })). ' +
      'If the pipe is app-wide and not meant for it, set consumer.globalEnhancers: [].',
  ];
}

function enhancersOn({ type }: Discovered, method: string, key: string): unknown[] {
  const targets = [type, Reflect.get(type.prototype as object, method) as object];
  return targets.flatMap((target) => (Reflect.getMetadata(key, target) ?? []) as unknown[]);
}

function isValidationPipe(pipe: unknown): boolean {
  return pipe === ValidationPipe || (typeof pipe === 'function' ? pipe.prototype : pipe) instanceof ValidationPipe;
}
