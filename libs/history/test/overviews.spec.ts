import { compareRuns, search, timelineOf, type Bar, type BarsOf } from '#libs/history';
import { World, type Process } from '../../runtime/test/world.js';

let world: World;
let process: Process;

beforeEach(() => {
  world = new World();
  async function takes({ ms, fails }: any) {
    await new Promise<void>((done) => world.clock.setAlarm(world.now + ms, true, done));
    if (fails) throw new Error('boom');
  }
  process = world.boot({ handlers: { takes }, snapshotEvents: 256 });
});

async function run(id: string, flow: object, inputs?: object) {
  await process.settle(process.start(id, flow, undefined, inputs));
}

describe('a timeline', () => {
  const barsOf = async (of: BarsOf = {}) => (await timelineOf(process.runtime.reader, 'r', of, world.now)).bars;
  const timesOf = (bars: Bar[]) => bars.map(({ span, waits, waited_ms }) => ({ span, waits, waited_ms }));

  it('sets the wait for a slot apart from the work, in a step and in its iteration', async () => {
    const body = [{ step: 'takes', params: { ms: '{{ loop.item }}' } }];
    await process.start('r', {
      max_parallelism: 1,
      do: [{ for_each: [900, 50], max_parallel_iterations: 2, do: body }],
    });
    await world.pass(400);
    expect((await barsOf())[0]!.bars).toMatchObject([
      { status: 'running', span: [0, 400], waited_ms: 0 },
      { status: 'running', span: [0, 400], waited_ms: 400 },
    ]);
    while (await world.pass());
    const iterations = (await barsOf())[0]!.bars!;
    const expected = [
      { span: [0, 900], waits: [], waited_ms: 0 },
      { span: [0, 950], waits: [[0, 900]], waited_ms: 900 },
    ];
    expect(timesOf(iterations)).toEqual(expected);
    expect(timesOf(iterations.flatMap(({ bars }) => bars!))).toEqual(expected);
  });

  it('does not count an iteration as waiting while one of its branches works', async () => {
    const fork = [[{ wait: 3 }], [{ step: 'takes', params: { ms: 1000 } }]];
    await process.start('r', { do: [{ repeat: 1, do: [{ fork }] }] });
    while (await world.pass());
    expect(timesOf((await barsOf())[0]!.bars!)).toEqual([{ span: [0, 3000], waits: [[1000, 3000]], waited_ms: 2000 }]);
  });

  it('counts a loop as waiting while all its iterations wait, and between them', async () => {
    const body = [{ step: 'takes', params: { ms: 100 } }, { wait: 2 }];
    await process.start('r', { do: [{ repeat: 2, delay_seconds: 1, do: body }] });
    await world.pass(100);
    await world.pass(500);
    expect(timesOf(await barsOf())).toEqual([{ span: [0, 600], waits: [[100, 600]], waited_ms: 500 }]);
    while (await world.pass());
    expect(await barsOf()).toMatchObject([{ span: [0, 5200], waited_ms: 5000 }]);
  });

  it('counts the pause before another attempt as waiting', async () => {
    const step = { step: 'takes', params: { ms: 100, fails: true }, retry: { attempts: 2, delay_seconds: 5 } };
    await process.start('r', { do: [step] });
    while (await world.pass());
    const [{ span, waits }] = (await barsOf()) as [Bar];
    expect(span[1]).toBeGreaterThan(2000);
    expect(waits).toEqual([[100, span[1] - 100]]);
  });

  it('counts a subflow as waiting while its child waits for an answer', async () => {
    const works = (id: string) => ({ id, step: 'takes', params: { ms: 100 } });
    const child = { do: [works('first'), { id: 'ask', approval: 'Go on?' }, works('last')] };
    await process.start('r', { do: [{ id: 'call', subflow: 'child' }] }, { child });
    await world.pass(100);
    await world.pass(900);
    await process.approve('r', 'call/ask');
    while (await world.pass());
    expect(timesOf(await barsOf())).toEqual([{ span: [0, 1100], waits: [[100, 1000]], waited_ms: 900 }]);
  });

  it('leads through groups to every iteration of a long loop, and to its steps', async () => {
    const body = [{ id: 'w', step: 'work', params: { throws: '{{ loop.index == 617 }}' } }];
    await run('r', { do: [{ repeat: 650, max_parallel_iterations: 7, on_body_failure: 'continue', do: body }] });
    const groups = (await barsOf())[0]!.bars!;
    expect(groups.map(({ failed }) => failed)).toEqual([0, 0, 0, 0, 0, 0, 1]);
    const iterations = (await Promise.all(groups.map(({ holds }) => barsOf(holds)))).flat();
    expect(iterations.map(({ holds }) => holds!.index)).toEqual([...Array(650).keys()]);
    expect(await barsOf(iterations[617]!.holds)).toMatchObject([{ node: 'w', status: 'failed' }]);
  });
});

