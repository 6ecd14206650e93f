import type { ServiceBusSender } from '@azure/service-bus';
import Long from 'long';
import type { MessagingConnection } from '../connection/messaging-connection.js';
import { isWorthRetrying, kindOf, sdkError } from '../connection/messaging-errors.js';
import type { ServiceBusBinderErrorCode } from '../errors/errors.js';
import { sleep, systemClock } from '../time/clock.js';
import { endsWithin, recoveryDelay } from '../time/waiting.js';
import type { WireMessage } from './compose.js';
import type { Outbox } from './outbox.js';
import { SendError } from './send-errors.js';

interface Request<T> {
  readonly messageId: string;
  readonly signal?: AbortSignal;
  /** It may be made again when nobody knows whether it was carried out. */
  readonly isRepeatable: boolean;
  readonly ask: (sender: ServiceBusSender) => Promise<T>;
}

/** Schedules and cancels: requests that share no batch, since each has an answer of its own. */
export class Scheduler {
  constructor(
    private readonly connection: MessagingConnection,
    private readonly entity: string,
    private readonly outbox: Outbox,
    private readonly timeout: number,
  ) {}

  /** Resolves to the sequence number. Never repeated in doubt: the number would name one of two copies. */
  async schedule(message: WireMessage, date: Date, signal: AbortSignal | undefined): Promise<string> {
    const ask = (sender: ServiceBusSender): Promise<Long[]> => sender.scheduleMessages(message, date);
    const [sequenceNumber] = await this.#make({ messageId: message.messageId, signal, isRepeatable: false, ask });
    return String(sequenceNumber);
  }

  cancel(messageId: string, sequenceNumber: string): Promise<void> {
    const ask = (sender: ServiceBusSender): Promise<void> =>
      sender.cancelScheduledMessages(Long.fromString(sequenceNumber));
    return this.#make({ messageId, isRepeatable: true, ask });
  }

  async #make<T>(request: Request<T>): Promise<T> {
    const answer = this.#tryUntilDeadline(request);
    this.outbox.unconfirmed.track(answer.catch(() => {}));
    return answer;
  }

  async #tryUntilDeadline<T>({ messageId, signal, isRepeatable, ask }: Request<T>): Promise<T> {
    const { connection, entity, outbox } = this;
    const startedAt = systemClock.now();
    const timeLeft = (): number => startedAt + this.timeout - systemClock.now();
    let isInDoubt = false;
    let cause: Error | undefined;
    const failure = (code: ServiceBusBinderErrorCode, what: string): Error => {
      const message = `The request to "${entity}" ${what}${cause ? `: ${cause.message}` : '.'}`;
      return new SendError(code, message, messageId, isInDoubt ? 'unknown' : 'unsent', { cause });
    };
    const inTime = (work: Promise<unknown>): Promise<boolean> => endsWithin(timeLeft(), work, signal);

    while (timeLeft() > 0 && !signal?.aborted && (isRepeatable || !isInDoubt)) {
      const wasInDoubt: boolean = isInDoubt;
      try {
        // The link first, so that an outage fails this step, which leaves no doubt.
        if (
          !(await inTime(
            connection.call(() => outbox.sender().createMessageBatch({ abortSignal: connection.clientEnd })),
          ))
        )
          break;
        isInDoubt = true;
        const answer = connection.call(() => ask(outbox.sender()));
        if (await inTime(answer)) return await answer;
      } catch (thrown) {
        cause = sdkError(thrown);
        const kind = kindOf(cause);
        if (kind !== 'unanswered' && kind !== 'transient') isInDoubt = wasInDoubt;
        if (!isWorthRetrying(kind))
          throw failure(kind === 'tooLarge' ? 'MESSAGE_TOO_LARGE' : 'SEND_REFUSED', 'was refused');
        await sleep(systemClock, recoveryDelay(systemClock.now() - startedAt), signal);
      }
    }
    throw signal?.aborted ? failure('SEND_ABORTED', 'was aborted') : failure('SEND_TIMEOUT', 'was not confirmed');
  }
}
