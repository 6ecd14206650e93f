import type { StandardSchemaV1 } from '@standard-schema/spec';
import { ConfigurationError } from '../errors/errors.js';
import { type Duration, parseDuration } from '../units/duration.js';
import { addMethod } from './metadata.js';
import { decorateBareParameters } from './parameter.decorators.js';

export interface ChannelHandlerOptions<Schema extends StandardSchemaV1 = StandardSchemaV1> {
  /** The channel that the return value is sent to. */
  readonly output?: string;
  /** Checks the payload; the handler gets its output. A payload that fails is dead-lettered. */
  readonly schema?: Schema;
  /** Takes only messages of this type. A handler without it takes the rest. */
  readonly subject?: string;
}

export interface SourceHandlerOptions {
  readonly output: string;
  /** The interval between calls. Without it the method is called once, and should return an async iterable or an Observable. */
  readonly every?: Duration;
}

/** The payload type that a schema gives. */
export type PayloadOf<Schema extends StandardSchemaV1> = StandardSchemaV1.InferOutput<Schema>;

type Takes<Params extends unknown[], Payload> = Params extends []
  ? true
  : {
      [I in keyof Params]-?: [Payload] extends [Params[I]] ? true : Payload[] extends Params[I] ? true : never;
    }[number];

/** Compiles only on a method that has no parameter, or one that the schema's output fits. */
export type SchemaCheckedDecorator<Payload> = <Method extends (...parameters: never[]) => unknown>(
  prototype: object,
  method: string | symbol,
  descriptor: TypedPropertyDescriptor<Method> &
    (true extends Takes<Parameters<Method>, Payload> ? unknown : { 'No parameter fits the schema': Payload }),
) => void;

/** Calls the method for each message of `input`, and completes the message once the method and its outputs have succeeded. */
export function ChannelHandler<Schema extends StandardSchemaV1>(
  input: string,
  options: ChannelHandlerOptions<Schema> & { readonly schema: Schema },
): SchemaCheckedDecorator<PayloadOf<Schema>>;
export function ChannelHandler(input: string, options?: ChannelHandlerOptions): MethodDecorator;
/** Makes the method a source of messages, on every replica. */
export function ChannelHandler(options: SourceHandlerOptions): MethodDecorator;
export function ChannelHandler(
  input: string | SourceHandlerOptions,
  options: ChannelHandlerOptions = {},
): MethodDecorator {
  return (prototype, key) => {
    const method = key as string;
    const refuse = (message: string): never => {
      throw new ConfigurationError([{ path: `${prototype.constructor.name}.${String(key)}`, message }]);
    };
    if (typeof prototype === 'function') refuse('@ChannelHandler needs an instance method. Remove static.');
    if (typeof input === 'string') {
      if (options.schema && !('~standard' in options.schema))
        refuse('schema must be a Standard Schema, such as one of Zod or Valibot.');
      decorateBareParameters(prototype, method);
      return addMethod(prototype.constructor, { ...options, role: 'handler', method, input });
    }
    if (typeof input?.output !== 'string') refuse('Give the name of an input channel, or { output } for a source.');
    const every = input.every === undefined ? undefined : parseDuration(input.every);
    if (every === 0 || every === Infinity) refuse('every must be a finite duration above zero.');
    addMethod(prototype.constructor, { role: 'source', method, output: input.output, every });
  };
}

/** Calls the method with a `MessageFailure` for each final failure on `channel`, or on every channel. */
export function ChannelErrorHandler(channel?: string): MethodDecorator {
  return (prototype, method) =>
    addMethod(prototype.constructor, { role: 'errorHandler', method: method as string, channel });
}
