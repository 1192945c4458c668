import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ExpressionError, FILTER_NAMES, GLOBALS, METHOD_NAMES, TEST_NAMES } from '#libs/expression';
import { parseJson, type Json } from '#libs/json';
import { deepFreeze, evaluate, render } from './support.js';

interface Answer {
  source: string;
  value?: Json;
  error?: string;
}

const read = (name: string) => parseJson(readFileSync(join(__dirname, 'fixtures', name), 'utf8')) as any;
const { expressions, templates } = read('jinja2.json') as Record<'expressions' | 'templates', Answer[]>;
const scope = deepFreeze(read('scope.json'));

describe.each([
  ['expressions', expressions, evaluate],
  ['templates', templates, render],
])('%s mean what they mean in Jinja2', (_, answers, run) => {
  test.each(answers.map((answer) => [answer.source, answer] as const))('%j', (source, { value, error }) => {
    if (error) expect(() => run(source, scope)).toThrow(ExpressionError);
    else expect(run(source, scope)).toEqual(value);
  });
});

describe('Jinja2 gave a value for a use of', () => {
  const sources = expressions.filter((answer) => !answer.error).map((answer) => `${answer.source} `);
  const unused = (names: readonly string[], spellings: (name: string) => string[]) =>
    names.filter((name) => !spellings(name).some((use) => sources.some((source) => source.includes(use))));

  test('every filter but those that it lacks', () => {
    const lacked = /^(date_|regex_|b64)|^(combine|dict2items|flatten|from_json|hash|items2dict|zip)$/;
    const shared = FILTER_NAMES.filter((name) => !lacked.test(name));
    expect(unused(shared, (name) => [`| ${name} `, `| ${name}(`])).toEqual([]);
  });

  test('every test but those that it lacks', () => {
    expect(unused(TEST_NAMES, (name) => [`is ${name} `, `is ${name}(`, `select('${name}'`])).toEqual([
      'match',
      'null',
      'search',
    ]);
  });

  test('every method', () => {
    expect(unused(METHOD_NAMES, (name) => [`.${name}(`])).toEqual([]);
  });

  test('every global', () => {
    expect(unused(GLOBALS, (name) => [`${name}(`])).toEqual([]);
  });
});
