import type { ServiceBusManagementClient, ServiceBusManagementClientOptionalParams } from '@azure/arm-servicebus';
import type { TokenCredential } from '@azure/core-auth';
import {
  parseServiceBusConnectionString,
  ServiceBusAdministrationClient,
  ServiceBusClient,
  type ServiceBusAdministrationClientOptions,
  type ServiceBusClientOptions,
  type WebSocketImpl,
} from '@azure/service-bus';
import { DEFAULT_BINDER, type ResolvedBinder, type ResourceManagerSettings } from '../config/resolved.js';
import type { ManagementApi } from '../entities/properties.js';
import { ConfigurationError, ServiceBusBinderError } from '../errors/errors.js';
import { useHttpForAdministration, useHttpForResourceManager } from '../plain-http/plain-http.js';
import { once } from './once.js';

/** Which SDK client is about to be built. */
export interface ClientCustomizerContext {
  readonly client: 'messaging' | 'administration' | 'resourceManager';
  readonly binder: string;
}

/** The options of the three SDK clients. Set those of the one that `context.client` names. */
export type CustomizableClientOptions = ServiceBusClientOptions &
  ServiceBusAdministrationClientOptions &
  ServiceBusManagementClientOptionalParams;

/** A provider marked with `@ClientCustomizer()`. */
export interface ServiceBusClientCustomizer {
  /** Changes `options` in place. It is called once for each client of each binder, before the client is built. */
  customize(options: CustomizableClientOptions, context: ClientCustomizerContext): void | Promise<void>;
}

/** Where an embedded broker listens. */
export interface LocalEndpoint {
  readonly connectionString: string;
  readonly credential: TokenCredential;
  readonly resourceManager: ResourceManagerSettings;
}

const EMULATOR = /(^|;)\s*UseDevelopmentEmulator\s*=\s*true\s*(?=;|$)/i;
const ENDPOINT = /(?<=^|;)\s*Endpoint\s*=[^;]*/i;

