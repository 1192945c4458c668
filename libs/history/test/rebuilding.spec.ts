import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openMemoryStore } from '#libs/event-store';
import { openSqliteHistory } from '#libs/history';
import { step } from '../../engine/test/rig.js';
import { World } from '../../runtime/test/world.js';
import { readsWholeTables } from './rebuilding.js';
import { flowOf } from './support.js';

let folder: string;
beforeEach(() => void (folder = mkdtempSync(join(tmpdir(), 'eddy-history-'))));
afterEach(() => rmSync(folder, { recursive: true }));

describe('in a folder', () =>
  readsWholeTables(async () => {
    const store = openMemoryStore();
    return { store, open: async () => openSqliteHistory(folder, store) };
  }));

it('lists every run while another process takes history.db for that of other events', async () => {
  const world = new World();
  const process = world.boot();
  for (const id of ['kept', 'last']) await process.settle(process.start(id, flowOf('f', step('n'))));
  const [history, other] = [openSqliteHistory(folder, world.store), openSqliteHistory(folder, world.store)];
  await history.runs('default');
  await world.store.delete(['run-last']);
  jest.spyOn(history.feed, 'catchUp').mockImplementationOnce(() => other.projection.ready());
  expect((await history.runs('default')).items).toMatchObject([{ id: 'kept' }]);
  await Promise.all([history.close(), other.close()]);
});
