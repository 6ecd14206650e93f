import { capitalized } from '../core/descriptions/checks.js';
import { nameKey } from '../core/descriptions/names.js';
import { Refusal } from '../core/descriptions/refusal.js';
import type { Namespace } from '../core/namespace.js';
import {
  type Collection,
  isRule,
  listedName,
  type Member,
  queues,
  rules,
  type Settings,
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
} from '../http/exchange.js';
import { pageOf } from '../http/paging.js';
import { afterRulePut, isVisible } from './default-rule.js';
import { fromResourceName, readEntity, toResourceName, writeEntity } from './entity-json.js';
import { type JsonObject, parseProperties } from './json.js';
import { failure, json, refusalResponse } from './responses.js';
import { readRule, writeRule } from './rule-json.js';

const NAMESPACE_PATH =
  /^\/subscriptions\/([^/]+)\/resourceGroups\/([^/]+)\/providers\/Microsoft\.ServiceBus\/namespaces\/([^/]+)(.*)$/i;
const NAMESPACE_TYPE = 'Microsoft.ServiceBus/namespaces';
const TYPES = {
  queue: 'queues',
  topic: 'topics',
  subscription: 'topics/subscriptions',
  rule: 'topics/subscriptions/rules',
};
const LOCATION = 'local';

export function isArmPath(path: string): boolean {
  return /^\/subscriptions\/[^/]*\/resourceGroups\//i.test(path);
}

/** The part of the Azure Resource Manager API that reads a namespace and manages its entities. */
export class ArmApi implements Api {
  constructor(private readonly context: HttpContext) {}

  answer(request: HttpRequest): HttpResponse | undefined {
    const { method, url, headers } = request;
    const [, subscriptionId, group, namespaceName, below = ''] = NAMESPACE_PATH.exec(url.pathname) ?? [];
    // Types and names take turns: topics/orders/subscriptions/billing.
    const segments = below.split('/').filter(Boolean).map(decodePath).map(fromResourceName);
    const entityPath = segments.slice(1).join('/');
    if (!admits(this.context, request, entityPath)) return undefined;
    const rejection = this.#authenticate(request) ?? this.#locate(subscriptionId, group, namespaceName, segments);
    if (rejection) return rejection;
    this.context.access.authorizeManagement(headers.authorization, method === 'GET' ? 'read' : 'write', entityPath);
    if (!apiVersion(url)) return failure(400, 'MissingApiVersionParameter', 'The api-version parameter is required.');

    if (segments.length === 0) return method === 'GET' ? json(200, this.#namespace(url)) : methodNotAllowed();
    const collection = collectionAt(this.context.namespace, segments);
    if (!collection) return unknownType();
    const name = segments.length % 2 === 0 ? segments.at(-1) : undefined;
    if (name === undefined) return method === 'GET' ? list(url, collection) : methodNotAllowed();
    if (method === 'GET') return get(url, collection, name);
    if (method === 'PUT') return this.#put(request, collection, name);
    if (method !== 'DELETE') return methodNotAllowed();
    if (!collection.find(name)) return { status: 204 };
    collection.delete(name);
    return { status: 200 };
  }

  refuse(refusal: Refusal): HttpResponse {
    return refusalResponse(refusal);
  }

  /** A token that is no good is a 401. One that lacks a right is a 403, later. */
  #authenticate({ headers: { authorization = '' } }: HttpRequest): HttpResponse | undefined {
    if (!/^Bearer /i.test(authorization)) return failure(401, 'AuthenticationFailed', 'A bearer token is required.');
    try {
      this.context.access.verify(authorization);
      return undefined;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return failure(401, 'InvalidAuthenticationToken', error.message);
    }
  }

