import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { spawnServer } from '../../apps/server/test/support.js';
import { chain, Sandbox } from '../support/eddy.js';
import { serveWith } from './launch.js';
import { carry, FIXTURES, HANDLERS, RUNS, STORED_ENCRYPTION_KEY, STORED_KEY } from './runs.js';

const FORMATS = readdirSync(FIXTURES).filter((name) => name.startsWith('format-'));

function copyOf(format: string) {
  const box = new Sandbox();
  cpSync(join(FIXTURES, format), box.data, { recursive: true });
  return box;
}

async function killAtFirstWrite(box: Sandbox, log: string, env: Record<string, string>) {
  const size = () => statSync(log, { throwIfNoEntry: false })?.size ?? 0;
  const before = size();
  const args = serveWith('--data', box.data, '--handlers', HANDLERS);
  const server = spawn(process.execPath, args, { env: { ...env, EDDY_GRPC_PORT: 'off' }, stdio: 'ignore' });
  while (size() === before && server.exitCode === null) await sleep(1);
  server.kill('SIGKILL');
  expect(server.exitCode ?? (await once(server, 'exit'))).toEqual([null, 'SIGKILL']);
}

async function replayAll(box: Sandbox) {
  const runs: { id: string }[] = (await box.eddy(['runs', '--children', '--json'])).json;
  const statuses: Record<string, unknown> = {};
  for (const { id } of runs) {
    const { json } = await box.eddy(['replay', id, '--json']);
    statuses[id] = json.status ?? json.diagnostics;
  }
  return statuses;
}

describe.each(FORMATS)('a data folder in %s', (format) => {
  it('replays each run as it was left', async () => {
    expect(await replayAll(copyOf(format))).toMatchObject({
      ...Object.fromEntries(RUNS.map(({ id, left }) => [id, left])),
      'ended~right': 'completed',
      'child~right': 'running',
    });
  });

  it('is left as it is by commands that only read, and so is its backup', async () => {
    const box = copyOf(format);
    const copy = join(box.data, 'copy');
    const read = (folder: string) => readFileSync(join(folder, 'events.db'));
    const original = read(box.data);
    await box.eddy(['backup', copy]);
    const copied = read(copy);
    for (const folder of [box.data, copy])
      for (const line of [['runs'], ['show', 'ended'], ['replay', 'ended'], ['prune', '--older-than=1s', '--dry-run']])
        expect((await box.eddy([...line, '--data', folder])).code).toBe(0);
    expect([read(box.data).equals(original), read(copy).equals(copied)]).toEqual([true, true]);
  });

  it.each([
    ['', []],
    [', after two were killed at their first writes', ['events.db-wal', 'history.db-wal']],
  ])('is finished by a server, with the flows, keys and secrets that it holds%s', async (_, logs) => {
    const box = copyOf(format);
    const env = { EDDY_API_KEY: '', EDDY_ENCRYPTION_KEY: STORED_ENCRYPTION_KEY };
    for (const log of logs) await killAtFirstWrite(box, join(box.data, log), env);
    const server = await spawnServer({ data: box.data, args: ['--handlers', HANDLERS], env });
    const client = server.as(STORED_KEY);
    for (const { id, ends } of RUNS) {
      const run = await carry(client, id, ({ status }) => /completed|failed|halted|cancelled/.test(status));
      expect(run).toMatchObject({ id, ...ends });
    }
    expect((await client.runs.steps('undoing')).items.slice(-2)).toMatchObject([
      { key: 'card:undo', output: { v: 'refund 40' } },
      { key: 'seat:undo', output: { v: 'free 12A' } },
    ]);
    expect((await client.keys.list()).items).toMatchObject([{ role: 'admin' }, { name: 'dashboard', role: 'read' }]);
    expect(await client.runs.start('saga', {}, { wait: 30 }).then(({ version }) => version)).toBe(2);
    expect((await client.flows.get('saga', 1)).source).toBe('nodes: [{id: start, type: start}]');
    await server.stop();
    const database = new Database(join(box.data, 'events.db'));
    expect(database.pragma('user_version', { simple: true })).toBe(2);
    database.close();
    expect(new Set(Object.values(await replayAll(box)))).toEqual(
      new Set(['completed', 'failed', 'halted', 'cancelled']),
    );
  });
});

describe('what a newer Eddy wrote', () => {
  const changed = async (statement: string) => {
    const box = new Sandbox();
    const { client, stop } = await spawnServer({ data: box.data });
    await client.flows.commit('ask', chain({ id: 'ask', type: 'approval', prompt: 'Go on?' }));
    await client.runs.start('ask', { id: 'asking' });
    await stop();
    // The server may have projected the events already, and a list would then have no need to read them.
    for (const suffix of ['', '-wal', '-shm']) rmSync(join(box.data, `history.db${suffix}`), { force: true });
    const file = join(box.data, 'events.db');
    new Database(file).exec('PRAGMA journal_mode = WAL').exec(statement).close();
    return { box, read: () => readFileSync(file) };
  };
  const commands = [
    ['runs'],
    ['show', 'asking'],
    ['replay', 'asking'],
    ['resume', 'asking', '--handlers', HANDLERS],
    ['serve', '--port', '0'],
  ];

  it.each([
    ['a folder', 'PRAGMA user_version = 99', [...commands, ['backup', 'copy']]],
    ['events', 'UPDATE appends SET version = 99', commands],
  ])('is refused and left as it is: %s', async (_, statement, lines) => {
    const { box, read } = await changed(statement);
    const before = read();
    for (const line of lines) {
      const { code, stderr } = await box.spawn(line).ended;
      expect([line, code, stderr]).toEqual([line, 2, expect.stringMatching(/format 99.*Upgrade Eddy/)]);
    }
    expect(read().equals(before)).toBe(true);
  });
});
