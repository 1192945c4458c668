import { Sandbox } from '../../../test/support/eddy.js';
import { API_KEY, chain, serveHere, type TestServer } from './support.js';

let server: TestServer;

function commit(name: string, start: object, nodes = {}, rest = {}) {
  const flow = chain(nodes, { outputs: { at: 'run.scheduled_at', inputs: 'inputs' }, ...rest });
  Object.assign(flow.nodes[0]!, start);
  return server.client.flows.commit(name, flow);
}
const backfill = async (name: string, from: string, to: string, dry_run?: boolean) =>
  (await server.client.flows.backfill(name, { from, to, dry_run })).ticks;

beforeAll(async () => {
  server = await serveHere();
});

it("starts whole days of the schedule's zone in order, and no tick twice", async () => {
  const start = { trigger: 'schedule', cron: '30 0 * 3 *', timezone: 'Europe/Zurich' };
  await commit('daily', start, {}, { outputs: { before: 'run.previous.at | default(none)', at: 'run.scheduled_at' } });
  const [first] = await backfill('daily', '2020-03-28', '2020-03-28');
  const both = await Promise.all([1, 2].map(() => backfill('daily', '2020-03-28', '2020-03-30')));
  const times = ['2020-03-27T23:30:00.000Z', '2020-03-28T23:30:00.000Z', '2020-03-29T22:30:00.000Z'];
  expect(both[0]!.map(({ scheduled_at }) => scheduled_at)).toEqual(times);
  expect(both[0]![0]).toEqual({ ...first, started: false });
  const runs = await Promise.all(both[1]!.map(({ run_id }) => server.client.runs.get(run_id!, { wait: 30 })));
  expect(runs.map(({ outputs }) => outputs)).toEqual(times.map((at, n) => ({ at, before: times[n - 1] ?? null })));
  expect((await server.client.runs.list({ flow: 'daily' })).items).toHaveLength(3);
});

it('merges several schedules, each with its inputs, and leaves out the future', async () => {
  const schedules = [2, 1].map((hour) => ({ cron: `0 ${hour} 29 2 *`, inputs: { hour } }));
  await commit('leap', { schedules });
  const ticks = await backfill('leap', '2020-02-29T01:00Z', '2020-02-29T03:00+01:00');
  const runs = await Promise.all(ticks.map(({ run_id }) => server.client.runs.get(run_id!, { wait: 30 })));
  expect(runs.map(({ outputs }) => outputs!.inputs)).toEqual([{ hour: 1 }, { hour: 2 }]);
  expect(await backfill('leap', '2396-01-01', '2400-01-01')).toEqual([]);
});

it.each([
  ['plain', '2020-01-01', '2020-01-02', 'has no schedule'],
  ['often', '2020-02-30', '2020-03-01', 'from must be a date'],
  ['often', '2020-03-02', '2020-03-01', 'later than'],
  ['often', '2020-02-29', '2020-02-29', 'at most 10000'],
])('refuses %s from %s to %s, and starts nothing', async (name, from, to, message) => {
  await commit(name, name === 'plain' ? {} : { trigger: 'schedule', cron: '* * * 29 2 *' });
  await expect(backfill(name, from, to)).rejects.toThrow(message);
  expect((await server.client.runs.list({ flow: name })).items).toEqual([]);
});

it('is a command, with a dry run', async () => {
  await commit('command', { trigger: 'schedule', cron: '0 0 29 2 *' });
  const args = ['backfill', 'command', '--from', '2016-01-01', '--to', '2020-12-31'];
  const eddy = (...more: string[]) => new Sandbox().eddy([...args, ...more], { env: { EDDY_API_KEY: API_KEY } });
  expect((await eddy()).stderr).toContain('needs --server');
  expect((await eddy('--server', server.url, '--dry-run')).stdout).toContain('has 2 past ticks');
  expect((await eddy('--server', server.url)).stdout).toContain('Started 2 of 2');
  expect((await eddy('--server', server.url)).stdout).toContain('Started 0 of 2');
});
