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

it("starts the latest version of an organisation's default flow for a failure", async () => {
  const { client } = eddy;
  await expect(client.organisations.update('default', { on_failure: 'page' })).rejects.toMatchObject({
    code: 'unknown_flow',
  });
  await client.flows.commit('page', { do: [{ step: 'refuse' }] });
  expect(await client.organisations.update('default', { on_failure: 'page' })).toMatchObject({ on_failure: 'page' });
  await client.flows.commit('asks', { do: [{ id: 'ask', approval: 'Go on?' }, { fail: 'No.' }] });
  const { id } = await client.runs.start('asks');
  await client.flows.commit('page', { do: [{ fail: 'About {{ inputs.run.id }}' }] });
  await client.runs.answer(id, { key: 'ask', decision: 'approved' });
  expect((await client.runs.get(id, { wait: 30 })).status).toBe('failed');
  const { items } = await client.runs.list({ flow: 'page' });
  expect(await client.runs.get(items[0]!.id, { wait: 30 })).toMatchObject({
    version: 2,
    error: { message: `About ${id}` },
  });
  expect((await client.runs.list({ flow: 'page' })).items).toHaveLength(1);
  expect(await client.runs.delete(id)).toMatchObject({ runs: 2 });
  expect((await client.runs.list({ flow: 'page' })).items).toEqual([]);
});
