import { assignMetadata, Inject, type PipeTransform, type Type } from '@nestjs/common';
import { ROUTE_ARGS_METADATA } from '@nestjs/common/constants.js';
import type { MessageContext } from '../consumer/handler.js';
import { getChannelToken } from './tokens.js';

type Pipe = PipeTransform | Type<PipeTransform>;
type Parameters = Record<string, { index: number; pipes: Pipe[] }>;

/** Nest's own number for a request body, the only kind of parameter that validation pipes do not skip. */
const PAYLOAD = 3;
// Pipes see any number that Nest does not know as a `custom` parameter.
const HEADER = 101;
const CONTEXT = 102;

/** Injects a channel that `ServiceBusBinderModule.forFeature()` provides. */
export function InjectChannel(name: string): PropertyDecorator & ParameterDecorator {
  return Inject(getChannelToken(name));
}

/** The decoded payload; with `consumer.batch`, an array of them. */
export function MessagePayload(...pipes: Pipe[]): ParameterDecorator {
  return parameter(PAYLOAD, undefined, pipes);
}

/** One header, or all of them if no name is given; with `consumer.batch`, an array. */
export function MessageHeader(name?: string, ...pipes: Pipe[]): ParameterDecorator {
  return parameter(HEADER, name, pipes);
}

/** The `MessageContext`; with `consumer.batch`, an array of them. */
export function MessageCtx(): ParameterDecorator {
  return parameter(CONTEXT, undefined, []);
}

/** Makes the first two parameters `(payload, context)` where no decorator says otherwise, so that pipes reach them too. */
export function decorateBareParameters(prototype: object, method: string): void {
  const decorated = Object.values(parametersOf(prototype, method)).map(({ index }) => index);
  if (!decorated.includes(0)) MessagePayload()(prototype, method, 0);
  if (!decorated.includes(1)) MessageCtx()(prototype, method, 1);
}

/** The pipes that stand on a handler's parameters, or on those that take the payload. */
export function parameterPipes(type: object, method: string, which: 'all' | 'payload'): Pipe[] {
  const parameters = (Reflect.getMetadata(ROUTE_ARGS_METADATA, type, method) ?? {}) as Parameters;
  return Object.entries(parameters).flatMap(([key, { pipes }]) =>
    which === 'all' || key.startsWith(`${PAYLOAD}:`) ? pipes : [],
  );
}

/** Gives Nest the value of each parameter. */
export const parameterValues = {
  exchangeKeyForValue(
    kind: number,
    name: unknown,
    [payload, context]: [unknown, MessageContext | MessageContext[]],
  ): unknown {
    if (kind === PAYLOAD) return payload;
    if (kind === CONTEXT) return context;
    if (kind !== HEADER) return undefined;
    const read = ({ headers }: MessageContext): unknown => {
      if (typeof name !== 'string') return headers;
      return Object.hasOwn(headers, name) ? headers[name] : undefined;
    };
    return Array.isArray(context) ? context.map(read) : read(context);
  },
};

function parameter(kind: number, name: string | undefined, pipes: Pipe[]): ParameterDecorator {
  return (prototype, method, index) => {
    const parameters = assignMetadata(parametersOf(prototype, method as string), kind, index, name, ...pipes);
    Reflect.defineMetadata(ROUTE_ARGS_METADATA, parameters, prototype.constructor, method as string);
  };
}

function parametersOf(prototype: object, method: string): Parameters {
  return (Reflect.getOwnMetadata(ROUTE_ARGS_METADATA, prototype.constructor, method) as Parameters | undefined) ?? {};
}
