import { capitalized } from '../core/descriptions/checks.js';
import type { Refusal } from '../core/descriptions/refusal.js';
import { notFound } from '../core/entity.js';
import {
  type Collection,
  isRule,
  listedName,
  type Member,
  queues,
  rules,
  subscriptions,
  topics,
} from '../http/collections.js';
import {
  admits,
  type Api,
  decodePath,
  type HttpContext,
  type HttpRequest,
  type HttpResponse,
  retryAfterHeader,
} from '../http/exchange.js';
import { pageOf } from '../http/paging.js';
import { timestamp } from '../http/properties.js';
import { gatewayError } from '../http/statuses.js';
import { type Entry, type Feed, writeEntry, writeFeed } from './documents.js';
import { readEntity, type Strays, writeEntity } from './entity-xml.js';
import { readRule, writeRule } from './rule-xml.js';
import { child, element, malformed, parseXml, textElement, type XmlElement } from './xml.js';

const UNDER_TOPIC = /^(.+?)\/subscriptions(?:\/([^/]+)(?:\/(rules)(?:\/([^/]+))?)?)?$/i;
const FIRST_VERSION_WITH_MESSAGE_SIZE = '2021-05';

/** By description, so that any later update forgets them. */
const straysOf = new WeakMap<object, Strays>();

/** The administration API, which the SDKs' `ServiceBusAdministrationClient` speaks. */
export class AtomApi implements Api {
  readonly #createdAt: number;

  constructor(private readonly context: HttpContext) {
    this.#createdAt = context.namespace.now();
  }

  answer(request: HttpRequest): HttpResponse | undefined {
    const { namespace, access } = this.context;
    const { method, url, headers } = request;
    // A signature covers the path as it was sent.
    const signedPath = url.pathname.slice(1).replace(/\/$/, '');
    const path = decodePath(signedPath);
    if (!admits(this.context, request, path)) return undefined;
    access.authorizeManagement(headers.authorization, method === 'GET' ? 'read' : 'write', signedPath);

    const [, topic, subscription, ofRules, rule] = UNDER_TOPIC.exec(path) ?? [];
    if (topic !== undefined) {
      const underSubscription = subscription !== undefined && ofRules !== undefined;
      const collection = underSubscription ? rules(namespace, topic, subscription) : subscriptions(namespace, topic);
      const name = underSubscription ? rule : subscription;
      if (name === undefined) return this.#list(request, collection, `${path}/`);
      return this.#member(request, [collection], path, name);
    }
    switch (path.toLowerCase()) {
      case '$namespaceinfo':
        return method === 'GET' ? entryResponse(200, this.#namespaceInfo(url)) : methodNotAllowed();
      case '$resources/queues':
        return this.#list(request, queues(namespace), '');
      case '$resources/topics':
        return this.#list(request, topics(namespace), '');
      default:
        return this.#member(request, [queues(namespace), topics(namespace)], path, path);
    }
  }

  refuse(refusal: Refusal): HttpResponse {
    const { status, message } = gatewayError(refusal);
    return errorResponse(status, message, refusal.retryAfter);
  }

  /** An address does not say whether it is a queue's or a topic's, so there may be two `candidates`. */
  #member(request: HttpRequest, candidates: readonly Collection[], path: string, name: string): HttpResponse {
    if (request.method === 'PUT') return put(request, candidates, path, name);
    if (request.method !== 'GET' && request.method !== 'DELETE') return methodNotAllowed();
    for (const collection of candidates) {
      const member = collection.find(name);
      if (!member) continue;
      if (request.method === 'GET') return entryResponse(200, entryOf(request.url, collection, member, path, name));
      collection.delete(name);
      return { status: 200 };
    }
    if (request.method === 'DELETE' || name !== path) throw notFound(path);
    // Asked for a queue or topic that does not exist, the service answers 200, with a feed of nothing.
    return this.#feed({ id: request.url.href, title: 'Publicly Listed Services', entries: [] });
  }

