import { type ContextId, ContextIdFactory, type NestContainer } from '@nestjs/core';
import { STATIC_CONTEXT } from '@nestjs/core/injector/constants.js';
import { Injector } from '@nestjs/core/injector/injector.js';
import { REQUEST_CONTEXT_ID } from '@nestjs/core/router/request/request-constants.js';
import { once } from '../connection/once.js';
import { type Discovered, instanceOf, moduleRefOf } from './discovery.js';

export type Method = (...parameters: unknown[]) => unknown;
export type Methods = Record<string, Method>;

/** Gives the instance of a provider that a call should go to, whatever its scope. */
export class Target {
  /** Where the shared instance and its enhancers live. */
  readonly sharedContext: ContextId;

  constructor(
    readonly container: NestContainer,
    readonly provider: Discovered,
  ) {
    this.sharedContext = provider.wrapper.isTransient ? ContextIdFactory.create() : STATIC_CONTEXT;
  }

  /** Whether each message needs an instance of its own. */
  get isScoped(): boolean {
    return !this.provider.wrapper.isDependencyTreeStatic();
  }

  /** For a provider that is not scoped. A transient one is made once, for all its methods. */
  readonly shared = once(() => instanceOf<Methods>(this.provider.wrapper, this.sharedContext));

  /** Opens a request scope as Nest's router does, with `request` as what `REQUEST` injects. */
  enter(request: object): ContextId {
    const contextId = ContextIdFactory.getByRequest(request, []);
    Object.defineProperty(request, REQUEST_CONTEXT_ID, { value: contextId });
    const isDurable = this.provider.wrapper.isDependencyTreeDurable();
    this.container.registerRequestProvider(
      isDurable ? contextId.payload : Object.assign(request, contextId.payload),
      contextId,
    );
    return contextId;
  }

  async instanceIn(contextId: ContextId): Promise<Methods> {
    const { wrapper } = this.provider;
    if (!this.isScoped) return this.shared();
    if (wrapper.metatype) return moduleRefOf(wrapper).resolve(wrapper.token, contextId, { strict: true });
    // A value that overrides a class with scoped enhancers. Nest would try to construct it.
    await new Injector().loadEnhancersPerContext(wrapper, contextId, wrapper);
    return wrapper.instance as Methods;
  }

  /** Calls a method with no enhancers. */
  async call(method: string, argument: unknown, request: object): Promise<unknown> {
    const instance = await (this.isScoped ? this.instanceIn(this.enter(request)) : this.shared());
    return instance[method]?.(argument);
  }
}
