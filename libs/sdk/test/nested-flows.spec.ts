import Ajv from 'ajv';
import fc from 'fast-check';
import { flowJsonSchema, parseData, toGraph, writeYaml } from '#libs/flow';
import { createEngine, testFlow, WorkflowBuilder, type NestedDocument } from '#libs/sdk';
import { flows, handlers, nestedFlows } from '../../flow/test/generated-nested.js';

const { EDDY_PROPERTY_SEED = '17', EDDY_PROPERTY_RUNS = '30' } = process.env;

it('validates any nested flow, and runs it as the graph that it converts to', async () => {
  const engine = createEngine({ memory: true, handlers, flows });
  const fits = new Ajv({ strictTypes: false }).compile(flowJsonSchema());
  const statuses = new Set<string>();
  const run = async (flow: any, status: any) => {
    const { run: ended, calls } = await testFlow(flow, { real: realIn(flow), expect: { status } }, { handlers, flows });
    const { outcome, error, vars, ended_at, usage, steps } = ended;
    return { seen: { status, outcome, failed: error?.key, vars, ended_at, usage, calls }, steps };
  };
  const planOf = (flow: any) => engine.validate(flow).bundle!.plans.flow!;
  const realIn = (flow: any) =>
    planOf(flow).nodes.flatMap((node) =>
      node.type !== 'step' ? [] : node.compensate ? [node.id, `${node.id}:undo`] : node.id,
    );

  const property = fc.asyncProperty(nestedFlows, async (flow) => {
    expect(engine.validate(flow).diagnostics.filter(({ severity }) => severity === 'error')).toEqual([]);
    expect(fits(flow)).toBe(true);
    const { value: graph } = parseData(writeYaml(toGraph(flow))) as { value: any };
    const nested = await run(flow, 'completed').catch(() => run(flow, 'failed'));
    const converted = await run(graph, nested.seen.status);
    expect(nested.seen).toEqual(converted.seen);

    const added = new Set(planOf(flow).nodes.flatMap(({ id, added_for }) => (added_for ? id : [])));
    // The error of a guard names its entry in one form, and its own node in the other.
    const brief = ({ key, status, outcome, output }: any) =>
      JSON.stringify([key, status, outcome, output], (name, value) => (/^(node|message)$/.test(name) ? 0 : value));
    const shown = converted.steps.filter(({ node, status }) => !added.has(node) || status === 'failed');
    expect(nested.steps.map(brief)).toEqual(shown.map(brief));
    statuses.add(nested.seen.status);
  });
  await fc.assert(property, { seed: Number(EDDY_PROPERTY_SEED), numRuns: Number(EDDY_PROPERTY_RUNS) });
  expect(statuses).toEqual(new Set(['completed', 'failed']));
});

it('compiles to the nodes that the builder gives', () => {
  const nested: NestedDocument = {
    do: [
      {
        for_each: 'inputs.rows',
        as: 'row',
        do: [{ step: 'route', on: { left: [{ fail: 'left' }] } }, { break_if: 'row' }, { wait: 1, if: 'row' }],
      },
      { fork: [[{ step: 'work' }], [{ step: 'work' }]], mode: 'any' },
      { if: 'true', then: [{ set: { n: 1 } }], else: [{ end: 'no' }] },
    ],
  };
  const builder = new WorkflowBuilder({ handlers })
    .forEach(
      'inputs.rows',
      (body) =>
        body
          .step('route', { on: { left: (lane: any) => lane.fail('left') } as any })
          .breakIf('row')
          .wait(1, { if: 'row' }),
      { as: 'row' },
    )
    .fork([(branch) => branch.step('work'), (branch) => branch.step('work')], { mode: 'any' })
    .if('true', (then) => then.set({ n: 1 }), { otherwise: (lane) => lane.end({ outcome: 'no' }) });
  const engine = createEngine({ memory: true, handlers });
  const nodesOf = (flow: any) => engine.validate(flow).bundle!.plans.flow!.nodes.map(({ added_for, ...node }) => node);
  expect(nodesOf(nested)).toEqual(nodesOf(builder));
});
