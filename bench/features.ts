import type { FlowDocument, JsonObject, NodeDocument, PipelineDocument } from '#libs/sdk';
import { addOne, chainFlow, range, ROOMY, START } from './flows.js';

/** A use of the language at a size `n`. Its run must have the output `n`, or else the status given. */
export interface Feature {
  name: string;
  /** The smaller of the two sizes. */
  size: number;
  flow(n: number): FlowDocument | PipelineDocument;
  status?: 'completed' | 'failed' | 'waiting';
}

export const CHILD: FlowDocument = {
  nodes: [START, addOne('work', 'inputs.n')],
  edges: ['start -> work'],
  outputs: { n: 'work' },
};

/** A foreach over `range(n)` whose body is these nodes in a row. */
export function over(
  n: number,
  head: object,
  body: NodeDocument[],
  rest: Partial<FlowDocument> = {},
  outcome = 'success',
): FlowDocument {
  const path = body.map(({ id }, index) => `${id}.${outcome} -> ${body[index + 1]?.id ?? 'each'}`);
  return {
    ...ROOMY,
    outputs: { n: 'each.iterations' },
    ...rest,
    nodes: [
      START,
      { id: 'each', type: 'foreach', items_expr: `range(${n}) | list`, ...head },
      ...body,
      ...(rest.nodes ?? []),
    ],
    edges: ['start -> each', `each.loop -> ${body[0]!.id}`, ...path, ...(rest.edges ?? [])],
  };
}

function growing(reducer: 'append' | 'union' | 'merge', expr: string, read: string): (n: number) => FlowDocument {
  const assignments = [
    { name: 'all', expr },
    { name: 'seen', expr: read },
  ];
  return (n) =>
    over(n, {}, [{ id: 'put', type: 'set_vars', assignments }], {
      state: { all: { reducer } },
      outputs: { n: 'run.vars.all | length' },
    });
}

const WORK = addOne('work', 'loop.item');

export function narrow(n: number): FlowDocument {
  return over(n, { max_parallel_iterations: 20 }, [WORK]);
}

/** All `n` iterations of one node at once. */
export function wide(n: number, node: NodeDocument, outcome?: string): FlowDocument {
  return over(n, { max_parallel_iterations: n }, [node], {}, outcome);
}

export const FEATURES: Feature[] = [
  {
    name: 'nested parallel loops',
    size: 300,
    flow: (n) => ({
      ...ROOMY,
      nodes: [
        START,
        {
          id: 'outer',
          type: 'foreach',
          items_expr: `range(${n}) | list`,
          max_parallel_iterations: n,
          collect: 'inner.results | sum',
        },
        { id: 'inner', type: 'foreach', items: range(7), max_parallel_iterations: 3, collect: 'work' },
        WORK,
      ],
      edges: ['start -> outer', 'outer.loop -> inner', 'inner.loop -> work', 'work -> inner', 'inner.done -> outer'],
      outputs: { n: 'outer.results | length' },
    }),
  },
  { name: 'a loop as wide as it is long', size: 3000, flow: (n) => wide(n, WORK) },
  { name: 'a growing list', size: 5000, flow: growing('append', 'loop.item', 'run.vars.all | length') },
  { name: 'a growing set', size: 5000, flow: growing('union', '[loop.item, 0]', 'run.vars.all[-1]') },
  { name: 'a growing mapping', size: 5000, flow: growing('merge', "{'k' ~ loop.item: 1}", 'run.vars.all | length') },
  {
    name: 'a loop that collects records of 4 KB',
    size: 500,
    flow: (n) =>
      over(n, { max_parallel_iterations: 20, collect: 'work' }, [
        { id: 'work', type: 'step', handler: 'order', params: { n: '{{ loop.item }}' } },
      ]),
  },
  {
    name: 'a large value through five steps',
    size: 10_000,
    flow: (n) => ({
      nodes: [
        START,
        { id: 's0', type: 'step', handler: 'rows', params: { n } },
        ...range(4).map((at): NodeDocument => ({
          id: `s${at + 1}`,
          type: 'step',
          handler: 'echo',
          params: { rows: `{{ s${at}${at ? '.rows' : ''} }}` },
        })),
      ],
      edges: ['start -> s0', ...range(4).map((at) => `s${at} -> s${at + 1}`)],
      outputs: { n: 's4.rows | length' },
    }),
  },
  {
    name: 'a fork',
    size: 300,
    flow: (n) => ({
      ...ROOMY,
      nodes: [
        START,
        { id: 'split', type: 'fork' },
        ...range(n).map((at) => addOne(`b${at}`, `${at}`)),
        { id: 'meet', type: 'join', fork_ref: 'split' },
      ],
      edges: ['start -> split', ...range(n).flatMap((at) => [`split -> b${at}`, `b${at} -> meet`])],
      outputs: { n: 'meet.arrived' },
    }),
  },
  {
    name: 'a chain with one error handler',
    size: 300,
    flow: (n) => {
      const { nodes, edges, outputs } = chainFlow(n, '0');
      const failures = range(n).map((at) => `s${at}.failure -> fix`);
      return { ...ROOMY, nodes: [...nodes, addOne('fix', '0')], edges: [...edges!, ...failures], outputs };
    },
  },
  {
    name: 'child runs',
    size: 300,
    flow: (n) => wide(n, { id: 'sub', type: 'subflow', flow: 'child', params: { n: '{{ loop.item }}' } }),
  },
  {
    name: 'a pipeline',
    size: 90,
    flow: (n) => ({
      input: { type: 'text', value: 'text' },
      pipeline: [
        { id: 'check', service: 'flag', next: [{ when: { verdict: 'flag' }, goto: 'check', max_iterations: n - 1 }] },
      ],
      options: { max_steps: 1000 },
    }),
  },
  {
    name: 'compensation',
    size: 300,
    status: 'failed',
    flow: (n) =>
      over(
        n,
        { max_parallel_iterations: 20 },
        [{ ...WORK, compensate: { handler: 'add_one', params: { n: '{{ work }}' } } } as NodeDocument],
        {
          nodes: [{ id: 'stop', type: 'end', fail: 'undo it all' }],
          edges: ['each.done -> stop'],
        },
      ),
  },
  {
    name: 'timers',
    size: 3000,
    flow: (n) => wide(n, { id: 'nap', type: 'wait', duration: 0.001 }),
  },
  {
    name: 'approvals',
    size: 1000,
    status: 'waiting',
    flow: (n) => wide(n, { id: 'ask', type: 'approval', prompt: 'Item {{ loop.item }}?' }, 'approved'),
  },
  {
    name: 'waits for events',
    size: 300,
    status: 'waiting',
    flow: (n) =>
      wide(
        n,
        { id: 'paid', type: 'wait_event', event: 'paid', correlation: '{{ run.id }} {{ loop.item }}' },
        'received',
      ),
  },
];

/** The `n` that a run of a feature shows. */
export function sizeShown(run: { outputs: JsonObject | null; usage: { node_executions: number } }): unknown {
  return run.outputs?.payload ? run.usage.node_executions : run.outputs?.n;
}
