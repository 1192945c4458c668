// Writes the fixtures that the current format does not have yet: npm run make:stored-data
//
// Each is written by the built server, which is filled through its API and killed in the midst of its runs. The
// fixtures of a cluster need what `npm run test:cluster` needs, and `pg_dump`.
//
// Make a format's fixtures from the commit that is released, when the format can no longer change. From then on they
// stay as they are, since users have data like them. Until then, delete a fixture's folder to make it again.
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { createClient, type EddyClient } from '#libs/client';
import { COMMAND, launch, serveWith } from './launch.js';
import { carry, FIXTURES, HANDLERS, RUNS, STORED_ENCRYPTION_KEY, STORED_KEY } from './runs.js';
import { CURRENT_FORMAT, Fixture } from './server/files.js';
import { makeServer } from './server/make.js';

async function fill(client: EddyClient) {
  await client.keys.create('dashboard', 'read');
  await client.secrets.set('TOKEN', 'a stored token');
  await client.vars.set('region', 'eu');
  await client.flows.commit('saga', 'nodes: [{id: start, type: start}]');
  for (const file of readdirSync(join(FIXTURES, 'flows')).sort()) {
    await client.flows.commit(basename(file, '.yaml'), readFileSync(join(FIXTURES, 'flows', file), 'utf8'));
  }
  for (const { id, flow, hold = '', breakpoints, left, open } of RUNS) {
    await client.runs.start(flow, { id, breakpoints, ...(flow !== 'pipeline' && { inputs: { hold } }) });
    if (left === 'cancelled') await client.runs.cancel(id);
    const isOpen = async () =>
      (await client.runs.steps(id)).items.some(({ key, status }) => key === open && /running|waiting/.test(status));
    await carry(client, id, async ({ status }) => status === left && (open === undefined || (await isOpen())));
  }
}

/** A backup with runs that were left at every type of node. */
async function makeBackup(target: string, folder: string) {
  const data = join(folder, 'data');
  const server = await launch(
    ['--require', join(FIXTURES, 'long-ago.cjs'), ...serveWith('--data', data, '--handlers', HANDLERS)],
    { EDDY_API_KEY: STORED_KEY, EDDY_ENCRYPTION_KEY: STORED_ENCRYPTION_KEY, EDDY_TEST_HOLD: '1' },
  );
  await fill(createClient({ url: server.url, apiKey: STORED_KEY })).finally(server.kill);
  execFileSync(process.execPath, [COMMAND, '--data', data, 'backup', join(folder, 'copy')]);
  mkdirSync(target, { recursive: true });
  copyFileSync(join(folder, 'copy/events.db'), join(target, 'events.db'));
}

async function makeIfMissing(target: string, make: (scratch: string) => Promise<void>) {
  if (existsSync(target)) return console.log(`Kept ${target}`);
  const scratch = mkdtempSync(join(tmpdir(), 'eddy-stored-'));
  await make(scratch).finally(() => rmSync(scratch, { recursive: true }));
  console.log(`Wrote ${target}`);
}

async function makeAll() {
  const backup = join(FIXTURES, CURRENT_FORMAT);
  await makeIfMissing(backup, (scratch) => makeBackup(backup, scratch));
  for (const store of ['sqlite', 'postgres', 'esdb'] as const) {
    const fixture = new Fixture(CURRENT_FORMAT, store);
    await makeIfMissing(fixture.folder, async (scratch) => fixture.write(await makeServer(store, scratch)));
  }
}

// The cluster's services do not keep the process alive while they stop.
const alive = setInterval(() => {}, 1000);
void makeAll().finally(() => clearInterval(alive));
