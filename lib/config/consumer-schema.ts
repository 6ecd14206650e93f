import * as z from 'zod';
import { parseSqlAction, parseSqlFilter } from '../filter/parse.js';
import { translateSelector } from '../filter/selector.js';
import { entitySchemas, entityShape } from './entity-schema.js';
import { EMPTY } from './faults.js';
import { fold } from './spelling.js';
import {
  choice,
  duration,
  feature,
  flag,
  formOf,
  group,
  list,
  named,
  neverBlank,
  number,
  oneLine,
  refuse,
  text,
} from './values.js';

const MAX_SESSION_ID_LENGTH = 128;

/** Quoted text and names, or else a line break with the space around it. */
const QUOTED_OR_LINE_BREAK = /('[^']*'|"[^"]*"|\[(?:[^\]]|\]\])*\])|\s*[\r\n]\s*/g;

/** Text that stays as it was written, but on one line, once `parse` has accepted it. */
function source(label: string, parse: (text: string) => unknown): z.ZodType<string> {
  return text(label, (input) => {
    parse(input);
    return oneLine(input.replaceAll(QUOTED_OR_LINE_BREAK, (_, quoted: string | undefined) => quoted ?? ' '));
  });
}

const equalTo = (field: string): z.ZodOptional<z.ZodType<string>> =>
  neverBlank(text('text', (input) => oneLine(input || refuse(EMPTY))))
    .optional()
    .describe(`The message's \`${field}\` must equal this.`);

const headerValue = z
  .union([z.string(), z.number(), z.boolean()], 'Write text, a finite number, true or false.')
  .refine(
    (value) => !Number.isInteger(value) || Number.isSafeInteger(value),
    'A whole number this large loses digits. If the header is text, put it in quotes.',
  )
  .refine(
    (value) => typeof value !== 'string' || /^[^\r\n]+$/.test(value),
    'A correlation filter cannot keep empty text or a line break. Use a sql rule for the first, and remove the second.',
  )
  .meta({
    form: {
      label: 'text, number or boolean',
      typescript: 'string | number | boolean',
      json: { type: ['string', 'number', 'boolean'] },
    },
  });

const rule = group({
  sql: source('SQL filter', parseSqlFilter).optional().describe('A condition on headers and `sys.` fields.'),
  correlation: group({
    correlationId: equalTo('correlationId'),
    messageId: equalTo('messageId'),
    to: equalTo('to'),
    replyTo: equalTo('replyTo'),
    subject: equalTo('subject'),
    sessionId: equalTo('sessionId'),
    replyToSessionId: equalTo('replyToSessionId'),
    contentType: equalTo('contentType'),
    applicationProperties: named(headerValue)
      .optional()
      .meta({ exactNames: true, description: 'Headers that must equal these values, type included.' }),
  })
    .optional()
    .meta({ title: 'CorrelationOptions', description: 'Equalities that must all hold.' }),
  action: source('SQL action', parseSqlAction).optional().describe('Changes the headers of a message that matches.'),
}).meta({ title: 'RuleOptions', description: 'A native rule: either `sql` or `correlation`, and an optional action.' });

const held = number(0, 10_000);
const prefetch = z
  .union(
    [
      z
        .string()
        .refine((word) => fold(word) === 'auto')
        .transform(() => 'auto' as const),
      held,
    ],
    `Write auto or a ${formOf(held).label}.`,
  )
  .meta({
    form: {
      label: `\`auto\` or ${formOf(held).label}`,
      typescript: "number | 'auto'",
      json: { anyOf: [formOf(choice(['auto'])).json, formOf(held).json] },
    },
  });

const sessionId = text('session id', (id) =>
  id !== '' && id.length <= MAX_SESSION_ID_LENGTH
    ? id
    : refuse(`A session id has 1 to ${MAX_SESSION_ID_LENGTH} characters.`),
);

