import type { Addressee } from '../core/address.js';
import { Refusal } from '../core/descriptions/refusal.js';
import type { AccessRight } from '../core/descriptions/types.js';
import { tooLarge } from '../core/entrance.js';
import type { Checkpoint, Operation } from '../core/faults.js';
import type { Settlement, StoredMessage } from '../core/message.js';
import type { Namespace } from '../core/namespace.js';
import type { Session, Sessions } from '../core/sessions.js';
import type { AmqpMessage } from './amqp-message.js';
import { messageOf } from './incoming.js';
import { encodeStored, tokenOf, uuidOf } from './outgoing.js';
import { changesOf } from './property-values.js';
import { storeOf } from './receiving.js';
import { Arguments, badArgument, type Call, type Reply, type RequestNode } from './requests.js';
import { addRule, enumerateRules, removeRule } from './rules.js';
import { entranceOf } from './sending.js';
import { AmqpError, types } from './wire/values.js';

const TypeCode = { long: 0x81, timestamp: 0x83, string: 0xb1 };
const OK: Reply = { status: 200 };
const NO_MESSAGES: Reply = { status: 204, condition: 'com.microsoft:message-not-found' };
const LARGEST_PEEK = 1024 * 1024;
const MOST_DELETED = 4000;
/** Asking for the sessions updated after the year 9999 means all that have messages. */
const END_OF_TIME = Date.UTC(9999, 11, 31);
const OUTCOMES = new Map<string, Settlement['outcome']>([
  ['completed', 'complete'],
  ['abandoned', 'abandon'],
  ['defered', 'defer'],
  ['suspended', 'deadLetter'],
]);

/** Each operation with the right that it takes, and the kind of request that faults know it as. */
const OPERATIONS = new Map<unknown, [perform: (call: Call) => Reply, right: AccessRight, kind?: Operation]>([
  ['com.microsoft:schedule-message', [schedule, 'Send', 'send']],
  ['com.microsoft:cancel-scheduled-message', [cancelScheduled, 'Send']],
  ['com.microsoft:peek-message', [peek, 'Listen', 'peek']],
  ['com.microsoft:renew-lock', [renewLocks, 'Listen', 'renew']],
  ['com.microsoft:receive-by-sequence-number', [receiveDeferred, 'Listen', 'receive']],
  ['com.microsoft:update-disposition', [settle, 'Listen', 'settle']],
  ['com.microsoft:batch-delete-messages', [deleteMessages, 'Listen', 'receive']],
  ['com.microsoft:renew-session-lock', [renewSession, 'Listen', 'renew']],
  ['com.microsoft:get-session-state', [getSessionState, 'Listen']],
  ['com.microsoft:set-session-state', [setSessionState, 'Listen']],
  ['com.microsoft:get-message-sessions', [listSessions, 'Listen']],
  ['com.microsoft:add-rule', [addRule, 'Listen']],
  ['com.microsoft:remove-rule', [removeRule, 'Listen']],
  ['com.microsoft:enumerate-rules', [enumerateRules, 'Listen']],
]);

/** An entity's `$management` node: all that a client can do besides sending and receiving on a link. */
export class ManagementNode implements RequestNode {
  readonly names = { status: 'statusCode', description: 'statusDescription', condition: 'errorCondition' };

  constructor(
    private readonly namespace: Namespace,
    private readonly addressee: Addressee,
    private readonly checkpoint: Checkpoint,
    private readonly requireRight: (right: AccessRight) => void,
  ) {}

  /** Room for the largest message, and the request around it. */
  get maxRequestSize(): number {
    return 2 * maxMessageSizeOf(this.addressee);
  }

  answer(request: AmqpMessage): Reply | undefined {
    const { namespace, addressee, checkpoint } = this;
    const { operation, 'associated-link-name': linkName } = request.applicationProperties;
    const [perform, right, kind] = OPERATIONS.get(operation) ?? [];
    if (!perform || !right) throw new AmqpError('amqp:not-implemented', 'The operation is not supported.');
    this.requireRight(right);
    if (kind && !checkpoint.admits(kind, addressee.entity.path)) return undefined;
    const args = new Arguments(request.bodySections[0]);
    const reply = perform({
      namespace,
      addressee,
      args,
      linkName: typeof linkName === 'string' ? linkName : undefined,
    });
    return kind !== 'send' || checkpoint.admits('acknowledge', addressee.entity.path) ? reply : undefined;
  }
}

function schedule({ addressee, args }: Call): Reply {
  const messages = args.list('messages').map((entry) => messageOf(new Arguments(entry).raw('message')?.value));
  return ok({ 'sequence-numbers': arrayOf(TypeCode.long, entranceOf(addressee).send(messages)) });
}

function cancelScheduled({ addressee, args }: Call): Reply {
  entranceOf(addressee).cancelScheduled(args.numbers('sequence-numbers'));
  return OK;
}