  /** The answer to a request that is meant for some other namespace. */
  #locate(
    subscriptionId: string | undefined,
    group: string | undefined,
    namespaceName: string | undefined,
    segments: readonly string[],
  ): HttpResponse | undefined {
    if (!subscriptionId || !group || !namespaceName) return unknownType();
    const own = this.context.resourceManager;
    const parts = [
      [subscriptionId, own.subscriptionId, 'SubscriptionNotFound', 'subscription'],
      [group, own.resourceGroup, 'ResourceGroupNotFound', 'resource group'],
      [namespaceName, own.namespaceName, segments.length ? 'ParentResourceNotFound' : 'ResourceNotFound', 'namespace'],
    ] as const;
    const [asked, , code, what] = parts.find(([one, other]) => nameKey(decodePath(one)) !== nameKey(other)) ?? [];
    return code && failure(404, code, `The ${what} '${asked}' could not be found.`);
  }

  #namespace(url: URL): JsonObject {
    const { tier } = this.context.namespace;
    return {
      id: url.pathname,
      name: this.context.resourceManager.namespaceName,
      type: NAMESPACE_TYPE,
      location: LOCATION,
      sku: { name: tier, tier, capacity: tier === 'Premium' ? 1 : undefined },
      properties: { provisioningState: 'Succeeded', status: 'Active', serviceBusEndpoint: `${url.origin}/` },
    };
  }

  /** A PUT creates or replaces, and answers 200 either way. */
  #put({ url, body }: HttpRequest, collection: Collection, name: string): HttpResponse {
    const { kind } = collection;
    const properties = parseProperties(body);
    const settings = kind === 'rule' ? readRule(properties) : readEntity(kind, properties);
    const existing = collection.find(name);
    const member = existing
      ? collection.update(name, { ...this.#kept(existing), ...settings })
      : collection.create(name, settings);
    if (kind === 'rule') afterRulePut(collection, member, this.context.armDefaultRule ?? 'hidden');
    return json(200, resourceOf(url, collection, member, url.pathname, name));
  }

  /** What an update keeps where the request is silent. It always keeps what this API has no property for. */
  #kept({ description }: Member): Settings {
    if (this.context.armOmittedProperties === 'kept') return description;
    const { userMetadata, authorizationRules }: Settings = description;
    return { userMetadata, authorizationRules };
  }
}

function collectionAt(namespace: Namespace, segments: readonly string[]): Collection | undefined {
  const [, topic = '', , subscription = ''] = segments;
  switch (nameKey(segments.filter((_, index) => index % 2 === 0).join('/'))) {
    case TYPES.queue:
      return queues(namespace);
    case TYPES.topic:
      return topics(namespace);
    case TYPES.subscription:
      return subscriptions(namespace, topic);
    case TYPES.rule:
      return rules(namespace, topic, subscription);
    default:
      return undefined;
  }
}

function get(url: URL, collection: Collection, name: string): HttpResponse {
  const member = collection.find(name);
  if (member && isVisible(member)) return json(200, resourceOf(url, collection, member, url.pathname, name));
  const { kind } = collection;
  // Azure gives a missing rule the code of a missing subscription.
  const code = kind === 'subscription' || kind === 'rule' ? 'SubscriptionNotFound' : 'NotFound';
  return failure(404, code, `${capitalized(kind)} does not exist`);
}

function list(url: URL, collection: Collection): HttpResponse {
  const { items, nextLink } = pageOf(collection.list().filter(isVisible), url);
  const value = items.map((member) => {
    const name = listedName(collection, member);
    return resourceOf(url, collection, member, `${url.pathname}/${toResourceName(name)}`, name);
  });
  return json(200, { value, nextLink });
}

function resourceOf(url: URL, { kind }: Collection, member: Member, path: string, name: string): JsonObject {
  return {
    id: decodePath(path),
    name: toResourceName(name),
    type: `${NAMESPACE_TYPE}/${TYPES[kind]}`,
    location: LOCATION,
    properties: isRule(member) ? writeRule(member.description) : writeEntity(member, apiVersion(url)),
  };
}

function apiVersion(url: URL): string {
  return url.searchParams.get('api-version') ?? '';
}

function unknownType(): HttpResponse {
  return failure(
    404,
    'InvalidResourceType',
    'Only a namespace and its queues, topics, subscriptions and rules are served.',
  );
}

function methodNotAllowed(): HttpResponse {
  return failure(405, 'MethodNotAllowed', 'The method is not allowed at this address.');
}
