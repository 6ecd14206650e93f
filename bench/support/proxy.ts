// A process that forwards loopback connections with a delay. Its own sockets send at once, and each chunk leaves as
// it came, so the only Nagle's algorithm on the path is the client's.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import Denque from 'denque';
import { serve } from './child.js';

/** Node's timers are whole milliseconds, so the end of a wait is spent in naps, with a look at the sockets between. */
const TIMER_ERROR = 1.2;
const NAP = 0.25;
/** What the system adds to any sleep. */
const NAP_ERROR = 0.06;
const NEVER_SIGNALLED = new Int32Array(new SharedArrayBuffer(4));

/** Runs actions in order, each a fixed time after it was added. */
class DelayLine {
  readonly #queue = new Denque<{ due: number; action: () => void }>();

  constructor(private readonly delay: number) {}

  add(action: () => void): void {
    if (this.delay === 0) return action();
    if (this.#queue.push({ due: performance.now() + this.delay, action }) === 1) setImmediate(() => this.#advance());
  }

  #timeLeft(): number {
    return (this.#queue.peekFront()?.due ?? Infinity) - performance.now() - NAP_ERROR;
  }

  #advance(): void {
    if (this.#timeLeft() < 1 + TIMER_ERROR) Atomics.wait(NEVER_SIGNALLED, 0, 0, Math.min(this.#timeLeft(), NAP));
    while (this.#timeLeft() <= 0) this.#queue.shift()?.action();
    if (this.#queue.isEmpty()) return;
    if (this.#timeLeft() < 1 + TIMER_ERROR) setImmediate(() => this.#advance());
    else setTimeout(() => this.#advance(), this.#timeLeft() - TIMER_ERROR);
  }
}

function forward(from: Socket, to: Socket, line: DelayLine): void {
  from.on('data', (chunk: Buffer) => line.add(() => to.write(chunk)));
  from.on('end', () => line.add(() => to.end()));
  from.on('error', () => line.add(() => to.destroy()));
}

const methods = {
  /** Resolves to a port that leads to `target`, with `roundTrip` milliseconds added. */
  async open(target: number, roundTrip: number): Promise<number> {
    const line = new DelayLine(roundTrip / 2);
    const options = { noDelay: true, allowHalfOpen: true };
    const server = createServer(options, (client) => {
      const upstream = connect({ ...options, host: '127.0.0.1', port: target });
      forward(client, upstream, line);
      forward(upstream, client, line);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return (server.address() as AddressInfo).port;
  },
};

export type ProxyMethods = typeof methods;
serve(methods);
