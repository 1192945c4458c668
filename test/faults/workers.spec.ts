import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { API_KEY, chain, spawnServer, temporaryFolder, until } from '../../apps/server/test/support.js';
import { Dice } from '../simulation/dice.js';

const KILLS = Number(process.env.EDDY_TEST_KILLS ?? 0);
const COMMAND = join(__dirname, '../../dist/apps/cli/src/main.js');
const HANDLERS = join(__dirname, 'fixtures/worker-handlers.mjs');
/** A worker is lost after 15 of these periods. */
const env = { EDDY_WORKER_HEARTBEAT_MS: '150', EDDY_GRPC_PORT: 'off' };

interface Call {
  step: string;
  idempotencyKey: string;
  token: string;
  pid: number;
  at: number;
}

const children: ChildProcess[] = [];
afterEach(() => children.splice(0).forEach((child) => child.kill('SIGKILL')));

/** A server that keeps its port and its data over restarts, and the calls of its workers. */
async function site() {
  let server = await spawnServer({ env });
  const { url, data, client } = server;
  const file = join(temporaryFolder(), 'calls.jsonl');
  writeFileSync(file, '');
  return {
    client,
    async restart() {
      await server.stop('SIGKILL');
      server = await spawnServer({ env, data, args: ['--port', new URL(url).port] });
    },
    addWorker() {
      const argv = [COMMAND, 'worker', '--server', url, '--handlers', HANDLERS];
      const child = spawn(process.execPath, argv, { env: { EDDY_API_KEY: API_KEY, CALLS: file } });
      children.push(child);
      child.stderr.resume();
      return { child, connected: once(child.stdout, 'data'), exited: once(child, 'exit') };
    },
    calls: () =>
      readFileSync(file, 'utf8')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line) as Call),
    async start(handler: string, ms = 0) {
      const step = { handler, params: { ms }, on_interrupt: 'fail' };
      await client.flows.commit(handler, chain({ a: step }, { outputs: { token: 'steps.a.output' } }));
      return (await client.runs.start(handler, {})).id;
    },
    end: (id: string) => client.runs.get(id, { wait: 120 }),
  };
}

// These start hundreds of processes, so only `npm run test:faults` runs them.
(KILLS > 0 ? describe : describe.skip)('workers in processes of their own', () => {
  it('keep a step through a kill of the server while its handler holds the thread', async () => {
    const { addWorker, start, calls, restart, end } = await site();
    await addWorker().connected;
    const id = await start('busy', 5000);
    await until(() => calls().length > 0);
    await restart();
    expect([(await end(id)).outputs, calls().length]).toEqual([{ token: calls()[0]!.token }, 1]);
  });

  it('outlive a stray rejection, and finish their steps on SIGTERM', async () => {
    const { addWorker, start, calls, end } = await site();
    const { child, connected, exited } = addWorker();
    await connected;
    await end(await start('stray'));
    const id = await start('work', 500);
    await until(() => calls().length > 0);
    child.kill('SIGTERM');
    expect([await exited, (await end(id)).status]).toEqual([[0, null], 'completed']);
  });

  it(`lose nothing over ${KILLS} kills of servers and workers, and repeat only a killed worker's steps`, async () => {
    const dice = new Dice(1);
    const { client, addWorker, restart, calls, end } = await site();
    // This worker is never killed, so none of its steps may ever run again.
    await addWorker().connected;
    const flow = {
      nodes: [
        { id: 'start', type: 'start' },
        {
          id: 'each',
          type: 'foreach',
          items_expr: 'inputs.times',
          max_parallel_iterations: 4,
          collect: 'steps.work.output',
        },
        { id: 'work', type: 'step', handler: 'work', params: { ms: '{{ loop.item }}' } },
      ],
      edges: ['start -> each', 'each.loop -> work', 'work -> each', 'each.done -> END'],
      outputs: { tokens: 'each.results' },
    };
    await client.flows.commit('each', flow);

    const ITEMS = 8;
    const ids: string[] = [];
    const killedAt = new Map<number, number>();
    let [kills, serverKills] = [0, 0];
    const startRuns = async () => {
      for (let n = 0; kills < KILLS; n++, await sleep(40)) {
        const inputs = { times: Array.from({ length: ITEMS }, () => dice.below(100)) };
        const start = () =>
          client.runs.start('each', { inputs }, { idempotencyKey: `run-${n}` }).catch(() => undefined);
        ids.push((await until(start)).id);
      }
    };
    const killWorkers = async () => {
      while (kills < KILLS) {
        const { child, connected, exited } = addWorker();
        // Some die as they start. The rest must get work first, however slowly a busy machine starts them.
        if (dice.below(5) > 0) await connected;
        await sleep(dice.below(300));
        child.kill('SIGKILL');
        killedAt.set(child.pid!, Date.now());
        kills += 1;
        await exited;
      }
    };
    const killServers = async () => {
      // Most servers die young, and some live long enough to miss the dead workers.
      for (; kills < KILLS; kills++, serverKills++) {
        await sleep(dice.below(5) === 0 ? 2800 : dice.below(600));
        await restart();
      }
    };
    await Promise.all([startRuns(), killServers(), killWorkers(), killWorkers(), killWorkers()]);

    const runs = [];
    for (const id of ids) runs.push(await end(id));
    expect(runs.filter(({ status }) => status !== 'completed')).toEqual([]);
    const byStep = new Map<string, Call[]>();
    for (const call of calls()) byStep.set(call.step, [...(byStep.get(call.step) ?? []), call]);
    const stored = runs.flatMap(({ outputs }) => outputs!.tokens as string[]);
    expect(stored).toHaveLength(ids.length * ITEMS);
    expect(stored.sort()).toEqual(Array.from(byStep.values(), (all) => all.at(-1)!.token).sort());

    const repeats = [...byStep.values()].flatMap((all) => all.slice(1).map((again, n) => ({ again, before: all[n]! })));
    const isExplained = ({ again, before }: (typeof repeats)[0]) =>
      (killedAt.get(before.pid) ?? Infinity) <= again.at && again.idempotencyKey === before.idempotencyKey;
    expect(repeats.filter((repeat) => !isExplained(repeat))).toEqual([]);
    expect([repeats.length > 0, serverKills > 0]).toEqual([true, true]);
    for (const id of ids.filter((_, n) => n % 10 === 0)) await client.runs.replay(id);
  }, 900_000);
});
