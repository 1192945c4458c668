import { readFileSync } from 'node:fs';
import { chain, spawnServer, until, type SpawnedServer } from '../../apps/server/test/support.js';
import { Sandbox } from '../support/eddy.js';

/** `poison` kills the process. `slow` outlasts it, so it is in flight at each crash that it is not kept apart from. */
const HANDLERS = `
  import { appendFileSync, existsSync } from 'node:fs';
  import { setTimeout as sleep } from 'node:timers/promises';
  const beside = (name) => new URL(name, import.meta.url);
  const armed = async () => { while (!existsSync(beside('armed'))) await sleep(5); };
  export default {
    slow: () => armed().then(() => sleep(200)),
    poison: async () => {
      await armed();
      await sleep(30);
      appendFileSync(beside('crashes'), 'x');
      process.kill(process.pid, 'SIGKILL');
    },
  };`;
/** Two crashes make the calls in flight suspects, and a suspect is given up once it has died alone three times. */
const CRASHES = 5;

let box: Sandbox;
let args: string[];
beforeEach(() => {
  box = new Sandbox();
  args = ['--handlers', box.write('handlers.mjs', HANDLERS)];
});
const crashes = () => readFileSync(box.path('crashes'), 'utf8').length;

it('fails only the run whose step kills the server, and none of any organisation beside it', async () => {
  let server = await spawnServer({ data: box.data, args });
  const { key } = await server.client.organisations.create('other');
  const clientsOf = (at: SpawnedServer) => [at.client, at.as(key)];
  for (const client of clientsOf(server)) {
    await client.flows.commit('good', chain({ a: { handler: 'slow' } }));
    for (const id of ['g1', 'g2']) await client.runs.start('good', { id });
  }
  await server.client.flows.commit('bad', chain({ a: { handler: 'poison', retry: { attempts: 9 } } }));
  await server.client.runs.start('bad', { id: 'bad' });
  await server.as(key).runs.start('good', { id: 'later' });
  box.write('armed', '');

  const runs = await until(async () => {
    try {
      if (server.child.signalCode) server = await spawnServer({ data: box.data, args });
      const pages = await Promise.all(clientsOf(server).map((client) => client.runs.list()));
      const all = pages.flatMap(({ items }) => items);
      return all.every(({ ended_at }) => ended_at) && all;
    } catch {
      // The server died before it answered.
      return false;
    }
  });
  expect((runs as any[]).map(({ id, status, error_code }) => `${id} ${error_code ?? status}`).sort()).toEqual([
    'bad step_interrupted',
    ...['g1', 'g1', 'g2', 'g2', 'later'].map((id) => `${id} completed`),
  ]);
  expect(crashes()).toBeLessThanOrEqual(CRASHES);
  await server.stop();
});

const poison = { handler: 'poison' };
const watched = {
  nodes: [
    { id: 'start', type: 'start' },
    { id: 'f', type: 'fork' },
    { id: 'watch', type: 'step', ...poison, until_join: { every_seconds: 0.01 } },
    { id: 'a', type: 'step', handler: 'slow' },
    { id: 'b', type: 'step', handler: 'echo' },
    { id: 'j', type: 'join', fork_ref: 'f' },
  ],
  edges: ['start -> f -> a -> b -> j', 'f -> watch -> j'],
};

it.each([
  ['a monitor', watched, 'watch', { status: 'completed' }],
  [
    'a compensation',
    chain({ a: { compensate: poison }, stop: { type: 'end', fail: 'no' } }),
    'a:undo',
    { status: 'failed', error: { node: 'stop' }, uncompensated: ['a'] },
  ],
  ['a notice', chain({ ask: { type: 'approval', notify: poison } }), 'ask:notify', { status: 'waiting' }],
])('gives up %s that kills the process, and carries its run on', async (_, flow, key, ending) => {
  box.write('armed', '');
  const command = ['run', box.write('flow.yaml', flow), '--run-id', 'r', ...args, '--json'];
  let reply = await box.spawn(command).ended;
  while (reply.signal && crashes() <= CRASHES) reply = await box.spawn(command).ended;
  expect([crashes(), reply.json]).toMatchObject([CRASHES, ending]);
  const events = (await box.eddy(['events', 'r', '--json'])).json;
  expect(events.filter(({ error }: any) => error?.code === 'step_interrupted')).toMatchObject([{ key }]);
  expect((await box.eddy(['replay', 'r'])).code).toBe(0);
});
