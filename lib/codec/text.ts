import { TextDecoder } from 'node:util';
import { invalidMessage, undecodableBody } from './faults.js';

const LONE_SURROGATE = /\p{Cs}/u;

/** How .NET's DataContractSerializer begins a string in binary XML. */
const DATA_CONTRACT_STRING = Buffer.from('@\x06string\x08\x33http://schemas.microsoft.com/2003/10/Serialization/');

/** Whether UTF-8 can carry the text: half of a surrogate pair would be replaced. */
export function isWellFormed(text: string): boolean {
  return !LONE_SURROGATE.test(text);
}

/** The charset that a content type declares, or UTF-8. */
export class Charset {
  readonly #label: string;
  #decoder: TextDecoder | undefined;

  constructor(contentType: string) {
    this.#label = /;\s*charset\s*=\s*["']?([\w.:-]+)/i.exec(contentType)?.[1]?.toLowerCase() ?? 'utf-8';
  }

  /** Text is always written as UTF-8. Another charset may be declared only if it reads those bytes the same. */
  encode(text: string): Buffer {
    const bytes = Buffer.from(text);
    if (this.#label === 'utf-8' || this.#read(bytes) === text) return bytes;
    throw invalidMessage(`text is sent as UTF-8, not ${this.#label}; declare charset=utf-8, or send a Buffer`);
  }

  /** Drops a byte order mark. An AMQP string is text already, whatever the content type declares. */
  decode(body: Buffer | string): string {
    if (typeof body === 'string') return body.startsWith('\ufeff') ? body.slice(1) : body;
    const text = this.#read(body);
    if (text !== undefined) return text;
    if (body.subarray(0, DATA_CONTRACT_STRING.length).equals(DATA_CONTRACT_STRING)) {
      throw undecodableBody(
        'it is a .NET DataContract binary string; have the sender pass a stream or bytes, or add a codec that unwraps it',
      );
    }
    const fault = this.#decoder ? `it is not valid ${this.#label}` : `its charset ${this.#label} is unknown`;
    throw undecodableBody(`${fault}; declare the true charset in the content type, or add a codec`);
  }

  #read(bytes: Buffer): string | undefined {
    try {
      this.#decoder ??= strictDecoder(this.#label);
      const text = this.#decoder.decode(bytes);
      // A reversed byte order mark: every character after it would be wrong.
      return text.startsWith('\ufffe') && this.#decoder.encoding !== 'utf-8' ? undefined : text;
    } catch {
      return undefined;
    }
  }
}

function strictDecoder(label: string): TextDecoder {
  const decoder = new TextDecoder(label, { fatal: true });
  // Node 20 takes a shortcut that reads windows-1252 as Latin-1, losing the euro sign. Streaming once ends it.
  if (decoder.encoding === 'windows-1252') decoder.decode(new Uint8Array(), { stream: true });
  return decoder;
}
