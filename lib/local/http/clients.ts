// The SDKs take longer to load than the whole broker, so they are loaded when a client is first asked for.
import type * as ResourceManagerSdk from '@azure/arm-servicebus';
import type { TokenCredential } from '@azure/core-auth';
import type * as ServiceBusSdk from '@azure/service-bus';
import { useHttpForAdministration, useHttpForResourceManager } from '../../plain-http/plain-http.js';
import { requirePackage } from './require.cjs';

/** The SDK's administration client, pointed at the broker that the connection string names. */
export function createAdministrationClient(connectionString: string): ServiceBusSdk.ServiceBusAdministrationClient {
  const sdk = requirePackage('@azure/service-bus') as typeof ServiceBusSdk;
  return useHttpForAdministration(new sdk.ServiceBusAdministrationClient(connectionString));
}

/** The SDK's resource manager client, pointed at the broker's endpoint. */
export function createResourceManagerClient(
  credential: TokenCredential,
  { endpoint, subscriptionId }: { readonly endpoint: string; readonly subscriptionId: string },
): ResourceManagerSdk.ServiceBusManagementClient {
  const sdk = requirePackage('@azure/arm-servicebus') as typeof ResourceManagerSdk;
  return useHttpForResourceManager(
    new sdk.ServiceBusManagementClient(credential, subscriptionId, { endpoint, $host: endpoint }),
  );
}
