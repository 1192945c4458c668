import fc from 'fast-check';
import { ExpressionError, FILTER_NAMES, METHOD_NAMES, TEST_NAMES } from '#libs/expression';
import { plainJson } from '#libs/json';
import { deepFreeze, evaluate, failure, render } from './support.js';

test.each([
  "'a' * 10 ** 9",
  '[0] * 10 ** 9',
  'range(10 ** 12)',
  "['a' * 10 ** 6] * 100",
  "(['a' * 10 ** 6] * 100) ~ ''",
  "range(100) | map('string') | map(attribute='a', default='a' * 10 ** 6)",
  "'a' | center(10 ** 9)",
  "('a\n' * 1000) | indent(10 ** 6)",
  "('a' * 10 ** 4) | replace('a', 'b' * 10 ** 5)",
  "range(1000) | join('a' * 10 ** 6)",
  "'%999999999d' % 1",
  "'{:999999999}'.format(1)",
  '[1] | batch(10 ** 9, 0)',
  '[1] | slice(10 ** 9)',
  '[[[1]]] | tojson(3 * 10 ** 7)',
])('%j is over the memory limit', (source) => {
  expect(failure(() => evaluate(source)).reason).toContain('64 MiB');
});

test.each([
  '{% for a in range(10000) %}{% for b in range(500) %}{{ a + b + a + b }}{% endfor %}{% endfor %}',
  "{{ [['a' * 9999] * 10 ** 5] * 10 ** 5 == [['a' * 9999] * 10 ** 5] * 10 ** 5 }}",
  "{{ ('a' * 10 ** 5 ~ 'b' ~ 'a' * 10 ** 5) in 'a' * 10 ** 6 }}",
  "{{ range(10 ** 5) | select('in', range(10 ** 5)) }}",
])('%j is over the limit of operations', (source) => {
  expect(failure(() => render(source)).reason).toContain('ten million operations');
});

test("a template's output is limited", () => {
  const source = '{% for a in range(100) %}{{ big }}{% endfor %}';
  expect(failure(() => render(source, { big: 'a'.repeat(1e6) })).reason).toContain('64 MiB');
});

test('ordinary work on a million items fits', () => {
  expect(evaluate("range(1000000) | list | map('abs') | sort(reverse=true) | unique | sum")).toBe(499999500000);
});

test.each([
  ['brackets', `{{ ${'('.repeat(9999)}1${')'.repeat(9999)} }}`, 'nested more than 100 deep'],
  ['signs', `{{ ${'not '.repeat(9999)}1 }}`, 'nested more than 100 deep'],
  ['blocks', '{% if 1 %}'.repeat(9999), 'nested more than 100 deep'],
  ['operators', `{{ 1${' + 1'.repeat(9999)} }}`, 'more than 500 operations'],
  ['characters', `{{ 1 }}${' '.repeat(1e6)}`, '1,000,000 characters'],
])('too many %s are refused', (_, source, reason) => {
  expect(failure(() => render(source)).reason).toContain(reason);
});

describe('whatever is written gives plain JSON or an ExpressionError', () => {
  const scope = deepFreeze({ xs: [2, 1, null], d: { a: { b: 'é😀' } }, s: 'a b\n%s {0}' });
  const check = (run: () => unknown) => {
    let value: unknown;
    try {
      value = run();
    } catch (error) {
      return expect(error).toBeInstanceOf(ExpressionError);
    }
    expect(plainJson(value as never)).toEqual(JSON.parse(JSON.stringify(value)));
  };
  const atoms = "xs d s d.a missing none true 0 -1 2 0.5 1e308 '' 'a' '\\ud800' [] {} [[1,2]] [missing]".split(' ');

  test('as a soup of tokens', () => {
    const marks = '{{ }} {% %} {# #} ( ) [ ] { } . , : | ~ - * ** % = < \' " \\ if else for in is not endif endfor raw';
    const soup = fc
      .array(fc.constantFrom(...atoms, ...marks.split(' ')), { maxLength: 12 })
      .map((each) => each.join(' '));
    const property = fc.property(fc.oneof(soup, fc.string({ unit: 'binary' })), (source) => {
      check(() => evaluate(source, scope));
      for (const text of [source, `{{ ${source} }}`, `{% ${source} %}`]) check(() => render(text, scope));
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  test('as any builtin or operator on any values', () => {
    const forms = [
      ...FILTER_NAMES.map((name) => ` | ${name}`),
      ...TEST_NAMES.map((name) => ` is ${name}`),
      ...METHOD_NAMES.map((name) => `.${name}`),
      ...['+', '-', '*', '/', '//', '%', '**', '~', '<', 'in'].map((operator) => ` ${operator} `),
    ];
    const atom = fc.constantFrom(...atoms);
    const property = fc.property(
      atom,
      fc.constantFrom(...forms),
      fc.array(atom, { maxLength: 3 }),
      (subject, form, args) => check(() => evaluate(`(${subject})${form}(${args.join(', ')})`, scope)),
    );
    fc.assert(property, { seed: 2, numRuns: 10_000 });
  });
});
