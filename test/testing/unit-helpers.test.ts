import { Injectable } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { type Channel, InjectChannel, outbound } from 'nestjs-service-bus-binder';
import { createMessageContext, getChannelToken, RecordingChannel } from 'nestjs-service-bus-binder/testing';
import { describe, expect, it } from 'vitest';

describe('createMessageContext', () => {
  it('fills in what is left out, and ties the idempotency key to the message id', () => {
    const context = createMessageContext({ messageId: 'a', attempt: 3, subject: 'Order', headers: { region: 'EU' } });
    expect(context).toMatchObject({ attempt: 3, signal: { aborted: false } });
    expect(context.raw).toMatchObject({ messageId: 'a', subject: 'Order', applicationProperties: { region: 'EU' } });
    expect(createMessageContext({ messageId: 'a' }).idempotencyKey).toBe(context.idempotencyKey);
    expect(createMessageContext().idempotencyKey).not.toBe(createMessageContext().idempotencyKey);
  });

  it('keeps session state as JSON, as the broker does', async () => {
    const context = createMessageContext();
    expect(await context.getSessionState()).toBeUndefined();
    await context.setSessionState({ at: new Date(0) });
    expect(await context.getSessionState()).toEqual({ at: '1970-01-01T00:00:00.000Z' });
    await context.setSessionState(undefined);
    expect(await context.getSessionState()).toBeUndefined();
  });
});

describe('RecordingChannel', () => {
  it('is injected under getChannelToken, and records what is sent', async () => {
    @Injectable()
    class Checkout {
      constructor(@InjectChannel('orders') readonly orders: Channel<number>) {}
    }
    const recorder = new RecordingChannel<number>();
    const providers = [Checkout, { provide: getChannelToken('orders'), useValue: recorder }];
    const { orders } = (await Test.createTestingModule({ providers }).compile()).get(Checkout);

    await orders.send(1, { subject: 'one' });
    expect(await orders.sendAll([2, outbound(3, { subject: 'own' })], { subject: 'shared' })).toBe(2);
    expect(recorder.payloads).toEqual([1, 2, 3]);
    expect(recorder.sent.map(({ options }) => options.subject)).toEqual(['one', 'shared', 'own']);
  });

  it('keeps what is scheduled until it is cancelled', async () => {
    const recorder = new RecordingChannel();
    const first = await recorder.schedule('a', '1h');
    await recorder.schedule('b', '2h');
    await recorder.cancel(first);
    expect(recorder).toMatchObject({ sent: [], scheduled: [{ payload: 'b', when: '2h' }] });
  });
});
