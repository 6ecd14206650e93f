import type { Duplex } from 'node:stream';
import { toError } from '../../../errors/errors.js';
import { FRAME_HEADER_SIZE, Outbox } from './outbox.js';
import { type LinkServer, Session } from './session.js';
import { AmqpError, Code, decode, encodeError, endOfValue, Fields, types } from './values.js';

const AMQP_HEADER = Buffer.from('AMQP\x00\x01\x00\x00', 'latin1');
const SASL_HEADER = Buffer.from('AMQP\x03\x01\x00\x00', 'latin1');
const MECHANISMS = ['MSSBCBS', 'PLAIN', 'ANONYMOUS', 'EXTERNAL'];
const SYMBOL_32 = 0xb3;
const SMALLEST_FRAME_LIMIT = 512;
const HIGHEST_CHANNEL = 4999;
const SHORTEST_HEARTBEAT = 100;
/** A client that lets more than this pile up unread is not listened to until it has caught up. */
const MOST_UNREAD_BYTES = 64 * 1024 * 1024;
const CLOSING_GRACE = 1000;
/** A client must send something, if only a heartbeat, this often. */
export const IDLE_TIMEOUT = 240_000;

export interface ConnectionServer extends LinkServer {
  readonly maxFrameSize: number;
  /** Judges SASL PLAIN. Every other mechanism leaves the proof to a token. */
  signIn(user: string, password: string): boolean;
  closed(): void;
}

/**
 * The server's end of an AMQP 1.0 connection. Values are rhea's business; frames, sessions and links are kept here,
 * because rhea's own cannot delay an attach, pass on a message undecoded or bound what a peer sends.
 */
export class Connection {
  /** Whether anything has arrived since the flag was last cleared. */
  used = true;
  readonly #outbox: Outbox;
  readonly #sessions = new Map<number, Session>();
  #state: 'new' | 'sasl' | 'signedIn' | 'opening' | 'open' | 'closed' = 'new';
  #unread: Buffer[] = [];
  #missing = 0;
  #clientFrameSize = SMALLEST_FRAME_LIMIT;
  #heartbeat: NodeJS.Timeout | undefined;
  #frozen = false;

