// Keeps every test on this machine: a socket to any other host throws before it is opened.
import dns from 'node:dns';
import { syncBuiltinESMExports } from 'node:module';
import { Socket } from 'node:net';

/** The one exception, for whoever points the end-to-end tests at a namespace of their own. */
const CHOSEN_HOST = /Endpoint=sb:\/\/([^/;:]+)/i.exec(process.env.END_TO_END_CONNECTION_STRING ?? '')?.[1];
const LOOPBACK = /^(localhost|127(\.\d+){3}|::1)$/;

// After a communication error the SDK asks a name server whether the network is up.
Object.assign(dns, { resolve: (_host: string, done: (error: null, found: string[]) => void) => done(null, []) });
syncBuiltinESMExports();

const connect = Reflect.get(Socket.prototype, 'connect') as (...args: unknown[]) => Socket;
Socket.prototype.connect = function (this: Socket, ...args: unknown[]) {
  const [first, second] = args.flat();
  const host = typeof first === 'object' ? (first as { host?: string }).host : second;
  if (typeof host === 'string' && !LOOPBACK.test(host) && host !== CHOSEN_HOST)
    throw new Error(`A test tried to dial ${host}`);
  return connect.apply(this, args);
};
