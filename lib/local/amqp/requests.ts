import type { Typed } from 'rhea';
import type { Addressee } from '../core/address.js';
import { Refusal } from '../core/descriptions/refusal.js';
import type { Namespace } from '../core/namespace.js';
import { AmqpMessage } from './amqp-message.js';
import { statusOf, toAmqpError } from './errors.js';
import { deliveryTagOf } from './outgoing.js';
import { LIST, NULL, section } from './wire/encoded.js';
import type { IncomingLink, OutgoingLink } from './wire/links.js';
import { AmqpError, Code, described, encode, entriesOf, types } from './wire/values.js';

const MOST_WAITING_REPLIES = 5000;

export interface Reply {
  readonly status: number;
  readonly description?: string;
  readonly condition?: string;
  readonly body?: unknown;
}

/** A request to an entity's `$management` node. */
export interface Call {
  readonly namespace: Namespace;
  readonly addressee: Addressee;
  readonly args: Arguments;
  /** The receiver on whose behalf the call is made. */
  readonly linkName: string | undefined;
}

/** A node that answers requests: `$cbs`, or an entity's `$management`. */
export interface RequestNode {
  readonly maxRequestSize: number;
  /** The two nodes spell the status differently. */
  readonly names: { readonly status: string; readonly description: string; readonly condition: string };
  /** Gives `undefined` to leave the request unanswered. */
  answer(request: AmqpMessage): Reply | undefined;
}

/** The request and reply links of one connection. */
export class Requests {
  /** Each reply link, with the replies for which it has had no credit. */
  readonly #replyLinks = new Map<OutgoingLink, Buffer[][]>();

  serveRequests(link: IncomingLink, node: RequestNode): void {
    link.onMessage = (payload, delivery) => {
      try {
        const request = new AmqpMessage(payload);
        link.acknowledge(delivery);
        const reply = answer(node, request);
        if (reply) this.#send(this.#replyLinkFor(request, link), encodeReply(request, reply, node));
      } catch (error) {
        link.reject(delivery, toAmqpError(error));
      }
    };
    link.accept({ maxMessageSize: node.maxRequestSize });
  }

  serveReplies(link: OutgoingLink): void {
    this.#replyLinks.set(link, []);
    link.onSendable = () => this.#send(link);
    link.accept({});
  }

  forget(link: OutgoingLink): void {
    this.#replyLinks.delete(link);
  }

  /** `reply-to` is the reply link's target, or its name. Some clients give neither. */
  #replyLinkFor({ replyTo }: AmqpMessage, { address }: IncomingLink): OutgoingLink | undefined {
    const links = [...this.#replyLinks.keys()].filter((link) => link.address === address);
    return links.find(({ clientAddress, name }) => replyTo === (clientAddress ?? name)) ?? links.at(-1);
  }

  #send(link: OutgoingLink | undefined, reply?: Buffer[]): void {
    const waiting = link && this.#replyLinks.get(link);
    if (!waiting) return;
    if (reply) waiting.push(reply);
    while (link.sendable && waiting.length > 0) link.send(waiting.shift() as Buffer[], deliveryTagOf(0));
    if (waiting.length > MOST_WAITING_REPLIES) {
      link.close(new AmqpError('amqp:resource-limit-exceeded', 'Too many replies are waiting for credit.'));
    }
  }
}

function answer(node: RequestNode, request: AmqpMessage): Reply | undefined {
  try {
    return node.answer(request);
  } catch (error) {
    const { condition, message } = toAmqpError(error);
    return { status: statusOf(error), description: message, condition };
  }
}

function encodeReply(
  request: AmqpMessage,
  { status, description, condition, body }: Reply,
  { names }: RequestNode,
): Buffer[] {
  const properties = {
    [names.status]: types.wrap_int(status),
    [names.description]: description ?? null,
    [names.condition]: condition ? types.wrap_symbol(condition) : null,
  };
  return [
    ...section(Code.properties, LIST, [NULL, NULL, NULL, NULL, NULL, request.encodedId]),
    encode(described(Code['application-properties'], properties), described(Code['amqp-value'], body)),
  ];
}

/** The map in a request's body. What is missing or of the wrong type is refused. */
export class Arguments {
  readonly #entries: Map<string, Typed>;

  constructor(map: Typed | undefined) {
    this.#entries = entriesOf(map);
  }

  raw(name: string): Typed | undefined {
    const entry = this.#entries.get(name);
    return entry?.value === null ? undefined : entry;
  }

  optionalText(name: string): string | undefined {
    return this.raw(name) && this.text(name);
  }

  text(name: string): string {
    const value: unknown = this.raw(name)?.value;
    if (typeof value === 'string') return value;
    throw badArgument(name, 'a string');
  }

  number(name: string): number {
    return numberOf(this.raw(name), name);
  }

  numbers(name: string): number[] {
    return this.list(name).map((item) => numberOf(item, name));
  }

  list(name: string): Typed[] {
    const value: unknown = this.raw(name)?.value;
    if (Array.isArray(value)) return value as Typed[];
    throw badArgument(name, 'a list');
  }

  map(name: string): Arguments | undefined {
    const map = this.raw(name);
    return map && new Arguments(map);
  }
}

/** rhea leaves a long beyond 2^53 as its bytes. */
function numberOf(typed: Typed | undefined, name: string): number {
  const value: unknown = typed?.value;
  if (typeof value === 'number' || value instanceof Date) return Number(value);
  if (Buffer.isBuffer(value) && value.length === 8) return Number(value.readBigInt64BE());
  throw badArgument(name, 'a number');
}

export function badArgument(name: string, wanted: string): Refusal {
  return new Refusal('invalid-argument', `The request must give '${name}' as ${wanted}.`);
}
