import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { EntityKind } from '../entities/definitions.js';
import type { CustomizerOptions } from '../topology/customizers.js';

// What the decorators write on a class, and discovery reads.

export type MethodRole =
  | {
      readonly role: 'handler';
      readonly input: string;
      readonly output?: string;
      readonly subject?: string;
      readonly schema?: StandardSchemaV1;
    }
  | { readonly role: 'source'; readonly output: string; readonly every: number | undefined }
  | { readonly role: 'errorHandler'; readonly channel: string | undefined }
  // Kept for the start-up, which lists every fault at once.
  | { readonly role: 'fault'; readonly message: string };

export type MethodMetadata = MethodRole & { readonly method: string };

export interface CustomizerMetadata {
  readonly kind: EntityKind | 'client';
  readonly options: CustomizerOptions;
}

const METHODS = 'service-bus-binder:methods';
const CUSTOMIZERS = 'service-bus-binder:customizers';

export function addMethod(type: object, metadata: MethodMetadata): void {
  Reflect.defineMetadata(METHODS, [...ownMethodsOf(type), metadata], type);
}

/** Inherited ones too. Decorating a method again in a subclass replaces what the base class said of it. */
export function methodsOf(type: object): MethodMetadata[] {
  const own = ownMethodsOf(type);
  const base: unknown = Object.getPrototypeOf(type);
  const inherited = typeof base === 'function' ? methodsOf(base) : [];
  return [...inherited.filter(({ method }) => !own.some((other) => other.method === method)), ...own];
}

export function addCustomizer(type: object, metadata: CustomizerMetadata): void {
  const own = (Reflect.getOwnMetadata(CUSTOMIZERS, type) as CustomizerMetadata[] | undefined) ?? [];
  Reflect.defineMetadata(CUSTOMIZERS, [...own, metadata], type);
}

export function customizersOf(type: object): readonly CustomizerMetadata[] {
  return (Reflect.getMetadata(CUSTOMIZERS, type) as CustomizerMetadata[] | undefined) ?? [];
}

function ownMethodsOf(type: object): readonly MethodMetadata[] {
  return (Reflect.getOwnMetadata(METHODS, type) as MethodMetadata[] | undefined) ?? [];
}
