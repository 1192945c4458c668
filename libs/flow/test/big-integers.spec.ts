import { BigInteger, stringifyJson } from '#libs/json';
import { checkInputs, compileFlow, parseData, payloadProblems } from '#libs/flow';

const ID = '9007199254740993';
const id = BigInteger.of(BigInt(ID));
const data = (text: string): any => (parseData(text) as any).value;
const planOf = (source: string) => Object.values(compileFlow(source, { unknownHandlers: 'warning' }).bundle!.plans)[0]!;

it('reads a plain big integer in YAML as a number, and other spellings as text', () => {
  expect(data(`[${ID}, '${ID}', 00${ID}, +${ID}, 0xde0B295669a9FD93d5F28D9E]`)).toEqual([
    id,
    ID,
    `00${ID}`,
    `+${ID}`,
    '0xde0B295669a9FD93d5F28D9E',
  ]);
});

it.each(['', '# YAML\n'])('reads a big integer that is written with a point exactly, after %j', (lead) => {
  expect(data(`${lead}[${ID}.0, ${ID}.00, ${ID}.5, 1e20]`)).toEqual([id, id, 9007199254740994, 1e20]);
});

it('refuses more than 4,300 digits, and says where', () => {
  for (const text of [`{"a":\n${'9'.repeat(4301)}}`, `# YAML\na: ${'9'.repeat(4301)}`]) {
    expect(parseData(text)).toMatchObject({ diagnostics: [{ line: 2, message: expect.stringContaining('4,300') }] });
  }
});

it('gives an input its declared type', () => {
  const plan = planOf(`
    inputs: {a: {type: integer}, b: {type: number}, c: {type: string}, d: {type: any}, e: {type: integer, default: ${ID}}}
    nodes: [{id: start, type: start}]`);
  expect(checkInputs(plan, { a: ID, b: BigInt(ID), c: BigInt(ID), d: ID })).toEqual({
    inputs: { a: id, b: id, c: ID, d: ID, e: id },
  });
  expect(checkInputs(plan, { a: '5' })).toHaveProperty('diagnostics');
  expect(checkInputs(plan, id)).toMatchObject({ diagnostics: [{ message: expect.stringContaining(`but are ${ID}`) }] });
});

it("takes one in a flow's data as a number, in its text fields as digits, and refuses it as a setting", () => {
  const flow = (fields: string) => `
    nodes: [{id: start, type: start}, {id: a, ${fields}}]
    edges: [start.success -> a]`;
  expect(stringifyJson(planOf(flow(`type: step, handler: echo, params: {n: ${ID}, s: '${ID}'}`)))).toContain(
    `{"n":${ID},"s":"${ID}"}`,
  );
  expect(planOf(flow(`type: wait_event, event: e, correlation: ${ID}`)).nodes[1]).toMatchObject({ correlation: ID });
  expect(
    compileFlow(flow(`type: approval, prompt: Go?, timeout_seconds: ${ID}`)).diagnostics.filter(
      ({ code }) => code === 'schema',
    ),
  ).toMatchObject([{ message: expect.stringMatching(`must be at most \\d+, but is ${ID}`) }]);
});

it.each([
  ['{type: integer}', ID, '1.5'],
  [`{maximum: ${ID}}`, ID, '9007199254740994'],
  [`{properties: {a: {minimum: ${ID}}}}`, `{a: ${ID}}`, '{a: 9007199254740992}'],
  [`{items: {$ref: '#/$defs/n'}, $defs: {n: {exclusiveMaximum: ${ID}}}}`, '[9007199254740992]', `[1, ${ID}]`],
  ['{exclusiveMinimum: 9007199254740992}', ID, '9007199254740992'],
  ['{multipleOf: 2}', '9007199254740992', ID],
  [`{const: {a: ${ID}}}`, `{a: '${ID}'}`, '{a: 9007199254740992}'],
  ['{uniqueItems: true}', '[1e20, 100000000000000000001]', '[1e20, 100000000000000000000]'],
  [`{enum: [${ID}, 1]}`, ID, '9007199254740992'],
  ['{uniqueItems: true}', `[${ID}, 9007199254740992]`, `[${ID}, ${ID}]`],
])('the payload schema %s takes %s and refuses %s', (schema, good, bad) => {
  expect(payloadProblems(data(schema), data(good))).toEqual([]);
  expect(payloadProblems(data(schema), data(bad))).toHaveLength(1);
});
