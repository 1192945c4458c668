import * as z from 'zod';
import { compileFlow } from '#libs/flow';
import { BigInteger } from '#libs/json';
import { defineHandler, HandlerRegistry } from '#libs/handlers';
import { attempt, failure, late, run, unsure, withSecret } from './support.js';

const order = {
  type: 'object',
  properties: { sku: { type: 'string', pattern: '^[a-z]+$' }, lines: { type: 'array', items: { minimum: 1 } } },
  required: ['sku'],
  additionalProperties: false,
};
const zodOrder = z.strictObject({ sku: z.string().regex(/^[a-z]+$/), lines: z.array(z.number().min(1)).optional() });
const refused = (text: string) => ({ ...failure('expression_error', text), retryable: false });

describe.each([
  ['JSON Schema', order],
  ['zod', zodOrder],
])('a schema in %s', (_, schema: any) => {
  it('lets fitting values through', async () => {
    const handler = { params: schema, returns: schema, run: (params: unknown) => params };
    expect(await run(handler, { sku: 'a', lines: [1] })).toEqual({ output: { sku: 'a', lines: [1] } });
  });

  it.each([
    [{}, 'params.sku'],
    [{ sku: 'A' }, 'params.sku'],
    [{ sku: 'a', lines: [1, 0] }, 'params.lines[1]'],
    [{ sku: 'a', line: [] }, 'line'],
  ])('keeps the handler from being called with %j', async (params, named) => {
    const called = jest.fn();
    expect(await run({ params: schema, run: called }, params)).toEqual(refused(named));
    expect(called).not.toHaveBeenCalled();
  });

  it('refuses a result of success however it is given, and leaves the step unsure', async () => {
    const ways = [
      () => ({ sku: 1 }),
      () => Promise.resolve({ sku: 1 }),
      (_: unknown, ctx: any) => ctx.outcome('success', { sku: 1 }),
      (_: unknown, ctx: any) => Promise.reject(ctx.outcome('success', { sku: 1 })),
    ];
    for (const way of ways) expect(await run({ returns: schema, run: way })).toEqual(unsure('result.sku'));
  });

  it('leaves failures and other outcomes their own outputs', async () => {
    const declared = { returns: schema, outcomes: ['out'] };
    expect(await run({ ...declared, run: (_, ctx) => ctx.outcome('out', 1) })).toEqual({ outcome: 'out', output: 1 });
    expect(await run({ ...declared, run: (_, ctx) => ctx.fail('No.', 2) })).toMatchObject({ output: 2 });
  });

  it('judges the value of a secret, and does not quote it', async () => {
    const registry = new HandlerRegistry({ h: { params: schema, run: () => 1 } }, withSecret('UPPER-CASE-SECRET'));
    const result = await attempt(registry, 'h', { sku: "{{ secret('T') }}" }, late(['sku']));
    expect(result).toEqual(refused('params.sku'));
    expect(JSON.stringify(result)).not.toContain('UPPER');
  });

  it('is declared as JSON Schema', () => {
    const { declarations } = new HandlerRegistry({ h: { params: schema, returns: schema, run: () => 1 } });
    const described = { properties: { sku: { type: 'string' } }, required: ['sku'], additionalProperties: false };
    expect(declarations.get('h')).toMatchObject({ params: described, returns: described });
  });
});

it("gives the handler, and the run, what a library's schema has parsed", async () => {
  const handler = defineHandler({
    params: z.object({ n: z.coerce.number(), unit: z.string().default('kg') }),
    returns: z.object({ label: z.string(), at: z.date() }),
    run: ({ n, unit }) => ({ label: `${n.toFixed(1)} ${unit}`, at: new Date(0), internal: true }),
  });
  expect(await run(handler, { n: '2' })).toEqual({ output: { label: '2.0 kg', at: '1970-01-01T00:00:00.000Z' } });
});

it('does not call a handler whose attempt timed out while its parameters were checked', async () => {
  let release!: (fits: boolean) => void;
  const verdict = new Promise<boolean>((resolve) => (release = resolve));
  const called = jest.fn();
  const handler = { params: z.object({}).refine(() => verdict), run: called };
  expect(await run(handler, {}, { timeoutSeconds: 0.005 })).toEqual(failure('step_timeout', 'timed out'));
  release(true);
  await new Promise(setImmediate);
  expect(called).not.toHaveBeenCalled();
});

it('judges a big integer exactly, and hands it over as text', async () => {
  const params = { type: 'object', properties: { id: { type: 'integer', multipleOf: 2 } } };
  const handler = { params, run: ({ id }: any) => typeof id };
  expect(await run(handler, { id: BigInteger.parse('9007199254740994') })).toEqual({ output: 'string' });
  expect(await run(handler, { id: BigInteger.parse('9007199254740993') })).toEqual(refused('params.id'));
});

it('matches a pattern that would never finish with backtracking', async () => {
  const params = { type: 'object', properties: { a: { pattern: '^(a+)+$' }, b: { pattern: '^b$' } } };
  expect(await run({ params, run: () => 1 }, { a: `${'a'.repeat(200)}!`, b: 'b' })).toEqual(refused('params.a must'));
  expect(await run({ params, run: () => 1 }, { a: 'aa', b: 'b' })).toEqual({ output: 1 });
});

it.each([
  [{ sku: z.string() }, 'z.object'],
  [{ sku: { type: 'string' } }, 'properties'],
  [{ type: 'text' }, 'schema/type'],
  [{ type: 'string', pattern: '(?=a)' }, 'linear time'],
  ['string', 'must be a JSON Schema'],
  [String, 'not an object'],
])('refuses the malformed schema %#', (params: any, named) => {
  expect(() => new HandlerRegistry({ h: { params, run: () => 1 } })).toThrow(named);
});

it('lets validation refuse a field that a built-in handler never returns', () => {
  const flow = { do: [{ step: 'http', params: { url: 'x' } }], outputs: { a: 'http.body.id', b: 'http.json' } };
  expect(compileFlow(flow, { handlers: new HandlerRegistry().declarations }).diagnostics).toMatchObject([
    { severity: 'error', code: 'unknown_field', message: '"http" has no field "json". It has status, headers, body.' },
  ]);
});
