import { randomUUID } from 'node:crypto';
import { ConflictError, type EventStore, openStore } from '#libs/event-store';
import { all, appendOf, eventStoreContract, hears, passTwoDays, range, valuesOf, wideValues } from './contract.js';
import { type Call, EsdbDouble } from './esdb-double/server.js';

const live = process.env.EDDY_TEST_ESDB_URL;

(live ? describe : describe.skip)('the store on a live EventStoreDB', () =>
  eventStoreContract(
    () => {
      const url = `${live}${live!.includes('?') ? '&' : '?'}namespace=test_${randomUUID().slice(0, 8)}`;
      return () => openStore(url);
    },
    { shared: true },
  ),
);

describe('the store on the double of EventStoreDB', () => {
  let double: EsdbDouble;
  let url: string;
  beforeEach(async () => void (url = await (double = new EsdbDouble()).listen()));
  afterEach(() => double.close());

  describe('contract', () => eventStoreContract(() => () => openStore(url), { shared: true }));

  describe('particulars', () => {
    let store: EventStore;
    let other: EventStore;
    beforeEach(async () => void ([store, other] = await Promise.all([openStore(url), openStore(url)])));
    afterEach(() => {
      jest.restoreAllMocks();
      return Promise.all([store.close(), other.close()]);
    });

    const transient = { transient: true };
    const heal = () => void (double.fault = () => undefined);
    const entriesOf = (stream: string) => double.log.entries.filter((entry) => entry.stream === stream);

    it('writes each event under its own type, as readable JSON', async () => {
      const events = [{ type: 'run_started', inputs: { n: 1 } }, { type: 'step_started' }];
      await store.append({ ...appendOf('run-1', 0), events });
      expect(entriesOf('eddy-run-1').map(({ type, data }) => [type, JSON.parse(atob(data))])).toEqual(
        events.map((event) => [event.type, event]),
      );
    });

    it('keeps namespaces apart', async () => {
      const apart = await openStore(`${url}&namespace=eddy2`);
      await store.append(appendOf('a', 0, 1));
      expect([await apart.head(), await valuesOf(apart, 'a'), await all(apart.readAll())]).toEqual(['', [], []]);
      await apart.close();
    });

    it('finds that a stream has nothing new in one call', async () => {
      await other.append(appendOf('a', 0, 1, 2));
      await other.append(appendOf('wide', 0, ...wideValues()));
      const calls: Call[] = [];
      double.fault = (call) => void calls.push(call);
      for (const [stream, after] of Object.entries({ a: 2, wide: 4000, missing: 0 })) {
        expect(await valuesOf(store, stream, after)).toEqual([]);
      }
      expect(calls).toHaveLength(3);
    });

    it.each([1, Infinity])('stores an append once when %d replies are lost', async (losses) => {
      const append = appendOf('a', 0, 1, 2);
      let lost = 0;
      double.fault = () => lost++ < losses && 'lose-reply';
      expect(await store.append(append).catch((error) => error.transient)).toBe(losses > 1 || undefined);
      heal();
      await other.append(appendOf('a', 2, 3));
      await store.append(append);
      expect(await valuesOf(store, 'a')).toEqual([1, 2, 3]);
    });

    it('stores a large value whose first saving failed', async () => {
      const large = 'x'.repeat(1e6);
      let writes = 0;
      double.fault = () => writes++ > 1 && 'unavailable';
      await expect(store.append(appendOf('a', 0, large))).rejects.toMatchObject(transient);
      heal();
      await store.append(appendOf('b', 0, large));
      expect([await valuesOf(other, 'a'), await valuesOf(other, 'b')]).toEqual([[], [large]]);
    });

    it('shows a wide append whole after its first write, and lets another writer finish it', async () => {
      const values = wideValues();
      const wide = appendOf('a', 0, ...values);
      double.fault = ({ stream }) => stream === 'eddy-a' && entriesOf(stream).length > 0 && 'unavailable';
      await expect(store.append(wide)).rejects.toMatchObject(transient);
      heal();
      expect(entriesOf('eddy-a').length).toBeLessThan(1000);
      expect(await valuesOf(other, 'a')).toEqual(values);
      expect(await valuesOf(other, 'a', 3990)).toEqual(values.slice(3990));
      expect((await all(other.readAll())).map(({ events }) => events.length)).toEqual([4000]);

      await other.append(appendOf('a', 4000, 'next'));
      await store.append(wide);
      await expect(store.append(appendOf('a', 0, 'stale'))).rejects.toEqual(new ConflictError('a', 0, 4001));
      expect(entriesOf('eddy-a').map(({ data }) => JSON.parse(atob(data)).value)).toEqual([...values, 'next']);
    });

    it('reports an unknown outcome, and no conflict, for a write that is sent again after a trim', async () => {
      for (const index of [0, 1]) await other.append(appendOf('a', index, index));
      await other.trim('a', 1);
      let faults = 1;
      double.fault = ({ method }) => method === 'append' && faults-- > 0 && 'unavailable';
      await expect(store.append(appendOf('a', 0, 'unsure'))).rejects.toMatchObject(transient);
    });

    it('lets a writer finish a deletion that was cut short', async () => {
      await store.append(appendOf('a', 0, 'old'));
      double.fault = ({ stream }) => stream === '$$eddy-a' && 'unavailable';
      await expect(store.delete(['a'])).rejects.toMatchObject(transient);
      heal();
      await other.append(appendOf('a', 0, 'new'));
      expect(await valuesOf(store, 'a')).toEqual(['new']);
      expect(await all(store.readAll())).toHaveLength(1);
    });

    it('begins a deleted stream again in one write', async () => {
      await store.append(appendOf('a', 0, 'old'));
      await store.delete(['a']);
      const { length } = double.log.entries;
      await other.delete(['a']);
      await other.append(appendOf('a', 0, 'new'));
      expect([double.log.entries.length, double.log.isRecreating]).toEqual([length + 1, false]);
    });

    it('does not bring back a deleted append that is sent again', async () => {
      const append = appendOf('a', 0, 'old');
      await store.append(append);
      await other.delete(['a']);
      await store.append(append);
      expect(await valuesOf(store, 'a')).toEqual([]);
    });

    describe('in a stream that the server itself has deleted', () => {
      beforeEach(async () => {
        await store.append(appendOf('a', 0, 'old'));
        double.log.delete('eddy-a', 'any');
      });

      it('lets one of two writers begin again, and acknowledges only what can be read', async () => {
        const write = (each: EventStore) => each.append(appendOf('a', 0, 'new')).then(() => valuesOf(each, 'a'));
        const ends = await Promise.all([store, other].map((each) => write(each).catch((error) => error.actual)));
        expect(ends).toEqual(expect.arrayContaining([['new'], 1]));
      });

      it('does not acknowledge a write whose second record was lost', async () => {
        const append = appendOf('a', 0, 'new');
        const finish = jest.spyOn(double.log, 'finishRecreation').mockImplementation(() => double.log.loseRecreation());
        await expect(store.append(append)).rejects.toMatchObject(transient);
        finish.mockRestore();
        await store.append(append);
        expect(await valuesOf(other, 'a')).toEqual(['new']);
      });
    });

    it("polls as cheaply beside other programs' events as beside none, and misses nothing", async () => {
      const foreign = () => ({ id: randomUUID(), type: 't', contentType: 'application/json', data: '', metadata: '' });
      const addForeign = (count: number) => double.log.append('theirs', 'any', range(count).map(foreign));
      addForeign(20);
      await other.append(appendOf('a', 0, 1, 2));
      const after = await store.head();
      async function idleCost() {
        const poll = async () => [await store.head(), await all(other.readAll({ after }))];
        await poll();
        double.eventsRead = 0;
        expect(await poll()).toEqual([after, []]);
        return double.eventsRead;
      }
      const alone = await idleCost();
      addForeign(600);
      expect(await idleCost()).toBe(alone);

      await other.append(appendOf('b', 0, 3));
      addForeign(20);
      const head = await store.head();
      for (const each of [store, other]) expect(await all(each.readAll({ after }))).toMatchObject([{ position: head }]);
      await other.delete(['b']);
      expect(await store.head()).toBe(after);
    });

    it('spares a value that a writer may still rely on, and the text of a wide append', async () => {
      await store.append(appendOf('a', 0, 'x'.repeat(5000)));
      await store.append(appendOf('wide', 0, ...wideValues()));
      await other.delete(['a']);
      expect(await other.sweep()).toBe(0);
      passTwoDays();
      expect(await other.sweep()).toBe(1);
      expect(await valuesOf(other, 'wide')).toHaveLength(4000);
    });

    it.each(['error', 'end'] as const)('misses nothing when a subscription drops by %s', async (how) => {
      const names = range(100).map(String);
      const heard = hears(store, ...names);
      await Promise.all([hears(store, 'first'), other.append(appendOf('first', 0, 1))]);
      double.fault = ({ method }) => method === 'subscribe' && 'unavailable';
      double.dropSubscriptions(how);
      await Promise.all(names.map((name) => other.append(appendOf(name, 0, 1))));
      heal();
      await expect(heard).resolves.toBeUndefined();
    });

    it('gives up on a server that does not answer', async () => {
      const hasty = url.replace('?', '?defaultDeadline=100&');
      const read = expect(valuesOf(store, 'a')).rejects.toMatchObject(transient);
      double.fault = ({ stream }) => stream !== '$all' && 'hang';
      const writer = await openStore(hasty);
      await expect(writer.append(appendOf('a', 0, 1))).rejects.toMatchObject(transient);
      await Promise.all([read, writer.close()]);
    });

    it('takes a refusal of access for lasting', async () => {
      double.fault = () => 'denied';
      await expect(openStore(url)).rejects.toMatchObject({
        transient: false,
        message: expect.stringContaining('Access Denied'),
      });
    });
  });
});
