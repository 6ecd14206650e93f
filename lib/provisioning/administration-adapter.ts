import type {
  QueueProperties,
  RuleProperties,
  ServiceBusAdministrationClient,
  SubscriptionProperties,
  TopicProperties,
} from '@azure/service-bus';
import type { CorrelationFilter, Definition, EntityKind, RuleDefinition } from '../entities/definitions.js';
import { propertiesOf, type Tier } from '../entities/properties.js';
import { toError } from '../errors/errors.js';
import { definitionFrom } from '../topology/compare.js';
import { isOwnRule, storedRuleName } from '../topology/rules.js';
import type { EntityAddress, Rules } from '../topology/topology.js';
import { ignoreMissing, type RestFailure } from './failures.js';
import { PAGE_SIZE, type ManagementPort, type NamedDefinition, type Page } from './management-port.js';

type Properties = QueueProperties | TopicProperties | SubscriptionProperties;
/** The SDK's three update methods want all their own properties, and the very object that they gave out. */
type Replacement = QueueProperties & TopicProperties & SubscriptionProperties & { _response: never };

/** Provisions through `ServiceBusAdministrationClient`, the namespace's own ATOM API. */
export class AdministrationAdapter implements ManagementPort {
  readonly api = 'administration';
  readonly createsWithRule = true;

  constructor(private readonly client: ServiceBusAdministrationClient) {}

  async tier(abortSignal: AbortSignal): Promise<Tier> {
    return (await this.client.getNamespaceProperties({ abortSignal })).messagingSku;
  }

  async get(address: EntityAddress, signal: AbortSignal): Promise<Definition | undefined> {
    const found = await this.read(address, signal).catch(ignoreUnreadable).catch(ignoreMissing);
    // A queue's description has all that the SDK looks for in a topic's, so `getTopic` takes a queue for a topic.
    if (found && address.kind === 'topic' && (await this.get({ ...address, kind: 'queue' }, signal))) return undefined;
    return found && definitionFrom(address.kind, found);
  }

  async list(kind: EntityKind, topic = '', next: string | undefined, abortSignal: AbortSignal): Promise<Page> {
    const list = {
      queue: () => this.client.listQueues({ abortSignal }),
      topic: () => this.client.listTopics({ abortSignal }),
      subscription: () => this.client.listSubscriptions(topic, { abortSignal }),
    }[kind]();
    const { value } = await list.byPage({ continuationToken: next, maxPageSize: PAGE_SIZE }).next();
    const page = value as Properties[] & { continuationToken?: string };
    const entities = page.map((each): NamedDefinition => [
      'name' in each ? each.name : each.subscriptionName,
      definitionFrom(kind, each),
    ]);
    return { entities, next: page.continuationToken };
  }

  async create(
    address: EntityAddress,
    definition: Definition,
    firstRule: readonly [string, RuleDefinition] | undefined,
    abortSignal: AbortSignal,
  ): Promise<{ created: boolean; definition: Definition }> {
    const { kind, name, topic = '' } = address;
    const options = { ...definition, abortSignal };
    const defaultRuleOptions = firstRule && toSdkRule(...firstRule);
    try {
      const created = await {
        queue: () => this.client.createQueue(name, options),
        topic: () => this.client.createTopic(name, options),
        subscription: () => this.client.createSubscription(topic, name, { ...options, defaultRuleOptions }),
      }[kind]();
      return { created: true, definition: definitionFrom(kind, created) };
    } catch (error) {
      // The same answer comes while another replica is still creating it. Then it is not there yet.
      const existing = alreadyExists(error) ? await this.get(address, abortSignal) : undefined;
      if (!existing) throw error;
      return { created: false, definition: existing };
    }
  }

  async update(
    address: EntityAddress,
    merge: (current: Definition) => Definition,
    abortSignal: AbortSignal,
  ): Promise<void> {
    const { kind } = address;
    const current = await this.read(address, abortSignal);
    const cleared = Object.fromEntries(propertiesOf(kind).map(({ name }) => [name, undefined]));
    // What no definition holds, such as the authorization rules, goes back as it came.
    const replacement = { ...current, ...cleared, ...merge(definitionFrom(kind, current)) } as Replacement;
    const written = {
      queue: () => this.client.updateQueue(replacement, { abortSignal }),
      topic: () => this.client.updateTopic(replacement, { abortSignal }),
      subscription: () => this.client.updateSubscription(replacement, { abortSignal }),
    }[kind]();
    // The answer echoes the request, and the SDK cannot read one that leaves out what the tier lacks.
    await written.catch(ignoreUnreadable);
  }

