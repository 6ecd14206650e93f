export type ComparisonOperator = '=' | '<>' | '<' | '<=' | '>' | '>=';
export type ArithmeticOperator = '+' | '-' | '*' | '/' | '%';

/** A `bigint` is an Int64 and a `number` is a Double, because the two divide differently. */
export type Constant = string | bigint | number | boolean | null;

const SET_BY_SENDER = [
  'MessageId',
  'CorrelationId',
  'Label',
  'To',
  'ReplyTo',
  'ReplyToSessionId',
  'SessionId',
  'ContentType',
  'PartitionKey',
  'ViaPartitionKey',
  'TimeToLive',
  'ScheduledEnqueueTimeUtc',
  'ForcePersistence',
] as const;

export const SYSTEM_PROPERTIES = [
  ...SET_BY_SENDER,
  'SequenceNumber',
  'EnqueuedSequenceNumber',
  'EnqueuedTimeUtc',
  'ExpiresAtUtc',
  'DeliveryCount',
  'DeadLetterSource',
  'LockedUntilUtc',
  'LockToken',
  'Size',
  'State',
] as const;

export type SystemProperty = (typeof SYSTEM_PROPERTIES)[number];

export const WRITABLE_SYSTEM_PROPERTIES: ReadonlySet<SystemProperty> = new Set(SET_BY_SENDER);

export type Property =
  { readonly kind: 'sys'; readonly name: SystemProperty } | { readonly kind: 'user'; readonly name: string };

/** A property, named in the filter or computed by `property(name)`. */
export type Reference = Property | { readonly kind: 'lookup'; readonly name: Expression };

export type Expression =
  | Reference
  | { readonly kind: 'constant'; readonly value: Constant }
  | { readonly kind: 'parameter'; readonly name: string }
  | { readonly kind: 'newid' }
  | { readonly kind: 'sign'; readonly operator: '+' | '-'; readonly operand: Expression }
  | {
      readonly kind: 'arithmetic';
      readonly operator: ArithmeticOperator;
      readonly left: Expression;
      readonly right: Expression;
    };

/** A condition in Service Bus's own terms. Selectors parse to the same tree. */
export type Filter =
  | { readonly kind: 'and' | 'or'; readonly left: Filter; readonly right: Filter }
  | { readonly kind: 'not'; readonly operand: Filter }
  | {
      readonly kind: 'comparison';
      readonly operator: ComparisonOperator;
      readonly left: Expression;
      readonly right: Expression;
    }
  | { readonly kind: 'exists'; readonly operand: Reference }
  | { readonly kind: 'null'; readonly negated: boolean; readonly operand: Reference }
  | {
      readonly kind: 'in';
      readonly negated: boolean;
      readonly operand: Expression;
      readonly list: readonly Expression[];
    }
  | {
      readonly kind: 'like';
      readonly negated: boolean;
      readonly operand: Expression;
      readonly pattern: Expression;
      readonly escape?: Expression;
    };

export type Statement =
  | { readonly kind: 'set'; readonly target: Property; readonly value: Expression }
  | { readonly kind: 'remove'; readonly name: string };

export type Action = readonly Statement[];

export type FilterNode = Filter | Expression;

const FILTER_KINDS = new Set(['and', 'or', 'not', 'comparison', 'exists', 'null', 'in', 'like']);

export function isFilter(node: FilterNode): node is Filter {
  return FILTER_KINDS.has(node.kind);
}

export function isReference(node: FilterNode): node is Reference {
  return node.kind === 'sys' || node.kind === 'user' || node.kind === 'lookup';
}

export function isInt64(value: bigint): boolean {
  return BigInt.asIntN(64, value) === value;
}

export function findSystemProperty(name: string): SystemProperty | undefined {
  return SYSTEM_PROPERTIES.find((known) => known.toLowerCase() === name.toLowerCase());
}
