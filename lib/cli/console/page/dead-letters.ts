import type { Entity, Reasons } from '../protocol.js';
import { addressOf, call } from './api.js';
import { attempt, button, empty, fill, h, notice, openDialog, plural } from './dom.js';
import { messageList } from './messages.js';

const NO_RETRY_QUEUE =
  'This subscription has no retry queue, and a replay through the topic would reach every other subscription too. ' +
  'Call DeadLetterService.replay() in its application, or give its binding consumer.redelivery.';

/** The dead letters of a queue, or of a subscription and its retry queue, by reason. */
export class DeadLetters {
  private readonly outcome = h('div', { tabIndex: -1 });
  private readonly content = h('div');
  readonly element = h('div', {}, this.outcome, this.content);
  /** The queue that a replay sends to. */
  private readonly target: string | undefined;
  private everything = false;

  constructor(
    private readonly entity: Entity,
    private readonly onChange: () => void,
  ) {
    this.target = entity.kind === 'queue' ? entity.name : entity.retryQueue;
    attempt(this.outcome, () => this.load());
  }

  private async load(): Promise<void> {
    const found = await call('reasons', { entity: addressOf(this.entity), everything: this.everything });
    fill(this.content, ...(found.reasons.length === 0 ? [empty('No dead letters.')] : this.byReason(found)));
  }

  private byReason({ reasons, complete }: Reasons): HTMLElement[] {
    const counted = reasons.reduce((sum, { count }) => sum + count, 0);
    const list = h('div');
    const replayButton = (label: string, count: number, reason?: string): HTMLElement | false =>
      this.target !== undefined &&
      Object.assign(
        button(label, () => this.confirm(`${complete ? '' : 'at least '}${plural(count, 'dead letter')}`, reason)),
        {
          ariaLabel: `${label} ${reason ?? ''}`.trim(),
        },
      );
    const choosers: HTMLElement[] = [];
    const rows = reasons.map(({ reason, count }) => {
      const onclick = (): void => {
        for (const each of choosers) each.ariaPressed = String(each === chooser);
        const request = { entity: addressOf(this.entity), everything: this.everything, reason };
        fill(
          list,
          messageList((skip?: number) => call('deadLetters', { ...request, skip }), 'These are gone.'),
        );
      };
      const chooser = h(
        'button',
        { type: 'button', className: 'reason', title: reason ?? '', onclick },
        h('span', { className: 'name' }, reason ?? '(no reason)'),
        h('meter', { max: counted, value: count, ariaHidden: 'true' }),
        h('b', {}, count.toLocaleString()),
      );
      choosers.push(chooser);
      return h('li', {}, chooser, reason !== undefined && replayButton('Replay', count, reason));
    });
    choosers[0]?.click();

    const countAll = (): void => {
      this.everything = true;
      attempt(this.outcome, () => this.load());
    };
    const scope = this.entity.retryQueue === undefined ? '' : ', here and in its retry queue';
    const summary = `${complete ? '' : 'The first '}${plural(counted, 'dead letter')}${scope}`;
    return [
      h(
        'div',
        { className: 'bar' },
        h('span', { className: 'muted' }, summary),
        !complete && button('Count all', countAll),
        replayButton('Replay all', counted),
      ),
      h('ul', { className: 'reasons' }, ...rows),
      h('p', { hidden: this.target !== undefined }, h('small', {}, NO_RETRY_QUEUE)),
      list,
    ];
  }

  private confirm(amount: string, reason: string | undefined): void {
    const replay = (): void => {
      dialog.close();
      this.outcome.focus();
      attempt(this.outcome, () => this.replay(reason));
    };
    const dialog = openDialog(
      `Replay ${amount}?`,
      h(
        'div',
        {},
        reason !== undefined && h('p', {}, 'Reason: ', h('strong', {}, reason)),
        h('p', {}, 'Each is sent to ', h('strong', {}, this.target), ', and only then leaves the dead-letter queue.'),
        h(
          'footer',
          {},
          button('Cancel', () => dialog.close()),
          button('Replay', replay, 'primary'),
        ),
      ),
    );
  }

  private async replay(reason: string | undefined): Promise<void> {
    const { replayed, failed } = await call('replay', { entity: addressOf(this.entity), reason }).finally(
      this.onChange,
    );
    const rest = failed > 0 ? ` ${plural(failed, 'other')} could not be replayed, and stayed.` : '';
    fill(this.outcome, notice(failed > 0 ? 'bad' : 'good', `Replayed ${plural(replayed, 'message')}.${rest}`));
    await this.load();
  }
}
