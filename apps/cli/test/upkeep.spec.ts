import { chain, Sandbox } from '../../../test/support/eddy.js';

let box: Sandbox;
const ids = async () => (await box.eddy(['runs', '--json'])).json.map(({ id }: { id: string }) => id);

beforeEach(async () => {
  box = new Sandbox();
  const file = box.write('f.yaml', chain());
  for (const id of ['a', 'b']) await box.eddy(['run', file, '--run-id', id]);
});

it('prunes only when told how old, and not on a dry run', async () => {
  for (const flags of [[], ['--older-than', '30'], ['--older-than', '0s', '--server', 'http://127.0.0.1:1']]) {
    expect((await box.eddy(['prune', ...flags])).code).toBe(2);
  }
  expect((await box.eddy(['prune', '--older-than', '1d'])).stdout).toBe('Deleted 0 runs.\n');
  expect((await box.eddy(['prune', '--older-than', '0s', '--dry-run'])).stdout).toMatch(/^Would delete 1 run\./);
  expect(await ids()).toEqual(['b', 'a']);
  expect((await box.eddy(['prune', '--older-than', '0s', '--json'])).json).toMatchObject({ runs: 1, kept: 1 });
  expect(await ids()).toEqual(['b']);
});

it('rebuilds the lists, also from a damaged file', async () => {
  expect([(await box.eddy(['rebuild'])).code, await ids()]).toEqual([0, ['b', 'a']]);
  box.write('data/history.db', 'not a database'.repeat(100));
  expect((await box.eddy(['runs'])).stderr).toContain('eddy rebuild');
  expect([(await box.eddy(['rebuild'])).code, await ids()]).toEqual([0, ['b', 'a']]);
});
