import type { StandardSchemaV1 } from '@standard-schema/spec';
import { toError } from '../errors/errors.js';
import { type Duration, parseDuration } from '../units/duration.js';
import { addMethod, type MethodRole } from './metadata.js';
import { decorateBareParameters } from './parameter.decorators.js';

/** The options of a handler that has an input. */
export interface ChannelHandlerOptions<Schema extends StandardSchemaV1 = StandardSchemaV1> {
  /** The channel that the return value is sent to. */
  readonly output?: string;
  /** Checks the payload; the handler gets its output. A payload that fails is dead-lettered. */
  readonly schema?: Schema;
  /** Takes only messages of this type. A handler without it takes the rest. */
  readonly subject?: string;
}

/** The options of a handler that only sends. */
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
  return (prototype, method, descriptor) => {
    const role = typeof input === 'string' ? handlerRole(input, options) : sourceRole(input);
    if (role.role === 'handler') decorateBareParameters(prototype, method as string);
    mark(role)(prototype, method, descriptor);
  };
}

/** Calls the method with a `MessageFailure` for each final failure on `channel`, or on every channel. */
export function ChannelErrorHandler(channel?: string): MethodDecorator {
  return mark({ role: 'errorHandler', channel });
}

function mark(role: MethodRole): MethodDecorator {
  return (prototype, key, descriptor) => {
    const method = key as string;
    if (typeof prototype === 'function') addMethod(prototype, { ...fault('It is static. Remove static.'), method });
    else if (typeof descriptor?.value === 'function') addMethod(prototype.constructor, { ...role, method });
    else addMethod(prototype.constructor, { ...fault('It is a property. Write it as a method.'), method });
  };
}

function handlerRole(input: string, { output, schema, subject }: ChannelHandlerOptions): MethodRole {
  if (schema === undefined || schema?.['~standard']) return { role: 'handler', input, output, schema, subject };
  return fault('schema must be a Standard Schema, such as one of Zod or Valibot. For a class, use a ValidationPipe.');
}

function sourceRole(options: SourceHandlerOptions | undefined): MethodRole {
  if (typeof options?.output !== 'string')
    return fault('Give the name of an input channel, or { output } for a source.');
  try {
    const every = options.every === undefined ? undefined : parseDuration(options.every);
    if (every === 0 || every === Infinity) return fault('every must be a finite duration above zero.');
    return { role: 'source', output: options.output, every };
  } catch (error) {
    return fault(`every: ${toError(error).message}`);
  }
}

function fault(message: string): MethodRole {
  return { role: 'fault', message };
}
