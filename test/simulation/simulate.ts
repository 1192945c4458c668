import Database from 'better-sqlite3';
import { Kysely, SqliteDialect } from 'kysely';
import { StoreError } from '#libs/event-store';
import { Projection, type Tables } from '#libs/history';
import { Runtime } from '#libs/runtime';
import { LAYOUT } from '../../libs/history/src/projection/tables.js';
import { Callers } from './callers.js';
import { check, type Outcome } from './checkers.js';
import { Dice } from './dice.js';
import { scenarioOf } from './scenario.js';
import { PARTITIONS, Server } from './server.js';
import { Timeline } from './timeline.js';
import { World, type Sabotage } from './world.js';

/** Once the faults have stopped, everything must be over in this much simulated time. */
const RECOVERY_MS = 30 * 60_000;
const BEAT_MS = 100;

/** One database serves every seed, since making its tables takes longer than most seeds do. */
const projection = new Projection(
  new Kysely<Tables>({ dialect: new SqliteDialect({ database: new Database(':memory:') }) }),
);

/** Runs one seed, and gives its journal and each invariant that it broke. Only one may run at a time. */
export async function simulate(seed: number, sabotage?: Sabotage) {
  await projection.ready();
  for (const table of Object.keys(LAYOUT) as (keyof typeof LAYOUT)[])
    await projection.database.deleteFrom(table).execute();

  const dice = new Dice(seed);
  const world = new World(scenarioOf(dice), dice, new Timeline(), sabotage);
  const violations = await world.timeline.standIn(() => live(world));
  return { world, violations: [...violations, ...check(world, world.scenario, await outcomeOf(world))] };
}

export function describeFailure(seed: number, violations: string[]) {
  const lines = violations.slice(0, 5).map((violation) => `  ${violation}\n`);
  return `Seed ${seed} failed:\n${lines.join('')}Run it again: npm run simulate -- --from ${seed} --seeds 1 --trace`;
}

async function live(world: World) {
  const { scenario, timeline } = world;
  const violations: string[] = [];
  const onError = (error: Error) => {
    if (!(error instanceof StoreError && error.transient) && error.message !== 'The engine was closed.')
      violations.push(`no surprises: ${error.stack}`);
  };
  const callers = new Callers(world, onError);
  const boot = () => {
    for (const seat of scenario.seats.keys()) {
      if (world.servers[seat] || (world.faulty && world.dice.chance(0.7))) continue;
      new Server(world, seat, projection, onError).assign(seat, true);
      if (!scenario.seats.includes(true)) callers.resumeAll();
    }
  };
  const isOver = () => world.unfinished.size + callers.pending.size === 0;

  boot();
  const { ledger, active } = world.servers[0]!.runtime.admission;
  if (scenario.balance !== null) void ledger.append({ type: 'balance_set', balance: scenario.balance });
  if (scenario.activeLimit !== null) void active.record({ type: 'limit_set', limit: scenario.activeLimit });
  await timeline.runUntil(() => false, 5 * scenario.storeMs);

  world.faulty = true;
  for (let run = 0; run < scenario.runs; run++) callers.start(`r${run}`);
  for (let ms = 0; ms < scenario.faultsMs && !(await timeline.runUntil(isOver, BEAT_MS)); ms += BEAT_MS) {
    strike(world);
    boot();
  }

  world.faulty = false;
  for (let ms = 0; ms < RECOVERY_MS; ms += 10 * BEAT_MS) {
    boot();
    for (const [seat, server] of world.servers.entries())
      for (let partition = 0; partition < PARTITIONS; partition++) server!.assign(partition, partition === seat);
    if (await timeline.runUntil(isOver, 10 * BEAT_MS)) return violations;
  }
  const left = [...world.unfinished, ...[...callers.pending].map(({ what }) => `the call to ${what}`)];
  return [...violations, `every run ends: still waiting for ${left.join(', ')}`];
}

function strike(world: World) {
  const { dice, timeline } = world;
  const server = dice.pick(...world.servers);
  if (!server) return;
  if (world.strikes('crash')) server.kill();
  if (world.strikes('restart')) void server.stop();
  if (world.strikes('outage')) server.connection.downUntil = timeline.now + dice.below(4000);
  if (world.strikes('clockJump')) server.skew = dice.below(20_000) - 10_000;
  if (world.strikes('expulsion')) server.expel(dice.below(4000));
  // Nobody tells the other server, so a partition may have two owners or none.
  if (world.strikes('rebalance')) server.assign(dice.below(PARTITIONS), dice.chance(0.5));
}

/** What a fresh process reads from the store, with each run replayed. */
async function outcomeOf(world: World): Promise<Outcome> {
  const read = async function* (stream: string, after?: number) {
    yield* world.read(stream, after);
  };
  const { reader, admission } = new Runtime({ store: { read } } as never);
  const runs: Outcome['runs'] = new Map();
  for (const stream of world.streams.keys()) {
    const id = /^run-(.*)/.exec(stream)?.[1];
    if (id) runs.set(id, await reader.replay(id).catch((error) => error));
  }
  await admission.ledger.sync();
  return { runs, ledger: admission.ledger };
}
