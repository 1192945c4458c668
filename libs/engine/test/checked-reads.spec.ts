import fc from 'fast-check';
import { compileFlow } from '#libs/flow';
import { isJsonObject } from '#libs/json';
import { Rig, start, step, when } from './rig.js';

const numRuns = Number(process.env.EDDY_PROPERTY_RUNS ?? 80);
const seed = Number(process.env.EDDY_PROPERTY_SEED ?? 2027);
const handlers = new Map([['work', { outcomes: ['again', 'other'], required: [] }]]);
const diagnosticsOf = (flow: object) => compileFlow(flow, { handlers }).diagnostics;

it('validation knows every field that the engine puts in an output', () => {
  const entries = [
    { id: 'save', set: { x: 1 } },
    { id: 'pick', value_expr: 1, branch: [{ equals: 1, then: [{ id: 'nap', wait: 1 }] }] },
    { id: 'each', for_each: [0], on_body_failure: 'continue', do: [{ fail: 'no' }] },
    { id: 'race', mode: 'any', fork: [[{ id: 'ask', approval: 'ok' }]] },
    { id: 'look', for_each: [0], collect: "{'loop': loop, 'run': run, 'step': steps.save}", do: [{ step: 'work' }] },
  ];
  const ids = ['save', 'pick', 'nap', 'each', 'race', 'ask', 'look'];
  const rig = new Rig({ do: entries, outputs: Object.fromEntries(ids.map((id) => [id, id])) });
  rig.run();
  rig.answer('ask');
  const pathsIn = (value: any, path: string): string[] => {
    if (Array.isArray(value)) return value.flatMap((item) => pathsIn(item, `${path}[0]`));
    if (!isJsonObject(value)) return [path];
    return Object.entries(value).flatMap(([key, inner]) => pathsIn(inner, `${path}['${key}']`));
  };
  const { outputs } = rig.run();
  const paths = ids.flatMap((id) => pathsIn(outputs![id], id));
  expect(paths).toContain("each['errors'][0]['item']");
  expect(diagnosticsOf({ do: entries, outputs: Object.fromEntries(paths.map((path) => [path, path])) })).toEqual([]);
});

const OUTCOMES = { step: ['success'], fork: ['success'], branch: ['case:y', 'else', 'after'] };
const kinds = fc.array(fc.constantFrom('step', 'step', 'step', 'branch', 'fork' as const), {
  minLength: 3,
  maxLength: 8,
});
const picks = fc.array(fc.tuple(fc.nat(), fc.nat(), fc.nat()), { minLength: 8, maxLength: 13 });

it('a node that validation calls not yet run has no result there, in any graph', () => {
  let warned = 0;
  const property = fc.property(kinds, picks, fc.nat(), (types, wiring, dice) => {
    const ids = types.map((_, index) => `n${index}`);
    const edges = wiring.map(([to, from, outcome], index) => {
      const target = index < ids.length ? index : to % ids.length;
      const source = (from % (target + 1)) - 1;
      const outcomes = OUTCOMES[types[source] ?? 'step'];
      return `${ids[source] ?? 'start'}.${outcomes[outcome % outcomes.length]} -> ${ids[target]}`;
    });
    const sees = Object.fromEntries(ids.map((id) => [id, `{{ steps.${id} is defined }}`]));
    const nodes = ids.map((id, index) => {
      if (types[index] === 'branch') edges.push(`${id}.else -> END`);
      if (types[index] === 'step') return step(id, sees);
      return types[index] === 'fork' ? { id, type: 'fork' } : when(id, `${(dice >> index) & 1} == 1`);
    });
    const flow = { nodes: [start, ...nodes], edges };
    const rig = new Rig(flow);
    while (rig.proceed((calls) => calls[(dice + rig.appends.length) % calls.length]!));
    const { by } = rig.view();
    for (const { code, node, message } of diagnosticsOf(flow)) {
      if (code !== 'not_yet_run' || by[node!] === undefined) continue;
      warned += 1;
      expect(by[node!]!.output).toMatchObject({ [/n\d/.exec(message)![0]]: false });
    }
  });
  fc.assert(property, { seed, numRuns });
  expect(warned).toBeGreaterThan(numRuns);
});
