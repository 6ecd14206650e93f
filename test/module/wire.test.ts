import type { Codec } from 'nestjs-service-bus-binder';
import { describe, expect, it } from 'vitest';
import { handler, outsideClient, sendFromOutside, startHarness } from '../support/app.js';
import { queues } from './support.js';

/** An application that passes each payload of `orders` on to `invoices`. */
async function startRelay(codecs?: Codec[], contentType?: string) {
  const seen: { payload: unknown; headers: unknown; messageId: string }[] = [];
  const relay = handler(
    'orders',
    (payload, { headers, messageId }) => (seen.push({ payload, headers, messageId }), payload),
    { output: 'invoices' },
  );
  const { orders, invoices } = queues({ concurrency: 1 }).bindings;
  const harness = await startHarness({ codecs, bindings: { orders, invoices: { ...invoices, contentType } } }, [relay]);
  const receiver = outsideClient(harness.bus).createReceiver('invoices', { skipParsingBodyAsJson: true });
  return { harness, seen, payloads: () => seen.map(({ payload }) => payload), peek: () => receiver.peekMessages(10) };
}

describe('messages of other programs', () => {
  it('reads one order alike from bytes, an AMQP string and an AMQP map', async () => {
    const { harness, payloads } = await startRelay();
    const order = { id: 7, items: ['thé'] };
    await outsideClient(harness.bus)
      .createSender('orders')
      .sendMessages([
        { body: Buffer.from(JSON.stringify(order)) },
        { body: JSON.stringify(order), bodyType: 'value' },
        { body: order, bodyType: 'value' },
      ]);
    await harness.waitUntilIdle();
    expect(payloads()).toEqual([order, order, order]);
  });

  it('keeps text as text, both ways', async () => {
    const { harness, payloads, peek } = await startRelay([], 'text/plain');
    await sendFromOutside(
      harness.bus,
      'orders',
      ['hello', '12345'].map((text) => ({ body: Buffer.from(text), contentType: 'text/plain' })),
    );
    await harness.waitUntilIdle();
    expect(payloads()).toEqual(['hello', '12345']);
    expect((await peek()).map(({ body }) => body)).toEqual([Buffer.from('hello'), Buffer.from('12345')]);
  });

  it("reads and writes the form of Spring's binder, with 64-bit integers exact", async () => {
    const { harness, seen, peek } = await startRelay();
    const body = Buffer.from('{"id":9223372036854775807,"price":12.5,"name":"Zoë"}');
    const headers = { timestamp: '1798896570000', priority: '5', 'target-protocol': 'amqp' };
    const messageId = '0b5e3f0e-7f1c-4c59-9d5b-1c1e0c2f6a11';
    await sendFromOutside(harness.bus, 'orders', [
      { body, messageId, contentType: 'application/json', applicationProperties: headers },
    ]);
    await harness.waitUntilIdle();
    expect(seen).toEqual([{ payload: { id: 9223372036854775807n, price: 12.5, name: 'Zoë' }, headers, messageId }]);

    await harness.send('invoices', { id: 1 }, { messageId, replyTo: 'replies', headers });
    expect(await peek()).toMatchObject([
      { body, contentType: 'application/json', _rawAmqpMessage: { bodyType: 'data' } },
      { body: Buffer.from('{"id":1}'), messageId, replyTo: 'replies', applicationProperties: headers },
    ]);
  });

  describe('a DataContract binary string from .NET', () => {
    const head = Buffer.from('@\x06string\x083http://schemas.microsoft.com/2003/10/Serialization/\x99', 'latin1');
    const wrap = (json: string) => Buffer.concat([head, Buffer.of(json.length), Buffer.from(json)]);
    const body = wrap('{"id":7}');

    it('is dead-lettered with its bytes and the cause', async () => {
      const { harness } = await startRelay();
      await sendFromOutside(harness.bus, 'orders', [{ body }]);
      await harness.waitUntilIdle();
      expect(harness.deadLetters('orders')).toMatchObject([
        { body, reason: 'UndecodableBody', description: expect.stringContaining('DataContract') },
      ]);
    });

    it('is read and written by a custom codec', async () => {
      const codec: Codec = {
        contentTypes: ['application/json'],
        encode: (payload) => wrap(JSON.stringify(payload)),
        decode: (bytes) => JSON.parse(bytes.subarray(head.length + 1).toString()),
      };
      const { harness, payloads } = await startRelay([codec]);
      await sendFromOutside(harness.bus, 'orders', [{ body }]);
      await harness.waitUntilIdle();
      expect(payloads()).toEqual([{ id: 7 }]);
      expect(harness.published('invoices')).toMatchObject([{ body, payload: { id: 7 } }]);
    });
  });
});
