import { Sandbox } from '../../../test/support/eddy.js';
import { API_KEY, serveHere } from '../../server/test/support.js';

const order = (failsIf: string) => ({
  name: 'order',
  do: [
    { wait_event: 'paid', correlation: '{{ run.id }}', if: 'inputs.waits' },
    { fail: 'Declined', if: failsIf },
    { step: 'echo', params: { last: '{{ run.previous is defined }}' } },
  ],
});

it.each(['a data folder', 'a server'])('retries, cancels and deletes in bulk on %s', async (where) => {
  const box = new Sandbox();
  const server = where === 'a server' ? await serveHere() : undefined;
  const eddy = (line: string, io = {}) =>
    box.eddy([...line.split(' '), ...(server ? ['--server', server.url] : [])], {
      env: { EDDY_API_KEY: API_KEY },
      ...io,
    });
  const all = async (line: string) => (await eddy(`${line} --all --yes --json`)).json;
  const idsOf = async (filter = '--limit 99') =>
    (await eddy(`runs --json ${filter}`)).json.map(({ id }: any) => id).sort();
  const [broken, fixed] = [box.write('order.yaml', order('true')), box.write('fixed.yaml', order('false'))];
  for (const id of ['a', 'b', 'w']) await eddy(`run ${broken} --run-id ${id} --json --input {"waits":${id === 'w'}}`);
  await eddy('retry a --run-id a2 --json');

  for (const [line, words] of [
    ['retry', 'either'],
    ['delete a --all', 'either'],
    ['delete a --status failed', '--status goes with --all'],
    ['retry --all --flow order', 'give --flow-name'],
    ['delete --all', '4 runs match. Nothing was done.'],
  ])
    expect(await eddy(line!)).toMatchObject({ code: 2, stderr: expect.stringContaining(words!) });
  expect(await all('delete --flow-name other')).toMatchObject({ ok: true, total: 0 });
  expect(await all('delete --status waiting')).toMatchObject({
    ok: false,
    passed_over: [{ id: 'w', code: 'conflict' }],
  });

  const confirm = jest.fn().mockResolvedValue(true);
  expect(await eddy('cancel --all', { confirm })).toMatchObject({ code: 0, stdout: 'Cancelled 1 of 1 run.\n' });
  expect(confirm.mock.calls).toEqual([['1 run matches. Cancel them?']]);
  expect(await idsOf('--status cancelled')).toEqual(['w']);

  const retried = await all(`retry --flow-name order --flow ${fixed}`);
  expect(retried).toMatchObject({ ok: true, total: 3, done: 2, passed_over: [{ id: 'a', code: 'retried' }] });
  expect(await all('retry')).toMatchObject({ ok: true, total: 3, done: 0 });
  expect(await idsOf('--status completed')).toHaveLength(2);

  const { passed_over } = await all('delete');
  expect(new Set(passed_over.map(({ code }: any) => code))).toEqual(new Set(['read_as_previous']));
  expect(await idsOf()).toEqual(passed_over.map(({ id }: any) => id).sort());
  expect(await all('delete --force')).toMatchObject({ ok: true, done: passed_over.length });
  expect(await idsOf()).toEqual([]);
  if (!server) return;

  expect((await eddy(`jobs ${retried.job} --json`)).json).toEqual(retried);
  expect((await server.client.audit()).items).toContainEqual(
    expect.objectContaining({
      action: 'retry_all',
      subject: expect.stringContaining('flow=order'),
      result: retried.job,
    }),
  );
});
