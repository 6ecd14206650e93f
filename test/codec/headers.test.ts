import fc from 'fast-check';
import rhea from 'rhea';
import { describe, expect, it } from 'vitest';
import { decodeHeaders, encodeHeaders, type MessageHeaders, RESERVED_HEADER_PREFIX } from '../../lib/codec/headers.js';

const { types } = rhea;

function overTheWire(properties: Record<string, unknown>) {
  const bytes = rhea.message.encode({ application_properties: properties, body: null });
  return decodeHeaders(rhea.message.decode(bytes).application_properties);
}

function long(value: bigint) {
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(value);
  return types.wrap_long(bytes);
}

describe('headers', () => {
  it('arrive as they were sent', () => {
    const value = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.maxSafeInteger(),
      fc.constantFrom(2 ** 31, 2 ** 32, -(2 ** 31), 1 - 2 ** 31, -(2 ** 32), Infinity, true, false, null),
      fc.double({ noNaN: true }).filter((number) => !Number.isInteger(number)),
      fc.date({ noInvalidDate: true }),
    );
    const name = fc.string({ unit: 'binary', minLength: 1 }).filter((text) => text !== '__proto__');
    fc.assert(
      fc.property(fc.dictionary(name, value), (headers) => {
        expect(overTheWire(encodeHeaders(headers))).toEqual(headers);
      }),
      { numRuns: 300 },
    );
  });

  it('leave out undefined when sent, and the reserved ones when received', () => {
    expect(RESERVED_HEADER_PREFIX).toBe('x-binder-');
    expect(encodeHeaders({ a: undefined, b: null })).toStrictEqual({ b: null });
    expect(decodeHeaders({ 'x-binder-attempt': 2, 'X-Binder-Id': 'a', b: 1 })).toStrictEqual({ b: 1 });
    expect([encodeHeaders(undefined), decodeHeaders(undefined)]).toEqual([{}, {}]);
  });

  it.each([
    [{ id: 1n }, '"id" is of type bigint'],
    [{ id: { a: 1 } }, 'of type object'],
    [{ id: Buffer.from('a') }, 'of type object'],
    [{ id: NaN }, 'NaN'],
    [{ id: -(2 ** 53) }, 'beyond 2^53'],
    [{ id: new Date(NaN) }, 'invalid Date'],
    [{ id: '\ud83d' }, 'surrogate'],
    [{ id: 'é'.repeat(16_384) }, '32770 bytes and the limit is 32768'],
    [{ a: 'x'.repeat(30_000), b: 'x'.repeat(30_000), c: 'x'.repeat(30_000) }, 'limit is 65536'],
    [{ 'X-Binder-Attempt': 1 }, 'reserved'],
    [{ '': 1 }, 'rename it'],
    [JSON.parse('{"__proto__":1}'), 'rename it'],
    [new Map([['a', 1]]), 'plain object'],
  ])('%#: are refused where the wire would change them', (headers, reason) => {
    expect(() => encodeHeaders(headers as MessageHeaders)).toThrow(
      expect.objectContaining({ code: 'INVALID_MESSAGE', message: expect.stringContaining(reason) }),
    );
  });

  it('of types that only other platforms send can be sent on', () => {
    const headers = overTheWire({
      long: long(-9223372036854775807n),
      double: types.wrap_double(1e300),
      guid: types.wrap_uuid(Buffer.from('00112233445566778899aabbccddeeff', 'hex')),
      offset: types.wrap_described(long(621_355_968_000_000_000n + 10_000_000n), 'com.microsoft:datetime-offset'),
      span: types.wrap_described(long(600_000_000n), 'com.microsoft:timespan'),
      uri: types.wrap_described('urn:order', 'com.microsoft:uri'),
      bytes: Buffer.from('abc'),
      list: [1, 'a'],
      impossible: [Infinity],
    });
    expect(headers).toEqual({
      long: '-9223372036854775807',
      double: '1e+300',
      guid: '00112233-4455-6677-8899-aabbccddeeff',
      offset: new Date(1000),
      span: 60_000,
      uri: 'urn:order',
      bytes: 'YWJj',
      list: '[1,"a"]',
      impossible: null,
    });
    expect(encodeHeaders(headers)).toEqual(headers);
  });
});
