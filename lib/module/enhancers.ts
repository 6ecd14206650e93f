import type { ExceptionFilter } from '@nestjs/common';
import { type ApplicationConfig, ExternalContextCreator, type NestContainer } from '@nestjs/core';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import type { GlobalEnhancer } from '../config/resolved.js';

const GETTERS = {
  pipes: ['getGlobalPipes', 'getGlobalRequestPipes'],
  guards: ['getGlobalGuards', 'getGlobalRequestGuards'],
  interceptors: ['getGlobalInterceptors', 'getGlobalRequestInterceptors'],
  filters: ['getGlobalFilters', 'getGlobalRequestFilters'],
} as const;

/** Tried last. Without it Nest would log every failed attempt, and we log failures ourselves, without flooding. */
const SILENT_FILTER: ExceptionFilter = { catch: () => true };

export interface Enhancers {
  readonly creator: ExternalContextCreator;
  /** The app-wide enhancers that have to be made anew for each message. */
  readonly scoped: readonly InstanceWrapper[];
}

/** Nest's own machinery for guards, pipes, interceptors and filters, seeing only the `selected` app-wide ones. */
export function selectEnhancers(
  container: NestContainer,
  moduleKey: string,
  selected: readonly GlobalEnhancer[],
): Enhancers {
  const config = Object.create(container.applicationConfig as ApplicationConfig) as ApplicationConfig;
  for (const [kind, getters] of Object.entries(GETTERS)) {
    if (!selected.includes(kind as GlobalEnhancer)) for (const getter of getters) config[getter] = (): never[] => [];
  }
  const filters = [SILENT_FILTER, ...config.getGlobalFilters()];
  config.getGlobalFilters = (): ExceptionFilter[] => filters;

  const view = Object.create(container, { applicationConfig: { value: config } }) as NestContainer;
  const creator = ExternalContextCreator.fromContainer(view);
  // Nest 11 finds no module for a controller or a custom token, and would skip their guards without a word.
  creator.getContextModuleKey = (): string => moduleKey;
  return { creator, scoped: Object.values(GETTERS).flatMap(([, scoped]) => config[scoped]() as InstanceWrapper[]) };
}
