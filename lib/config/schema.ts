import type { TokenCredential } from '@azure/core-auth';
import * as z from 'zod';
import type { Codec } from '../codec/codecs.js';
import { nameFault } from '../entities/names.js';
import { readAdministrationEndpoint, readConnectionString, readEndpoint, readNamespace } from './connection-text.js';
import { consumerDefaultsSchema, consumerSchema } from './consumer-schema.js';
import { entityName, entitySchemas } from './entity-schema.js';
import { producerDefaultsSchema, producerSchema } from './producer-schema.js';
import { choice, duration, flag, formOf, group, list, named, neverBlank, number, refuse, text } from './values.js';

function hasMethods(input: unknown, ...names: string[]): boolean {
  return names.every((name) => typeof (input as Record<string, unknown> | null)?.[name] === 'function');
}

const credential = z
  .custom<TokenCredential>(
    (input) => hasMethods(input, 'getToken'),
    'Give a TokenCredential from code, such as new ManagedIdentityCredential(), or remove this for the default one.',
  )
  .meta({ form: { label: '`TokenCredential`, from code', typescript: 'TokenCredential | undefined' } });

const codec = z.custom<Codec>(
  (input) => hasMethods(input, 'encode', 'decode') && Array.isArray((input as Codec).contentTypes),
  'Give an object with contentTypes (a list), encode() and decode().',
);

const modes = choice(['off', 'verify', 'create', 'update']);
// YAML 1.1 reads `off` as false.
const mode = z.preprocess((input) => (input === false ? 'off' : input), modes).meta({ form: formOf(modes) });
const entityType = choice(['queue', 'topic']);

const binderShape = {
  connectionString: text('text', readConnectionString).optional().describe('A connection string with a SAS key.'),
  namespace: text('host or short name', readNamespace).optional().describe('The namespace, reached with Entra ID.'),
  credential: credential
    .optional()
    .describe('For `namespace` and `provisioning.resourceManager`. Unset, it is a `DefaultAzureCredential`.'),
  local: flag.optional().describe('Start the embedded broker. Refused when `NODE_ENV` is `production`.'),
  transport: choice(['amqp', 'webSockets']).prefault('amqp').describe('`webSockets` needs only port 443.'),
  silenceTimeout: duration()
    .prefault('10s')
    .describe('How long the broker may leave a call unanswered before the connection is replaced.'),
  provisioning: group({
    mode: mode.prefault('create').describe('What start-up does about entities that are missing or differ.'),
    resourceManager: group({
      subscriptionId: text('text').optional().describe('The id of the Azure subscription. Required.'),
      resourceGroup: text('text').optional().describe("The namespace's resource group. Required."),
      namespaceName: text('text').optional().describe("The namespace's name, if not the first part of its host."),
      endpoint: text('URL', readEndpoint).optional().describe('Resource Manager, outside the public cloud.'),
    })
      .optional()
      .meta({
        title: 'ResourceManagerOptions',
        description: 'Provision through Azure Resource Manager instead of the administration client.',
      }),
    endpoint: text('URL, or host and port', readAdministrationEndpoint)
      .optional()
      .describe("The administration endpoint, where it differs from the namespace's, as in Microsoft's emulator."),
    maxInFlight: number(1, 1000).prefault(64).describe('The most management calls at once. Halved on throttling.'),
    timeout: duration().prefault('2m').describe('The deadline for all provisioning.'),
  })
    .prefault({})
    .meta({ title: 'ProvisioningOptions', description: 'How entities are created and checked.' }),
};

export const binderSchema = group(binderShape).meta({
  title: 'BinderOptions',
  description: 'One namespace. Give one of `connectionString`, `namespace` and `local`.',
});

const contentType = text('media type', (type) =>
  /^[\w.+-]+\/[\w.+-]+ *(;[ -~]*)?$/.test(type) ? type : refuse('Write a media type, such as application/json.'),
);

export const bindingSchema = group({
  destination: neverBlank(list(entityName('queue')))
    .optional()
    .describe("The queue or topic; unset, the channel's name. A consumer may give several."),
  entityType: entityType.optional().describe('Required, unless `group` or `requiredGroups` implies a topic.'),
  group: neverBlank(entityName('subscription'))
    .optional()
    .describe('The durable subscription. A topic consumer without one gets a private subscription.'),
  binder: neverBlank(text('name')).optional().describe('One of `binders`; unset, the top-level connection.'),
  contentType: contentType
    .prefault('application/json')
    .describe('For sending, and for received messages that carry none.'),
  provisioning: group({ mode: mode.optional().describe("Overrides the binder's mode.") })
    .optional()
    .meta({ title: 'BindingProvisioningOptions', description: "How this binding's entities are created and checked." }),
  producer: producerSchema.prefault({}),
  consumer: consumerSchema.prefault({}),
}).meta({ title: 'BindingOptions', description: 'Binds one channel to a queue or topic.' });

const prefix = text('text', (start) => {
  const fault = nameFault('queue', `${start}x`);
  return fault === undefined ? start : refuse(`This cannot start a name. ${fault}`);
});

const sharedShape = {
  prefix: prefix.prefault('').describe('Put before every queue and topic name, forwarding targets included.'),
  defaults: group({
    entityType: entityType.optional().describe('For bindings that neither give nor imply one.'),
    queue: entitySchemas.queue.prefault({}).describe('For every queue that the module creates.'),
    topic: entitySchemas.topic.prefault({}).describe('For every topic that the module creates.'),
    subscription: entitySchemas.subscription.prefault({}).describe('For every subscription that the module creates.'),
    producer: producerDefaultsSchema.optional(),
    consumer: consumerDefaultsSchema.optional(),
  })
    .prefault({})
    .meta({ title: 'DefaultOptions', description: 'What applies where a binding does not say otherwise.' }),
  dynamicDestinations: flag.prefault(false).describe('Sending to an undeclared name creates it from `defaults`.'),
  shutdownTimeout: duration('0s').prefault('25s').describe('How long running handlers get at shutdown.'),
  codecs: z
    .array(codec, 'Give a list of codecs.')
    .meta({ form: { label: 'list of `Codec`, from code', typescript: 'readonly Codec[]' } })
    .prefault([])
    .describe('Encoders and decoders for more content types.'),
};

/** The top-level keys that belong to no binder or binding. */
export const sharedSchema = group(sharedShape);

/** The whole configuration. Its parts are checked one by one, since each inherits from others. */
export const configSchema = group({
  ...binderShape,
  binders: named(binderSchema).optional().describe('More namespaces, by name.'),
  bindings: named(bindingSchema).optional().describe('The channels, by name.'),
  ...sharedShape,
}).meta({ title: 'ServiceBusBinderOptions', base: 'BinderOptions', description: 'The configuration of the module.' });

export type BinderSettings = z.output<typeof binderSchema>;
export type BindingSettings = z.output<typeof bindingSchema>;
export type SharedSettings = z.output<typeof sharedSchema>;
