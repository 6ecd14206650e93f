// These use nothing that only the embedded broker has, so that they can check the module against Azure.
import {
  BindingsService,
  DeadLetterService,
  type MessageContext,
  NonRetryableError,
  outbound,
  ProvisioningService,
} from 'nestjs-service-bus-binder';
import { describe, expect, it } from 'vitest';
import { handler, latch, range } from '../support/app.js';
import { namespace } from './namespace.js';

const ascending = (numbers: number[]) => numbers.toSorted((a, b) => a - b);

describe('on a namespace', { timeout: 120_000 }, () => {
  it('provisions what is declared, finds it in step, and updates only what changed', async () => {
    const { prefix, admin, start } = await namespace();
    const release = (selector: string, maxDeliveryCount: number) => ({
      provisioning: { mode: 'update' as const },
      bindings: {
        orders: {
          group: 'billing',
          producer: { defaultMessageTimeToLive: '7d', maxSizeInMegabytes: '2GB' },
          consumer: { selector, subscription: { maxDeliveryCount } },
        },
      },
    });
    const first = await start(release("region = 'EU'", 5));
    expect(await first.app.get(ProvisioningService).plan()).toEqual({ changes: [] });
    const topic = `${prefix}orders`;
    expect(await admin.getTopic(topic)).toMatchObject({ defaultMessageTimeToLive: 'P7D', maxSizeInMegabytes: 2048 });

    await admin.updateSubscription({ ...(await admin.getSubscription(topic, 'billing')), lockDuration: 'PT2M' });
    await start(release("region IN ('EU', 'UK')", 7));
    expect(await admin.getSubscription(topic, 'billing')).toMatchObject({ maxDeliveryCount: 7, lockDuration: 'PT2M' });
    const rules = [];
    for await (const { filter } of admin.listRules(topic, 'billing')) rules.push(filter);
    expect(rules).toMatchObject([{ sqlExpression: expect.stringContaining('UK') }]);
  });

  it('takes messages of the plain SDK through a selector and a handler, and gives it the outputs', async () => {
    const { prefix, client, start } = await namespace();
    const bindings = {
      orders: { group: 'billing', consumer: { selector: "region = 'EU'" } },
      invoices: { entityType: 'queue' as const },
    };
    await start({ bindings }, [handler('orders', ({ id }) => ({ invoice: id }), { output: 'invoices' })]);
    const orders = ['US', 'EU'].map((region) => ({ body: { id: region }, applicationProperties: { region } }));
    await client.createSender(`${prefix}orders`).sendMessages(orders);
    const [invoice] = await client.createReceiver(`${prefix}invoices`).receiveMessages(1);
    expect(invoice!.body).toEqual({ invoice: 'EU' });
  });

  it('completes, dead-letters and replays the right ones of many', async () => {
    const { start } = await namespace();
    const done = new Set<number>();
    let isMended = false;
    const { app, channel } = await start({ bindings: { jobs: { entityType: 'queue' } } }, [
      handler('jobs', (id) => {
        if (id % 10 === 0 && !isMended) throw new NonRetryableError('Not yet');
        done.add(id);
      }),
    ]);
    await channel('jobs').sendAll(range(300));
    await expect
      .poll(() => app.get(BindingsService).list()[0]!.counts)
      .toMatchObject({ completed: 270, deadLettered: 30 });
    const deadLetters = app.get(DeadLetterService);
    expect(await deadLetters.count('jobs')).toMatchObject({ total: 30 });

    isMended = true;
    expect(await deadLetters.replay('jobs')).toEqual({ replayed: 30, failed: 0 });
    await expect.poll(() => ascending([...done])).toEqual(range(300));
  });

  it("redelivers through a group's retry queue, as the same message", async () => {
    const { start } = await namespace();
    const seen: MessageContext[] = [];
    const consumer = { retry: { attempts: 1 }, redelivery: ['200ms'] };
    const { channel } = await start({ bindings: { orders: { group: 'billing', consumer } } }, [
      handler('orders', (_, context) => (seen.push(context) === 1 ? Promise.reject(new Error('Once')) : undefined)),
    ]);
    await channel('orders').send({}, { messageId: 'first' });
    await expect.poll(() => seen).toHaveLength(2);
    expect(seen[1]).toMatchObject({ attempt: 2, messageId: 'first', idempotencyKey: seen[0]!.idempotencyKey });
  });

  it('renews the shortest lock', async () => {
    const { start } = await namespace();
    const finish = latch();
    const seen: MessageContext[] = [];
    const { app, channel } = await start(
      { bindings: { jobs: { entityType: 'queue', consumer: { lockDuration: '5s' } } } },
      [handler('jobs', (_, context) => (seen.push(context), finish.opened))],
    );
    await channel('jobs').send({});
    await expect.poll(() => seen).toHaveLength(1);
    const lockedUntil = () => Number(seen[0]!.raw.lockedUntilUtc);
    const first = lockedUntil();
    await expect.poll(lockedUntil).toBeGreaterThan(first);
    finish.open();
    await expect.poll(() => app.get(BindingsService).list()[0]!.counts).toMatchObject({ received: 1, completed: 1 });
  });

  it('keeps the order and the state of sessions on a partitioned queue', async () => {
    const { start } = await namespace();
    const last = new Map<string | undefined, number[]>();
    const steps = {
      entityType: 'queue' as const,
      consumer: { sessions: { maxConcurrent: 2 }, enablePartitioning: true },
    };
    const { channel } = await start({ bindings: { steps } }, [
      handler('steps', async (n, context) => {
        const history = [...((await context.getSessionState<number[]>()) ?? []), n];
        await context.setSessionState(history);
        last.set(context.sessionId, history);
      }),
    ]);
    const sessions = ['a', 'b', 'c'];
    await channel('steps').sendAll(range(4).flatMap((n) => sessions.map((sessionId) => outbound(n, { sessionId }))));
    await expect.poll(() => Object.fromEntries(last)).toEqual({ a: range(4), b: range(4), c: range(4) });
  });

  it('schedules and cancels, and refuses what is too large', async () => {
    const { prefix, client, start } = await namespace();
    const { channel } = await start({ bindings: { jobs: { entityType: 'queue' } } });
    await channel('jobs').schedule('kept', '1h');
    await channel('jobs').cancel(await channel('jobs').schedule('withdrawn', '1h'));
    await expect(channel('jobs').send(Buffer.alloc(2 ** 21))).rejects.toMatchObject({ code: 'MESSAGE_TOO_LARGE' });
    const held = await client.createReceiver(`${prefix}jobs`).peekMessages(10);
    expect(held.map(({ body }) => body)).toEqual(['kept']);
  });
});
