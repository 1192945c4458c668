import type { EddyClient } from '#libs/client';
import type { Call } from './world.js';

/** What the build that wrote a fixture told its users. It is stored beside the fixture. */
export interface Told {
  /** API keys, as they were shown when they were made. */
  keys: { acme: string; reader: string; revoked: string };
  /** The ids of the runs that an `Idempotency-Key` and a webhook's delivery started. */
  keyed: { order: string; delivery: string };
  /** The times of the schedule's ticks on the first day. */
  ticks: number[];
  calls: Call[];
  seen: Record<'default' | 'acme', Seen>;
}

export type Seen = Awaited<ReturnType<typeof see>>;

/** All that the API shows of an organisation. */
export async function see(client: EddyClient) {
  const flows = [];
  for (const archived of [false, true]) {
    for (const { name } of (await client.flows.list({ archived })).items) {
      const versions = (await client.flows.versions(name)).items;
      const sources = await Promise.all(versions.map(({ version }) => client.flows.export(name, version)));
      flows.push({ name, archived, versions, sources, skips: (await client.flows.skips(name)).items });
    }
  }
  const list = (await client.runs.list({ children: true, limit: 1000 })).items;
  return {
    organisation: await client.organisations.own(),
    keys: (await client.keys.list()).items,
    secrets: (await client.secrets.list()).names,
    vars: await client.vars.all(),
    approvals: (await client.approvals()).items,
    flows,
    list,
    runs: Object.fromEntries(await Promise.all(list.map(async ({ id }) => [id, await seeRun(client, id)] as const))),
  };
}

async function seeRun(client: EddyClient, id: string) {
  return {
    // Recovery adds events to a run, and an upgrade may number them anew.
    run: without(await client.runs.get(id), 'revision'),
    inputs: (await client.runs.source(id)).inputs,
    steps: (await client.runs.steps(id)).items.map((step) => without(step, 'started_revision', 'ended_revision')),
  };
}

function without<Whole extends object, Key extends keyof Whole>(whole: Whole, ...keys: Key[]) {
  return Object.fromEntries(Object.entries(whole).filter(([key]) => !keys.includes(key as Key))) as Omit<Whole, Key>;
}
