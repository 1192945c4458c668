import fc from 'fast-check';
import { stringify } from 'yaml';
import { BigInteger } from '#libs/json';
import { parseData } from '#libs/flow';

const valueOf = (text: string) => {
  const parsed = parseData(text);
  return 'value' in parsed ? parsed.value : parsed;
};
const bomb = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`).join('\n');

describe('parseData', () => {
  it.each<[string, unknown]>([
    ['', null],
    ['\uFEFFa: |\r\n  x\r\n  y\r\n', { a: 'x\ny\n' }],
    ['\uFEFF{\r\n\t"a":\t[\r\n\t\t1\r\n\t]\r\n}', { a: [1] }],
    ['{\n\t"a": 1, # a comment\n\t"b": 2,\n}', { a: 1, b: 2 }],
    ['---\na: 1\n---\n', { a: 1 }],
    ['%YAML 1.1\n---\n[No, 2027-01-02, 0o17, -0]', ['No', '2027-01-02', 15, 0]],
    ['[9007199254740991, -9007199254740993]', [9007199254740991, BigInteger.of(-9007199254740993n)]],
    ['- 9007199254740991\n- -9007199254740993', [9007199254740991, BigInteger.of(-9007199254740993n)]],
    ['1.0: a\ntrue: b\nnull: c', { '1.0': 'a', true: 'b', null: 'c' }],
    ['a: &x {p: 1, q: 2}\nb: {q: 3, <<: *x}\nc: *x', { a: { p: 1, q: 2 }, b: { p: 1, q: 3 }, c: { p: 1, q: 2 } }],
  ])('reads %j', (text, value) => expect(valueOf(text)).toEqual(value));

  it.each(['__proto__: {a: 1}', '{"__proto__": {"a": 1}}'])('keeps the key in %s', (text) => {
    expect(JSON.stringify(valueOf(text))).toBe('{"__proto__":{"a":1}}');
  });

  it.each<[string, string, number, string]>([
    ['a duplicate key', 'a: 1\n"a": 2', 2, 'written twice'],
    ['a duplicate key in JSON', '{"a": {"b": ":",\n"b": 2}}', 2, 'written twice'],
    ['two documents', 'a: 1\n---\nb: 2', 2, 'second document'],
    ['infinity', 'a: .inf', 1, 'finite'],
    ['not a number', 'a: .nan', 1, 'finite'],
    ['an overflow in JSON', '[1e999]', 1, 'finite'],
    ['an unquoted placeholder', 'a: 1\nb: {{ x }}', 2, 'in quotes'],
    ['an unquoted template', 'b: {{ x }}/y', 1, 'in quotes'],
    ['a tab', 'a:\n\tb: 1', 2, 'spaces'],
    ['a tag', 'a: !inputs.x', 1, 'in quotes'],
    ['an alias of itself', 'a: &x [*x]', 1, 'inside its own anchor'],
    ['an alias bomb', `a0: &a0 x\n${bomb}`, 8, 'Aliases add'],
    ['deep JSON', '['.repeat(100_000) + ']'.repeat(100_000), 1, 'nested'],
    ['deep YAML', '- '.repeat(100_000), 1, 'nested'],
    [
      'depth by aliases',
      `- &x ${'['.repeat(200)}${']'.repeat(200)}\n- ${'['.repeat(99)}*x${']'.repeat(99)}`,
      2,
      'nested',
    ],
    ['UTF-16', 'a\0:\0', 1, 'UTF-8'],
    ['too much', 'a'.repeat(9 * 1024 * 1024), 1, 'too big'],
  ])('refuses %s', (_, text, line, says) => {
    const [first] = (parseData(text) as any).diagnostics;
    expect(first).toMatchObject({ code: 'syntax', line, message: expect.stringContaining(says) });
  });

  it('finds the place of a path, or of the nearest one that is written', () => {
    const { locate } = parseData('a:\n  - x\n  - b: 1\n') as any;
    expect(locate(['a', 1, 'b'])).toMatchObject({ line: 3, column: 5 });
    expect(locate(['a', 7, 'b'])).toMatchObject({ line: 1, column: 1 });
  });

  it('reads back any JSON value from either notation', () => {
    const isExact = (json: string) => !/\d{16}/.test(json);
    const texts = fc.json().filter(isExact);
    const roundTrips = (json: string) => {
      for (const text of [json, stringify(JSON.parse(json))]) expect(JSON.stringify(valueOf(text))).toBe(json);
    };
    fc.assert(fc.property(texts, roundTrips), { seed: 1, numRuns: 300 });
  });
});
