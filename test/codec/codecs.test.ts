import { inspect } from 'node:util';
import type { ServiceBusReceivedMessage } from '@azure/service-bus';
import fc from 'fast-check';
import rhea from 'rhea';
import { describe, expect, it } from 'vitest';
import { bodyBytes } from '../../lib/codec/body.js';
import { type Codec, Codecs } from '../../lib/codec/codecs.js';

const JSON_TYPE = 'application/json';
const codecs = new Codecs([]);

function received(body: unknown, contentType?: string, bodyType = 'data') {
  return { body, contentType, _rawAmqpMessage: { body, bodyType } } as ServiceBusReceivedMessage;
}

/** An AMQP value, as it is after the wire. */
function amqpValue(value: unknown, contentType?: string) {
  return received(rhea.message.decode(rhea.message.encode({ body: value })).body, contentType, 'value');
}

const decode = (body: string | Buffer, contentType?: string) =>
  codecs.decode(received(Buffer.from(body), contentType), JSON_TYPE);
const toJson = (payload: unknown) => codecs.encode(payload, JSON_TYPE).toString();
const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);

function expectRefusal(attempt: () => unknown, code: string, reason: string) {
  let thrown: unknown;
  try {
    attempt();
  } catch (error) {
    thrown = error;
  }
  expect(thrown).toMatchObject({ code, message: expect.stringContaining(reason) });
  expect(inspect(thrown)).not.toContain('hunter2');
}

