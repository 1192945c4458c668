import { deepStrictEqual } from 'node:assert';
import type { FlowDocument } from '#libs/sdk';
import { addOne, range, ROOMY, START, withEngine } from './flows.js';
import { atMost, figure, timed, type Row } from './measure.js';

const ITEMS = 50_000;
const FAILING = [7, 20_000, 49_999];

function timeRedo(width: number): Promise<{ first: number; redo: number; calls: number }> {
  const flow: FlowDocument = {
    ...ROOMY,
    nodes: [
      START,
      {
        id: 'each',
        type: 'foreach',
        items_expr: 'inputs.items',
        max_parallel_iterations: width,
        on_item_error: 'collect',
        collect: 'work',
      },
      addOne('work', 'loop.item'),
    ],
    edges: ['start -> each', 'each.loop -> work', 'work -> each', 'each.completed_with_errors -> END'],
    outputs: { done: 'each.results | length' },
  };
  let failing = FAILING;
  let calls = 0;
  const add_one = ({ n }: { n: number }): Promise<number> => {
    calls += 1;
    return failing.includes(n) ? Promise.reject(new Error('down')) : Promise.resolve(n + 1);
  };
  return withEngine({ handlers: { add_one } }, async (engine) => {
    const inputs = { items: range(ITEMS) };
    const first = await timed(async () => {
      deepStrictEqual((await engine.run(flow, { inputs, runId: 'first' })).outputs, { done: ITEMS - FAILING.length });
    });
    failing = [];
    calls = 0;
    const redo = await timed(async () => deepStrictEqual((await engine.retry('first')).outputs, { done: ITEMS }));
    return { first, redo, calls };
  });
}

export async function* redo(): AsyncGenerator<Row> {
  for (const width of [1, 20, 100]) {
    const { first, redo, calls } = await timeRedo(width);
    yield { measurement: `redoing 50,000 items with 3 failures, ${width} in flight`, figure: figure(redo, ' ms') };
    yield atMost('  handler calls', calls, FAILING.length, '');
    yield atMost('  against the first run', redo / first, 1);
  }
}
