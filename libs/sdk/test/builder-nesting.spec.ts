import fc from 'fast-check';
import { createEngine, testFlow, WorkflowBuilder, type Block } from '#libs/sdk';

type Form =
  | { kind: 'step' | 'wait' }
  | { kind: 'breakIf'; holds: boolean }
  | { kind: 'failing'; lane: Form[] }
  | { kind: 'forEach' | 'repeat' | 'while' | 'until'; laps: number; width: number; body: Form[] }
  | { kind: 'branch'; holds: boolean; then: Form[]; otherwise: Form[] }
  | { kind: 'fork'; branches: Form[][] };

/** `canBreak` is what the builder's types allow at that place. */
function forms(depth: number, canBreak: boolean, minLength = 0): fc.Arbitrary<Form[]> {
  const kind = <const K extends string>(...kinds: K[]) => fc.constantFrom(...kinds);
  const choices: fc.Arbitrary<Form>[] = [fc.record({ kind: kind('step', 'wait') })];
  if (canBreak) choices.push(fc.record({ kind: kind('breakIf'), holds: fc.boolean() }));
  if (depth > 0) {
    const lane = forms(depth - 1, canBreak);
    const loop = fc.record({
      kind: kind('forEach', 'repeat', 'while', 'until'),
      laps: fc.integer({ min: 0, max: 2 }),
      width: fc.integer({ min: 1, max: 2 }),
      body: forms(depth - 1, true, 1),
    });
    choices.push(
      loop,
      loop,
      fc.record({ kind: kind('failing'), lane }),
      fc.record({ kind: kind('branch'), holds: fc.boolean(), then: lane, otherwise: lane }),
      fc.record({ kind: kind('fork'), branches: fc.array(forms(depth - 1, false), { minLength: 1, maxLength: 3 }) }),
    );
  }
  return fc.array(fc.oneof(...choices), { minLength, maxLength: 3 });
}

const draw = (list: Form[]) => (block: Block<any, any>) => {
  for (const form of list) {
    if (form.kind === 'step') block.step('echo');
    else if (form.kind === 'wait') block.wait(60);
    else if (form.kind === 'breakIf') block.breakIf(form.holds);
    else if (form.kind === 'failing') block.step('merge', { on: { failure: draw(form.lane) } });
    else if (form.kind === 'fork') block.fork(form.branches.map(draw));
    else if (form.kind === 'branch') {
      block.branch([{ when: form.holds, then: draw(form.then) }], { otherwise: draw(form.otherwise) });
    } else if ('body' in form) {
      const { kind, laps, width: max_parallel_iterations, body } = form;
      if (kind === 'forEach') block.forEach(`range(${laps}) | list`, draw(body), { max_parallel_iterations });
      else if (kind === 'repeat') block.repeat(laps, draw(body), { max_parallel_iterations });
      else block[kind](`loop.index ${kind === 'while' ? '<' : '>='} ${laps}`, draw(body), { max_iterations: 3 });
    }
  }
};

/** What the same nesting would do as a program. A parallel loop that breaks may have run more, so it is not `exact`. */
function interpret(list: Form[], tally: { steps: number; exact: boolean }): 'broke' | undefined {
  for (const form of list) {
    if (form.kind === 'step') tally.steps += 1;
    else if (form.kind === 'breakIf' && form.holds) return 'broke';
    else if (form.kind === 'failing' && interpret(form.lane, tally)) return 'broke';
    else if (form.kind === 'branch' && interpret(form.holds ? form.then : form.otherwise, tally)) return 'broke';
    else if (form.kind === 'fork') for (const branch of form.branches) interpret(branch, tally);
    else if ('body' in form) {
      const laps = form.kind === 'until' ? Math.max(form.laps, 1) : form.laps;
      let lap = 0;
      while (lap < laps && !interpret(form.body, tally)) lap += 1;
      if (lap < laps && form.width > 1) tally.exact = false;
    }
  }
  return undefined;
}

it('validates any nesting of the structured forms, and runs it as the program that it reads as', async () => {
  const engine = createEngine({ memory: true });
  const property = fc.asyncProperty(forms(4, false, 1), async (list) => {
    const builder = new WorkflowBuilder({ max_total_node_executions: 100_000 });
    draw(list)(builder);
    builder.step('echo', { id: 'last' });
    expect(engine.validate(builder).diagnostics).toEqual([]);

    const fails = builder.build().nodes.filter(({ id }) => id.startsWith('merge'));
    const mocks = Object.fromEntries(fails.map(({ id }) => [id, { error: 'no' }]));
    const { calls } = await testFlow(builder, { mocks, expect: { status: 'completed', calls: { last: 1 } } });
    const tally = { steps: 0, exact: true };
    interpret(list, tally);
    const steps = calls.filter(({ node }) => node.startsWith('echo')).length;
    expect(tally.exact ? steps : Math.min(steps, tally.steps)).toBe(tally.steps);
  });
  await fc.assert(property, { seed: 3, numRuns: 200 });
});
