import { inspect, types } from 'node:util';
import { HttpException } from '@nestjs/common';
import { ROUTE_ARGS_METADATA } from '@nestjs/common/constants.js';
import type { ContextId } from '@nestjs/core';
import { isObservable } from 'rxjs';
import type { GlobalEnhancer } from '../config/resolved.js';
import type { Handler } from '../consumer/handler.js';
import { RejectedMessageError } from '../consumer/handler-errors.js';
import { valuesOf } from '../consumer/outputs.js';
import { Enhancers, type ScopedEnhancers } from './enhancers.js';
import { parameterValues } from './parameter.decorators.js';
import type { Method, Methods, Target } from './target.js';

/** What `ExecutionContext.getType()` gives while a message is handled. */
export const SERVICE_BUS_CONTEXT = 'service-bus';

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

const WORK = Symbol('work');

/** Nest is given this in place of the instance, so that it reads the declared class's metadata even after an override. */
interface StandIn {
  [WORK]: Method;
}

/** Calls a handler method the way Nest would: in its scope, through its guards, pipes, interceptors and filters. */
export class Invocation {
  readonly #callback: Method;
  #enhancers: Enhancers | undefined;
  #shared: Invoke | undefined;

  constructor(
    private readonly target: Target,
    private readonly method: string,
    private readonly globalEnhancers: readonly GlobalEnhancer[],
  ) {
    this.#callback = function (this: StandIn, ...parameters) {
      return this[WORK](...parameters);
    };
    Object.defineProperty(this.#callback, 'name', { value: method });
    // Metadata is inherited, so enhancers find on the callback whatever was set on the method.
    Object.setPrototypeOf(this.#callback, (target.provider.type.prototype as Methods)[method] as Method);
  }

  readonly invoke: Invoke = (payload, context) =>
    this.#shared ? this.#shared(payload, context) : this.#prepare(context).then((run) => run(payload, context));

  /** Not before the first message, by when the application has set its global enhancers. */
  async #prepare(request: object): Promise<Invoke> {
    const { target } = this;
    const enhancers = (this.#enhancers ??= new Enhancers(
      target.container,
      target.provider.moduleKey,
      this.globalEnhancers,
    ));
    if (!target.isScoped && !enhancers.hasScoped) {
      const instance = await target.shared();
      return (this.#shared ??= this.#bind(enhancers, {}, instance, target.sharedContext));
    }
    const contextId = target.enter(request);
    const made = await enhancers.makeScoped(contextId);
    const instance = await target.instanceIn(contextId);
    return this.#bind(enhancers, made, instance, target.isScoped ? contextId : target.sharedContext);
  }

  #bind(enhancers: Enhancers, made: ScopedEnhancers, instance: Methods, contextId: ContextId): Invoke {
    const { method } = this;
    const { type, wrapper } = this.target.provider;
    const enhance = (options: typeof FILTERS_ONLY, work: Method): ((...args: unknown[]) => Promise<unknown>) => {
      const standIn = Object.create(type.prototype as object) as StandIn;
      standIn[WORK] = work;
      // Nest 11 caches parameters by the method's name alone, and would run the pipes again on the way to the filters.
      const [name, key, values] = options.filters
        ? [`${method} filters`]
        : [method, ROUTE_ARGS_METADATA, parameterValues];
      const scope = [contextId, wrapper.id] as const;
      return enhancers.wrap(made, standIn, this.#callback, name, key, values, ...scope, options, SERVICE_BUS_CONTEXT);
    };
    const run = enhance(WITHOUT_FILTERS, (...parameters) => {
      try {
        const result = (instance[method] as Method)(...parameters);
        return types.isPromise(result) ? result.then(keepEveryValue, markAsHandlers) : keepEveryValue(result);
      } catch (error) {
        return markAsHandlers(error);
      }
    });
    return (payload, context) =>
      run(payload, context).catch(async (error: unknown) => {
        // Filters hear of the failure and may throw another in its place. What they return changes nothing.
        const filter = enhance(FILTERS_ONLY, () => Promise.reject(error));
        const failure = await filter(payload, context).then(
          () => error,
          (replacement: unknown) => replacement,
        );
        throw asRefusal(failure) ?? failure;
      });
  }
}

/** Of an Observable, Nest would keep only the last value. */
function keepEveryValue(result: unknown): unknown {
  return isObservable(result) ? valuesOf(result) : result;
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
