import { deepStrictEqual } from 'node:assert';
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Engine, RunView } from '#libs/sdk';
import { CHILD, FEATURES, sizeShown, type Feature } from './features.js';
import { withEngine } from './flows.js';
import { growthRow } from './growth.js';
import { GrpcClient } from './grpc-client.js';
import handlers from './handlers.js';
import { inFolder, timed, type Row } from './measure.js';
import { COMMAND, HANDLERS, withServer, type Served } from './served.js';

type Seen = Pick<RunView, 'status' | 'outputs' | 'usage'>;

/** Gives the time of one use of a feature at a size. */
type Way = (feature: Feature, n: number) => Promise<number>;

/** Times some work, and checks the run that it gives. */
function checked({ status = 'completed' }: Feature, n: number, work: () => Promise<Seen> | Seen): Promise<number> {
  return timed(async () => {
    const run = await work();
    deepStrictEqual([run.status, status === 'completed' ? sizeShown(run) : n], [status, n]);
  });
}

/** `after` is timed in place of the run. */
function library(after?: (engine: Engine) => Promise<Seen>): Way {
  return (feature, n) =>
    withEngine({ handlers, flows: { child: CHILD } }, async (engine) => {
      const run = await checked(feature, n, () => engine.run(feature.flow(n), { runId: 'r' }));
      return after ? checked(feature, n, () => after(engine)) : run;
    });
}

const command: Way = (feature, n) =>
  inFolder((cwd) => {
    writeFileSync(join(cwd, 'child.json'), JSON.stringify(CHILD));
    writeFileSync(join(cwd, 'flow.json'), JSON.stringify(feature.flow(n)));
    const args = [COMMAND, 'run', 'flow.json', '--handlers', HANDLERS, '--json'];
    return checked(
      feature,
      n,
      () => JSON.parse(spawnSync(process.execPath, args, { cwd, maxBuffer: Infinity }).stdout.toString()) as Seen,
    );
  });

/** `run` starts the flow named `flow` and gives the run once it has ended or waits. */
function served(server: Pick<Served, 'client'>, run: (feature: Feature) => Promise<Seen>): Way {
  return async (feature, n) => {
    await server.client.flows.commit('child', CHILD);
    await server.client.flows.commit('flow', feature.flow(n));
    return checked(feature, n, () => run(feature));
  };
}

/** `wait` returns early only for a run that ends, so one that is to wait is asked after instead. */
export async function atRest(
  { client }: Pick<Served, 'client'>,
  { status }: Pick<Feature, 'status'>,
  id: string,
): Promise<RunView> {
  for (;;) {
    const run = await client.runs.get(id, { wait: status === 'waiting' ? 0.02 : 280 });
    if (run.status !== 'running') return run;
  }
}

export function rest(server: Pick<Served, 'client'>): Way {
  return served(server, async (feature) => atRest(server, feature, (await server.client.runs.start('flow')).id));
}

function grpc(server: Served): Way {
  return served(server, async (feature) => {
    const client = new GrpcClient(server);
    const { id } = await client.start('flow');
    for await (const { event, end } of client.follow(id))
      if (end || (feature.status === 'waiting' && event?.type === 'run_waiting')) break;
    client.close();
    return server.client.runs.get(id);
  });
}

function liveFeed(server: Served): Way {
  return served(server, async (feature) => {
    const { id } = await server.client.runs.start('flow');
    for await (const { event, data } of server.client.runs.live(id)) {
      if (feature.status === 'waiting' && event === 'event' && data.type === 'run_waiting') break;
    }
    return server.client.runs.get(id);
  });
}

/** How many times as long each feature takes at ten times the size. */
export async function* growth(name: string, way: Way, features = FEATURES): AsyncGenerator<Row> {
  for (const feature of features) {
    yield await growthRow(`${name}: ${feature.name}`, feature.size, (n) => way(feature, n));
  }
}

export async function all(rows: AsyncIterable<Row>): Promise<Row[]> {
  const gathered: Row[] = [];
  for await (const row of rows) gathered.push(row);
  return gathered;
}

export async function* width(): AsyncGenerator<Row> {
  yield* growth('library', library());
  yield* growth(
    'replay',
    library((engine) => engine.replay('r')),
  );
  yield* growth(
    'retry',
    library((engine) => engine.retry('r')),
    FEATURES.filter(({ status }) => status !== 'waiting'),
  );
  yield* growth('command', command);
  for (const [name, way] of Object.entries({ REST: rest, gRPC: grpc, 'live feed': liveFeed })) {
    yield* await withServer((server) => all(growth(name, way(server))));
  }
}