describe('JSON', () => {
  const order = { id: 7, note: 'é😀', lines: [{ price: 1.5, gift: true }], coupon: null };
  const text = JSON.stringify(order);
  const bytes = Buffer.from(text);

  it.each([
    ['a data section', received(bytes)],
    ['sections that split a character', received([bytes.subarray(0, 17), bytes.subarray(17)])],
    ['behind a byte order mark', received(Buffer.from(`\ufeff${text}`))],
    ['an AMQP string', amqpValue(text)],
    ['an AMQP string with a byte order mark', amqpValue(`\ufeff${text}`, 'application/json; charset=utf-16')],
    ['an AMQP map', amqpValue(order)],
    ['a described AMQP map', amqpValue({ ...order, lines: [rhea.types.wrap_described(order.lines[0], 'line')] })],
    ['a +json type', received(bytes, ' Application/CloudEvents+JSON ; Charset="UTF-8"')],
    ['an empty content type', received(bytes, '')],
    ['UTF-16', received(Buffer.from(`\ufeff${text}`, 'utf16le'), 'text/json;charset=utf-16')],
  ])('arrives the same from %s', (_form, message) => {
    expect(codecs.decode(message, JSON_TYPE)).toStrictEqual(order);
  });

  it('reads longs, timestamps, UUIDs and bytes in an AMQP map as their JSON would be', () => {
    const message = amqpValue({
      id: rhea.types.wrap_long(Buffer.from('7fffffffffffffff', 'hex')),
      at: new Date(0),
      key: rhea.types.wrap_uuid(Buffer.from('00112233445566778899aabbccddeeff', 'hex')),
      blob: Buffer.from('abc'),
    });
    expect(codecs.decode(message, JSON_TYPE)).toEqual({
      id: 9223372036854775807n,
      at: '1970-01-01T00:00:00.000Z',
      key: '00112233-4455-6677-8899-aabbccddeeff',
      blob: 'YWJj',
    });
  });

  it('keeps integers beyond 2^53 digit for digit, and nothing else becomes a bigint', () => {
    const json =
      '[9007199254740991,9007199254740992,-9223372036854775809,0.12345678901234568,1e+21,"\\\\","\\" 12345678901234567890"]';
    const payload = [
      9007199254740991,
      2n ** 53n,
      -9223372036854775809n,
      0.12345678901234568,
      1e21,
      '\\',
      '" 12345678901234567890',
    ];
    expect(decode(json)).toEqual(payload);
    expect(toJson(payload)).toBe(json);
    expect(decode('12345678901234567890')).toBe(12345678901234567890n);
  });

  it('gives back any payload as it was sent', () => {
    const { payload } = fc.letrec((tie) => ({
      payload: fc.oneof(
        { maxDepth: 4 },
        fc.double({ noNaN: true, noDefaultInfinity: true }).filter((number) => !Object.is(number, -0)),
        fc.bigInt().filter((integer) => !Number.isSafeInteger(Number(integer))),
        fc.string({ unit: fc.constantFrom('"', '\\', '90071992547409930', '\ud800', '$1', 'é', '-') }),
        fc.jsonValue({ maxDepth: 0 }).filter((value) => !Object.is(value, -0)),
        fc.array(tie('payload')),
        fc.dictionary(fc.oneof(fc.string(), fc.constantFrom('toJSON', 'constructor', '__proto__')), tie('payload')),
      ),
    }));
    fc.assert(
      fc.property(payload, (sent) => {
        expect(decode(codecs.encode(sent, JSON_TYPE))).toEqual(sent);
      }),
      { numRuns: 500 },
    );
  });

  it.each([
    ['bytes', received(Buffer.from('{"__proto__":{"admin":1}}'))],
    ['bytes with a bigint', received(Buffer.from('{"__proto__":{"admin":1},"id":12345678901234567890}'))],
    ['an AMQP map', amqpValue(new Map([['__proto__', { admin: 1 }]]))],
  ])('keeps __proto__ as data in %s', (_form, message) => {
    const payload = codecs.decode(message, JSON_TYPE);
    expect(Object.getPrototypeOf(payload)).toBe(Object.prototype);
    expect(Object.getOwnPropertyDescriptor(payload, '__proto__')?.value).toEqual({ admin: 1 });
  });

  it('writes dates, class instances, toJSON and undefined properties as JSON.stringify does', () => {
    class Line {
      sku = 'a';
      note = undefined;
    }
    const payload = {
      at: new Date(0),
      line: new Line(),
      own: { toJSON: (key: string) => [key] },
      none: { toJSON() {} },
    };
    expect(toJson(payload)).toBe(JSON.stringify(payload));
    expect(toJson({ id: { toJSON: () => 2n ** 64n } })).toBe('{"id":18446744073709551616}');
  });

  it('takes 1,000 levels both ways', () => {
    expect(toJson(decode(nested(1000)))).toBe(nested(1000));
  });

  const cycle: Record<string, unknown> = {};
  cycle.hunter2 = [cycle, cycle];

  it.each([
    [{ hunter2: NaN }, 'NaN or Infinity'],
    [[-Infinity], 'NaN or Infinity'],
    [{ a: { toJSON: () => NaN } }, 'NaN or Infinity'],
    [{ a: new Map([['hunter2', 1]]) }, 'type Map'],
    [new Set([1]), 'type Set'],
    [{ a: new Error('hunter2') }, 'type Error'],
    [Promise.resolve(1), 'type Promise'],
    [{ a: new Uint8Array(1) }, 'type Uint8Array'],
    [{ a: new Date(NaN) }, 'invalid Date'],
    [{ a: () => 1 }, 'a function'],
    [[Symbol('hunter2')], 'a symbol'],
    [undefined, 'undefined'],
    [[1, undefined], 'undefined'],
    [10n ** 400n, 'beyond 1.8e308'],
    [cycle, 'a cycle'],
    [JSON.parse(nested(1001)), '1000 levels'],
    [{ toJSON: () => JSON.parse('hunter2') }, 'threw SyntaxError'],
  ])('%#: refuses to send what it would change', (payload, reason) => {
    expectRefusal(() => toJson(payload), 'INVALID_MESSAGE', reason);
  });

  it.each([
    [received(Buffer.from('{"hunter2":1')), 'not valid JSON at position 12'],
    [received(Buffer.from('{"hunter2":NaN}')), 'not valid JSON'],
    [received(Buffer.from('{"hunter2":1e999}')), 'beyond 1.8e308'],
    [received(Buffer.from('"hunter2\xff"', 'latin1')), 'not valid utf-8'],
    [received(Buffer.from('"hunter2"'), 'application/json; charset=ebcdic'), 'ebcdic is unknown'],
    [received(Buffer.alloc(0)), 'empty'],
    [received(undefined, undefined, 'value'), 'empty'],
    [received(Buffer.from(nested(1001))), '1000 levels'],
    [received(Buffer.from(nested(100_000))), '1000 levels'],
    [received(JSON.parse(nested(100_000)), undefined, 'value'), '1000 levels'],
    [amqpValue({ hunter2: Infinity }), 'Infinity'],
  ])('%#: cannot decode a bad body, and does not quote it', (message, reason) => {
    expectRefusal(() => codecs.decode(message, JSON_TYPE), 'UNDECODABLE_BODY', reason);
  });
});

