import { compileExpression, compileTemplate, LazyMapping } from '#libs/expression';
import type { Json } from '#libs/json';
import { evaluate, failure } from './support.js';

test('analysis lists free names with their constant keys, and each helper', () => {
  const { references, helpers } = compileExpression(
    "steps.a['output'][i].b + inputs.get('x') + range(file.size) + secret(env('B'))",
  );
  expect(references).toEqual([
    { root: 'steps', path: ['a', 'output'], picks: [{ root: 'i', path: [], offset: 18 }, 'b'], offset: 0 },
    { root: 'i', path: [], offset: 18 },
    { root: 'inputs', path: [], offset: 25 },
    { root: 'file', path: ['size'], offset: 49 },
  ]);
  expect(helpers).toEqual([
    { name: 'secret', offset: 62 },
    { name: 'env', offset: 69 },
  ]);
});

describe('a lazy mapping', () => {
  class Steps extends LazyMapping {
    listings = 0;
    get(key: string): Json | undefined {
      return key === 'a' ? { output: 1 } : undefined;
    }
    keys() {
      this.listings++;
      return ['a', 'b'];
    }
  }

  test.each([
    ['steps.a.output', 1, 0],
    ["steps['a' ~ ''].output", 1, 0],
    ["['a' in steps, 'b' in steps, steps is defined, steps.b is defined]", [true, false, true, false], 0],
    ["[steps.get('b', 2), steps.b.output | default(3), steps is mapping]", [2, 3, true], 0],
    ['[steps]', [{ a: { output: 1 } }], 1],
    ['steps | length', 1, 1],
  ])('%s gives %j, and lists the keys %i times', (source, value, listings) => {
    const steps = new Steps();
    expect(evaluate(source, { steps })).toStrictEqual(value);
    expect(steps.listings).toBe(listings);
  });
});

describe('an error', () => {
  test('names the whole path and a near key, and points at the place', () => {
    expect(failure(() => evaluate('1 + inputs.usr.admin', { inputs: { user: {} } }))).toMatchObject({
      message:
        "inputs.usr.admin is undefined: there is no key 'usr'; did you mean 'user'? (at column 5 of `1 + inputs.usr.admin`)",
      offset: 4,
      length: 16,
    });
  });

  test.each([
    ['{{ a | lenght }}', "unknown filter 'lenght'; did you mean 'length'?"],
    ["{{ a | map('uper') }}", "unknown filter 'uper'; did you mean 'upper'?"],
    ['{{ a is defnied }}', "unknown test 'defnied'; did you mean 'defined'?"],
    ['{{ rnage(3) }}', "unknown function 'rnage'; did you mean 'range'?"],
    ['{{ len(a) }}', "unknown function 'len'; use the filter: value | length"],
    ['{{ a && b }}', "unexpected character '&'; write 'and'"],
    ['{% set a = 1 %}', "the tag 'set' is not supported; templates have if, for and raw"],
    ['{% if a %}', '{% if %} has no {% endif %}'],
  ])('in %s is found when compiling', (source, reason) => {
    expect(failure(() => compileTemplate(source)).reason).toBe(reason);
  });

  test('is one short line, however long the source and the values', () => {
    const { message } = failure(() => evaluate(`${'\n'.repeat(999)}{}['a\n' * 9999]${'.b'.repeat(999)}`));
    expect(message).toMatch(/^.{1,600}$/);
    expect(message).toContain('line 1000, column 1');
  });
});

test('int and float give their default for a variable that is not set, and for no other missing value', () => {
  const scope = { run: { vars: {} }, vars: {}, inputs: {} };
  expect(evaluate("[run.vars.n | int, run.vars['n'] | float(1.5), vars.n | int(7)]", scope)).toEqual([0, 1.5, 7]);
  expect(() => evaluate('inputs.amount | int', scope)).toThrow('inputs.amount is undefined');
});
