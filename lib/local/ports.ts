import { once } from 'node:events';
import { createServer as createHttpServer, type IncomingMessage, type RequestListener } from 'node:http';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { createServer as createTlsServer } from 'node:tls';
import { ServiceBusBinderError, toError } from '../errors/errors.js';

const WEB_SOCKET_PATH = '/$servicebus/websocket';
const WEB_SOCKET_PROTOCOL = 'AMQPWSB10';
const FIRST_BYTE_OF_AMQP = 'A'.charCodeAt(0);
const FIRST_BYTE_DUE = 60_000;

/** A certificate and its private key, in PEM. */
export interface Certificate {
  readonly key: string | Buffer;
  readonly cert: string | Buffer;
}

/** The ports that the broker listens on. Each serves AMQP, HTTP and AMQP over WebSockets. */
export class Ports {
  readonly #servers: Server[] = [];
  readonly #sockets = new Set<Socket>();
  readonly #http: Server;

  constructor(
    private readonly host: string,
    private readonly onAmqp: (stream: Duplex) => void,
    onRequest: RequestListener,
  ) {
    this.#http = createHttpServer(onRequest).on('upgrade', (request, socket, head) => {
      this.#upgrade(request, socket, head).catch(() => socket.destroy());
    });
  }

  /** Resolves to the port, which the system picks if `port` is 0. */
  async listen(port: number, certificate?: Certificate): Promise<number> {
    const route = (socket: Socket): void => this.#route(socket);
    try {
      const server = certificate
        ? createTlsServer({ key: certificate.key, cert: certificate.cert }, route)
        : createServer(route);
      server.on('connection', (socket: Socket) => {
        this.#sockets.add(socket.setNoDelay());
        socket.once('close', () => this.#sockets.delete(socket));
      });
      await once(server.listen(port, this.host), 'listening');
      this.#servers.push(server);
      return (server.address() as AddressInfo).port;
    } catch (cause) {
      const cure = certificate
        ? 'Check the key, the certificate and the port.'
        : 'Choose another port, or 0 for any free one.';
      const message = `The embedded broker cannot listen on ${this.host}:${port} (${toError(cause).message}). ${cure}`;
      throw new ServiceBusBinderError('INVALID_CONFIGURATION', message, { cause });
    }
  }

  async close(): Promise<void> {
    const closed = this.#servers.splice(0).map((server) => once(server.close(), 'close'));
    for (const socket of this.#sockets) socket.destroy();
    await Promise.all(closed);
  }

  #route(socket: Socket): void {
    const giveUp = (): void => void socket.destroy();
    socket.on('error', giveUp).setTimeout(FIRST_BYTE_DUE, giveUp);
    socket.once('data', (first: Buffer) => {
      socket.setTimeout(0, giveUp).pause().unshift(first);
      if (first[0] === FIRST_BYTE_OF_AMQP) return this.onAmqp(socket);
      this.#http.emit('connection', socket);
      socket.resume();
    });
  }

  async #upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    if (!decodeURIComponent(request.url ?? '').startsWith(WEB_SOCKET_PATH)) {
      socket.end('HTTP/1.1 404 Not Found\r\nConnection: close\r\n\r\n');
      return;
    }
    const { WebSocketServer, createWebSocketStream } = await import('ws');
    const server = new WebSocketServer({
      noServer: true,
      handleProtocols: (offered) => offered.has(WEB_SOCKET_PROTOCOL) && WEB_SOCKET_PROTOCOL,
    });
    server.handleUpgrade(request, socket, head, (webSocket) => this.onAmqp(createWebSocketStream(webSocket)));
  }
}