  async deleteSubscription({ topic = '', name }: EntityAddress, abortSignal: AbortSignal): Promise<void> {
    await this.client.deleteSubscription(topic, name, { abortSignal }).catch(ignoreMissing);
  }

  async rules(address: EntityAddress, abortSignal: AbortSignal): Promise<Rules> {
    const { topic = '', name } = address;
    const rules = new Map<string, RuleDefinition>();
    for (let skip = 0, more = true; more; skip += PAGE_SIZE) {
      const pages = this.client
        .listRules(topic, name, { abortSignal })
        .byPage({ continuationToken: String(skip), maxPageSize: PAGE_SIZE });
      const page = await pages.next().then(
        ({ value }) => value as RuleProperties[],
        (error: unknown) => this.ownRulesIn(error, address, abortSignal),
      );
      for (const rule of page) rules.set(storedRuleName(rule.name), fromSdkRule(rule));
      more = page.length >= PAGE_SIZE;
    }
    return rules;
  }

  async putRule(
    { topic = '', name }: EntityAddress,
    ruleName: string,
    rule: RuleDefinition,
    abortSignal: AbortSignal,
  ): Promise<void> {
    const sdkRule = toSdkRule(ruleName, rule);
    try {
      await this.client.createRule(topic, name, ruleName, sdkRule.filter, sdkRule.action, { abortSignal });
    } catch (error) {
      if (!alreadyExists(error)) throw error;
      const replacement = sdkRule as RuleProperties & { _response: never };
      if (!(await this.client.updateRule(topic, name, replacement, { abortSignal }).catch(ignoreMissing))) throw error;
    }
  }

  async deleteRule({ topic = '', name }: EntityAddress, ruleName: string, abortSignal: AbortSignal): Promise<void> {
    await this.client.deleteRule(topic, name, ruleName, { abortSignal }).catch(ignoreMissing);
  }

  private read({ kind, name, topic = '' }: EntityAddress, abortSignal: AbortSignal): Promise<Properties> {
    return {
      queue: () => this.client.getQueue(name, { abortSignal }),
      topic: () => this.client.getTopic(name, { abortSignal }),
      subscription: () => this.client.getSubscription(topic, name, { abortSignal }),
    }[kind]();
  }

  /** The SDK cannot read a page with a rule that holds a 64-bit value. Of others' rules, the names are enough. */
  private async ownRulesIn(
    error: unknown,
    { topic = '', name }: EntityAddress,
    abortSignal: AbortSignal,
  ): Promise<RuleProperties[]> {
    const entries = unreadableBody(error);
    if (!Array.isArray(entries)) throw error;
    const rules: RuleProperties[] = [];
    for (const { RuleName } of entries as { RuleName: string }[]) {
      const isOwn = isOwnRule(storedRuleName(RuleName));
      const read = isOwn
        ? await this.client.getRule(topic, name, RuleName, { abortSignal }).catch(ignoreUnreadable)
        : undefined;
      rules.push(read ?? { name: RuleName, filter: {}, action: {} });
    }
    return rules;
  }
}

function alreadyExists(error: unknown): boolean {
  const failure: RestFailure = toError(error);
  return failure.code === 'MessageEntityAlreadyExistsError';
}

/** The XML of a good answer that the SDK could not make into the object that was asked for. */
function unreadableBody(error: unknown): unknown {
  const { code, statusCode, response }: RestFailure = toError(error);
  return code === 'PARSE_ERROR' && statusCode === 200 ? response?.parsedBody : undefined;
}

function ignoreUnreadable(error: unknown): undefined {
  if (unreadableBody(error) === undefined) throw error;
  return undefined;
}

function toSdkRule(name: string, rule: RuleDefinition): RuleProperties {
  const action = { sqlExpression: rule.action };
  if ('sql' in rule) return { name, filter: { sqlExpression: rule.sql }, action };
  const { applicationProperties = {}, ...fields } = rule.correlation;
  // The SDK refuses an empty map.
  return { name, filter: Object.keys(applicationProperties).length > 0 ? rule.correlation : fields, action };
}

function fromSdkRule({ filter, action }: RuleProperties): RuleDefinition {
  if ('sqlExpression' in filter) return { sql: filter.sqlExpression, action: action.sqlExpression };
  // The SDK reads an empty text as `undefined`.
  const headers = Object.entries(filter.applicationProperties ?? {}).map(([key, value]) => [key, value ?? '']);
  const correlation = { ...filter, applicationProperties: Object.fromEntries(headers) } as CorrelationFilter;
  return { correlation, action: action.sqlExpression };
}
