import { compileFlow } from '#libs/flow';
import { HandlerRegistry } from '#libs/handlers';
import { createEngine, defineHandler, END, WorkflowBuilder, type Block } from '#libs/sdk';

const handlers = {
  double: ({ n }: { n: number }) => ({ n: n * 2 }),
  poll: defineHandler({
    outcomes: ['again'],
    run: ({ job }: { job: { id: string; tries: number } }, ctx) => (job.tries < 2 ? ctx.outcome('again') : job.id),
  }),
};
const engine = createEngine({ memory: true, handlers });
afterAll(() => engine.close());

function planOf(source: string | object) {
  const { bundle, diagnostics } = compileFlow(source, { handlers: new HandlerRegistry(handlers).declarations });
  expect(diagnostics).toEqual([]);
  return bundle;
}

describe('nodes and edges', () => {
  const builder = new WorkflowBuilder({ name: 'manual', handlers, max_parallelism: 3 })
    .input('numbers', { type: 'array', required: true })
    .state('sum', { initial: 0, reducer: 'add' })
    .output('sum', 'run.vars.sum');
  const each = builder.foreach({ id: 'each', items_expr: 'inputs.numbers', as: 'number' });
  const once = builder.use(handlers.double, { id: 'once', params: { n: '{{ number }}' } });
  const twice = builder.use('double');
  const tally = builder.node('set_vars', { id: 'tally', assignments: [{ name: 'sum', expr: 'double.n' }] });
  builder
    .connect(builder.start, 'success', each)
    .connect(each, 'loop', once)
    .connect(once, 'success', twice)
    .pass(once, 'n', twice, 'n')
    .connect(twice, 'success', tally)
    .connect(tally, 'success', each)
    .connect(each, 'done', END);

  it('compile to the plan of the same flow in YAML', () => {
    expect(planOf(builder.build())).toEqual(
      planOf(`
        name: manual
        max_parallelism: 3
        inputs: {numbers: {type: array, required: true}}
        state: {sum: {initial: 0, reducer: add}}
        nodes:
          - {id: start, type: start}
          - {id: each, type: foreach, items_expr: inputs.numbers, as: number}
          - {id: once, type: step, handler: double, params: {n: "{{ number }}"}}
          - {id: double, type: step, handler: double}
          - {id: tally, type: set_vars, assignments: [{name: sum, expr: double.n}]}
        edges:
          - start -> each.loop -> once -> double -> tally -> each.done -> END
          - {from: once, output: n, to: double, input: n}
        outputs: {sum: run.vars.sum}`),
    );
  });

  it('run', async () => {
    expect((await engine.run(builder, { inputs: { numbers: [1, 2] } })).outputs).toEqual({ sum: 12 });
  });
});

