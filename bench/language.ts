import { deepStrictEqual, ok } from 'node:assert';
import { compileFlow } from '#libs/flow';
import type { FlowDocument, NodeDocument, PipelineDocument } from '#libs/sdk';
import { addOne, eachFlow, range, ROOMY, START, timeItems, withEngine } from './flows.js';
import { atMost, figure, medians, timed, type Row } from './measure.js';

/** Groups of five nodes: a loop whose body is a branch and a step, and a step after it. */
function flowOfSize(size: number): FlowDocument {
  const groups = range(size / 5);
  const nodes = groups.flatMap((n): NodeDocument[] => [
    { id: `loop${n}`, type: 'loop', loop_mode: 'count', count: 2, collect: 'loop.index' },
    { id: `pick${n}`, type: 'branch', cases: [{ id: 'first', when: `loop.index < ${n}` }] },
    addOne(`work${n}`, `loop.index * ${n}`),
    { id: `end${n}`, type: 'loop_end', loop_ref: `loop${n}` },
    addOne(`after${n}`, `loop${n}.results | sum`),
  ]);
  const edges = groups.flatMap((n) => [
    `${n === 0 ? 'start' : `after${n - 1}`} -> loop${n}`,
    `loop${n}.iterate -> pick${n}`,
    `pick${n}.case:first -> work${n}`,
    `pick${n}.else -> end${n}`,
    `work${n} -> end${n}`,
    `loop${n}.done -> after${n}`,
  ]);
  return { ...ROOMY, nodes: [START, ...nodes], edges };
}

/** Each loop goes over the results of the one before, so that validation follows a value through the whole flow. */
function nestedOfSize(size: number): object {
  const entries = range(size / 2).map((n) => ({
    id: `loop${n}`,
    for_each: n === 0 ? [{ cents: 1 }] : `loop${n - 1}.results`,
    collect: 'loop.item',
    do: [{ step: 'echo', params: { cents: '{{ loop.item.cents }}' } }],
  }));
  return { do: entries };
}

/** 50 steps, of which 20 can go back over those before them, so that the loops overlap. */
const PIPELINE: PipelineDocument = {
  input: { type: 'text', value: '' },
  pipeline: range(50).map((n) => ({
    id: `s${n}`,
    service: 'echo',
    next: n >= 10 && n % 2 === 0 ? [{ when: { verdict: 'flag' }, goto: `s${n - 5}`, max_iterations: 3 }] : [],
  })),
  options: { max_steps: 1000 },
};

function timeValidation(flow: object): () => Promise<number> {
  const text = JSON.stringify(flow, null, 2);
  return () => timed(() => ok(compileFlow(text, { unknownHandlers: 'warning' }).ok));
}

function timeFork(branches: number): Promise<number> {
  const ids = range(branches).map((n) => `b${n}`);
  const flow: FlowDocument = {
    ...ROOMY,
    nodes: [
      START,
      { id: 'split', type: 'fork' },
      ...ids.map((id, n) => addOne(id, `${n}`)),
      { id: 'meet', type: 'join', fork_ref: 'split' },
    ],
    edges: ['start -> split', ...ids.flatMap((id) => [`split -> ${id}`, `${id} -> meet`])],
    outputs: { arrived: 'meet.arrived' },
  };
  return withEngine({}, (engine) =>
    timed(async () => deepStrictEqual((await engine.run(flow)).outputs, { arrived: branches })),
  );
}

function timeChildren(count: number): Promise<number> {
  const child: FlowDocument = {
    nodes: [START, addOne('work', 'inputs.n')],
    edges: ['start -> work'],
    outputs: { n: 'work' },
  };
  const body: NodeDocument = { id: 'work', type: 'subflow', flow: 'child', params: { n: '{{ loop.item }}' } };
  return timeItems(eachFlow(count, body, 'work.n'), count, { flows: { child } });
}

export async function* language(): AsyncGenerator<Row> {
  const validation = await medians(
    {
      small: timeValidation(flowOfSize(500)),
      large: timeValidation(flowOfSize(5000)),
      smallNested: timeValidation(nestedOfSize(500)),
      largeNested: timeValidation(nestedOfSize(5000)),
      pipeline: timeValidation(PIPELINE),
    },
    7,
  );
  yield { measurement: 'validating 500 nodes', figure: figure(validation.small, ' ms') };
  yield atMost('  5,000 nodes against that', validation.large / validation.small, 15);
  yield atMost('  a pipeline of 50 steps and 20 bounded edges against that', validation.pipeline / validation.small, 1);
  yield { measurement: 'validating 500 nested entries', figure: figure(validation.smallNested, ' ms') };
  yield atMost('  5,000 entries against that', validation.largeNested / validation.smallNested, 15);

  for (const [what, time] of [
    ['branch of a fork', timeFork],
    ['child run', timeChildren],
  ] as const) {
    const { few, many } = await medians({ few: () => time(100), many: () => time(1000) }, 5);
    yield { measurement: `one ${what} among 1,000`, figure: figure(many, ' µs') };
    yield atMost('  against one among 100', many / 10 / few, 1.5);
  }
}
