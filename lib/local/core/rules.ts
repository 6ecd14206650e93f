import { ServiceBusBinderError } from '../../errors/errors.js';
import { compileAction, compileFilter, type FilterInput, type FilterParameters } from '../../filter/evaluate.js';
import { parseSqlAction, parseSqlFilter } from '../../filter/parse.js';
import { Refusal } from './descriptions/refusal.js';
import {
  CORRELATION_FIELDS,
  type CorrelationFilter,
  type RuleDescription,
  type RuleFilter,
  type SqlText,
} from './descriptions/types.js';
import type { Arrival, Message } from './message.js';

/** The fields that an action can set, by their names in SQL. */
const SETTABLE = {
  MessageId: 'messageId',
  CorrelationId: 'correlationId',
  Label: 'subject',
  To: 'to',
  ReplyTo: 'replyTo',
  ReplyToSessionId: 'replyToSessionId',
  SessionId: 'sessionId',
  PartitionKey: 'partitionKey',
  ContentType: 'contentType',
  TimeToLive: 'timeToLive',
} as const;

/** A message that a topic offers to its subscriptions, as rules see it: fields and properties, never the body. */
export class Candidate implements FilterInput {
  #sys: FilterInput['sys'] | undefined;

  constructor(
    readonly message: Message,
    readonly arrival: Arrival,
  ) {}

  get user(): FilterInput['user'] {
    return this.message.applicationProperties;
  }

  get sys(): FilterInput['sys'] {
    const { message, arrival } = this;
    return (this.#sys ??= {
      ...Object.fromEntries(Object.entries(SETTABLE).map(([name, field]) => [name, message[field]])),
      TimeToLive: arrival.timeToLive,
      SequenceNumber: arrival.sequenceNumber,
      EnqueuedSequenceNumber: arrival.sequenceNumber,
      EnqueuedTimeUtc: new Date(arrival.enqueuedAt),
      ScheduledEnqueueTimeUtc: dateOf(message.scheduledEnqueueTime),
      ExpiresAtUtc: dateOf(arrival.enqueuedAt + arrival.timeToLive),
      DeadLetterSource: arrival.deadLetterSource,
      DeliveryCount: 0,
      Size: message.size,
    });
  }
}

/** A named filter, and the action that changes its copy of each message that matches. */
export class Rule {
  /** Throws for a message on which the filter cannot be evaluated. */
  readonly matches: (candidate: Candidate) => boolean;
  readonly #action: ((input: FilterInput) => FilterInput) | undefined;

  constructor(
    readonly name: string,
    readonly description: RuleDescription,
    readonly createdAt: number,
  ) {
    const { filter, action } = description;
    try {
      this.matches = matcherOf(filter);
      this.#action = action && compileAction(parseSqlAction(action.expression), parametersOf(action));
    } catch (error) {
      throw error instanceof ServiceBusBinderError ? new Refusal('invalid-argument', error.message) : error;
    }
  }

  /** The copy that this rule's action makes, tagged with the rule's name. */
  act(before: Candidate): Message {
    const after = this.#action?.(before) ?? before;
    const properties = new Map<string, unknown>();
    for (const name of Object.keys({ ...before.user, ...after.user })) {
      if (after.user[name] !== before.user[name]) properties.set(name, after.user[name]);
    }
    const fields = (Object.keys(SETTABLE) as (keyof typeof SETTABLE)[])
      .filter((name) => after.sys[name] !== before.sys[name])
      .map((name): [string, unknown] => [SETTABLE[name], after.sys[name]]);
    return before.message.with(properties.set('RuleName', this.name), Object.fromEntries(fields));
  }
}

function matcherOf(filter: RuleFilter): (candidate: Candidate) => boolean {
  switch (filter.kind) {
    case 'true':
      return () => true;
    case 'false':
      return () => false;
    case 'sql':
      return compileFilter(parseSqlFilter(filter.expression), parametersOf(filter));
    case 'correlation':
      return correlationMatcherOf(filter);
  }
}

/** Every value must be equal, in type too: `"2"` is not 2. Property names ignore case; values do not. */
function correlationMatcherOf(filter: CorrelationFilter): (candidate: Candidate) => boolean {
  const tests: ((candidate: Candidate) => boolean)[] = [];
  for (const name of CORRELATION_FIELDS) {
    const field = name === 'label' ? 'subject' : name;
    const wanted = filter[name];
    if (wanted !== undefined) tests.push(({ message }) => message[field] === wanted);
  }
  for (const [name, { value }] of filter.properties ?? []) {
    const wanted = comparable(value);
    const lowerName = name.toLowerCase();
    tests.push(({ user }) => {
      const key = name in user ? name : Object.keys(user).find((other) => other.toLowerCase() === lowerName);
      return (
        key !== undefined && user[key] instanceof Date === value instanceof Date && comparable(user[key]) === wanted
      );
    });
  }
  return (candidate) => tests.every((test) => test(candidate));
}

function comparable(value: unknown): unknown {
  if (value instanceof Date) return value.getTime();
  return typeof value === 'bigint' && Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function parametersOf({ parameters = new Map() }: SqlText): FilterParameters {
  return Object.fromEntries([...parameters].map(([name, { value }]) => [name, value]));
}

function dateOf(time: number | undefined): Date | undefined {
  return Number.isFinite(time) ? new Date(time as number) : undefined;
}
