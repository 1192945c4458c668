import { deepStrictEqual, strictEqual } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FlowDocument, NodeDocument } from '#libs/sdk';
import { chainFlow, eachFlow, range, START } from './flows.js';
import { atLeast, atMost, figure, inFolder, timed, type Row } from './measure.js';
import { countRuns, serving, times, underLoad, withServer, type Served } from './served.js';

const WAITING_RUNS = 100_000;
const TIMERS = 10_000;

const only = (node: NodeDocument): FlowDocument => ({ nodes: [START, node], edges: [`start -> ${node.id}`] });

/** From the spawn until the first run has ended, and the memory a moment later. */
async function restart(data: string): Promise<{ ms: number; mib: number }> {
  const began = performance.now();
  return serving(data, async (server) => {
    deepStrictEqual((await server.start('chain', { n: 0 }, 60)).outputs, { n: 3 });
    const ms = performance.now() - began;
    await sleep(2000);
    return { ms, mib: server.mib };
  });
}

async function waitingRuns(data: string): Promise<Row[]> {
  await serving(data, async ({ client }) => {
    await client.flows.commit('chain', chainFlow(3));
    await client.flows.commit('ask', only({ id: 'ask', type: 'approval', prompt: 'Go?', timeout_seconds: 86_400 }));
  });
  const empty = await restart(data);
  const added = await serving(data, async (server) => {
    // Load alone makes the heap grow, so the mark is taken after as much of it in runs that end.
    await underLoad(times(WAITING_RUNS / 4), () => server.start('chain', { n: 0 }, 60));
    const before = server.mib;
    await underLoad(times(WAITING_RUNS), () => server.start('ask', {}));
    await server.client.approvals();
    return server.mib - before;
  });
  const full = await restart(data);
  return [
    atMost('100,000 waiting runs: memory added as they start', added, 100, ' MiB'),
    atMost('  after a restart', full.mib - empty.mib, 100, ' MiB'),
    atMost('  time to start, against none', full.ms / empty.ms, 2),
  ];
}

async function timers(server: Served): Promise<Row[]> {
  await server.client.flows.commit('nap', only({ id: 'nap', type: 'wait', duration: '{{ inputs.seconds }}' }));
  const due = Date.now() + 20_000;
  await underLoad(times(TIMERS), () => server.start('nap', { seconds: (due - Date.now()) / 1000 }));
  strictEqual(await countRuns(server, 'completed'), 0);
  await sleep(due - Date.now());
  const running = async (): Promise<number> =>
    (await server.client.runs.list({ status: 'running', limit: 1 })).items.length;
  while ((await running()) > 0 && Date.now() < due + 60_000) await sleep(100);
  const late = Date.now() - due;
  return [
    atLeast('10,000 timers that fall due together: runs completed', await countRuns(server, 'completed'), TIMERS, ''),
    { measurement: '  the last of them after', figure: figure(late, ' ms') },
  ];
}

async function p99(server: Served, more: () => boolean): Promise<number> {
  const durations: number[] = [];
  while (more())
    durations.push(
      await timed(async () => deepStrictEqual((await server.start('chain', { n: 0 }, 60)).outputs, { n: 3 })),
    );
  return durations.sort((a, b) => a - b)[Math.ceil(durations.length * 0.99) - 1]!;
}

async function fairness(server: Served): Promise<Row[]> {
  await server.client.flows.commit('chain', chainFlow(3));
  await server.client.flows.commit('each', eachFlow(100));
  await p99(server, times(3000));
  const idle = await p99(server, times(5000));
  const { id } = await server.start('each', { items: range(1_000_000) });
  let going = true;
  const long = server.client.runs.get(id, { wait: 280 }).finally(() => (going = false));
  const busy = await p99(server, () => going);
  deepStrictEqual((await long).outputs, { sum: 500_000_500_000 });
  return [
    { measurement: 'p99 of a 3-step run on an idle server', figure: figure(idle, ' ms') },
    atMost('  beside a run of 1,000,000 items', busy / idle, 10),
  ];
}

export async function* service(): AsyncGenerator<Row> {
  yield* await withServer(fairness);
  yield* await withServer(timers);
  yield* await inFolder(waitingRuns);
}
