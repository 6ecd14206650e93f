import { parseJson } from '../../codec/json.js';
import type { MessageHeaders } from '../../codec/headers.js';
import { ConfigurationError, ServiceBusBinderError } from '../../errors/errors.js';
import { browse } from '../../operations/browse.js';
import { countDeadLetters, readDeadLetters, replayDeadLetters } from '../../operations/dead-letters.js';
import type { Site } from '../../operations/site.js';
import { systemClock } from '../../time/clock.js';
import { createEntity } from '../actions/create.js';
import { describeFailure } from '../actions/failure.js';
import { sendBodies } from '../actions/send.js';
import { siteOf, type Target } from '../actions/target.js';
import type { Workspace } from '../actions/workspace.js';
import { idOf } from './entities.js';
import { fieldsOf } from './fields.js';
import { isLoopback, Refusal } from './guards.js';
import { messageOf } from './messages.js';
import type { Address, CallName, Calls, Message } from './protocol.js';
import { checkRequest } from './requests.js';
import { AZURE_PACE, LOOPBACK_PACE, Survey } from './survey.js';

const PAGE_SIZE = 25;
/** Reading a message costs a credit, so a deep dead-letter queue is read to its end only when the user asks. */
const SAMPLE_SIZE = 1000;

type Request<Name extends CallName> = Calls[Name]['request'];
type Answer<Name extends CallName> = Promise<Calls[Name]['answer']>;
type Handlers = { [Name in CallName]: (request: Request<Name>) => Answer<Name> };

/** What the page can ask for, done by the command line's own actions. */
export class ConsoleApi implements Handlers {
  private readonly survey: Survey;
  private readonly isLocal: boolean;
  private readonly closing = new AbortController();
  private readonly changes = new Set<Promise<unknown>>();

  constructor(private readonly workspace: Workspace) {
    this.isLocal = isLoopback(workspace.clientsOf().host);
    this.survey = new Survey(workspace, this.isLocal ? LOOPBACK_PACE : AZURE_PACE, systemClock);
  }

  /** Rejects only with a `Refusal`. */
  async call<Name extends CallName>(name: Name, request: unknown): Answer<Name> {
    const handlers: Handlers = this as ConsoleApi;
    return handlers[name](checkRequest(name, request)).catch((error: unknown) => {
      throw new Refusal(422, explain(error));
    });
  }

  /** Lets a replay stop at a safe point, and a send finish. */
  async close(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled(this.changes);
  }

  async overview({ fresh }: Request<'overview'>): Answer<'overview'> {
    return { namespace: this.workspace.placeOf(), isLocal: this.isLocal, ...(await this.survey.look(fresh)) };
  }

  async fields({ kind }: Request<'fields'>): Answer<'fields'> {
    return fieldsOf(kind);
  }

  async peek({ entity, from = '0' }: Request<'peek'>): Answer<'peek'> {
    const messages: Message[] = [];
    for await (const message of browse(await this.siteAt(entity), { from, max: PAGE_SIZE + 1 })) {
      if (messages.length === PAGE_SIZE) return { messages, next: message.sequenceNumber };
      messages.push(messageOf(message));
    }
    return { messages };
  }

  async reasons({ entity, everything }: Request<'reasons'>): Answer<'reasons'> {
    const max = everything ? undefined : SAMPLE_SIZE;
    const { total, byReason } = await countDeadLetters(await this.siteAt(entity), { max });
    return { reasons: byReason, complete: total !== max };
  }

  async deadLetters({ entity, everything, reason, skip = 0 }: Request<'deadLetters'>): Answer<'deadLetters'> {
    const messages: Message[] = [];
    let seen = 0;
    // The reason is not left to the filter, whose `max` counts matches: a rare one would have the whole queue read.
    for await (const letter of readDeadLetters(await this.siteAt(entity), everything ? {} : { max: SAMPLE_SIZE })) {
      if (letter.reason !== reason || seen++ < skip) continue;
      if (messages.length === PAGE_SIZE) return { messages, next: skip + PAGE_SIZE };
      messages.push(messageOf(letter));
    }
    return { messages };
  }

  async replay({ entity, reason }: Request<'replay'>): Answer<'replay'> {
    return this.change(replayDeadLetters(await this.siteAt(entity), { reason }, { signal: this.closing.signal }));
  }

  async send({ entity, body, headers = '{}', ...fields }: Request<'send'>): Answer<'send'> {
    const options = { ...fields, headers: headersIn(headers) };
    const { messageId } = await this.change(sendBodies(this.workspace, targetOf(entity), [Buffer.from(body)], options));
    return { messageId };
  }

  async create(request: Request<'create'>): Answer<'create'> {
    const { created } = await this.change(createEntity(this.workspace, request));
    if (created) return { id: idOf(request) };
    const message = `The ${request.kind} "${request.name}" exists already, and was left as it is. Choose another name.`;
    throw new ServiceBusBinderError('INVALID_OPERATION', message);
  }

  private siteAt(entity: Address): Promise<Site> {
    return siteOf(this.workspace, targetOf(entity));
  }

  private change<T>(work: Promise<T>): Promise<T> {
    this.changes.add(work);
    return work.finally(() => {
      this.changes.delete(work);
      this.survey.expire();
    });
  }
}

function targetOf({ name, topic }: Address): Target {
  return topic === undefined ? { name, entity: true } : { name: topic, group: name, entity: true };
}

function headersIn(text: string): MessageHeaders {
  try {
    if (text.trimStart().startsWith('{')) return parseJson(text) as MessageHeaders;
  } catch {
    // The cure is the same as for JSON that is no object.
  }
  throw new ServiceBusBinderError('INVALID_VALUE', 'Write the headers as a JSON object, such as { "region": "EU" }.');
}

function explain(error: unknown): string {
  if (!(error instanceof ConfigurationError)) return describeFailure(error);
  return error.faults.map(({ path, message }) => `${path}: ${message}`).join('\n');
}
