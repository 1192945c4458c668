import { compileTemplate, compileValue, type Helpers, isTemplate, templatesIn } from '#libs/expression';
import type { Json } from '#libs/json';
import { failure, render, scopeOf } from './support.js';

describe('a placeholder', () => {
  const values = { xs: [1, { a: null }], nil: null, data: '{{ 1 + 1 }}' };

  test('alone keeps its value, and inside text is written', () => {
    expect(render('{{ xs }}', values)).toBe(values.xs);
    expect(render('{{ nil }}', values)).toBeNull();
    expect(render('{{ xs }} {{ nil }}{{ true }}', values)).toBe('[1,{"a":null}] true');
    expect(render('{{ 1 }}\n')).toBe('1\n');
  });

  test('never evaluates data', () => {
    expect(render('<{{ data }}>', values)).toBe('<{{ 1 + 1 }}>');
  });

  test('under missing: empty may be undefined, but only as its final value', () => {
    expect(render('<{{ a.b }}>', {}, { missing: 'empty' })).toBe('<>');
    expect(render('{{ a.b }}', {}, { missing: 'empty' })).toBeUndefined();
    for (const source of ['{{ a + 1 }}', '{{ a | upper }}', '{{ [a] }}', '{% if a %}{% endif %}']) {
      expect(failure(() => render(source, {}, { missing: 'empty' })).reason).toMatch(/^a is undefined/);
    }
  });
});

test("a for does not hide the flow's loop", () => {
  const template = compileTemplate('{% for x in loop.item %}{{ loop.index }}{{ loop.item[0] }}{{ x }} {% endfor %}');
  expect(template.render(scopeOf({ loop: { item: 'ab', index: 9 } }))).toBe('1aa 2ab ');
  expect(template.references.map(({ root, path }) => [root, ...path].join('.'))).toEqual(['loop.item', 'loop.item']);
});

describe('a value', () => {
  const value = { '{{ key }}': [1, '{{ a }}', '{{ b }}'], gone: '{{ b }}', fixed: { text: 'plain' } };

  test('has templates in its strings, and not in its keys', () => {
    const result = compileValue(value, { missing: 'empty' }).render(scopeOf({ a: 2 })) as typeof value;
    expect(result).toStrictEqual({ '{{ key }}': [1, 2, null], fixed: { text: 'plain' } });
    expect(result.fixed).toBe(value.fixed);
  });

  test('lists its templates and what they read', () => {
    expect(templatesIn(value).map(({ path }) => path)).toEqual([['{{ key }}', 1], ['{{ key }}', 2], ['gone']]);
    expect(compileValue(value).references.map(({ root }) => root)).toEqual(['a', 'b', 'b']);
    expect(['{"a": {}}', '{# a #}'].map(isTemplate)).toEqual([false, true]);
  });
});

describe('a URL', () => {
  const values = { base: 'https://h/a', id: 'x/y z?', tags: ['a b', 'c'], search: 'https://h/?q=' };
  const url = (source: string) => render(source, values, { url: true, missing: 'empty' });

  test.each([
    ['{{ base }}', 'https://h/a'],
    ['{{ base }}/{{ id }}?q={{ id }}', 'https://h/a/x%2Fy%20z%3F?q=x%2Fy%20z%3F'],
    ["{{ '' }}{{ base }}", 'https%3A%2F%2Fh%2Fa'],
    ['{% if true %}{{ base }}{% endif %}/b', 'https://h/a/b'],
    ['/{{ id | urlencode }}', '/x%2Fy%20z%3F'],
    ["/{{ id | urlencode ~ '/' }}", '/x%2Fy%20z%3F%2F'],
    ["/?{{ {'a': id, 'b': 1} | urlencode }}", '/?a=x%2Fy+z%3F&b=1'],
    ["/{{ '%2e' }}/{{ '%41' }}", '/%252e/%2541'],
    ['/{{ id | safe }}', '/x/y z?'],
    ["/{{ base ~ '/b' | safe }}", '/https://h/a/b'],
    ['/{{ id | safe | upper }}', '/X%2FY%20Z%3F'],
    ['/{% for tag in tags %}{{ tag }}/{% endfor %}', '/a%20b/c/'],
    ["/?a={{ none }}&b={{ '..' }}#{{ missing }}", '/?a=&b=..#'],
    ["{{ search }}{{ '' }}", 'https://h/?q='],
  ])('%s gives %s', (source, expected) => {
    expect(url(source)).toBe(expected);
  });

  test.each(['none', "''", "'.'", "'..'", 'missing', "'..' | safe", "'%2E.' | safe"])(
    'refuses %s in its path',
    (value) => {
      expect(failure(() => url(`{{ base }}/{{ ${value} }}/b`)).reason).toMatch(/URL's path/);
    },
  );
});

describe('secrets', () => {
  const refuse = (name: string) => {
    throw new Error(`${name} is not allowed`);
  };
  const helpers: Helpers = { secret: () => 'hunter 2/x', env: refuse, file: (path) => `in ${path}` };
  const run = (source: string, url = false) => {
    const told: Json[] = [];
    const scope = scopeOf({ user: { name: 'Ada' } });
    const value = compileTemplate(source, { url }).render(scope, { helpers, onSecretValue: (each) => told.push(each) });
    return { value, told };
  };

  test.each([
    ["{{ secret('A').split() }}", [['hunter', '2/x']]],
    ["{{ user.name }}: {{ secret('A') | upper }} {{ file('f') }}", ['HUNTER 2/X']],
    ["{% for part in secret('A').split() %}{{ part }}-{% endfor %}", ['hunter', '2/x', 'hunter-2/x-']],
    ["{% for a in [secret('A')] %}{% for b in [a] %}{{ b }}{% endfor %}{% endfor %}", Array(3).fill('hunter 2/x')],
  ])('%s reports %j', (source, told) => {
    expect(run(source).told).toEqual(told);
  });

  test('a URL reports the value and what was written', () => {
    expect(run("/?k={{ secret('A') }}", true).told).toEqual(['hunter 2/x', 'hunter%202%2Fx']);
  });

  test.each([
    "user[secret('A')]",
    "user[secret('A')[:0] ~ 'nam']",
    "'a'.index(secret('A'))",
    "[1] | map(secret('A'))",
    "env(secret('A'))",
    "('{' ~ secret('A') ~ '}').format()",
    "1 | round(**{secret('A'): 1})",
  ])('the failure of %s quotes no value', (source) => {
    expect(failure(() => run(`{{ ${source} }}`)).message).not.toMatch(/hunter|'name'/);
  });

  test("a helper's refusal keeps its message, and there are no helpers unless they are given", () => {
    expect(failure(() => run("{{ env('HOME') }}")).reason).toBe('env: HOME is not allowed');
    expect(failure(() => render("{{ secret('A') }}")).reason).toMatch(/only in a step's params/);
  });
});