describe('a comparison', () => {
  const compare = (options = {}) =>
    compareRuns(process.runtime.reader, ['a', 'b'], { comparesMasked: true, ...options });
  async function both(flow: object, a: object, b: object) {
    await run('a', flow, a);
    await run('b', flow, b);
  }

  it('shows the part of a long value that differs, in the parameters and in the output', async () => {
    const params = { text: "{{ 'x' * 158000 }}{{ inputs.end }}" };
    await both({ do: [{ step: 'work', params }] }, { end: 'A' }, { end: 'B' });
    const sides = { left: expect.stringMatching(/^…x+A"$/), right: expect.stringMatching(/^…x+B"$/) };
    expect((await compare()).items).toMatchObject([
      { differences: ['params.text', 'output.text'].map((path) => ({ path, ...sides })) },
    ]);
  });

  it('tells only who may ask whether masked values differ, and shows them to nobody', async () => {
    await both(
      { do: [{ id: 'w', step: 'work', params: { password: '{{ inputs.token }}' } }] },
      { token: 'hunter' },
      { token: 'gatherer' },
    );
    const [told, untold] = [await compare(), await compare({ comparesMasked: false })];
    expect(told.summary.differences).toEqual([{ path: 'inputs.token', left: '"***"', right: '"***"' }]);
    expect(told).toMatchObject({ differing: 1, uncompared: [] });
    expect(untold).toMatchObject({ differing: 0, summary: { differences: [] } });
    expect(untold.uncompared).toEqual(['w: params.password', 'w: output.password', 'inputs.token']);
    expect(JSON.stringify([told, untold])).not.toMatch(/hunter|gatherer/);
  });

  it('finds the few executions that differ in long runs, page by page', async () => {
    const body = [
      { id: 'extra', step: 'work', if: 'loop.index == inputs.extra' },
      { id: 'note', set: { log: 'loop.index in inputs.odd' } },
    ];
    const flow = {
      max_total_node_executions: 99_999,
      state: { log: { reducer: 'append' } },
      do: [{ repeat: 2000, do: body }],
    };
    await both(flow, { extra: -1, odd: [1998] }, { extra: 3, odd: [] });
    const first = await compare({ limit: 1 });
    expect(first).toMatchObject({
      pairs: 2002,
      differing: 2,
      items: [{ node: 'extra', iteration_path: [3], left: null }],
    });
    expect(await compare({ cursor: first.next_cursor })).toMatchObject({
      items: [{ iteration_path: [1998], differences: [{ path: 'wrote.log', left: 'true', right: 'false' }] }],
      next_cursor: null,
    });
  });
});

it.each([
  [
    'budget_exceeded',
    {
      max_total_node_executions: 9,
      do: [{ repeat: 'inputs.n | default(99)', do: [{ step: 'work' }, { break_if: 'loop.index > 99' }] }],
    },
  ],
  ['expression_error', { do: [{ step: 'work' }], outputs: { n: '1 / (inputs | length)' } }],
])('finds the one failure of a run that stops for %s with no failed step', async (code, flow) => {
  const { reader } = process.runtime;
  await run('r', flow);
  const revision = (await search(reader, 'r', { failure: true }, 0))!;
  expect((await reader.events('r', revision - 1).next()).value).toMatchObject({ stop: { error: { code } } });
  expect(await search(reader, 'r', { failure: true }, revision)).toBeUndefined();
});