/** With its port, if it has one. */
const hostOf = (endpoint: string): string => endpoint.replace(/^\w+:\/\//, '').replace(/\/.*/, '');

/** Builds the SDK clients of one namespace, each when it is first needed. */
export class NamespaceClients {
  /** The namespace's host name. */
  readonly host: string;
  /** Where Resource Manager finds the namespace. Absent where the administration client provisions. */
  readonly resourceManagerScope: { readonly resourceGroup: string; readonly namespaceName: string } | undefined;

  private readonly connectionString: string | undefined;
  private readonly resourceManagerSettings: ResourceManagerSettings | undefined;
  private readonly credential = once(() => this.findCredential());

  constructor(
    private readonly binder: ResolvedBinder,
    private readonly customizers: readonly ServiceBusClientCustomizer[],
    private readonly local?: LocalEndpoint,
  ) {
    const connection = local
      ? ({ kind: 'connectionString', connectionString: local.connectionString } as const)
      : binder.connection;
    if (connection.kind === 'local') {
      throw new ServiceBusBinderError('INVALID_OPERATION', `The embedded broker of "${binder.name}" is not running.`);
    }
    if (connection.kind === 'namespace') {
      this.host = connection.host;
    } else {
      this.connectionString = connection.connectionString;
      // The SDK's fullyQualifiedNamespace leaves out the port from 7.10 on.
      this.host = hostOf(parseServiceBusConnectionString(connection.connectionString).endpoint);
    }
    const configured = binder.provisioning.resourceManager;
    const settings = configured && (local?.resourceManager ?? configured);
    this.resourceManagerSettings = settings;
    this.resourceManagerScope = settings && {
      resourceGroup: settings.resourceGroup,
      namespaceName: settings.namespaceName ?? this.host.replace(/[.:].*/, ''),
    };
  }

  get managementApi(): ManagementApi {
    return this.resourceManagerScope ? 'resourceManager' : 'administration';
  }

  /** Resolves to a function that makes a messaging client, each with a connection of its own. */
  readonly messagingFactory: () => Promise<() => ServiceBusClient> = once(async () => {
    const defaults: CustomizableClientOptions = {
      retryOptions: { maxRetries: 0, retryDelayInMs: 200, timeoutInMs: this.binder.silenceTimeout },
    };
    if (this.binder.transport === 'webSockets' && !this.local) {
      defaults.webSocketOptions = { webSocket: (await import('ws')).WebSocket as unknown as WebSocketImpl };
    }
    const options = await this.customized('messaging', defaults);
    const { connectionString } = this;
    if (connectionString !== undefined) return () => new ServiceBusClient(connectionString, options);
    const credential = await this.credential();
    return () => new ServiceBusClient(this.host, credential, options);
  });

  /** The administration client. It does not retry: its callers do, and slow down together. */
  readonly administration: () => Promise<ServiceBusAdministrationClient> = once(async () => {
    const options = await this.customized('administration', { retryOptions: { maxRetries: 0 } });
    const endpoint = this.local ? undefined : this.binder.provisioning.endpoint;
    const host = endpoint === undefined ? this.host : hostOf(endpoint);
    const plainHttp = EMULATOR.test(this.connectionString ?? '') && !/^https:/i.test(endpoint ?? '');
    if (/^http:/i.test(endpoint ?? '') && !plainHttp) {
      throw this.fault(
        'provisioning.endpoint',
        'Plain http would expose the credentials. Use https, or a connection string with UseDevelopmentEmulator=true.',
      );
    }
    if (this.connectionString === undefined) {
      return new ServiceBusAdministrationClient(host, await this.credential(), options);
    }
    if (parseServiceBusConnectionString(this.connectionString).sharedAccessKey === undefined) {
      throw this.fault(
        'connectionString',
        'The administration client needs a SharedAccessKey, not a SharedAccessSignature. Use a key, or set provisioning.mode to off.',
      );
    }
    const redirected = this.connectionString.replace(ENDPOINT, () => `Endpoint=sb://${host}/`).replace(EMULATOR, '');
    const client = new ServiceBusAdministrationClient(redirected, options);
    return plainHttp ? useHttpForAdministration(client) : client;
  });

  /** The Resource Manager client. It does not retry either. */
  readonly resourceManager: () => Promise<ServiceBusManagementClient> = once(async () => {
    const settings = this.resourceManagerSettings;
    if (!settings) throw this.fault('provisioning.resourceManager', 'Set subscriptionId and resourceGroup.');
    const options = await this.customized('resourceManager', {
      retryOptions: { maxRetries: 0 },
      ...(settings.endpoint !== undefined && { endpoint: settings.endpoint.replace(/\/$/, '') }),
    });
    const { ServiceBusManagementClient: Client } = await import('@azure/arm-servicebus');
    if (/^http:/i.test(options.endpoint ?? '')) {
      const neverAsked: TokenCredential = { getToken: () => Promise.resolve(null) };
      return useHttpForResourceManager(new Client(neverAsked, settings.subscriptionId, options));
    }
    return new Client(await this.credential(), settings.subscriptionId, options);
  });

  private async customized(
    client: ClientCustomizerContext['client'],
    options: CustomizableClientOptions,
  ): Promise<CustomizableClientOptions> {
    for (const customizer of this.customizers) {
      await customizer.customize(options, { client, binder: this.binder.name });
    }
    return options;
  }

  private async findCredential(): Promise<TokenCredential> {
    const given = this.local?.credential ?? this.binder.credential;
    if (given) return given;
    const identity = await import('@azure/identity').catch((cause: unknown) => {
      throw new ServiceBusBinderError(
        'INVALID_CONFIGURATION',
        'Signing in with Entra ID needs @azure/identity, which could not be loaded. Run "npm install @azure/identity", or pass a credential.',
        { cause },
      );
    });
    return new identity.DefaultAzureCredential();
  }

  private fault(key: string, message: string): ConfigurationError {
    const { name } = this.binder;
    return new ConfigurationError([{ path: name === DEFAULT_BINDER ? key : `binders.${name}.${key}`, message }]);
  }
}
