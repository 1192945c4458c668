import { evaluate, failure, render } from './support.js';

const scope = { order: { items: [1], keys: 2, get: 3 }, codes: { 200: 'ok' }, own: JSON.parse('{"__proto__": 1}') };

test.each([
  ['(6 / 3) ~ ""', '2'],
  ['2.0 is integer', true],
  ['2.0 is float', false],
  ['(10.0 ** 400) | string | length', 401],
  ['0 * -1', 0],
  ["true ~ none ~ [1, 'a'] ~ {'k': none}", 'true[1,"a"]{"k":null}'],
  ['[true, none, [1]] | join(",")', 'true,,[1]'],
  ["'%s|%s' % (false, none)", 'false|'],
  ["'%s' % [1, 2]", '[1,2]'],
  ["'%s-%s' % [1, 2]", '1-2'],
  ['none | string', ''],
  ['[order.items, order.keys, order.get, order.get("keys")]', [[1], 2, 3, 2]],
  ['order | attr("keys")', 2],
  ['[{}.items is defined, "a".upper is defined]', [false, false]],
  ['null == none and none is null', true],
  ["'a/b c' | urlencode", 'a%2Fb%20c'],
  ['(1, 2) == [1, 2]', true],
  ['[1, 2] | select("odd") | length', 1],
  ['[[1], [1], {"a": 1, "b": 2}, {"b": 2, "a": 1}] | unique', [[1], { a: 1, b: 2 }]],
  ['[codes[200], 200 in codes, {1: 2} | list]', ['ok', true, ['1']]],
  ["{'b': 0, '1': 0} | list", ['1', 'b']],
  ['1 if false', null],
  ["'<' | e | e", '&amp;lt;'],
  ["'&copy;' | striptags", '&copy;'],
  ['[own.__proto__, dict(own), {"__proto__": 1}] | string', '[1,{"__proto__":1},{"__proto__":1}]'],
])('%s gives %j', (source, value) => {
  expect(evaluate(source, scope)).toEqual(value);
});

test.each(['missing is none', 'missing is string', 'missing | items', '[missing] | length', '[1] | random'])(
  '%s is an error',
  (source) => {
    expect(failure(() => evaluate(source)).reason).toMatch(/missing is undefined|unknown filter 'random'/);
  },
);

test.each([
  "''.constructor('return 1')()",
  'order.constructor.constructor("return 1")()',
  'order.toString()',
  'order.items.push(1)',
  "[1] | map('constructor')",
  "'{0.constructor}'.format(order)",
  'order.__proto__',
])('%s reaches nothing of JavaScript', (source) => {
  expect(failure(() => evaluate(source, scope)).source).toBe(source);
});

test.each(['1e308 * 10', '1e308 | filesizeformat', "'{:%}'.format(1e308)"])('%s overflows', (source) => {
  expect(failure(() => evaluate(source)).reason).toContain('too large for a number');
});

test('line ends stay as they were written', () => {
  expect(render('a\r\n{{ 1 }}\r\n')).toBe('a\r\n1\r\n');
});
