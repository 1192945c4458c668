import { canonical, describeType, equals, isTruthy, nearest, toText } from '#libs/expression';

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