  constructor(
    private readonly stream: Duplex,
    private readonly server: ConnectionServer,
  ) {
    this.#outbox = new Outbox(stream);
    stream.on('data', (chunk: Buffer) => this.#onData(chunk));
    stream.on('drain', () => this.#frozen || stream.resume());
    stream.on('end', () => this.#finish());
    stream.on('error', () => this.destroy());
    stream.on('close', () => this.destroy());
    stream.resume();
  }

  /** Says goodbye as the protocol wants, with the reason if there is one. */
  close(error?: AmqpError): void {
    if (this.#state === 'opening') this.#sendOpen();
    if (this.#state === 'open') this.#outbox.frame(0, Code.close, [error && encodeError(error)]);
    this.#finish();
  }

  /** Cuts the connection without a word. */
  destroy(): void {
    this.stream.destroy();
    this.#release();
  }

  /** Stops all traffic in both directions, as a broken network path does. Returns what lets it flow again. */
  freeze(): () => void {
    this.#frozen = true;
    this.stream.pause().cork();
    return () => {
      this.#frozen = false;
      this.stream.resume().uncork();
    };
  }

  #finish(): void {
    if (this.#state === 'closed') return;
    this.#outbox.flush();
    this.stream.end();
    const grace = setTimeout(() => this.stream.destroy(), CLOSING_GRACE);
    this.stream.once('close', () => clearTimeout(grace));
    this.#release();
  }

  #release(): void {
    if (this.#state === 'closed') return;
    this.#state = 'closed';
    clearInterval(this.#heartbeat);
    this.#endSessions();
    this.server.closed();
  }

  #endSessions(): void {
    // All at once, or a message that one link gives up would be handed to the next that is about to go.
    for (const session of this.#sessions.values()) session.mute();
    for (const session of this.#sessions.values()) session.dropLinks();
    this.#sessions.clear();
  }

  #onData(chunk: Buffer): void {
    if (this.#state === 'closed') return;
    this.used = true;
    this.#unread.push(chunk);
    this.#missing -= chunk.length;
    if (this.#missing > 0) return;
    const bytes = this.#unread.length === 1 ? chunk : Buffer.concat(this.#unread);
    try {
      const position = this.#read(bytes);
      this.#unread = position < bytes.length ? [bytes.subarray(position)] : [];
    } catch (error) {
      this.close(error instanceof AmqpError ? error : new AmqpError('amqp:internal-error', toError(error).message));
    }
    if (this.stream.writableLength > MOST_UNREAD_BYTES) this.stream.pause();
  }

  /** Deals with each whole frame, and returns where the rest begins. */
  #read(bytes: Buffer): number {
    let position = 0;
    this.#missing = 0;
    while (this.#state !== 'closed' && bytes.length - position >= FRAME_HEADER_SIZE) {
      const awaitsHeader = this.#state === 'new' || this.#state === 'signedIn';
      const size = awaitsHeader ? AMQP_HEADER.length : bytes.readUInt32BE(position);
      if (size < FRAME_HEADER_SIZE || size > this.server.maxFrameSize) {
        throw framingError(`A frame of ${size} bytes is not within 8 to ${this.server.maxFrameSize}.`);
      }
      this.#missing = position + size - bytes.length;
      if (this.#missing > 0) break;
      const frame = bytes.subarray(position, (position += size));
      if (awaitsHeader) this.#onHeader(frame);
      else this.#onFrame(frame);
    }
    return position;
  }

  #onHeader(header: Buffer): void {
    if (header.equals(AMQP_HEADER)) {
      this.#outbox.bytes(AMQP_HEADER);
      this.#state = 'opening';
    } else if (this.#state === 'new' && header.equals(SASL_HEADER)) {
      this.#outbox.bytes(SASL_HEADER);
      this.#outbox.frame(0, Code['sasl-mechanisms'], [types.wrap_array(MECHANISMS, SYMBOL_32, undefined)]);
      this.#state = 'sasl';
    } else {
      this.#outbox.bytes(this.#state === 'new' ? SASL_HEADER : AMQP_HEADER);
      this.close();
    }
  }

  #onFrame(frame: Buffer): void {
    const start = frame.readUInt8(4) * 4;
    if (start < FRAME_HEADER_SIZE || start > frame.length) throw framingError('A frame has a bad data offset.');
    const isHeartbeat = start === frame.length;
    if (isHeartbeat) return;
    const end = endOfValue(frame, start);
    const fields = new Fields(decode(frame, start));
    if (this.#state === 'open') this.#onOpenFrame(frame.readUInt16BE(6), fields, frame.subarray(end));
    else if (this.#state === 'sasl' && fields.code === Code['sasl-init']) this.#onSaslInit(fields);
    else if (this.#state === 'opening' && fields.code === Code.open) this.#onOpen(fields);
    else throw new AmqpError('amqp:illegal-state', 'The connection is not open.');
  }

  #onSaslInit(init: Fields): void {
    const mechanism = init.text(0) ?? '';
    const [, user = '', password = ''] = String(init.raw(1)?.value).split('\0');
    const admitted = mechanism === 'PLAIN' ? this.server.signIn(user, password) : MECHANISMS.includes(mechanism);
    this.#outbox.frame(0, Code['sasl-outcome'], [types.wrap_ubyte(admitted ? 0 : 1), null]);
    if (admitted) this.#state = 'signedIn';
    else this.close();
  }

  #onOpen(open: Fields): void {
    this.#clientFrameSize = Math.max(
      SMALLEST_FRAME_LIMIT,
      Math.min(open.number(2) ?? Infinity, this.server.maxFrameSize),
    );
    const clientTimeout = open.number(4);
    if (clientTimeout) {
      const interval = Math.max(SHORTEST_HEARTBEAT, Math.min(clientTimeout, IDLE_TIMEOUT) / 2);
      this.#heartbeat = setInterval(() => this.#outbox.heartbeat(), interval);
    }
    this.#sendOpen();
  }

  #sendOpen(): void {
    this.#state = 'open';
    const limits = [
      types.wrap_uint(this.server.maxFrameSize),
      types.wrap_ushort(HIGHEST_CHANNEL),
      types.wrap_uint(IDLE_TIMEOUT),
    ];
    this.#outbox.frame(0, Code.open, ['LocalServiceBus', null, ...limits, null, null, null, null, null]);
  }

  #onOpenFrame(channel: number, fields: Fields, payload: Buffer): void {
    if (fields.code === Code.close) return this.server.answersClose() ? this.close() : this.#endSessions();
    const session = this.#sessions.get(channel);
    if (fields.code === Code.begin) {
      if (session) throw framingError(`Channel ${channel} is in use.`);
      if (channel > HIGHEST_CHANNEL) {
        throw new AmqpError(
          'amqp:resource-limit-exceeded',
          `Cannot allocate more handles. The maximum number of handles is ${HIGHEST_CHANNEL}.`,
        );
      }
      this.#sessions.set(channel, new Session(this.#outbox, this.server, channel, this.#clientFrameSize, fields));
    } else if (!session) {
      throw framingError(`Channel ${channel} has no session.`);
    } else if (fields.code === Code.end) {
      this.#sessions.delete(channel);
      session.mute();
      session.dropLinks();
      if (this.server.answersClose()) session.frame(Code.end, [null]);
    } else {
      session.onFrame(fields, payload);
    }
  }
}

function framingError(description: string): AmqpError {
  return new AmqpError('amqp:connection:framing-error', description);
}
