import Ajv from 'ajv/dist/2020.js';
import { parseJson } from '#libs/json';
import { checkInputs, inputsSchema } from '#libs/flow';
import { compile, planOf } from './support.js';

const flowWith = (input: string) => `inputs:\n  v: ${input}\ndo: [{step: work}]\n`;
const LINES = '{type: array, items: {type: object, properties: {sku: {type: string, required: true}, note: }}}';

function refusalsOf(input: string, value: unknown): string[] {
  const checked = checkInputs(planOf(flowWith(input)), { v: value });
  return 'inputs' in checked ? [] : checked.diagnostics.map(({ message }) => message);
}

it.each([
  ['{enum: [eu, us]}', 'eu', 'asia', 'The input "v" must be equal to one of the allowed values: ["eu","us"].'],
  ['{type: string, pattern: "^[a-z]{2}-\\\\d+$"}', 'ab-12', 'ab-', 'must match pattern'],
  ['{type: string, format: date}', '2028-02-29', '2027-02-29', 'must match format "date"'],
  ['{type: string, format: email}', 'ada@example.org', 'ada', 'must match format "email"'],
  ['{type: integer, minimum: 1}', 1, 0, 'The input "v" must be >= 1.'],
  ['{type: number, exclusiveMaximum: 1}', 0.5, 1, 'must be < 1'],
  [LINES, [{ sku: 'a', note: null }], [{ sku: 'a' }, {}], 'The input "v" does not fit: v[1].sku is required.'],
  ['{type: object, required: [id], properties: {id: {type: [string, "null"]}}}', { id: null }, {}, 'v.id is required'],
  ['{type: object, properties: {name: {}}, additionalProperties: false}', {}, { nmae: 1 }, 'did you mean "name"?'],
])('%s takes %j and refuses %j', (input, good, bad, message) => {
  expect(refusalsOf(input, good)).toEqual([]);
  expect(refusalsOf(input, bad)).toEqual([expect.stringContaining(message)]);
  const fits = new Ajv({ strict: false, validateFormats: false }).compile(inputsSchema(planOf(flowWith(input))));
  expect([fits({ v: good }), fits({ v: bad })]).toEqual([true, input.includes('format')]);
});

it('compares big integers exactly, even when they come as text', () => {
  const input = '{type: integer, maximum: 9007199254740993}';
  expect(refusalsOf(input, parseJson('9007199254740993'))).toEqual([]);
  expect(refusalsOf(input, '9007199254740994')).toEqual(['The input "v" must be <= 9007199254740993.']);
});

it('takes null where that is the default', () => {
  expect(refusalsOf('{type: string, enum: [a], default: null}', null)).toEqual([]);
});

it('ends on a pattern that would backtrack for ever, and on a list with many wrong items', () => {
  expect(refusalsOf('{type: string, pattern: "^(a+)+$"}', `${'a'.repeat(10_000)}!`)).toHaveLength(1);
  expect(refusalsOf('{type: array, items: {minimum: 1}}', Array(200_000).fill(0))).toHaveLength(1);
});

it.each([
  ['{type: integer, minimun: 1}', 'Did you mean "minimum"?'],
  ['{type: array, items: {properties: {a: {patern: x}}}}', 'Did you mean "pattern"?'],
  ['{type: array, items: {type: text}}', 'must be one of string'],
  ['{type: array, items: string}', '"items" must be a mapping'],
  ['{type: object, properties: {a: string}}', '"a" must be a mapping'],
  ['{type: string, minimum: 1}', '"minimum" applies to the type number'],
  ['{type: string, format: url}', 'must be one of date'],
  ['{type: integer, minimum: one}', 'minimum must be number'],
  ['{type: string, pattern: "(?=a)"}', 'linear time'],
  ['{type: string, pattern: "("}', 'a pattern cannot be used'],
  ['{enum: []}', 'must not be empty'],
  ['{enum: [a], default: b}', 'The default of "v" must be equal to one of'],
])('refuses the declaration %s', (input, message) => {
  expect(compile(flowWith(input)).diagnostics).toMatchObject([
    { severity: 'error', code: 'schema', line: 2, message: expect.stringContaining(message) },
  ]);
});

it("warns of a subflow's params that the child will refuse, and not of what a template may give", () => {
  const findFlow = (key: string) => ({ key, source: flowWith(LINES) });
  const said = (v: unknown) => compile({ do: [{ subflow: 'child', params: { v } }] }, { findFlow }).diagnostics;
  expect(said(['{{ inputs.line }}', { sku: '{{ inputs.sku }}' }])).toEqual([]);
  expect(said(['{{ inputs.line }}', { sku: 1 }])).toMatchObject([{ severity: 'warning', code: 'invalid_input' }]);
});
