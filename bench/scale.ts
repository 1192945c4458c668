import { deepStrictEqual } from 'node:assert';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { createEngine, type FlowDocument } from '#libs/sdk';
import { crashWith, inProcess, peakMib } from './child.js';
import { addOne, chainFlow, eachFlow, range, ROOMY, START, withEngine } from './flows.js';
import { orderOf } from './handlers.js';
import { atMost, figure, inFolder, timed, type Row } from './measure.js';

const MILLION = 1_000_000;
const MIB = 1024 * 1024;

/** With `dieAt`, the process is killed when that item is called. */
export async function longRun(data: string, count: number, dieAt: number | null): Promise<{ ms: number; mib: number }> {
  const inputs = { items: range(count) };
  const began = performance.now();
  const figures = (): { ms: number; mib: number } => ({ ms: performance.now() - began, mib: peakMib() });
  const add_one = ({ n }: { n: number }): Promise<number> =>
    n === dieAt ? crashWith(figures()) : Promise.resolve(n + 1);
  const { outputs } = await createEngine({ data, handlers: { add_one } }).run(eachFlow(100), { inputs, runId: 'long' });
  deepStrictEqual(outputs, { sum: (count * (count + 1)) / 2 });
  return figures();
}

/** How long after the start of the process the first handler is called again. */
export async function resumeLongRun(data: string, count: number): Promise<{ ms: number }> {
  let ms: number | undefined;
  const add_one = ({ n }: { n: number }): Promise<number> => ((ms ??= performance.now()), Promise.resolve(n + 1));
  const { outputs } = await createEngine({ data, handlers: { add_one } }).resume('long');
  deepStrictEqual(outputs, { sum: (count * (count + 1)) / 2 });
  return { ms: ms! };
}

/** Each step returns an order of 1 KB, and the loop collects them all. */
export async function collectRecords(data: string, count: number): Promise<{ ms: number; mib: number }> {
  const flow = { ...eachFlow(100), outputs: { count: 'each.results | length' } };
  const engine = createEngine({ data, handlers: { add_one: ({ n }: { n: number }) => orderOf(n, 12) } });
  const ms = await timed(async () =>
    deepStrictEqual((await engine.run(flow, { inputs: { items: range(count) } })).outputs, { count }),
  );
  return { ms, mib: peakMib() };
}

function bytesIn(folder: string): number {
  return readdirSync(folder, { withFileTypes: true }).reduce(
    (sum, file) => sum + (file.isFile() ? statSync(join(folder, file.name)).size : 0),
    0,
  );
}

/** The size of the data folder after some work, read models included. */
function bytesAfter(handlers: object, flow: FlowDocument, inputs: object[]): Promise<number> {
  return withEngine({ handlers: { add_one: ({ n }: { n: number }) => n + 1, ...handlers } }, async (engine, data) => {
    const runs = await Promise.all(inputs.map((given) => engine.run(flow, { inputs: given })));
    deepStrictEqual(new Set(runs.map(({ status }) => status)), new Set(['completed']));
    await engine.runs({ limit: 1 });
    await engine.close();
    return bytesIn(data);
  });
}

const SHARING: FlowDocument = {
  ...ROOMY,
  nodes: [
    START,
    { id: 'big', type: 'step', handler: 'big' },
    { id: 'each', type: 'foreach', items_expr: 'range(10000) | list', max_parallel_iterations: 100 },
    {
      ...addOne('work', 'loop.item'),
      params: { n: '{{ loop.item }}', document: '{{ big }}' },
    } as FlowDocument['nodes'][number],
  ],
  edges: ['start -> big', 'big -> each', 'each.loop -> work', 'work -> each'],
};

export async function* scale(): AsyncGenerator<Row> {
  const run = (count: number): Promise<{ ms: number; mib: number }> =>
    inFolder((data) => inProcess(__filename, longRun, data, count, null));
  const [tenth, whole] = [await run(MILLION / 10), await run(MILLION)];
  yield { measurement: 'one run of 1,000,000 items, 100 in flight', figure: figure(whole.ms / 1000, ' s') };
  yield atMost('  peak memory', whole.mib, 1024, ' MiB');
  yield atMost('  time per item against 100,000', whole.ms / 10 / tenth.ms, 1.3);
  const [killed, resumed] = await inFolder(async (data) => [
    await inProcess(__filename, longRun, data, MILLION, 0.9 * MILLION),
    await inProcess(__filename, resumeLongRun, data, MILLION),
  ]);
  yield atMost(
    '  killed at 90%: running again after, of the time it had taken',
    (100 * resumed.ms) / killed.ms,
    10,
    '%',
  );

  const records = await inFolder((data) => inProcess(__filename, collectRecords, data, 100_000));
  yield { measurement: 'one run that collects 100,000 records of 1 KB', figure: figure(records.ms / 1000, ' s') };
  yield atMost('  peak memory', records.mib, 1024, ' MiB');

  const chains = range(2000).map((n) => ({ n }));
  yield atMost(
    'on disk for a step of a 10-step run',
    (await bytesAfter({}, chainFlow(10), chains)) / 20_000,
    600,
    ' bytes',
  );
  yield atMost(
    'on disk for an iteration with one step',
    (await bytesAfter({}, eachFlow(100), [{ items: range(100_000) }])) / 100_000,
    600,
    ' bytes',
  );
  let bytes = 0;
  const ms = await timed(
    async () => (bytes = await bytesAfter({ big: () => ({ text: 'x'.repeat(5 * MIB) }) }, SHARING, [{}])),
  );
  yield atMost('on disk for a 5 MiB output that 10,000 iterations use', bytes / MIB, 15, ' MiB');
  yield { measurement: '  that run', figure: figure(ms, ' ms') };
}
