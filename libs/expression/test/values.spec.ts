import fc from 'fast-check';
import { canonical, describeType, equals, isTruthy, nearest, toText } from '#libs/expression';
import { BigInteger, DEPTH_MAX, parseJson } from '#libs/json';

test('values are written, compared and described as expressions do it', () => {
  expect([null, true, 2, 'a', [null]].map(toText)).toEqual(['', 'true', '2', 'a', '[null]']);
  expect([equals({ a: [true] }, { a: [1] }), equals(1, '1')]).toEqual([true, false]);
  expect([[], {}, '', 0, null, '0', [0]].map(isTruthy)).toEqual([false, false, false, false, false, true, true]);
  expect([[], {}, '', 0, null].map(describeType)).toEqual(['a list', 'a mapping', 'text', 'a number', 'null']);
});

test('a canonical key ignores the order of keys, and nothing else', () => {
  expect(canonical({ a: 1, b: [{ c: 1, d: 2 }] })).toBe(canonical({ b: [{ d: 2, c: 1 }], a: 1 }));
  expect(new Set([1, '1', true, [1], { 1: 1 }, null, 'null'].map(canonical)).size).toBe(7);
});

test.each([
  ['timeout_secs', 'timeout_seconds'],
  ['wrok', 'work'],
  ['WORK', 'work'],
  ['banana', undefined],
  ['x', undefined],
])('the nearest to %s is %s', (word, near) => {
  expect(nearest(word, ['id', 'retry', 'timeout_seconds', 'work'])).toBe(near);
});

describe('parseJson', () => {
  test('keeps an integer that a double would round', () => {
    expect(parseJson('[9007199254740991, 9007199254740993, -12345678901234567890, 1e20, "\\"1", -0]')).toEqual([
      9007199254740991,
      BigInteger.of(9007199254740993n),
      BigInteger.of(-12345678901234567890n),
      1e20,
      '"1',
      0,
    ]);
  });

  test.each([
    ['', 'expected a value at column 1, where the text ends'],
    ['{"a": 1,\n}', 'expected a key in double quotes at line 2, column 1'],
    ['[1 2]', "expected ',' or ']' at column 4"],
    ['1 x', 'expected nothing after the value at column 3'],
    ['"a\\q"', 'unknown escape at column 3'],
    ['[1e999]', 'the number is too large at column 2'],
  ])('refuses %j', (text, message) => {
    expect(() => parseJson(text)).toThrow(new SyntaxError(message));
  });

  test('limits nesting', () => {
    const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);
    expect(JSON.stringify(parseJson(nested(DEPTH_MAX)))).toBe(nested(DEPTH_MAX));
    for (const depth of [DEPTH_MAX + 1, 100_000]) expect(() => parseJson(nested(depth))).toThrow(/nested more than/);
  });

  test('reads the rest of a document with a big integer as it would without', () => {
    const property = fc.property(fc.json({ stringUnit: 'binary' }), (text) => {
      expect(parseJson(`[${text}, 99999999999999999999]`)).toEqual([parseJson(text), BigInteger.of(10n ** 20n - 1n)]);
    });
    fc.assert(property, { seed: 3 });
  });
});
