// The Azure management clients insist on https. The embedded broker and Microsoft's emulator speak plain http.
import type { ServiceBusAdministrationClient } from '@azure/service-bus';
import { ServiceBusBinderError } from '../errors/errors.js';

type Client = Pick<ServiceBusAdministrationClient, 'pipeline'>;
type Request = Parameters<Client['pipeline']['sendRequest']>[1];

/** The only bearer token that ever travels over plain http. The embedded broker accepts it. */
const LOCAL_TOKEN = 'local';

const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|\[::1\])$/;

/** Carry the client's token when an entity forwards to another. */
const FORWARDING_HEADERS = ['ServiceBusSupplementaryAuthorization', 'ServiceBusDlqSupplementaryAuthorization'];

/**
 * Makes an administration client speak plain http, and returns it. Use it only with a connection string that says
 * `UseDevelopmentEmulator=true`, whose key is no secret. A credential's token is replaced by the local one.
 */
export function useHttpForAdministration<T extends Client>(client: T): T {
  return useHttp(client, ({ headers }) => {
    for (const name of FORWARDING_HEADERS) {
      if (headers.get(name)?.startsWith('SharedAccessSignature ') === false) headers.set(name, LOCAL_TOKEN);
    }
  });
}

/**
 * Makes a resource manager client speak plain http, and returns it. Its credential is never asked for a token, and a
 * request for any host but this machine is refused.
 */
export function useHttpForResourceManager<T extends Client>(client: T): T {
  return useHttp(client, ({ url }) => {
    const { hostname } = new URL(url);
    if (LOOPBACK.test(hostname)) return;
    throw new ServiceBusBinderError(
      'INVALID_CONFIGURATION',
      `The resource manager at ${hostname} cannot be reached over plain http, which is for loopback only. Use https.`,
    );
  });
}

function useHttp<T extends Client>(client: T, prepare: (request: Request) => void): T {
  client.pipeline.removePolicy({ name: 'bearerTokenAuthenticationPolicy' });
  // A proxy from HTTPS_PROXY cannot reach this machine's loopback.
  client.pipeline.removePolicy({ name: 'proxyPolicy' });
  client.pipeline.addPolicy(
    {
      name: 'plainHttpPolicy',
      async sendRequest(request, next) {
        prepare(request);
        request.url = request.url.replace(/^https:/, 'http:');
        request.allowInsecureConnection = true;
        if (!request.headers.has('authorization')) request.headers.set('authorization', `Bearer ${LOCAL_TOKEN}`);
        return next(request);
      },
    },
    { afterPhase: 'Sign' },
  );
  return client;
}
