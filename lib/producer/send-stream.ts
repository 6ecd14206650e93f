import { toError } from '../errors/errors.js';
import { Outstanding } from '../time/waiting.js';
import type { WireMessage } from './compose.js';
import { estimateSize } from './pending-send.js';
import { SendAllError, type UnconfirmedItem } from './send-errors.js';

export type Items = Iterable<unknown> | AsyncIterable<unknown>;

/** Enough to keep every batch in flight full. */
const MOST_UNCONFIRMED_BYTES = 4 * 2 ** 20;
/** A synchronous iterable would otherwise fill the whole window before the first batch leaves. */
const BYTES_PER_TURN = 2 ** 18;

/** Sends items as they come, reading on only while the broker keeps up, and no further after a failure. */
export class SendStream {
  readonly #outstanding = new Outstanding();
  readonly #unconfirmed: UnconfirmedItem[] = [];
  #taken = 0;
  #bytes = 0;
  #bytesThisTurn = 0;
  #failure: Error | undefined;
  #resume: (() => void) | undefined;

  constructor(
    private readonly compose: (item: unknown, index: number) => WireMessage,
    private readonly send: (message: WireMessage) => Promise<void>,
  ) {}

  /** Resolves when `items` has ended, the stream has failed or `stop` has fired. Never rejects. */
  async pour(items: Items, stop?: AbortSignal): Promise<void> {
    try {
      for await (const item of items) {
        this.#add(item);
        if (this.#bytesThisTurn > BYTES_PER_TURN) {
          this.#bytesThisTurn = 0;
          await new Promise((resolve) => setImmediate(resolve));
        }
        if (this.#bytes > MOST_UNCONFIRMED_BYTES) await new Promise<void>((resolve) => (this.#resume = resolve));
        if (this.#failure || stop?.aborted) return;
      }
    } catch (thrown) {
      this.#failure ??= toError(thrown);
    }
  }

  /** Waits for every answer, and resolves to the count. Rejects with a `SendAllError`. */
  async confirmed(): Promise<number> {
    await this.#outstanding.none();
    if (this.#failure) throw new SendAllError(this.#taken, this.#unconfirmed, this.#failure);
    return this.#taken;
  }

  #add(item: unknown): void {
    const index = this.#taken++;
    let message: WireMessage;
    try {
      message = this.compose(item, index);
    } catch (thrown) {
      return this.#fail(index, item, thrown);
    }
    const size = estimateSize(message);
    this.#bytes += size;
    this.#bytesThisTurn += size;
    this.#outstanding.add();
    this.send(message).then(
      () => this.#answered(size),
      (thrown: unknown) => {
        this.#fail(index, item, thrown);
        this.#answered(size);
      },
    );
  }

  #fail(index: number, item: unknown, thrown: unknown): void {
    const error = toError(thrown);
    this.#failure ??= error;
    this.#unconfirmed.push({ index, item, error });
  }

  #answered(size: number): void {
    this.#bytes -= size;
    this.#outstanding.done();
    if (this.#bytes > MOST_UNCONFIRMED_BYTES) return;
    this.#resume?.();
    this.#resume = undefined;
  }
}
