import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdir, readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { extname } from 'node:path';
import { ServiceBusBinderError } from '../../errors/errors.js';
import type { ConsoleApi } from './api.js';
import { checkSource, checkToken, readJson, Refusal, SECURITY_HEADERS } from './guards.js';
import { isCallName } from './requests.js';

const PAGE = new URL('page/', import.meta.url);
const MEDIA_TYPES: Readonly<Record<string, string>> = {
  '.html': 'text/html',
  '.css': 'text/css',
  '.js': 'text/javascript',
  '.svg': 'image/svg+xml',
};

export interface ConsoleServer {
  /** The token is in the fragment, which a browser puts in no request and no Referer. */
  readonly url: string;
  close(): Promise<void>;
}

interface Answer {
  readonly status: number;
  readonly type: string;
  readonly body: string | Buffer;
}

/** Serves the page and its calls on loopback. The page's own files hold no data, and need no token. */
export async function serve(api: ConsoleApi, port: number): Promise<ConsoleServer> {
  const token = randomBytes(32).toString('base64url');
  const files = await readPage();

  async function answer(request: IncomingMessage): Promise<Answer> {
    checkSource(request);
    const { method, url = '' } = request;
    const file = files.get(url);
    if (file && (method === 'GET' || method === 'HEAD')) return file;
    checkToken(request, token);
    const name = /^\/api\/(\w+)$/.exec(url)?.[1] ?? '';
    if (!isCallName(name)) throw new Refusal(404, 'The console has nothing at this address.');
    if (method !== 'POST') throw new Refusal(405, 'Use POST.');
    return asJson(200, await api.call(name, await readJson(request)));
  }

  const server = createServer((request, response) => {
    void answer(request)
      .catch((error: Error) => asJson(error instanceof Refusal ? error.status : 500, { error: error.message }))
      .then(({ status, type, body }) => {
        response.writeHead(status, { ...SECURITY_HEADERS, 'content-type': `${type}; charset=utf-8` }).end(body);
      });
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((cause: NodeJS.ErrnoException) => {
    const message = `The console cannot listen on port ${port} (${cause.code}). Choose another --port, or leave it out.`;
    throw new ServiceBusBinderError('INVALID_OPERATION', message, { cause });
  });

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/#token=${token}`,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

/** Read once, so that no request ever names a path on the disk. */
async function readPage(): Promise<Map<string, Answer>> {
  const files = new Map<string, Answer>();
  for (const name of await readdir(PAGE)) {
    const type = MEDIA_TYPES[extname(name)];
    if (type === undefined) continue;
    files.set(name === 'index.html' ? '/' : `/${name}`, {
      status: 200,
      type,
      body: await readFile(new URL(name, PAGE)),
    });
  }
  return files;
}

function asJson(status: number, value: unknown): Answer {
  return { status, type: 'application/json', body: JSON.stringify(value) };
}
