import { compileExpression, compileTemplate } from '#libs/expression';
import { deepFreeze, evaluate, failure, scopeOf } from './support.js';

const r = String.raw;

test.each([
  [r`'order 4411 of 9' | regex_search('\d+')`, '4411'],
  [r`'none' | regex_search('\d+')`, null],
  [r`'db7.EU' | regex_search('(\d)(x)?\.(?P<zone>eu)', '\\1', '\\2', '\\g<zone>', ignorecase=true)`, ['7', null, 'EU']],
  [r`'Zürich, Genève' | regex_findall('\w+')`, ['Zürich', 'Genève']],
  [r`'a_é-1' | regex_findall('[^\W\d_]')`, ['a', 'é']],
  [
    r`'a=1 b=' | regex_findall('(\w)=(\d)?')`,
    [
      ['a', '1'],
      ['b', ''],
    ],
  ],
  [r`'a\nb' | regex_findall('^(.)$', multiline=true)`, ['a', 'b']],
  [r`'$5 €6' | regex_findall('(?<=\$)\d{,2}')`, ['5']],
  [r`'Ada Byron' | regex_replace('(\S+) (?P<last>\S+)', '\\g<last>, \\1 $1')`, 'Byron, Ada $1'],
  [r`'a😀' | regex_replace('x*', '-')`, '-a-😀-'],
  [r`1000 | regex_replace('0', count=2)`, '10'],
  [r`['abc' is match('b'), 'abc' is match('a'), 'abc' is search('B', ignorecase=true)]`, [false, true, true]],
  [r`['a1', 'b'] | select('search', '\d')`, ['a1']],
  [r`('{"id": 9007199254740993}' | from_json).id | string`, '9007199254740993'],
  [r`'ada:pässword' | b64encode`, 'YWRhOnDDpHNzd29yZA=='],
  [r`'a?>>~~' | b64encode(urlsafe=true)`, 'YT8-Pn5-'],
  [r`'YWRhOnDD\npHNzd29yZA' | b64decode`, 'ada:pässword'],
  [r`'abc' | hash`, 'a9993e364706816aba3e25717850c26c9cd0d89d'],
  [r`'abc' | hash('md5')`, '900150983cd24fb0d6963f7d28e17f72'],
  [r`[1, [none, [2, 'null']]] | flatten`, [1, 2, 'null']],
  [r`[1, [none, [2]]] | flatten(1, skip_nulls=false)`, [1, null, [2]]],
  [
    r`[1, 2, 3] | zip('ab')`,
    [
      [1, 'a'],
      [2, 'b'],
    ],
  ],
  [r`old | combine({'a': {'y': 2}})`, { a: { y: 2 }, list: [1, 2] }],
  [r`old | combine({'a': {'y': 2}}, [{'a': {'z': 3}}], recursive=true)`, { a: { x: 1, y: 2, z: 3 }, list: [1, 2] }],
  [r`(old | combine({'list': [1, 3]}, list_merge='append_rp')).list`, [2, 1, 3]],
  [r`old.a | dict2items`, [{ key: 'x', value: 1 }]],
  [
    r`[{'n': '__proto__', 'v': 1}] | items2dict('n', 'v') | combine({}) | dict2items('n', 'v')`,
    [{ n: '__proto__', v: 1 }],
  ],
])('%s gives %j', (source, value) => {
  expect(evaluate(source, deepFreeze({ old: { a: { x: 1 }, list: [1, 2] } }))).toEqual(value);
});

test.each([
  [r`'a' | regex_replace('a', '\\2')`, 'has no group 2'],
  [r`'aa' | regex_replace('a', mandatory_count=1)`, 'must match 1 times, not 2'],
  [r`none is match('None')`, 'expected text, not null'],
  [r`'{"a": 1,}' | from_json`, 'is not JSON: '],
  [r`'YT8-Pn5-' | b64decode`, 'add urlsafe=true'],
  [r`'/w==' | b64decode`, 'not text in UTF-8'],
  [r`{} | hash`, 'apply tojson first'],
  [r`'a' | hash('sha255')`, "did you mean 'sha256'"],
  [r`[1] | zip([], strict=true)`, 'differ in length'],
  [r`[{'key': 1}] | items2dict`, "item 0 has no key 'value'"],
])('%s fails', (source, message) => {
  expect(failure(() => evaluate(source)).message).toContain(message);
});

test.each([
  [r`t is match('(')`, 'missing closing )'],
  [r`t | regex_search('a(?=b)')`, 'no lookahead or backreferences'],
  [r`ts | select('match', '(a)\\1')`, 'no lookahead or backreferences'],
  [r`t | regex_replace('(a)', '\1')`, r`write '\\1'`],
  [r`t is search('\bword')`, r`write '\\b'`],
])('%s is refused before it is evaluated', (source, message) => {
  expect(() => compileExpression(source)).toThrow(message);
});

test('a pattern that would backtrack for ever is answered', () => {
  expect(evaluate(`t is match('(a+)+$')`, { t: `${'a'.repeat(10_000)}!` })).toBe(false);
});

test('searches that each read to the end of the text stop at the limit', () => {
  expect(() => evaluate(`t | regex_findall('a*b|a|x{200}')`, { t: 'a'.repeat(20_000) })).toThrow(
    'ten million operations',
  );
});

test.each(['from_json', 'b64decode', "date_parse('%F')", "regex_search(secret('K'))"])(
  '%s quotes no secret',
  (filter) => {
    const helpers = { secret: () => '(hunter2', env: () => '', file: () => '' };
    const template = compileTemplate(`{{ secret('K') | ${filter} }}`);
    expect(failure(() => template.render(scopeOf({}), { helpers })).message).not.toContain('hunter');
  },
);
