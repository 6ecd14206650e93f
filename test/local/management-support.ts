import { LocalServiceBus, type LocalServiceBusOptions } from 'nestjs-service-bus-binder/local';
import { onTestFinished } from 'vitest';

export const FOREVER = 'P10675199DT2H48M5.4775807S';

/** A broker for one test, with both SDK clients and a way to send either API a request written by hand. */
export async function startBroker(options?: LocalServiceBusOptions) {
  const bus = await LocalServiceBus.start(options);
  onTestFinished(() => bus.close());
  const { endpoint, subscriptionId, resourceGroup, namespaceName } = bus.resourceManager;
  const namespace = `/subscriptions/${subscriptionId}/resourceGroups/${resourceGroup}/providers/Microsoft.ServiceBus/namespaces/${namespaceName}`;
  const request = async (
    method: string,
    path: string,
    body?: string | Uint8Array,
    headers?: Record<string, string>,
  ) => {
    const init = { method, body, headers: { authorization: 'Bearer local', ...headers } };
    const response = await fetch(endpoint + path, init as RequestInit);
    return { status: response.status, headers: response.headers, text: await response.text() };
  };
  return {
    bus,
    admin: bus.administrationClient(),
    arm: bus.resourceManagerClient(),
    at: [resourceGroup, namespaceName] as const,
    request,
    atomPath: (path: string) => `/${path}?api-version=2021-05`,
    armPath: (path: string) => `${namespace}/${path}?api-version=2021-11-01`,
  };
}

export function entry(type: string, markup: string) {
  return `<entry xmlns="http://www.w3.org/2005/Atom"><content type="application/xml"><${type}Description>${markup}</${type}Description></content></entry>`;
}

export async function namesOf(items: AsyncIterable<{ name?: string }>) {
  const names = [];
  for await (const { name } of items) names.push(name);
  return names;
}
