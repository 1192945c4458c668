import type { EventStore } from '#libs/event-store';
import { Changes, prune, type History } from '#libs/history';
import { Dispatcher } from '#libs/runtime';
import { step } from '../../engine/test/rig.js';
import { World } from '../../runtime/test/world.js';
import { altered, flowOf } from './support.js';

const ORG = 'default';

export interface Site {
  store: EventStore;
  /** The same read models at each call, as another process would open them. */
  open(): Promise<History>;
}

/** What readers see when another process empties the tables at the worst moment: just after they have caught up. */
export function readsWholeTables(newSite: () => Promise<Site>) {
  let site: Site;
  let world: World;
  let history: History;
  let other: History;

  async function fill() {
    const process = world.boot();
    for (const n of [1, 2, 3]) {
      world.now += 1000;
      await process.settle(process.start(`r${n}`, flowOf('count', step('n'), { outputs: { n: `${n}` } })));
    }
    await process.settle(
      process.runtime.start(() => process.compile(flowOf('bad', step('n', { throws: true }))), { id: 'bad' }),
    );
    world.now += 1000;
    await process.settle(process.start('asks', flowOf('asks', { type: 'approval', prompt: '?', timeout_seconds: 60 })));
    await process.runtime.close();
  }

  beforeEach(async () => {
    site = await newSite();
    world = new World(site.store);
    await fill();
    [history, other] = [await site.open(), await site.open()];
    await history.runs(ORG);
  });
  afterEach(() => Promise.all([history.close(), other.close(), site.store.close()]));

  /** A rebuild that has come as far as the end of this run, and goes no further, as if it had been killed. */
  async function rebuildUpTo(id?: string) {
    await other.projection.reset();
    if (!id) return;
    const changes = new Changes();
    for await (const batch of site.store.readAll()) {
      changes.add(batch);
      if (batch.stream !== `run-${id}` || batch.events.at(-1)!.type !== 'run_ended') continue;
      return void expect(await other.projection.save('store', '', batch.position, changes)).toBe(true);
    }
  }

  async function openAnew() {
    const third = await site.open();
    await third.projection.ready();
    await third.close();
  }

  it('lists no pruned run that a rebuild read just before it was deleted', async () => {
    async function remove(streams: string[]) {
      await other.projection.reset();
      await other.feed.catchUp();
      await site.store.delete(streams);
    }
    await prune(history, altered(site.store, { delete: remove }), { before: world.now + 1 });
    expect((await history.runs(ORG)).items.map(({ id }) => id)).toEqual(['asks', 'r3']);
  });

  describe.each([
    ['a rebuild that has just begun', () => rebuildUpTo()],
    ['a rebuild that has stopped halfway', () => rebuildUpTo('r1')],
    [
      'the first start with another layout',
      () => other.projection.database.updateTable('tables_version').set({ version: 0 }).execute().then(openAnew),
    ],
  ])('beside %s', (_, empty) => {
    function emptyAfterCatchUps(count: number) {
      const catchUp = history.feed.catchUp.bind(history.feed);
      jest.spyOn(history.feed, 'catchUp').mockImplementation(async () => {
        await catchUp();
        if (count-- > 0) await empty();
      });
    }

    it('lists and run.previous are whole, however often that happens', async () => {
      emptyAfterCatchUps(3);
      expect((await history.pastRuns(ORG).latest({ flow: 'count' }))?.outputs).toEqual({ n: 3 });
      jest.restoreAllMocks();
      emptyAfterCatchUps(1);
      expect((await history.runs(ORG)).items).toHaveLength(5);
      jest.restoreAllMocks();
      emptyAfterCatchUps(1);
      expect((await history.approvals(ORG)).items).toMatchObject([{ run_id: 'asks' }]);
    });

    it('the dispatcher finds a run that is due', async () => {
      const { runtime } = world.boot({ serves: true });
      const resume = jest.spyOn(runtime.host, 'resume').mockResolvedValue(undefined as never);
      world.now += 61_000;
      emptyAfterCatchUps(1);
      await new Dispatcher(history.workIndex(), { runtimeOf: () => runtime, clock: world.clock, onError() {} }).tick();
      expect(resume.mock.calls).toEqual([['asks']]);
      await runtime.close();
    });

    it('prune spares the latest completed run, and no other', async () => {
      emptyAfterCatchUps(1);
      expect(await prune(history, site.store, { before: world.now + 1 })).toMatchObject({ runs: 3, kept: 1 });
      expect((await history.runs(ORG)).items.map(({ id }) => id)).toEqual(['asks', 'r3']);
    });
  });
}
