// Writes fixtures/format-N with the built server, and kills that in the midst of its runs: npm run make:stored-data
// Once a format is released its folder stays as it is, since users have data like it.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { createClient, type EddyClient } from '#libs/client';
import { EVENT_VERSION } from '#libs/engine';
import { carry, FIXTURES, HANDLERS, RUNS, STORED_ENCRYPTION_KEY, STORED_KEY } from './runs.js';

const COMMAND = join(__dirname, '../../dist/apps/cli/src/main.js');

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

async function make(folder: string) {
  const data = join(folder, 'data');
  const serve = ['serve', '--json', '--port', '0', '--data', data, '--handlers', HANDLERS];
  const server = spawn(process.execPath, ['--require', join(FIXTURES, 'long-ago.cjs'), COMMAND, ...serve], {
    env: {
      EDDY_API_KEY: STORED_KEY,
      EDDY_ENCRYPTION_KEY: STORED_ENCRYPTION_KEY,
      EDDY_TEST_HOLD: '1',
      EDDY_LOG_LEVEL: 'warn',
    },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const ended = once(server, 'close');
  try {
    const [greeting] = await once(server.stdout, 'data');
    await fill(createClient({ url: JSON.parse(greeting).url, apiKey: STORED_KEY }));
  } finally {
    server.kill('SIGKILL');
    await ended;
  }
  execFileSync(process.execPath, [COMMAND, '--data', data, 'backup', join(folder, 'copy')]);
  const target = join(FIXTURES, `format-${EVENT_VERSION}`);
  mkdirSync(target, { recursive: true });
  copyFileSync(join(folder, 'copy/events.db'), join(target, 'events.db'));
  console.log(`Wrote ${RUNS.length} runs to ${target}`);
}

const folder = mkdtempSync(join(tmpdir(), 'eddy-stored-'));
void make(folder).finally(() => rmSync(folder, { recursive: true }));
