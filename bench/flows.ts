import { deepStrictEqual } from 'node:assert';
import {
  createEngine,
  type Engine,
  type EngineOptions,
  type FlowDocument,
  type FlowSource,
  type NodeDocument,
} from '#libs/sdk';
import { inFolder, timed } from './measure.js';

export const START: NodeDocument = { id: 'start', type: 'start' };
export const ROOMY = { max_total_node_executions: 10_000_000, max_parallelism: 100 };

export const addOne = (id: string, from: string): NodeDocument => ({
  id,
  type: 'step',
  handler: 'add_one',
  params: { n: `{{ ${from} }}` },
});

export const range = (count: number): number[] => Array.from({ length: count }, (_, index) => index);

export function chainFlow(steps: number, first = 'inputs.n'): FlowDocument {
  const ids = range(steps).map((n) => `s${n}`);
  return {
    nodes: [START, ...ids.map((id, n) => addOne(id, ids[n - 1] ?? first))],
    edges: ids.map((id, n) => `${ids[n - 1] ?? 'start'} -> ${id}`),
    outputs: { n: ids.at(-1)! },
  };
}

export function startedBy(flow: FlowDocument, trigger: object): FlowDocument {
  return { ...flow, nodes: [{ ...START, ...trigger }, ...flow.nodes.slice(1)] };
}

/** One `body` node for each of `inputs.items`, whose outputs are summed. */
export function eachFlow(width: number, body = addOne('work', 'loop.item'), collect = 'work'): FlowDocument {
  return {
    ...ROOMY,
    nodes: [
      START,
      {
        id: 'each',
        type: 'loop',
        loop_mode: 'for_each',
        items_expr: 'inputs.items',
        max_parallel_iterations: width,
        collect,
      },
      body,
      { id: 'each_end', type: 'loop_end', loop_ref: 'each' },
    ],
    edges: ['start -> each', 'each.iterate -> work', 'work -> each_end'],
    outputs: { sum: 'each.results | sum' },
  };
}

export function withEngine<Result>(
  options: EngineOptions,
  work: (engine: Engine, data: string) => Promise<Result>,
): Promise<Result> {
  return inFolder(async (data) => {
    const handlers = { add_one: ({ n }: { n: number }) => Promise.resolve(n + 1) };
    const engine = createEngine({ data, handlers, ...options });
    try {
      // Making the folder and its database is no part of a run.
      await engine.vars.set('ready', true);
      return await work(engine, data);
    } finally {
      await engine.close();
    }
  });
}

/** Times a run in a fresh folder over so many items, and checks that each had one added. */
export function timeItems(flow: FlowSource, count: number, options: EngineOptions = {}): Promise<number> {
  const inputs = { items: range(count) };
  return withEngine(options, (engine) =>
    timed(async () => {
      const { outputs, error } = await engine.run(flow, { inputs });
      deepStrictEqual(outputs ?? error, { sum: (count * (count + 1)) / 2 });
    }),
  );
}
