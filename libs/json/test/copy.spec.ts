import fc from 'fast-check';
import { BigInteger, Copier, copyJson, DEPTH_MAX, jsonBytes, NotJson, WEIGHT_MAX, weightOf } from '#libs/json';

const SEEDED = { seed: 14, numRuns: 300 };
const anyJson = fc.json({ stringUnit: 'binary' }).map((text) => JSON.parse(text));
const nested = (depth: number) => JSON.parse('['.repeat(depth) + ']'.repeat(depth));
const doubled = (leaf: unknown): any => Array.from({ length: 60 }).reduce((half) => [half, half], leaf);

describe('copyJson', () => {
  it('gives the same JSON, and shares nothing', () => {
    const property = fc.property(anyJson, (value) => {
      const given = [value];
      const copy = (copyJson(given) as any).value;
      expect(JSON.stringify(copy)).toBe(JSON.stringify(given));
      if (typeof value === 'object' && value !== null) expect(copy[0]).not.toBe(value);
    });
    fc.assert(property, SEEDED);
  });

  it('leaves out undefined keys, and gives numbers their stored form', () => {
    expect(copyJson({ a: undefined, b: [-0, 5n, 2n ** 60n] })).toStrictEqual({
      value: { b: [0, 5, BigInteger.of(2n ** 60n)] },
    });
  });

  const circular: any = {};
  circular.self = [circular];
  it.each<[string, () => unknown]>([
    ['The value is undefined, which JSON cannot hold', () => undefined],
    ['"a.0" is undefined', () => ({ a: [undefined] })],
    ['"a" is NaN', () => ({ a: NaN })],
    ['"at" is a Date', () => ({ at: new Date(0) })],
    ['"0" is a function', () => [() => 1]],
    ['"a.0" is too large: a whole number may have at most 4,300 digits', () => ({ a: [10n ** 4300n] })],
    ['holds itself', () => circular],
    ['nested more than 256 deep', () => nested(DEPTH_MAX + 1)],
    ['over 64 MiB', () => doubled('x'.repeat(1000))],
    ['over 64 MiB', () => new Array(2 ** 31)],
  ])('says: %s', (message, make) => {
    expect(copyJson(make())).toEqual({ problem: expect.stringContaining(message) });
  });

  it('takes the greatest depth', () => {
    expect(copyJson(nested(DEPTH_MAX))).toEqual({ value: nested(DEPTH_MAX) });
  });

  it('takes exactly the greatest weight', () => {
    const property = fc.property(anyJson, (value) => {
      const room = WEIGHT_MAX - weightOf([value, ''], Infinity);
      const isTaken = (length: number) => 'value' in copyJson([value, 'x'.repeat(length)]);
      expect([isTaken(room), isTaken(room + 1)]).toEqual([true, false]);
    });
    fc.assert(property, SEEDED);
  });
});

it('holds a limit on bytes of JSON exactly', () => {
  const property = fc.property(fc.oneof(anyJson, fc.constant('\0'.repeat(100))), (value) => {
    const bytes = Buffer.byteLength(JSON.stringify(value));
    expect(jsonBytes(value)).toBe(bytes);
    expect(() => new Copier({ bytesMax: bytes }).copy(value)).not.toThrow();
    expect(() => new Copier({ bytesMax: bytes - 1 }).copy(value)).toThrow(NotJson);
  });
  fc.assert(property, SEEDED);
});

it('counts the bytes of long text, wherever its characters fall', () => {
  for (const lead of ['', 'a', 'ab', 'abc']) {
    const text = lead + '😀é€'.repeat(20_000);
    expect(jsonBytes(text)).toBe(Buffer.byteLength(text) + 2);
  }
});

it('weighs 8 for each value and 1 for each character, and stops at the limit', () => {
  expect(weightOf({ ab: ['xyz', 1, BigInteger.of(10n ** 20n)] }, Infinity)).toBe(5 * 8 + 2 + 3 + 21);
  expect(weightOf(doubled(1), 1000)).toBeGreaterThan(1000);
});