describe('text and bytes', () => {
  it.each(['text/plain', 'TEXT/CSV; header=present', 'application/xml', 'application/soap+xml'])(
    '%s is a string',
    (type) => {
      expect(codecs.encode('hello', type)).toEqual(Buffer.from('hello'));
      expect(decode('12345', type)).toBe('12345');
      expect(decode('', type)).toBe('');
    },
  );

  it('reads the declared charset, and never replaces a character', () => {
    const latin1 = Buffer.from('hunter2 é', 'latin1');
    expect(decode(latin1, 'text/plain; charset=ISO-8859-1')).toBe('hunter2 é');
    expectRefusal(() => decode(latin1, 'text/plain'), 'UNDECODABLE_BODY', 'not valid utf-8');
    expect(decode(Buffer.from([0x80]), 'text/plain; charset=windows-1252')).toBe('€');
    const bigEndian = Buffer.from('\ufeffé', 'utf16le').swap16();
    expect(decode(bigEndian, 'text/plain; charset=utf-16be')).toBe('é');
    expectRefusal(() => decode(bigEndian, 'text/plain; charset=utf-16'), 'UNDECODABLE_BODY', 'not valid utf-16');
    expect(codecs.encode('abc', 'text/plain; charset=us-ascii')).toEqual(Buffer.from('abc'));
  });

  it.each([
    ['hunter2 é', 'text/plain; charset=iso-8859-1', 'sent as UTF-8'],
    ['hunter2 \ud83d', 'text/plain', 'surrogate'],
    [{ hunter2: 1 }, 'text/plain', 'a string or a Buffer'],
    [{ hunter2: 1 }, 'application/x-protobuf', 'add a codec'],
    ['hunter2', 'text/plaïn', 'ASCII'],
  ])('refuses to send %j as %s', (payload, type, reason) => {
    expectRefusal(() => codecs.encode(payload, type), 'INVALID_MESSAGE', reason);
  });

  it.each([JSON_TYPE, 'text/plain', 'image/png'])('sends bytes as they are under %s', (type) => {
    expect(codecs.encode(new Uint8Array([1, 255, 0, 2]).subarray(1, 3), type)).toEqual(Buffer.from([255, 0]));
  });

  it('gives a Buffer for an unknown type, whatever it holds', () => {
    expect(decode('{"a":1}', 'application/jsonl')).toEqual(Buffer.from('{"a":1}'));
    expect(codecs.decode(amqpValue('é'), 'nonsense')).toEqual(Buffer.from('é'));
  });

  it.each([
    [received([Buffer.from('a'), Buffer.from('b')]), 'ab'],
    [received([Buffer.from('a')], undefined, 'sequence'), '["YQ=="]'],
    [amqpValue('é'), 'é'],
    [amqpValue({ a: 0 }), '{"a":0}'],
    [amqpValue(false), 'false'],
    [amqpValue(null), ''],
    [amqpValue([Infinity]), ''],
  ])('%#: has bytes for every kind of body', (message, text) => {
    expect(bodyBytes(message)).toEqual(Buffer.from(text));
  });
});

describe('a custom codec', () => {
  const json = '{"hunter2":1}';
  const head = Buffer.from('@\x06string\x08\x33http://schemas.microsoft.com/2003/10/Serialization/\x99', 'latin1');
  const wrapped = received(Buffer.concat([head, Buffer.from([json.length]), Buffer.from(json)]));
  const withCodec = (codec: Partial<Codec>) =>
    new Codecs([{ contentTypes: ['Application/JSON'], encode: () => Buffer.alloc(0), decode: () => null, ...codec }]);

  it('can read a .NET DataContract string, which is otherwise refused by name', () => {
    expectRefusal(() => codecs.decode(wrapped, JSON_TYPE), 'UNDECODABLE_BODY', '.NET DataContract');
    expectRefusal(() => codecs.decode(wrapped, 'text/plain'), 'UNDECODABLE_BODY', '.NET DataContract');
    const custom = withCodec({ decode: (body) => JSON.parse(body.subarray(head.length + 1).toString()) });
    expect(custom.decode(wrapped, JSON_TYPE)).toEqual({ hunter2: 1 });
  });

  it('gets Buffers too, with the content type as it was written, and leaves other types alone', () => {
    const custom = withCodec({ encode: (payload, type) => new TextEncoder().encode(`${String(payload)} ${type}`) });
    expect(custom.encode(Buffer.from('a'), 'application/json; v=2').toString()).toBe('a application/json; v=2');
    expect(custom.encode('a', 'text/plain').toString()).toBe('a');
  });

  it('fails without quoting the body', () => {
    const fail = () => JSON.parse('hunter2');
    const failing = withCodec({ encode: fail, decode: fail });
    expectRefusal(() => failing.encode(1, JSON_TYPE), 'INVALID_MESSAGE', 'threw SyntaxError');
    expectRefusal(() => failing.decode(wrapped, JSON_TYPE), 'UNDECODABLE_BODY', 'threw SyntaxError');
    expectRefusal(
      () => withCodec({ encode: () => 'hunter2' as never }).encode(1, JSON_TYPE),
      'INVALID_MESSAGE',
      'no bytes',
    );
  });
});
