import { clip, compileExpression, formatPath } from '#libs/expression';

test.each([
  ['abc', 3, 'abc'],
  ['abcd', 3, 'abc…'],
  ['a😀b', 2, 'a…'],
  ['a😀b', 3, 'a😀…'],
])('%s clipped to %i is %s', (text, lengthMax, clipped) => {
  expect(clip(text, lengthMax)).toBe(clipped);
});

test('an error that quotes a long text leaves no half of a character', () => {
  expect(() => compileExpression(`1 '${'😀'.repeat(40)}'`)).toThrow(`'${'😀'.repeat(19)}…`);
});

test('a path has dots before keys and brackets round indexes', () => {
  expect([['result', 'items', 2, 'name'], [0, 'a'], []].map(formatPath)).toEqual(['result.items[2].name', '[0].a', '']);
});
