import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { chain, spawnServer, until } from '../../apps/server/test/support.js';
import { Sandbox } from '../support/eddy.js';

it('goes on polling, expires nothing and says so, when the clock is a day ahead for a moment', async () => {
  const box = new Sandbox();
  const clock = box.write(
    'clock.cjs',
    `const real = Date.now, fs = require('fs');
     Date.now = () => real() + (fs.existsSync(${JSON.stringify(box.path('ahead'))}) ? 86400e3 : 0);`,
  );
  const server = await spawnServer({ env: { NODE_OPTIONS: `-r ${clock}` } });
  const flows = {
    poll: {
      max_ms: 3_600_000,
      nodes: [
        { id: 'start', type: 'start' },
        { id: 'l', type: 'loop', loop_mode: 'count', count: 200, delay_seconds: 0.05 },
        { id: 'a', type: 'step', handler: 'echo' },
        { id: 'e', type: 'loop_end', loop_ref: 'l' },
      ],
      edges: ['start -> l', 'l.iterate -> a -> e'],
    },
    ask: chain({ ask: { type: 'approval', prompt: '?', timeout_seconds: 3600 } }),
  };
  const ids: Record<string, string> = {};
  for (const [name, flow] of Object.entries(flows)) {
    await server.client.flows.commit(name, flow);
    ids[name] = (await server.client.runs.start(name)).id;
  }
  const show = (name: string) => server.client.runs.get(ids[name]!);

  box.write('ahead', '');
  await until(() => server.log().includes('The clock jumped ahead by 86400 s'));
  await sleep(300);
  rmSync(box.path('ahead'));
  const before = (await show('poll')).usage.node_executions;
  await until(async () => (await show('poll')).usage.node_executions > before + 5);
  expect([(await show('poll')).status, (await show('ask')).status]).toEqual(['running', 'waiting']);
  await server.stop();
}, 30_000);
