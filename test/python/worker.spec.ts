import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serveHere, spawnServer, temporaryFolder, until, type Reach } from '../../apps/server/test/support.js';
import { pythonWorker, spawnWorker } from './support.js';

const FILE = join(__dirname, 'troubles.py');
/** A silent worker is lost after three seconds. */
const QUICK = { EDDY_WORKER_HEARTBEAT_MS: '200' };

async function begin(server: Reach, step: string, params = {}) {
  const folder = temporaryFolder();
  const entry = { id: 'a', step, params: { folder, ...params }, timeout_seconds: 60 };
  await server.client.flows.commit('f', { do: [entry], outputs: { a: 'a' } } as any);
  const { id } = await server.client.runs.start('f');
  await until(() => existsSync(join(folder, 'calls')));
  return {
    calls: () => readFileSync(join(folder, 'calls'), 'utf8').trim().split('\n'),
    release: () => writeFileSync(join(folder, 'go'), ''),
    ended: (at = server) => at.client.runs.get(id, { wait: 40 }),
  };
}

it('carries a step through the kill of its server, and runs it once', async () => {
  const server = await spawnServer();
  await pythonWorker(server, FILE);
  const step = await begin(server, 'wait_for_file');
  await server.stop('SIGKILL');
  step.release();
  const next = await spawnServer({ data: server.data, args: ['--port', new URL(server.url).port] });
  expect(await step.ended(next)).toMatchObject({ status: 'completed', usage: { credits: 2 } });
  expect(step.calls()).toEqual(['begun']);
});

it('finishes its step on SIGTERM, and exits', async () => {
  const server = await serveHere();
  const worker = await pythonWorker(server, FILE);
  const step = await begin(server, 'wait_for_file');
  worker.child.kill('SIGTERM');
  await until(() => worker.stderr().includes('Finishing'));
  step.release();
  expect((await worker.ended).code).toBe(0);
  expect((await step.ended()).outputs).toEqual({ a: worker.child.pid });
});

it('is not lost while a handler holds the whole interpreter', async () => {
  const server = await serveHere({ env: QUICK });
  await pythonWorker(server, FILE);
  const step = await begin(server, 'hold_interpreter', { seconds: 6 });
  expect((await step.ended()).status).toBe('completed');
  expect(step.calls()).toEqual(['begun']);
});

it.each(['SIGKILL', 'SIGSTOP'] as const)('is lost after %s, and its step goes to another', async (signal) => {
  const server = await serveHere({ env: QUICK });
  const { child } = await pythonWorker(server, FILE);
  const step = await begin(server, 'wait_for_file');
  child.kill(signal);
  const other = await pythonWorker(server, FILE);
  await until(() => step.calls().length === 2);
  child.kill('SIGCONT');
  if (signal === 'SIGSTOP') await until(() => step.calls().includes('aborted'));
  step.release();
  expect((await step.ended()).outputs).toEqual({ a: other.child.pid });
});

it('says why it cannot start', async () => {
  const server = await serveHere();
  const refusalOf = async (url: string, apiKey: string, file = FILE) => {
    const { code, stderr } = await spawnWorker({ url, apiKey }, file).ended;
    return `${code} ${stderr}`;
  };
  expect(await refusalOf(server.url, await server.keyOf('read'))).toMatch(/^2 [^\n]*worker[^\n]*\n$/);
  expect(await refusalOf(server.url, '')).toMatch(/^2 Set EDDY_API_KEY/);
  expect(await refusalOf('nowhere', server.apiKey)).toMatch(/^2 --server must be a URL/);
  expect(await refusalOf(server.url, server.apiKey, 'none.py')).toMatch(/^2 .*none.py: there is no such file/);
});
