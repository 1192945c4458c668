import fc from 'fast-check';
import { BigInteger, countMarks, DEPTH_MAX, parseJson, stringifyJson } from '#libs/json';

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

test('a bigint is written as a number, and all else as JSON.stringify writes it', () => {
  const rest = { at: new Date(0), none: undefined, list: [undefined, [], {}, { a: NaN }] };
  for (const indent of [0, 2]) {
    expect(stringifyJson({ id: 12n, ...rest }, indent)).toBe(JSON.stringify({ id: 12, ...rest }, null, indent));
  }
  const cycle: any = { id: 1n };
  cycle.left = cycle.right = cycle;
  expect(() => stringifyJson(cycle)).toThrow(TypeError);
});

test('JSON may hold 4,300 digits and no more', () => {
  expect(stringifyJson(parseJson(`-${'9'.repeat(4300)}`))).toHaveLength(4301);
  expect(() => parseJson(`[${'9'.repeat(4301)}]`)).toThrow('at most 4,300 digits at column 2');
});

test('marks inside strings are not counted', () => {
  expect(countMarks('{"a\\",[:": [[1, 2], {}], "b": "]]"}')).toEqual({ commas: 3, colons: 2, containers: 4, depth: 3 });
});
