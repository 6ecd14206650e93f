import { toError } from '../../errors/errors.js';
import { nameKey } from './descriptions/names.js';
import type { SubscriptionDescription } from './descriptions/types.js';
import { Entity, type RuntimeFacts } from './entity.js';
import { Inbox } from './inbox.js';
import { type Arrival, deadLetterProperties, type Message, StoredMessage } from './message.js';
import type { Candidate, Rule } from './rules.js';
import type { Topic } from './topic.js';

/** A subscription is an inbox that takes from its topic what its rules select. With no rule it takes nothing. */
export class Subscription extends Entity<SubscriptionDescription> {
  readonly kind = 'subscription';
  readonly inbox: Inbox;
  /** By `nameKey`. */
  readonly rules = new Map<string, Rule>();

  constructor(
    readonly topic: Topic,
    name: string,
    description: SubscriptionDescription,
  ) {
    super(topic.surroundings, name, `${topic.name}/Subscriptions/${name}`, description, () =>
      topic.subscriptions.delete(nameKey(name)),
    );
    this.inbox = new Inbox(this, topic.usage);
  }

  /** Its messages count toward the size of the topic. */
  get runtime(): RuntimeFacts {
    return {
      sizeInBytes: 0,
      activeMessageCount: this.inbox.messages.size,
      scheduledMessageCount: 0,
      deadLetterMessageCount: this.inbox.deadLetters.size,
    };
  }

  protected get isInUse(): boolean {
    return this.inbox.isInUse;
  }

  override touch(): void {
    super.touch();
    this.topic.touch();
  }

  /** All matching rules without an action give one copy between them. Each one with an action gives its own. */
  offer(candidate: Candidate): void {
    const { message, arrival } = candidate;
    let wantedAsItIs = false;
    for (const rule of this.rules.values()) {
      try {
        if (!rule.matches(candidate)) continue;
        if (rule.description.action) this.inbox.add(this.#copy(rule.act(candidate), arrival));
        else wantedAsItIs = true;
      } catch (error) {
        if (!this.description.deadLetteringOnFilterEvaluationExceptions) continue;
        const description = `Rule '${rule.name}' could not be evaluated. ${toError(error).message}`;
        this.inbox.deadLetter(this.#copy(message, arrival), deadLetterProperties('FilterException', description));
      }
    }
    if (wantedAsItIs) this.inbox.add(this.#copy(message, arrival));
  }

  purge(): void {
    this.inbox.purge();
  }

  #copy(message: Message, arrival: Arrival): StoredMessage {
    const limits = [message.timeToLive ?? Infinity, arrival.timeToLive, this.description.defaultMessageTimeToLive];
    return new StoredMessage(message, arrival, this.inbox.messages.log.nextNumber(), Math.min(...limits));
  }
}
