import Ajv from 'ajv';
import { stringify } from 'yaml';
import { parseJson } from '#libs/json';
import { checkInputs, flowJsonSchema, type CompileOptions } from '#libs/flow';
import { acceptanceCases, compile, sketch } from './support.js';

const cases = acceptanceCases();
const valid = cases.filter((test) => !test.errors?.length);

function optionsOf(test: any): CompileOptions {
  const sourceOf = (name: string) => test.files?.[`${name}.yaml`];
  return { findFlow: (name) => sourceOf(name) && { key: name, source: sourceOf(name) } };
}

describe('the acceptance cases', () => {
  it.each(cases.map((test) => [test.name, test]))('%s', (_, test) => {
    const result = compile(test.flow, optionsOf(test));
    const plan = result.bundle?.plans[result.bundle.entry];
    const inputs =
      plan && (test.run || test.refused)
        ? checkInputs(plan, typeof test.input === 'string' ? parseJson(test.input) : test.input)
        : {};
    const diagnostics = [...result.diagnostics, ...(('diagnostics' in inputs && inputs.diagnostics) || ([] as any))];
    const said = diagnostics.flatMap(({ code, node }) => [code, `${code} ${node}`]);
    expect(said).toEqual(expect.arrayContaining([...(test.errors ?? []), ...(test.warnings ?? [])]));
    if (!test.errors?.length && !test.refused) expect(diagnostics.filter((d) => d.severity === 'error')).toEqual([]);
    expect(result).toMatchObject(test.report ?? {});
  });

  it('give one bundle from YAML, JSON and an object', () => {
    for (const test of valid.filter(({ flow }) => typeof flow === 'object')) {
      const [first, ...others] = [test.flow, stringify(test.flow), JSON.stringify(test.flow, null, '\t')].map(
        (source) => JSON.stringify(compile(source, optionsOf(test)).bundle),
      );
      expect(others).toEqual([first, first]);
    }
  });
});

describe('the JSON Schema', () => {
  const schema = flowJsonSchema();
  const fits = new Ajv({ strictTypes: false }).compile(schema);

  it('accepts every valid case', () => {
    expect(valid.filter(({ flow }) => typeof flow === 'object' && !fits(flow)).map(({ name }) => name)).toEqual([]);
  });

  it.each([
    sketch('start -> a', { a: { timeout_secs: 1 } }),
    sketch('start -> a', { a: { params: [] } }),
    sketch('start -> a', { a: { retry: { attempts: 0 } } }),
    sketch('start -> a', { a: { type: 'step' } }),
    { pipeline: [{ service: 'tox' }], options: { max_steps: 1001 } },
  ])('refuses %j', (flow) => expect(fits(flow)).toBe(false));

  it('describes every field, with its default', () => {
    const fields: [string, any][] = [];
    JSON.stringify(
      schema,
      (_, value) => (value?.type === 'object' && fields.push(...Object.entries(value.properties ?? {})), value),
    );
    expect(fields.filter(([, field]) => !field.description).map(([name]) => name)).toEqual([]);
    expect(fields).toContainEqual(['attempts', expect.objectContaining({ default: 1, minimum: 1 })]);
  });
});
