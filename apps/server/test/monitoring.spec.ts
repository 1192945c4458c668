import { chain, serveHere, until, type TestServer } from './support.js';

let eddy: TestServer;
const metrics = async () => (await eddy.call('GET /metrics')).text.split('\n');
const run = async (name: string, flow: object) => {
  await eddy.client.flows.commit(name, flow);
  return eddy.client.runs.start(name, {}, { wait: 30 });
};

beforeAll(async () => {
  const refuse = () => Promise.reject(new Error('The card was declined.'));
  eddy = await serveHere({ handlers: { refuse } });
});

it('logs and counts a failure once, with its cause and what it left standing', async () => {
  const book = { type: 'step', handler: 'echo', compensate: { handler: 'refuse' } };
  const { id } = await run('order', chain({ book, charge: { type: 'step', handler: 'refuse' } }));
  expect(eddy.log.filter((line) => line.run === id)).toMatchObject([
    {
      ...{ level: 50, msg: 'A run has failed.', flow: 'order', version: 1, node: 'charge', code: 'step_error' },
      ...{ cause: expect.stringContaining('The card was declined.'), uncompensated: ['book'] },
    },
  ]);
  expect(await metrics()).toEqual(
    expect.arrayContaining([
      'eddy_runs_ended_total{organisation="default",flow="order",status="failed",root="true"} 1',
      'eddy_run_seconds_count{organisation="default",flow="order"} 1',
      'eddy_uncompensated_steps_total{organisation="default",flow="order"} 1',
    ]),
  );
});

it('logs a halt and no success, and times the timers', async () => {
  const halted = await run('slow', chain({ nap: { type: 'wait', duration: 60 } }, { max_ms: 20 }));
  const fine = await run('fine', chain({ a: { type: 'step', handler: 'echo' } }));
  expect(eddy.log.filter((line) => line.run === halted.id || line.run === fine.id)).toMatchObject([
    { level: 40, status: 'halted', code: 'max_ms' },
  ]);
  expect(await metrics()).toContainEqual(expect.stringMatching(/^eddy_timer_lateness_seconds_count [1-9]/));
});

it('counts the runs that are queued', async () => {
  await eddy.client.flows.commit('turns', chain({ ask: { type: 'approval', prompt: '?' } }, { concurrency: {} }));
  for (let n = 0; n < 3; n++) await eddy.client.runs.start('turns');
  await until(async () => (await metrics()).includes('eddy_runs_backlog{kind="queued"} 2'));
  expect(await metrics()).toContain('eddy_runs_backlog{kind="overdue"} 0');
});