describe('structured forms', () => {
  it('compile to the plan of the same flow in YAML', () => {
    const builder = new WorkflowBuilder({ name: 'structured', handlers })
      .forEach(
        'inputs.jobs',
        (body) =>
          body
            .step('poll', { params: { job: '{{ loop.item }}' }, on: { again: (lane) => lane.wait(5) } })
            .breakIf('poll == "last"')
            .fork([(branch) => branch.approval('Go?'), (branch) => branch.waitEvent('go')], { mode: 'any' }),
        { id: 'each' },
      )
      .branch([{ id: 'none', when: 'each.is_empty', then: (lane) => lane.end({ outcome: 'idle' }) }]);
    expect(planOf(builder.build())).toEqual(
      planOf(`
        name: structured
        nodes:
          - {id: start, type: start}
          - {id: each, type: loop, loop_mode: for_each, items_expr: inputs.jobs}
          - {id: poll, type: step, handler: poll, params: {job: "{{ loop.item }}"}}
          - {id: wait, type: wait, duration: 5}
          - {id: break_if, type: branch, cases: [{id: break, when: poll == "last"}]}
          - {id: fork, type: fork}
          - {id: approval, type: approval, prompt: Go?}
          - {id: wait_event, type: wait_event, event: go}
          - {id: fork_join, type: join, fork_ref: fork, mode: any}
          - {id: each_end, type: loop_end, loop_ref: each}
          - {id: branch, type: branch, cases: [{id: none, when: each.is_empty}]}
          - {id: end, type: end, outcome: idle}
        edges:
          - start -> each.iterate -> poll -> break_if.else -> fork -> approval.approved -> fork_join -> each_end
          - poll.again -> wait -> break_if.case:break -> branch
          - fork -> wait_event.received -> fork_join
          - each.done -> branch.case:none -> end
          - branch.else -> END`),
    );
  });

  it("go on after a handler's own outcome, and after the lane of a cap", async () => {
    const builder = new WorkflowBuilder({ handlers })
      .until('poll == "j"', (body) => body.step('poll', { params: { job: { id: 'j', tries: '{{ loop.index }}' } } }))
      .while(true, (body) => body.step('echo'), {
        max_iterations: 2,
        on: { max_iterations: (lane) => lane.set({ capped: true }) },
      })
      .branch([{ equals: 1 }, { equals: 3, then: (lane) => lane.subflow('child', { params: { n: 4 } }) }], {
        value_expr: 'until_loop.iterations',
      })
      .output('all', '[run.vars.capped, subflow.n]');
    const child = new WorkflowBuilder().output('n', 'inputs.n');
    const withChild = createEngine({ memory: true, handlers, flows: { child } });
    expect((await withChild.run(builder).finally(() => withChild.close())).outputs).toEqual({ all: [true, 4] });
  });

  describe('go on after an outcome that the builder cannot see', () => {
    const child = new WorkflowBuilder().branch([{ when: true, then: (lane) => lane.end({ outcome: 'partial' }) }]);
    const again = { params: { job: { id: 'j', tries: 0 } } };
    const unseen: [string, (block: Block<any, any>) => Block<any, any>][] = [
      ['of a child', (block) => block.subflow('child')],
      ['of a handler', (block) => block.step('poll', again)],
    ];

    it.each(unseen)('%s, also in a loop, in a fork and once saved as JSON', async (_, draw) => {
      const builder = new WorkflowBuilder();
      draw(builder)
        .repeat(2, draw)
        .fork([draw, (branch) => branch.wait(0)])
        .set({ last: true });
      const withChild = createEngine({ memory: true, handlers, flows: { child } });
      const run = await withChild.run(JSON.parse(JSON.stringify(builder.build()))).finally(() => withChild.close());
      expect(run).toMatchObject({ status: 'completed', vars: { last: true } });
    });

    it('by its lane alone, if it has one', () => {
      const draw = (builder: WorkflowBuilder<any>) =>
        builder
          .step('poll', { ...again, on: { again: (lane: any) => lane.wait(1) } })
          .step('poll', again)
          .wait(2)
          .build();
      expect(planOf(draw(new WorkflowBuilder()))).toEqual(planOf(draw(new WorkflowBuilder({ handlers }))));
    });
  });

  it('leave a built flow as it was', () => {
    const builder = new WorkflowBuilder().step('echo').output('a', 1);
    const before = builder.build();
    const text = JSON.stringify(before);
    builder.step('echo').output('b', 2);
    expect(JSON.stringify(before)).toBe(text);
    expect(builder.build().nodes.map(({ id }) => id)).toEqual(['start', 'echo', 'echo_2']);
  });

  const late = (builder: WorkflowBuilder) => {
    let kept!: Block<any, 'loop'>;
    builder.repeat(1, (body) => (kept = body.wait(0)));
    kept.wait(0);
  };
  it.each<[string, (builder: WorkflowBuilder) => unknown]>([
    // @ts-expect-error -- There is no loop to leave.
    ['must be in a loop', (builder) => builder.breakIf('true')],
    // @ts-expect-error -- Other branches may be running.
    ['not in a fork', (builder) => builder.repeat(2, (body) => body.fork([(branch) => branch.breakIf('true')]))],
    // @ts-expect-error -- It would take the nodes before it out of the body.
    ['outside every loop', (builder) => builder.repeat(2, (body) => body.end({}))],
    ['not the one being drawn', (builder) => builder.repeat(2, (body) => body.fork([() => body.breakIf('true')]))],
    ['not the one being drawn', late],
    ['has no node', (builder) => builder.repeat(2, () => {})],
    ['at least one branch', (builder) => builder.fork([])],
    ['no node can follow', (builder) => builder.end({}).wait(1)],
    ['cannot take "after"', (builder) => builder.branch([{ when: true }], { on: { after: () => {} } })],
    ['is also "start"', (builder) => builder.wait(1, { id: 'start' })],
    ['this one has none', (builder) => builder.use(() => 1)],
  ])('refuse with "%s"', (message, draw) => {
    expect(() => draw(new WorkflowBuilder())).toThrow(message);
  });
});

it('refuses in its types what the validator would refuse later, and more', () => {
  const builder = new WorkflowBuilder({ handlers });
  // @ts-expect-error -- No such handler.
  builder.step('triple');
  // @ts-expect-error -- Text that is no template is not a number.
  builder.step('double', { params: { n: 'two' } });
  // @ts-expect-error -- No such parameter.
  builder.use(handlers.double, { params: { m: 2 } });
  // @ts-expect-error -- A parameter is missing.
  builder.step('double');
  // @ts-expect-error -- A part of a parameter has the wrong type.
  builder.step('poll', { params: { job: { id: 1, tries: 0 } } });
  // @ts-expect-error -- So has one of the compensation's.
  builder.step('echo', { compensate: { handler: 'double', params: { n: true } } });
  // @ts-expect-error -- That outcome is another handler's.
  builder.step('double', { params: { n: 1 }, on: { again: () => {} } });
  const poll = builder.use('poll');
  builder.connect(poll, 'again', END);
  // @ts-expect-error -- No such outcome.
  builder.connect(poll, 'later', END);
  // @ts-expect-error -- No such parameter.
  builder.pass(builder.start, '', poll, 'task');
  // @ts-expect-error -- That field is another node type's.
  builder.node('wait', { duration: 1, prompt: 'Go?' });

  const codes = engine.validate(builder).diagnostics.map(({ code }) => code);
  expect(codes).toEqual(expect.arrayContaining(['unknown_handler', 'unknown_outcome', 'schema']));
});