  #list({ method, url }: HttpRequest, collection: Collection, parentPath: string): HttpResponse {
    if (method !== 'GET') return methodNotAllowed();
    const { items, nextLink } = pageOf(collection.list(), url);
    const entries = items.map((member) => {
      const name = listedName(collection, member);
      return entryOf(url, collection, member, parentPath + name, name);
    });
    return this.#feed({ id: url.href, title: `${capitalized(collection.kind)}s`, entries, nextLink });
  }

  #feed(feed: Omit<Feed, 'updated'>): HttpResponse {
    const body = writeFeed({ ...feed, updated: this.context.namespace.now() });
    return { status: 200, headers: { 'content-type': 'application/atom+xml;type=feed;charset=utf-8' }, body };
  }

  #namespaceInfo(url: URL): Entry {
    const { tier } = this.context.namespace;
    const title = this.context.resourceManager.namespaceName;
    const markup =
      textElement('CreatedTime', timestamp(this.#createdAt)) +
      textElement('MessagingSKU', tier) +
      textElement('MessagingUnits', tier === 'Premium' ? 1 : undefined) +
      textElement('ModifiedTime', timestamp(this.#createdAt)) +
      textElement('Name', title) +
      textElement('NamespaceType', 'Messaging');
    return { id: url.href, title, published: this.#createdAt, updated: this.#createdAt, type: 'NamespaceInfo', markup };
  }
}

/** A PUT creates, unless it has `If-Match`: then it replaces. */
function put(request: HttpRequest, candidates: readonly Collection[], path: string, name: string): HttpResponse {
  const root = parseXml(request.body);
  const [description] = (root.name === 'entry' && child(root, 'content')?.children) || [];
  const collection = candidates.find((candidate) => typeOf(candidate) === description?.name);
  if (!description || !collection)
    throw malformed(`An entry with a ${candidates.map(typeOf).join(' or ')} is expected.`);

  const { kind } = collection;
  const { settings, strays } =
    kind === 'rule' ? { settings: readRule(description), strays: undefined } : readEntity(kind, description);
  const isUpdate = request.headers['if-match'] !== undefined;
  const member = isUpdate ? collection.update(name, settings) : collection.create(name, settings);
  if (strays?.size) straysOf.set(member.description, strays);
  const shown = shownAfterPut(collection, isUpdate, description);
  return entryResponse(isUpdate ? 200 : 201, entryOf(request.url, collection, member, path, name, shown));
}

/** The answer to a write has no counts, and that to an update of a queue or topic has only what was sent. */
function shownAfterPut({ kind }: Collection, isUpdate: boolean, sent: XmlElement): (name: string) => boolean {
  if (kind === 'subscription') return (name) => name !== 'CountDetails';
  if (isUpdate) return (name) => child(sent, name) !== undefined;
  return (name) => !['AccessedAt', 'CountDetails', 'SubscriptionCount'].includes(name);
}

function entryOf(
  url: URL,
  collection: Collection,
  member: Member,
  path: string,
  title: string,
  shown: (name: string) => boolean = () => true,
): Entry {
  const version = url.searchParams.get('api-version') ?? '';
  const id = `${url.origin}/${path}?api-version=${encodeURIComponent(version)}`;
  const entry = { id, title, published: member.createdAt, type: typeOf(collection) };
  if (isRule(member)) return { ...entry, updated: member.createdAt, markup: writeRule(member) };
  const inVersion = (name: string): boolean =>
    shown(name) && (name !== 'MaxMessageSizeInKilobytes' || version >= FIRST_VERSION_WITH_MESSAGE_SIZE);
  const markup = writeEntity(member, url.host, inVersion, straysOf.get(member.description));
  return { ...entry, updated: member.updatedAt, markup };
}

function typeOf({ kind }: Collection): string {
  return `${capitalized(kind)}Description`;
}

function entryResponse(status: number, entry: Entry): HttpResponse {
  return {
    status,
    headers: { 'content-type': 'application/atom+xml;type=entry;charset=utf-8' },
    body: writeEntry(entry),
  };
}

function methodNotAllowed(): HttpResponse {
  return errorResponse(405, 'The method is not allowed at this address.');
}

function errorResponse(status: number, detail: string, retryAfter?: number): HttpResponse {
  return {
    status,
    headers: { 'content-type': 'application/xml; charset=utf-8', ...retryAfterHeader(retryAfter) },
    body: element('Error', textElement('Code', status) + textElement('Detail', detail)),
  };
}
