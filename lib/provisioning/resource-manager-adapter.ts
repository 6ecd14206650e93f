import type { Rule, ServiceBusManagementClient } from '@azure/arm-servicebus';
import type { Definition, EntityKind, RuleDefinition } from '../entities/definitions.js';
import { resourceManagerName } from '../entities/names.js';
import type { Tier } from '../entities/properties.js';
import { definitionFrom } from '../topology/compare.js';
import { storedRuleName } from '../topology/rules.js';
import type { EntityAddress, Rules } from '../topology/topology.js';
import { ignoreMissing } from './failures.js';
import { PAGE_SIZE, type ManagementPort, type NamedDefinition, type Page } from './management-port.js';

/** Provisions through Azure Resource Manager. */
export class ResourceManagerAdapter implements ManagementPort {
  readonly api = 'resourceManager';
  readonly createsWithRule = false;

  constructor(
    private readonly client: ServiceBusManagementClient,
    private readonly scope: readonly [resourceGroup: string, namespaceName: string],
    private readonly continuationOf: (page: unknown) => string | undefined,
  ) {}

  async tier(abortSignal: AbortSignal): Promise<Tier | undefined> {
    return (await this.client.namespaces.get(...this.scope, { abortSignal })).sku?.name;
  }

  get(address: EntityAddress, signal: AbortSignal): Promise<Definition | undefined> {
    return this.read(address, signal).catch(ignoreMissing);
  }

  async list(kind: EntityKind, topic = '', next: string | undefined, abortSignal: AbortSignal): Promise<Page> {
    const options = { abortSignal, top: PAGE_SIZE };
    const list = {
      queue: () => this.client.queues.listByNamespace(...this.scope, options),
      topic: () => this.client.topics.listByNamespace(...this.scope, options),
      subscription: () => this.client.subscriptions.listByTopic(...this.scope, resourceManagerName(topic), options),
    }[kind]();
    const { value } = await list.byPage({ continuationToken: next }).next();
    const page = value as (Definition & { name: string })[];
    const entities = page.map((each): NamedDefinition => [each.name, definitionFrom(kind, each)]);
    return { entities, next: this.continuationOf(page) };
  }

  async create(
    address: EntityAddress,
    definition: Definition,
    _firstRule: unknown,
    signal: AbortSignal,
  ): Promise<{ created: boolean; definition: Definition }> {
    // A PUT would replace what another replica has created since the namespace was read.
    const existing = await this.get(address, signal);
    return { created: !existing, definition: existing ?? (await this.write(address, definition, signal)) };
  }

  async update(address: EntityAddress, merge: (current: Definition) => Definition, signal: AbortSignal): Promise<void> {
    await this.write(address, merge(await this.read(address, signal)), signal);
  }

  async deleteSubscription(address: EntityAddress, abortSignal: AbortSignal): Promise<void> {
    await this.client.subscriptions.delete(...this.subscriptionPath(address), { abortSignal }).catch(ignoreMissing);
  }

  async rules(address: EntityAddress, abortSignal: AbortSignal): Promise<Rules> {
    const rules = new Map<string, RuleDefinition>();
    for await (const rule of this.client.rules.listBySubscriptions(...this.subscriptionPath(address), {
      abortSignal,
    })) {
      rules.set(storedRuleName(rule.name ?? ''), fromSdkRule(rule));
    }
    return rules;
  }

  async putRule(address: EntityAddress, name: string, rule: RuleDefinition, abortSignal: AbortSignal): Promise<void> {
    await this.client.rules.createOrUpdate(...this.subscriptionPath(address), name, toSdkRule(rule), { abortSignal });
  }

  async deleteRule(address: EntityAddress, name: string, abortSignal: AbortSignal): Promise<void> {
    await this.client.rules.delete(...this.subscriptionPath(address), name, { abortSignal }).catch(ignoreMissing);
  }

  private async read(address: EntityAddress, abortSignal: AbortSignal): Promise<Definition> {
    const name = resourceManagerName(address.name);
    const answer = await {
      queue: () => this.client.queues.get(...this.scope, name, { abortSignal }),
      topic: () => this.client.topics.get(...this.scope, name, { abortSignal }),
      subscription: () => this.client.subscriptions.get(...this.subscriptionPath(address), { abortSignal }),
    }[address.kind]();
    return definitionFrom(address.kind, answer);
  }

  private async write(address: EntityAddress, definition: Definition, abortSignal: AbortSignal): Promise<Definition> {
    const name = resourceManagerName(address.name);
    const { queues, topics, subscriptions } = this.client;
    const answer = await {
      queue: () => queues.createOrUpdate(...this.scope, name, definition, { abortSignal }),
      topic: () => topics.createOrUpdate(...this.scope, name, definition, { abortSignal }),
      subscription: () => subscriptions.createOrUpdate(...this.subscriptionPath(address), definition, { abortSignal }),
    }[address.kind]();
    return definitionFrom(address.kind, answer);
  }

  private subscriptionPath({ topic = '', name }: EntityAddress): [string, string, string, string] {
    return [...this.scope, resourceManagerName(topic), name];
  }
}

/** A rule as Resource Manager, and so a Bicep file, spells it. Header values must be text. */
export function toSdkRule(rule: RuleDefinition): Rule {
  const action = rule.action === undefined ? {} : { action: { sqlExpression: rule.action } };
  if ('sql' in rule) return { filterType: 'SqlFilter', sqlFilter: { sqlExpression: rule.sql }, ...action };
  const { subject: label, applicationProperties, ...fields } = rule.correlation;
  const properties = applicationProperties as Record<string, string> | undefined;
  return { filterType: 'CorrelationFilter', correlationFilter: { ...fields, label, properties }, ...action };
}

function fromSdkRule({ filterType, sqlFilter, correlationFilter = {}, action }: Rule): RuleDefinition {
  if (filterType !== 'CorrelationFilter') return { sql: sqlFilter?.sqlExpression ?? '', action: action?.sqlExpression };
  const { label: subject, properties: applicationProperties, requiresPreprocessing: _, ...fields } = correlationFilter;
  return { correlation: { ...fields, subject, applicationProperties }, action: action?.sqlExpression };
}
