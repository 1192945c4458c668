import fc from 'fast-check';
import { canonical, toText } from '#libs/expression';
import { BigInteger, cloneJson, parseJson, plainJson, stringifyJson } from '#libs/json';
import { evaluate, failure, render } from './support.js';

const SEEDED = { seed: 53, numRuns: 300 };
const exact = (value: bigint) => BigInteger.of(value);
const scope = { id: exact(1000000000000000001n), text: '1000000000000000001', lower: '999999999999999999' };

/** Small ones, those on either side of 2^53, and long ones. */
const integer = fc
  .tuple(fc.constantFrom(0n, 2n ** 26n, 2n ** 53n, 10n ** 18n, 7n ** 90n), fc.bigInt(-3n, 3n), fc.constantFrom(1n, -1n))
  .map(([base, offset, sign]) => sign * (base + offset));

test('arithmetic and order agree with bigint', () => {
  const property = fc.property(integer, integer, (a, b) => {
    const values = { a: exact(a), b: exact(b) };
    expect(evaluate('[a + b, a - b, a * b, a ** 3, -a, [a, b, a] | sum]', values)).toStrictEqual(
      [a + b, a - b, a * b, a ** 3n, -a, a + b + a].map(exact),
    );
    expect(evaluate('[a < b, a == b, a >= b]', values)).toEqual([a < b, a === b, a >= b]);
    if (b === 0n) return;
    expect(evaluate('[a // b * b + a % b == a, 0 <= a % b < b or b < a % b <= 0]', values)).toEqual([true, true]);
  });
  fc.assert(property, SEEDED);
});

test('a list with a big integer sorts by value, whichever of its items are text', () => {
  const property = fc.property(fc.array(fc.tuple(integer, fc.boolean())), (pairs) => {
    const all = [...pairs, [2n ** 60n, false] as const];
    const items = all.map(([value, isText]) => (isText ? String(value) : exact(value)));
    const sorted = all.map(([value]) => value).sort((a, b) => Number(a - b));
    const rows = items.map((id) => ({ id, same: 1 }));
    const ids = (source: string) => (evaluate(source, { items, rows }) as unknown[]).map(String);
    expect(ids('items | sort')).toEqual(sorted.map(String));
    expect(ids("rows | sort(attribute='same,id') | map(attribute='id')")).toEqual(sorted.map(String));
    expect(ids('[items | min, items | max]')).toEqual([sorted[0], sorted.at(-1)].map(String));
  });
  fc.assert(property, SEEDED);
});

test('JSON keeps numbers and text apart, on the way in and out', () => {
  const key = fc.constantFrom('a', '1', 'digits', '__proto__', 'toJSON');
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      integer.map(exact),
      integer.map(String),
      fc.constantFrom(null, true, 0.5, '"\n'),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.array(fc.tuple(key, tie('value')), { maxLength: 3 }).map(Object.fromEntries),
    ),
  }));
  const property = fc.property(value, (given: any) => {
    expect(parseJson(stringifyJson(given))).toEqual(given);
    expect(stringifyJson(cloneJson(given))).toBe(stringifyJson(given));
    expect(evaluate('[given] | string', { given })).toBe(toText([given]));
    expect(plainJson(given)).toEqual(JSON.parse(JSON.stringify(given)));
    expect(canonical(given)).toBe(canonical(plainJson(given)));
  });
  fc.assert(property, SEEDED);
});

test.each([
  ['[id == text, text == id, id != lower, id == text ~ " ", id is sameas text]', [true, true, true, false, false]],
  ["[id > lower, lower < id, id >= text, id > '5', id > '-05', -id < '0']", [true, true, true, true, true, true]],
  ['[id in [text], text in [id], [id] == [text], {text: 1}[id], id in {text: 1}]', [true, true, true, 1, true]],
  ['[id, text, [id], [text], lower] | unique | length', 3],
  ['[text > lower, text is string, 5 == "5"]', [false, true, false]],
  ["[id | round(-1, 'ceil') - id, id | round(-1, 'floor') - id, id | round(0, 'ceil') - id]", [9, -1, 0]],
])('%s gives %j', (source, value) => {
  expect(evaluate(source, scope)).toEqual(value);
});

test('unique keeps the items that equal no earlier one that it kept', () => {
  const forms = [10n ** 20n, -(2n ** 53n), 2n ** 100n].flatMap((n) => [exact(n), exact(n + 1n), Number(n), String(n)]);
  const scalar = fc.constantFrom<any>(...forms, 1e30, exact(10n ** 30n), 5, '5');
  const property = fc.property(fc.array(fc.oneof(scalar, fc.tuple(scalar)), { minLength: 20 }), (items) => {
    const kept = items.reduce((list, item) => (evaluate('item in list', { item, list }) ? list : [...list, item]), []);
    expect(evaluate('items | unique', { items })).toStrictEqual(kept);
  });
  fc.assert(property, SEEDED);
  expect(evaluate('[1e20, 10 ** 20] | unique')).toEqual([1e20]);
});

test('a double and a big integer share a canonical key exactly when they are equal', () => {
  expect(canonical({ a: [1e20] })).toBe(canonical({ a: [exact(10n ** 20n)] }));
  expect(canonical(2 ** 100)).toBe(canonical(exact(2n ** 100n)));
  expect(canonical(1e30)).not.toBe(canonical(exact(10n ** 30n)));
});

test('a template writes the digits, and keeps the number when it is one placeholder', () => {
  expect(render('https://a.test/{{ id }}?ids={{ [id] }}', scope)).toBe(
    `https://a.test/${scope.text}?ids=[${scope.text}]`,
  );
  expect(render('{{ id }}', scope)).toBe(scope.id);
});

test.each([
  '10 ** 4300',
  '3 ** 9013',
  '2 ** id',
  'id ** id',
  '10 ** 2150 * 10 ** 2150',
  '-(10 ** 4299) * 10',
  "('9' * 4301) | int",
  "('z' * 4000) | int(base=36)",
  "1 | round(-5000, 'ceil')",
])('%s is past the limit on digits', (source) => {
  expect(failure(() => evaluate(source, scope)).reason).toContain('at most 4,300 digits');
});

test('work on long numbers counts against the limit on operations', () => {
  expect(failure(() => evaluate('([10 ** 4000] * 100000) | sum')).reason).toContain('ten million operations');
});
