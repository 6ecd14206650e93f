import { types } from 'node:util';
import type { ServiceBusReceivedMessage } from '@azure/service-bus';
import { ServiceBusBinderError } from '../errors/errors.js';
import { readBody, toBytes } from './body.js';
import { invalidMessage, threw, undecodableBody } from './faults.js';
import { parseJson, stringifyJson } from './json.js';
import { Charset, isWellFormed } from './text.js';

/** Turns payloads into bytes and back. It takes the place of the built-in handling of its content types. */
export interface Codec {
  /** Such as `application/x-protobuf`. Letter case and parameters do not count. */
  readonly contentTypes: readonly string[];
  /** Gets every payload, Buffers too. If it throws, the send is refused. */
  encode(payload: unknown, contentType: string): Uint8Array;
  /** If it throws, the message is dead-lettered with no retry. */
  decode(body: Buffer, contentType: string): unknown;
}

/** The handling of one content type, as it is spelled. */
interface Format {
  encode(payload: unknown): Buffer;
  decode(body: Buffer | string): unknown;
}

const JSON_TYPE = /^(?:application\/json|text\/json|[^/]+\/.+\+json)$/;
const TEXT_TYPE = /^(?:text\/.+|application\/xml|[^/]+\/.+\+xml)$/;

// Senders choose the content types, so the cache needs a bound.
const MAX_CACHED_FORMATS = 256;

/** Picks the codec for each message by its content type. No error holds any of a body. */
export class Codecs {
  readonly #custom: ReadonlyMap<string, Codec>;
  readonly #formats = new Map<string, Format>();

  constructor(custom: readonly Codec[]) {
    this.#custom = new Map(custom.flatMap((codec) => codec.contentTypes.map((type) => [mediaType(type), codec])));
  }

  /** Throws INVALID_MESSAGE. */
  encode(payload: unknown, contentType: string): Buffer {
    return this.#format(contentType).encode(payload);
  }

  /** Takes a message received with `skipParsingBodyAsJson`. Throws UNDECODABLE_BODY. */
  decode(message: ServiceBusReceivedMessage, fallbackContentType: string): unknown {
    return this.#format(message.contentType || fallbackContentType).decode(readBody(message));
  }

  #format(contentType: string): Format {
    let format = this.#formats.get(contentType);
    if (!format) {
      const codec = this.#custom.get(mediaType(contentType));
      format = codec ? customFormat(codec, contentType) : builtInFormat(contentType);
      // It travels as an AMQP symbol, which is ASCII.
      if (/[^\t -~]/.test(contentType)) format.encode = refuseContentType;
      if (this.#formats.size === MAX_CACHED_FORMATS) this.#formats.clear();
      this.#formats.set(contentType, format);
    }
    return format;
  }
}

function mediaType(contentType: string): string {
  return contentType.replace(/;.*/s, '').trim().toLowerCase();
}

function refuseContentType(): never {
  throw invalidMessage('its content type is not printable ASCII; use one such as application/json');
}

function builtInFormat(contentType: string): Format {
  const type = mediaType(contentType);
  const charset = new Charset(contentType);
  if (JSON_TYPE.test(type)) {
    return {
      encode: (payload) => asBuffer(payload) ?? charset.encode(toJson(payload)),
      decode: (body) => parseJson(charset.decode(body)),
    };
  }
  return {
    encode: (payload) => asBuffer(payload) ?? charset.encode(toText(payload, type)),
    decode: TEXT_TYPE.test(type) ? (body) => charset.decode(body) : toBytes,
  };
}

function toJson(payload: unknown): string {
  try {
    return stringifyJson(payload);
  } catch (error) {
    if (error instanceof ServiceBusBinderError && error.code === 'INVALID_MESSAGE') throw error;
    throw invalidMessage(threw('a getter or toJSON of the payload', error));
  }
}

function toText(payload: unknown, type: string): string {
  if (typeof payload !== 'string') {
    throw invalidMessage(`${type} takes a string or a Buffer; send one, use application/json, or add a codec`);
  }
  if (!isWellFormed(payload))
    throw invalidMessage('the text holds half of a surrogate pair; cut it between characters');
  return payload;
}

function customFormat(codec: Codec, contentType: string): Format {
  const culprit = `the codec for ${mediaType(contentType)}`;
  return {
    encode(payload) {
      let bytes: Buffer | undefined;
      try {
        bytes = asBuffer(codec.encode(payload, contentType));
      } catch (error) {
        throw invalidMessage(threw(culprit, error));
      }
      if (!bytes) throw invalidMessage(`${culprit} gave no bytes; return a Buffer or a Uint8Array, and not a promise`);
      return bytes;
    },
    decode(body) {
      try {
        return codec.decode(toBytes(body), contentType);
      } catch (error) {
        throw undecodableBody(threw(culprit, error));
      }
    },
  };
}

function asBuffer(value: unknown): Buffer | undefined {
  if (!types.isUint8Array(value)) return undefined;
  return Buffer.isBuffer(value) ? value : Buffer.from(value.buffer, value.byteOffset, value.byteLength);
}
