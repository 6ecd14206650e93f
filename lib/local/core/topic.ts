import type { RuleFilter, TopicDescription } from './descriptions/types.js';
import { Entity, type RuntimeFacts } from './entity.js';
import { Entrance } from './entrance.js';
import { MessageLog, type Usage } from './message-log.js';
import { Candidate } from './rules.js';
import type { Subscription } from './subscription.js';

/** A topic offers each message to every subscription. One that none of them wants is gone, and nobody is told. */
export class Topic extends Entity<TopicDescription> {
  readonly kind = 'topic';
  /** By `nameKey`. */
  readonly subscriptions = new Map<string, Subscription>();
  readonly usage: Usage = { bytes: 0 };
  /** Holds only scheduled messages: they wait in the topic, and meet the rules when they are due. */
  readonly log = new MessageLog(this.usage);
  readonly entrance = new Entrance(this, this.log, this.usage, (message, arrival) => {
    const candidate = new Candidate(message, arrival);
    for (const subscription of this.subscriptions.values()) subscription.offer(candidate);
  });

  get subscriptionCount(): number {
    return this.subscriptions.size;
  }

  get runtime(): RuntimeFacts {
    return {
      sizeInBytes: this.usage.bytes,
      activeMessageCount: 0,
      scheduledMessageCount: this.entrance.scheduledCount,
      deadLetterMessageCount: 0,
    };
  }

  protected get isInUse(): boolean {
    return this.entrance.scheduledCount > 0 || [...this.subscriptions.values()].some(({ inbox }) => inbox.isInUse);
  }

  filterCount(kind: RuleFilter['kind']): number {
    let count = 0;
    for (const { rules } of this.subscriptions.values()) {
      for (const { description } of rules.values()) if (description.filter.kind === kind) count++;
    }
    return count;
  }

  purge(): void {
    this.entrance.purge();
  }

  override delete(): void {
    for (const subscription of this.subscriptions.values()) subscription.delete();
    super.delete();
  }
}
