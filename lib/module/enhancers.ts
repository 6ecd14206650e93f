import type { ExceptionFilter } from '@nestjs/common';
import { type ApplicationConfig, type ContextId, ExternalContextCreator, type NestContainer } from '@nestjs/core';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper.js';
import type { GlobalEnhancer } from '../config/resolved.js';
import { moduleRefOf } from './discovery.js';

const KINDS = [
  { kind: 'pipes', shared: 'getGlobalPipes', scoped: 'getGlobalRequestPipes' },
  { kind: 'guards', shared: 'getGlobalGuards', scoped: 'getGlobalRequestGuards' },
  { kind: 'interceptors', shared: 'getGlobalInterceptors', scoped: 'getGlobalRequestInterceptors' },
  { kind: 'filters', shared: 'getGlobalFilters', scoped: 'getGlobalRequestFilters' },
] as const;

/** Tried last. Without it Nest would log every failed attempt, and we log failures ourselves, without flooding. */
const SILENT_FILTER: ExceptionFilter = { catch: () => true };

/** App-wide enhancers that were made for one message. */
export type ScopedEnhancers = Partial<Record<GlobalEnhancer, unknown[]>>;

/** Nest's own machinery for guards, pipes, interceptors and filters, seeing only the selected app-wide ones. */
export class Enhancers {
  readonly #creator: ExternalContextCreator;
  readonly #scoped: { readonly kind: GlobalEnhancer; readonly wrapper: InstanceWrapper }[] = [];
  #made: ScopedEnhancers = {};

  constructor(container: NestContainer, moduleKey: string, selected: readonly GlobalEnhancer[]) {
    const application = container.applicationConfig as ApplicationConfig;
    const config = Object.create(application) as ApplicationConfig;
    for (const { kind, shared, scoped } of KINDS) {
      const isSelected = selected.includes(kind);
      const always = [...(kind === 'filters' ? [SILENT_FILTER] : []), ...(isSelected ? application[shared]() : [])];
      if (isSelected) for (const wrapper of application[scoped]()) this.#scoped.push({ kind, wrapper });
      // Nest makes scoped ones only for controllers, so they are made here and pass for shared ones.
      config[shared] = (): never[] => [...always, ...(this.#made[kind] ?? [])] as never[];
      config[scoped] = (): never[] => [];
    }
    const view = Object.create(container, { applicationConfig: { value: config } }) as NestContainer;
    this.#creator = ExternalContextCreator.fromContainer(view);
    // Nest 11 finds no module for a controller or a custom token, and would skip their guards without a word.
    this.#creator.getContextModuleKey = (): string => moduleKey;
  }

  get hasScoped(): boolean {
    return this.#scoped.length > 0;
  }

  async makeScoped(contextId: ContextId): Promise<ScopedEnhancers> {
    const made: ScopedEnhancers = {};
    for (const { kind, wrapper } of this.#scoped) {
      const instance = await moduleRefOf(wrapper).resolve(wrapper.token, contextId, { strict: true });
      (made[kind] ??= []).push(instance);
    }
    return made;
  }

  wrap(
    made: ScopedEnhancers,
    ...how: Parameters<ExternalContextCreator['create']>
  ): (...args: unknown[]) => Promise<unknown> {
    this.#made = made;
    try {
      return this.#creator.create(...how);
    } finally {
      this.#made = {};
    }
  }
}
