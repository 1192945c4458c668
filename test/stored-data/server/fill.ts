import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { STORED_KEY } from '../runs.js';
import { ACCOUNT, Caller, HOOK_SECRET, until } from './caller.js';
import { CURRENT_FORMAT } from './files.js';
import { see, type Told } from './record.js';
import { LARGE, lastRunOf, storiesIn, TOKENS, type Story } from './stories.js';
import { SERVER_FIXTURES, type World } from './world.js';

/** Subflows come before their parents. */
const FLOWS = 'parcel basket booking order split trip delivery long large payment signed nap turns note'.split(' ');
const TICK_MS = 2000;

const sourceOf = (flow: string) => readFileSync(join(SERVER_FIXTURES, 'flows', `${flow}.yaml`), 'utf8');

/** Gives a new server the state that a fixture holds. `eddy` runs a command on the server's store. */
export async function fill(url: string, world: World, eddy: (...args: string[]) => Promise<unknown>): Promise<Told> {
  const first = new Caller(url, STORED_KEY);
  const { key } = await first.client.organisations.create('acme', { balance: 60, max_active_runs: 2 });
  await first.client.organisations.update('acme', { add_credits: 40 });
  const callers = { default: first, acme: new Caller(url, key) };
  await furnishFirst(first);
  const keys = { acme: key, ...(await furnishAcme(callers.acme)) };

  for (const story of storiesIn(CURRENT_FORMAT)) await play(story, callers[story.organisation ?? 'default'], world);
  await first.client.vars.set('region', 'us');
  await emitEvents(first);
  const keyed = await startKeyedRuns(first, eddy);
  const ticks = await runSchedule(first, world);
  const seen = { default: await see(first.client), acme: await see(callers.acme.client) };
  return { keys, keyed, ticks, calls: world.calls, seen };
}

async function furnishFirst({ client }: Caller) {
  for (const name of ['TOKEN', 'DELETED']) await client.secrets.set(name, 'a value that is gone');
  await client.secrets.set('TOKEN', TOKENS.default);
  await client.secrets.set('HOOK', HOOK_SECRET);
  await client.secrets.delete('DELETED');
  for (const [name, value] of Object.entries({ region: 'eu', rows: LARGE.rows, deleted: 1 }))
    await client.vars.set(name, value);
  await client.vars.delete('deleted');
  for (const flow of ['parcel', 'retired']) await client.flows.commit(flow, 'nodes: [{id: start, type: start}]');
  await client.flows.archive('retired');
  for (const flow of FLOWS) await client.flows.commit(flow, sourceOf(flow));
}

async function furnishAcme({ client }: Caller) {
  await client.secrets.set('TOKEN', TOKENS.acme);
  await client.vars.set('region', 'mars');
  for (const flow of ['invoice', 'signed']) await client.flows.commit(flow, sourceOf(flow));
  const reader = await client.keys.create('dashboard', 'read');
  const revoked = await client.keys.create('leaked', 'admin');
  await client.keys.revoke(revoked.id);
  return { reader: reader.key, revoked: revoked.key };
}

async function play(story: Story, caller: Caller, world: World) {
  const { name, flow, inputs, breakpoints, fails, retries = [], holds = [], left } = story;
  const last = lastRunOf(story);
  world.set(name, { failing: fails, holding: last === name ? holds : [] });
  await caller.start(flow, { id: name, breakpoints, inputs: { story: name, ...inputs } });
  let earlier = 0;
  let before = name;
  for (const retry of retries) {
    await caller.reach(before, 'failed');
    earlier = world.callsOf(name).length;
    world.set(name, { failing: retry.fails, holding: last === retry.id ? holds : [] });
    before = (await caller.client.runs.retry(retry.of, { id: retry.id })).id;
  }
  const called = () => world.callsOf(name).slice(earlier);
  await until(`the calls of ${name}`, () => holds.every((held) => called().some(({ step }) => step === held)));
  await (left === 'finished' ? caller.finish(last) : caller.reach(last, left));
}

async function emitEvents(caller: Caller) {
  const emit = (correlation: string, data: unknown, id?: string) =>
    caller.client.emit({ event: 'paid', correlation, data, id });
  await emit('early', 1);
  await emit('early', LARGE.rows, 'bank-early');
  await emit('early', 3);
  await caller.start('payment', { id: 'consumer', inputs: { story: 'consumed' } });
  await caller.reach('consumer', 'waiting');
  await emit('consumed', 4, 'bank-consumed');
  await caller.reach('consumer', 'completed');
}

async function startKeyedRuns(caller: Caller, eddy: (...args: string[]) => Promise<unknown>) {
  const completed = async ({ id }: { id: string }) => (await caller.reach(id, 'completed'), id);
  // The pruned run shares a large value with a run that stays.
  await completed(await caller.start('note', { inputs: LARGE }, 'pruned'));
  const order = await completed(await caller.start('note', { inputs: { account: ACCOUNT } }, 'order'));
  // This spares the flow's latest run.
  await eddy('prune', '--flow', 'note', '--older-than', '0s');
  return { order, delivery: await completed(await caller.deliver('delivery')) };
}

/** Four ticks a day, from some seconds ahead: one run completes, one waits, and two are skipped. */
async function runSchedule({ client }: Caller, world: World) {
  const first = new Date(Math.ceil((world.now + 2 * TICK_MS) / 10_000) * 10_000);
  const ticks = [0, 1, 2, 3].map((index) => first.getTime() + index * TICK_MS);
  const seconds = ticks.map((tick) => new Date(tick).getUTCSeconds());
  const cron = `'${seconds.join()} ${first.getUTCMinutes()} ${first.getUTCHours()} * * *'`;
  await client.flows.commit('nightly', sourceOf('nightly').replace('cron: CRON', `cron: ${cron}`));
  await until('two skips', async () => (await client.flows.skips('nightly')).items.length === 2);
  return ticks;
}
