import { strictEqual } from 'node:assert';
import type { FlowDocument } from '#libs/sdk';
import { chainFlow, range, withEngine } from './flows.js';
import { atMost, figure, medians, timed, type Row } from './measure.js';

const STEPS = 10;
const UNREACHED = { key: 'partner-{{ inputs.partner }}', concurrency: 1000, rate: 1_000_000 };

function limited(flow: FlowDocument): FlowDocument {
  return { ...flow, nodes: flow.nodes.map((node) => (node.type === 'step' ? { ...node, limit: UNREACHED } : node)) };
}

/** Times so many runs of the chain, `width` at a time. */
function timeRuns(flow: FlowDocument, runs: number, width: number): Promise<number> {
  return withEngine({}, (engine) => {
    const numbers = range(runs).values();
    const runEach = async (): Promise<void> => {
      for (const n of numbers)
        strictEqual((await engine.run(flow, { inputs: { n, partner: 1 } })).outputs?.n, n + STEPS);
    };
    return timed(() => Promise.all(range(width).map(runEach)));
  });
}

export async function* limits(): AsyncGenerator<Row> {
  const [plain, withLimit] = [chainFlow(STEPS), limited(chainFlow(STEPS))];
  for (const [runs, width] of [
    [2000, 50],
    [200, 1],
  ] as const) {
    const ms = await medians(
      { plain: () => timeRuns(plain, runs, width), limited: () => timeRuns(withLimit, runs, width) },
      5,
    );
    const rate = figure((runs * STEPS * 1000) / ms.plain, '/s');
    yield { measurement: `Steps of a ${STEPS}-step chain, ${width} at a time`, figure: rate };
    yield atMost('  the share of that rate which an unreached limit costs', 100 * (1 - ms.plain / ms.limited), 20, '%');
  }
}
