import { API_KEY, serveHere, spawnServer, until } from '../../apps/server/test/support.js';
import { Sandbox } from '../support/eddy.js';
import { OUTAGE_HANDLERS, playOutage } from './outage.js';

// Each of these waits for several batches, so only `npm run test:faults` runs them.
(process.env.EDDY_TEST_KILLS ? describe : describe.skip)('a server', () => {
  it('ships each order once after an outage, through a bulk retry that is killed and given twice', async () => {
    const [args, env] = [['--handlers', OUTAGE_HANDLERS], { EDDY_GRPC_PORT: 'off' }];
    const { url, data, apiKey, client, stop } = await spawnServer({ args, env });
    const crash = async () => {
      await stop('SIGKILL');
      await spawnServer({ data, env, args: [...args, '--port', new URL(url).port] });
    };
    await playOutage({ url, apiKey, client, crash });
  }, 300_000);

  it('refuses a job with no filter or too many runs, and stops one between batches', async () => {
    const { client, url } = await serveHere();
    const { jobs, flows, runs } = client;
    await flows.commit('order', { do: [{ fail: 'Declined' }] });
    await Promise.all(Array.from({ length: 60 }, () => runs.start('order', {}, { wait: 30 })));
    await expect(jobs.delete({})).rejects.toThrow('Give a filter');
    await expect(jobs.delete({ all: true, at_most: 59 })).rejects.toThrow('60 runs match now');

    await flows.commit('order', { do: [{ step: 'echo' }] });
    const [, second] = [await jobs.retry({ all: true, version: 'latest' }), await jobs.retry({ all: true })];
    await jobs.stop(second.id);
    const followed = await new Sandbox().eddy(['jobs', second.id, '--server', url], { env: { EDDY_API_KEY: API_KEY } });
    expect(followed).toMatchObject({ code: 1, stdout: expect.stringContaining('The job was stopped') });
    expect((await jobs.list()).items).toMatchObject([{ status: 'stopped' }, { status: 'completed', done: 60 }]);
  });

  it('cancels a queue without letting its runs start', async () => {
    const begin = jest.fn();
    const { client, url } = await serveHere({ handlers: { begin } });
    const steps = [{ step: 'begin' }, { wait_event: 'paid', correlation: '{{ run.id }}' }];
    await client.flows.commit('order', { concurrency: { limit: 1, on_limit: 'queue' }, do: steps });
    await Promise.all(Array.from({ length: 26 }, () => client.runs.start('order')));
    await until(() => begin.mock.calls.length > 0);
    const { stdout } = await new Sandbox().eddy(['cancel', '--all', '--yes', '--server', url], {
      env: { EDDY_API_KEY: API_KEY },
    });
    expect([stdout, begin.mock.calls.length]).toEqual(['Cancelled 26 of 26 runs.\n', 1]);
  });
});
