import { once } from 'node:events';
import { connect } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import type { BrokerMethods } from './broker-process.js';
import { Child } from './child.js';
import type { ProxyMethods } from './proxy.js';
import { percentile, throughPort } from './tools.js';

const PROBES = 40;

export const broker = new Child<BrokerMethods>(new URL('broker-process.js', import.meta.url));
const proxy = new Child<ProxyMethods>(new URL('proxy.js', import.meta.url));

/** Starts an empty broker, and resolves to a connection string that reaches it through the proxy. */
export async function freshBroker(roundTrip: number): Promise<string> {
  const { connectionString, port } = await broker.call('restart');
  // No forced collection here: between clients it discards optimised code, and doubles the next run's CPU.
  return throughPort(connectionString, await proxy.call('open', port, roundTrip));
}

/** Stops the benchmark if the client's count is not the broker's. */
export function confirm(what: string, client: number, actual: number): void {
  if (client !== actual) throw new Error(`The client counted ${client} ${what}, and the broker ${actual}.`);
}

/** The median time to get small writes echoed through the proxy, from a socket with Nagle's algorithm on. */
export async function echoTime(roundTrip: number, writes: number): Promise<number> {
  const socket = connect(await proxy.call('open', await broker.call('startEcho'), roundTrip), '127.0.0.1').resume();
  const took: number[] = [];
  while (took.length < PROBES) {
    const began = performance.now();
    for (let write = 0; write < writes; write++) {
      socket.write('.');
      await setImmediate();
    }
    while (socket.bytesRead < socket.bytesWritten) await once(socket, 'data');
    took.push(performance.now() - began);
  }
  socket.end();
  return percentile(took, 0.5);
}
