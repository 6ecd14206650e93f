import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';

const NEW_SOCKET = 'net.client.socket';
const ports = new Set<number | undefined>();

/**
 * The SDK leaves Nagle's algorithm on and has no option for it, so each step of a test would wait 40 ms for a delayed
 * acknowledgement. This turns it off on new connections to `port`, until the function that it returns is called.
 */
export function turnNagleOffFor(port: number): () => void {
  if (ports.size === 0) subscribe(NEW_SOCKET, watch);
  ports.add(port);
  return () => {
    ports.delete(port);
    if (ports.size === 0) unsubscribe(NEW_SOCKET, watch);
  };
}

function watch(event: unknown): void {
  const { socket } = event as { socket: Socket };
  socket.once('connect', () => {
    if (ports.has(socket.remotePort)) socket.setNoDelay();
  });
}
