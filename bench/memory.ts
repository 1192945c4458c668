import { strictEqual } from 'node:assert';
import type { FlowDocument } from '#libs/sdk';
import { range, START } from './flows.js';
import { atLeast, figure, inFolder, timed, type Row } from './measure.js';
import { countRuns, forEach, Served } from './served.js';

const RUNS = 2000;
const SMALL_HEAP = { NODE_OPTIONS: '--max-old-space-size=256' };
/** Each handler, given this `n`, returns about 1 MB of JSON. */
const RESULTS = { orders: 15_000, text: 1_000_000 };

function holding(handler: string, n: number): FlowDocument {
  return {
    nodes: [
      START,
      { id: 'load', type: 'step', handler, params: { n } },
      { id: 'ask', type: 'approval', prompt: 'Go?' },
    ],
    edges: ['start -> load -> ask'],
    outputs: { n: 'load | length' },
  };
}

/** The runs are started, the server is killed, and after its restart every run is approved. */
async function waitingWith(handler: string, n: number, data: string): Promise<Row[]> {
  const first = await Served.start(data, [], SMALL_HEAP);
  const ids = range(RUNS).map((index) => `run-${index}`);
  await first.client.flows.commit('holds', holding(handler, n));
  const startMs = await timed(() => forEach(ids, (id) => first.post('/v1/flows/holds/runs', { id })));
  const { peakMib } = first;
  await first.stop('SIGKILL');

  const second = await Served.start(data, [], SMALL_HEAP);
  try {
    while ((await countRuns(second, 'waiting')) < RUNS);
    const finishMs = await timed(() =>
      forEach(ids, async (id) => {
        const { outputs } = await second.client.runs.answer(id, { key: 'ask', decision: 'approved' });
        strictEqual(outputs?.n, n);
      }),
    );
    return [
      atLeast(
        `Runs with 1 MB of ${handler}, finished in a heap of 256 MiB`,
        await countRuns(second, 'completed'),
        RUNS,
        '',
      ),
      { measurement: '  starting them', figure: figure(startMs / 1000, ' s') },
      { measurement: '  approving them', figure: figure(finishMs / 1000, ' s') },
      { measurement: '  peak resident memory', figure: figure(Math.max(peakMib, second.peakMib), ' MiB') },
    ];
  } finally {
    await second.stop();
  }
}

export async function* memory(): AsyncGenerator<Row> {
  for (const [handler, n] of Object.entries(RESULTS)) yield* await inFolder((data) => waitingWith(handler, n, data));
}