function peek({ addressee, args }: Call): Reply {
  const { entity } = addressee;
  entity.checkEnabled('Receive');
  entity.touch();
  const log = addressee.store ? addressee.store.log : addressee.entity.log;
  const found = log.peek(
    args.number('from-sequence-number'),
    args.number('message-count'),
    args.optionalText('session-id'),
  );
  const withBody = !args.raw('omit-message-body')?.value;
  let size = 0;
  const messages = found
    .filter(({ message }, index) => (size += message.size) <= LARGEST_PEEK || index === 0)
    .map((stored) => ({ message: bytesOf(stored, withBody) }));
  return messages.length > 0 ? ok({ messages }) : NO_MESSAGES;
}

function renewLocks({ addressee, args }: Call): Reply {
  const tokens = tokensOf(args);
  const until = storeOf(addressee).renew(tokens);
  return ok({ expirations: arrayOf(TypeCode.timestamp, tokens.fill(until)) });
}

function receiveDeferred(call: Call): Reply {
  const { addressee, args } = call;
  const locking = args.number('receiver-settle-mode') === 1;
  const found = storeOf(addressee).receiveDeferred(args.numbers('sequence-numbers'), locking, sessionIfAny(call));
  const messages = found.map((stored) => ({
    message: bytesOf(stored),
    'lock-token': stored.lock && types.wrap_uuid(uuidOf(stored.lock.token)),
  }));
  return ok({ messages });
}

function settle(call: Call): Reply {
  const { addressee, args } = call;
  const outcome = OUTCOMES.get(args.text('disposition-status'));
  if (!outcome) throw badArgument('disposition-status', [...OUTCOMES.keys()].join(' or '));
  const properties = changesOf(args.raw('properties-to-modify'), [
    ['DeadLetterReason', args.raw('deadletter-reason')],
    ['DeadLetterErrorDescription', args.raw('deadletter-description')],
  ]);
  sessionIfAny(call);
  for (const token of tokensOf(args)) storeOf(addressee).settle(token, { outcome, properties });
  return OK;
}

function deleteMessages(call: Call): Reply {
  const { addressee, args } = call;
  const store = storeOf(addressee);
  store.checkCanReceive();
  const before = args.number('enqueued-time-utc');
  const session = sessionIfAny(call);
  const { length } = store.takeWaiting(
    Math.min(args.number('message-count'), MOST_DELETED),
    ({ arrival, message }) => arrival.enqueuedAt <= before && (!session || message.sessionId === session.id),
  );
  return length > 0 ? ok({ 'message-count': types.wrap_int(length) }) : NO_MESSAGES;
}

function renewSession(call: Call): Reply {
  return ok({ expiration: types.wrap_timestamp(sessionsOf(call).renew(heldSession(call))) });
}

function getSessionState(call: Call): Reply {
  return ok({ 'session-state': heldSession(call).state });
}

function setSessionState(call: Call): Reply {
  const state: unknown = call.args.raw('session-state')?.value;
  if (state !== undefined && !Buffer.isBuffer(state)) throw badArgument('session-state', 'binary');
  const limit = maxMessageSizeOf(call.addressee);
  if (state && state.length > limit) throw tooLarge('session state', state.length, limit);
  sessionsOf(call).setState(heldSession(call), state && Buffer.from(state));
  return OK;
}

function listSessions(call: Call): Reply {
  const since = call.args.number('last-updated-time');
  const skip = Math.max(0, call.args.number('skip'));
  const ids = sessionsOf(call)
    .list(since >= END_OF_TIME ? undefined : since)
    .slice(skip, skip + call.args.number('top'));
  if (ids.length === 0) return { status: 204 };
  return ok({ skip: types.wrap_int(skip + ids.length), 'sessions-ids': arrayOf(TypeCode.string, ids) });
}

function sessionsOf({ addressee }: Call): Sessions {
  const { sessions } = storeOf(addressee);
  if (sessions) return sessions;
  throw new Refusal('not-allowed', 'The entity does not have sessions.');
}

function heldSession(call: Call): Session {
  return sessionsOf(call).held(call.args.text('session-id'), call.linkName);
}

function sessionIfAny(call: Call): Session | undefined {
  return storeOf(call.addressee).sessions && heldSession(call);
}

function maxMessageSizeOf({ entity }: Addressee): number {
  return (entity.kind === 'subscription' ? entity.topic : entity).entrance.maxMessageSize;
}

function tokensOf(args: Arguments): number[] {
  return args.list('lock-tokens').map(({ value }) => tokenOf(value));
}

function bytesOf(stored: StoredMessage, withBody?: boolean): Buffer {
  return Buffer.concat(encodeStored(stored, withBody));
}

function arrayOf(typeCode: number, items: unknown[]): unknown {
  return types.wrap_array(items, typeCode, undefined);
}

function ok(body: object): Reply {
  return { status: 200, body };
}