const runTime = {
  concurrency: number(1, 10_000)
    .prefault(16)
    .describe(
      'Handler calls at once in this process. `1` is strictly sequential, retries included. With `sessions`, it defaults to `maxConcurrent`.',
    ),
  prefetch: prefetch.prefault('auto').describe('Messages held beyond those running.'),
  retry: group({
    attempts: number(1, 1_000_000).prefault(5).describe('Calls in all. The first counts, so `1` means no retry.'),
    delay: duration('0s').prefault('1s').describe('The wait before the second call.'),
    multiplier: number(1, 100, 'any').prefault(2).describe('Each wait is this many times the one before.'),
    maxDelay: duration('0s').prefault('30s').describe('The longest wait. Left unset, it is at least `delay`.'),
  })
    .prefault({})
    .meta({ title: 'RetryOptions', description: 'Retries in this process, with the lock held.' }),
  redelivery: list(duration('1ms', '365d'))
    .prefault([])
    .describe('After `retry`, the waits before each new delivery through the broker, such as `[1m, 10m, 1h]`.'),
  handlerTimeout: duration().prefault('5m').describe('The limit for each attempt. The lock is renewed this long.'),
  sessions: feature({
    maxConcurrent: number(1, 2000).prefault(16).describe('Sessions handled at once.'),
    idleTimeout: duration().prefault('1s').describe('How long an empty session is kept before another is taken.'),
    ids: list(sessionId).optional().describe('Receive these sessions only, which pins partitions to this process.'),
    onFailure: choice(['deadLetter', 'block'])
      .prefault('deadLetter')
      .describe('After the last retry: dead-letter the message and go on, or hold up its session.'),
  })
    .optional()
    .meta({ title: 'SessionOptions', description: 'Receive each session in order. Implies `requiresSession`.' }),
  batch: feature({
    maxSize: number(1, 5000).prefault(100).describe('The most messages in one call.'),
    maxWait: duration('0s').prefault('100ms').describe('How long a batch waits to fill.'),
  })
    .optional()
    .meta({ title: 'BatchOptions', description: 'Give the handler arrays.' }),
  circuitBreaker: feature({
    failureRatio: number(0.01, 1, 'any').prefault(0.5).describe('The share of failed calls that opens the circuit.'),
    minimumCalls: number(1, 10_000).prefault(10).describe('Calls to see before the share counts.'),
    openFor: duration().prefault('30s').describe('The pause before a probe.'),
  })
    .optional()
    .meta({ title: 'CircuitBreakerOptions', description: 'Pause while most calls fail, then probe.' }),
  maxPerSecond: number(0.001, 1_000_000, 'any').optional().describe('The rate limit for this process.'),
  subjectHeader: text('header name').optional().describe('The header that holds the message type, if not `subject`.'),
  unhandled: choice(['deadLetter', 'ignore'])
    .prefault('deadLetter')
    .describe('What becomes of a message whose type has no handler.'),
  autoStartup: flag.prefault(true).describe('Whether the consumer starts with the application.'),
  globalEnhancers: list(choice(['pipes', 'guards', 'interceptors', 'filters']))
    .prefault(['pipes'])
    .describe('Which application-wide enhancers apply to handlers.'),
};

export const consumerDefaultsSchema = group(runTime).meta({
  title: 'ConsumerDefaults',
  description: 'How every binding consumes.',
});

export const consumerSchema = group({
  ...runTime,
  subscription: entitySchemas.subscription.optional().describe('Entity options of the subscription.'),
  selector: neverBlank(text('JMS selector', (selector) => oneLine(translateSelector(selector || refuse(EMPTY)))))
    .optional()
    .describe('A JMS 1.1 condition that the broker evaluates. It sees headers, never the body.'),
  rules: neverBlank(named(rule))
    .optional()
    .describe('Native rules. A message arrives if any of them, or the selector, matches.'),
  subQueueType: choice(['deadLetter']).optional().describe('Consume the dead-letter queue.'),
  ...entityShape('queue', 'topic'),
}).meta({
  title: 'ConsumerOptions',
  base: 'ConsumerDefaults',
  description: 'How the binding consumes, and entity options of its queue or topic. Declares a consumer.',
});
