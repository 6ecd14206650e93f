import { inspect, types } from 'node:util';
import { HttpException } from '@nestjs/common';
import { ROUTE_ARGS_METADATA } from '@nestjs/common/constants.js';
import { type ContextId, ContextIdFactory, type NestContainer } from '@nestjs/core';
import { STATIC_CONTEXT } from '@nestjs/core/injector/constants.js';
import type { GlobalEnhancer } from '../config/resolved.js';
import type { Handler } from '../consumer/handler.js';
import { RejectedMessageError } from '../consumer/handler-errors.js';
import { type Discovered, instanceOf, moduleRefOf } from './discovery.js';
import { type Enhancers, selectEnhancers } from './enhancers.js';
import { iterableIfObservable } from './observables.js';
import { parameterValues } from './parameter.decorators.js';

/** What `ExecutionContext.getType()` gives while a message is handled. */
export const SERVICE_BUS_CONTEXT = 'service-bus';

type Method = (...parameters: unknown[]) => unknown;
export type Methods = Record<string, Method>;
type Invoke = Handler['invoke'];

const WITHOUT_FILTERS = { guards: true, interceptors: true, filters: false };
const FILTERS_ONLY = { guards: false, interceptors: false, filters: true };
const REFUSALS = new Map<number, 'InvalidPayload' | 'RefusedByGuard'>([
  [400, 'InvalidPayload'],
  [401, 'RefusedByGuard'],
  [403, 'RefusedByGuard'],
  [422, 'InvalidPayload'],
]);

/** Tells a pipe's or a guard's refusal from the same exception out of the handler, which is retried like any other. */
const thrownByHandlers = new WeakSet<object>();

/** Calls a handler method the way Nest would: in its scope, through its guards, pipes, interceptors and filters. */
export class Invocation {
  /** Nest reads the metadata of this, so that it is the declared class's even when a test has overridden the provider. */
  readonly #declared: Methods;
  #enhancers: Enhancers | undefined;
  #invoke: Invoke = async (payload, context) => {
    this.#invoke = await (this.#preparing ??= this.#prepare());
    return this.#invoke(payload, context);
  };
  #preparing: Promise<Invoke> | undefined;

  constructor(
    private readonly container: NestContainer,
    private readonly provider: Discovered,
    private readonly method: string,
    private readonly globalEnhancers: readonly GlobalEnhancer[],
  ) {
    this.#declared = Object.create(provider.type.prototype as object) as Methods;
  }

  /** Prepared at the first message, by when the application has set its global enhancers. */
  readonly invoke: Invoke = (payload, context) => this.#invoke(payload, context);

  async #prepare(): Promise<Invoke> {
    const { wrapper, moduleKey } = this.provider;
    const { scoped } = (this.#enhancers = selectEnhancers(this.container, moduleKey, this.globalEnhancers));
    const shared = wrapper.isDependencyTreeStatic() ? await instanceOf<Methods>(wrapper) : undefined;
    if (shared && scoped.length === 0) return this.#bind(shared, STATIC_CONTEXT);

    const moduleRef = moduleRefOf(wrapper);
    return async (payload, context) => {
      const contextId = ContextIdFactory.getByRequest(context);
      this.container.registerRequestProvider(context, contextId);
      for (const enhancer of scoped) await moduleRefOf(enhancer).resolve(enhancer.token, contextId, { strict: true });
      const instance = shared ?? (await moduleRef.resolve<Methods>(wrapper.token, contextId, { strict: true }));
      return this.#bind(instance, contextId)(payload, context);
    };
  }

  #bind(instance: Methods, contextId: ContextId): Invoke {
    const { method } = this;
    const call: Method = (...parameters) => {
      try {
        const result = (instance[method] as Method)(...parameters);
        return types.isPromise(result) ? result.then(keepEveryValue, markAsHandlers) : keepEveryValue(result);
      } catch (error) {
        return markAsHandlers(error);
      }
    };
    const run = this.#enhance(call, contextId, WITHOUT_FILTERS);
    return (payload, context) =>
      run(payload, context).catch(async (error: unknown) => {
        // Filters hear of the failure and may throw another in its place. What they return changes nothing.
        const fail = (): Promise<never> => Promise.reject(error);
        const failure = await this.#enhance(
          fail,
          contextId,
          FILTERS_ONLY,
        )(payload, context).then(
          () => error,
          (replacement: unknown) => replacement,
        );
        throw asRefusal(failure) ?? failure;
      });
  }

  #enhance(call: Method, contextId: ContextId, options: typeof FILTERS_ONLY): (...args: unknown[]) => Promise<unknown> {
    const { method } = this;
    // Metadata is inherited, so enhancers find on `call` whatever was set on the method.
    Object.setPrototypeOf(Object.defineProperty(call, 'name', { value: method }), this.#declared[method] as Method);
    return (this.#enhancers as Enhancers).creator.create(
      this.#declared,
      call,
      method,
      options.filters ? undefined : ROUTE_ARGS_METADATA,
      options.filters ? undefined : parameterValues,
      contextId,
      this.provider.wrapper.id,
      options,
      SERVICE_BUS_CONTEXT,
    );
  }
}

function keepEveryValue(result: unknown): unknown {
  return iterableIfObservable(result);
}

function markAsHandlers(error: unknown): never {
  if (error instanceof HttpException) thrownByHandlers.add(error);
  throw error;
}

function asRefusal(error: unknown): Error | undefined {
  if (!(error instanceof HttpException) || thrownByHandlers.has(error)) return undefined;
  const reason = REFUSALS.get(error.getStatus());
  if (!reason) return undefined;
  const response = error.getResponse();
  const said: unknown = typeof response === 'string' ? response : (Reflect.get(response, 'message') ?? response);
  const detail = [said]
    .flat()
    .map((part) => (typeof part === 'string' ? part : inspect(part)))
    .join('; ');
  const who = reason === 'InvalidPayload' ? 'A pipe refused the payload.' : 'A guard refused the message.';
  return new RejectedMessageError(reason, who, detail);
}
