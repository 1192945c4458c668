import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { type EventStore, openStore, StoreError } from '#libs/event-store';
import { organisationStore } from '#libs/runtime';
import { Ledger } from '../../../libs/runtime/src/coordination/ledger.js';
import { all, appendOf, eventStoreContract, hears, range, valuesOf } from '../../../libs/event-store/test/contract.js';
import { type EsdbDouble, type Postgres, query, startEsdbDouble, startPostgres } from './index.js';

let postgres: Postgres;
let esdb: EsdbDouble;
beforeAll(async () => void ([postgres, esdb] = await Promise.all([startPostgres(), startEsdbDouble()])));
afterAll(() => Promise.all([postgres?.dispose(), esdb?.dispose()]));

const inNewNamespace = (url: string) => `${url}${url.includes('?') ? '&' : '?'}namespace=n${randomUUID().slice(0, 8)}`;

const opened: EventStore[] = [];
afterEach(() => Promise.all(opened.splice(0).map((store) => store.close())));
async function open(url: string) {
  const store = await openStore(url);
  opened.push(store);
  return store;
}

describe('the PostgreSQL store', () => {
  describe('contract', () =>
    eventStoreContract(
      () => {
        const url = inNewNamespace(postgres.url);
        return () => openStore(url);
      },
      { shared: true },
    ));

  it('is set up by several servers at once, and refuses a newer format', async () => {
    const url = await postgres.createDatabase();
    await Promise.all(range(8).map(async (index) => (await open(url)).append(appendOf(`${index}`, 0, 1))));
    await query(url, 'UPDATE eddy.store_format SET format = 3');
    await expect(openStore(url)).rejects.toMatchObject({ transient: false, message: expect.stringMatching(/newer/) });
  });

  it('leaves format 1 as it is until the first write, which several servers may make at once', async () => {
    const url = await postgres.createDatabase();
    await (await open(url)).append(appendOf('old', 0, 'x'.repeat(5000)));
    await query(url, 'ALTER TABLE eddy.large_values DROP bytes; UPDATE eddy.store_format SET format = 1');
    const stores = await Promise.all(range(6).map(() => open(url)));
    expect(await valuesOf(stores[0]!, 'old')).toEqual(['x'.repeat(5000)]);
    expect(await query(url, 'SELECT format FROM eddy.store_format')).toEqual([{ format: 1 }]);
    await Promise.all(stores.map((store, n) => (n % 2 ? store.sweep() : store.append(appendOf(`${n}`, 0, 1)))));
    expect(await query(url, 'SELECT format FROM eddy.store_format')).toEqual([{ format: 2 }]);
    expect(await all(stores[0]!.readAll())).toHaveLength(4);
  });

  it('takes appends while a deletion is under way, and deletes those of the same stream too', async () => {
    const url = await postgres.createDatabase();
    const [writer, deleter] = await Promise.all([open(url), open(url)]);
    await writer.append(appendOf('a', 0, 1));
    const holding = query(url, 'SELECT pg_sleep(1) FROM (SELECT FROM eddy.appends FOR UPDATE) AS held');
    await sleep(200);
    const deleting = deleter.delete(['a']);
    await sleep(200);
    await Promise.all([writer.append(appendOf('a', 1, 2)), writer.append(appendOf('b', 0, 1))]);
    await Promise.all([holding, deleting]);
    expect((await all(writer.readAll())).map(({ stream }) => stream)).toEqual(['b']);
  });

  it('sweeps more values than one step takes', async () => {
    const store = await open(inNewNamespace(postgres.url));
    await Promise.all(range(21).map((n) => store.append(appendOf(`${n}`, 0, `${n}`.padEnd(1e6, 'x')))));
    await store.delete(range(20).map(String));
    expect([await store.sweep(), await valuesOf(store, '20')]).toEqual([20, ['20'.padEnd(1e6, 'x')]]);
  });

  it('names a database that is missing', async () => {
    const message = expect.stringContaining('"postgres_2" does not exist');
    await expect(openStore(`${postgres.url}_2`)).rejects.toMatchObject({ transient: false, message });
  });

  it('shows a reader that follows by position everything that four writers commit', async () => {
    const url = await postgres.createDatabase();
    await query(url, `ALTER DATABASE ${url.split('/').at(-1)} SET default_transaction_isolation = serializable`);
    const [reader, ...writers] = await Promise.all(range(5).map(() => open(url)));
    let writing = true;
    const writes = Promise.all(
      writers.map(async (store, name) => {
        for (const index of range(200)) await store.append(appendOf(`${name}`, index, index));
      }),
    ).finally(() => (writing = false));
    const positions: string[] = [];
    for (let more = true; more;) {
      more = writing;
      for await (const { position } of reader!.readAll({ after: positions.at(-1) })) positions.push(position);
    }
    await writes;
    expect(positions).toHaveLength(800);
  });

  it('keeps every value in use while another server sweeps', async () => {
    const url = inNewNamespace(postgres.url);
    const [writer, sweeper] = await Promise.all([open(url), open(url)]);
    const value = ['x'.repeat(5000), ...range(1000)];
    for (const index of range(40)) {
      await Promise.all([sweeper.sweep(), sleep(index % 4).then(() => writer.append(appendOf('a', 0, value)))]);
      expect(await query(postgres.url, `SELECT FROM ${url.split('=')[1]}.large_values`)).toHaveLength(2);
      await sweeper.delete(['a']);
    }
  });

  it.each(['cut off', 'never sent'])('stores an append once when the reply to its commit is %s', async (how) => {
    let losing = false;
    const proxy = createServer((near) => {
      const far = connect(postgres.port, '127.0.0.1');
      near.on('error', () => far.destroy()).pipe(far);
      far
        .on('data', (data) => (losing ? how === 'cut off' && near.destroy() : near.write(data)))
        .on('end', () => near.end());
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    const { port } = proxy.address() as AddressInfo;
    const store = await open(inNewNamespace(postgres.url.replace(`:${postgres.port}`, `:${port}`)));
    const append = appendOf('a', 0, 'x'.repeat(5000));
    losing = true;
    await expect(store.append(append)).rejects.toMatchObject({ transient: true });
    losing = false;
    expect(await all(store.readAll())).toHaveLength(1);
    await store.append(append);
    expect(await valuesOf(store, 'a')).toEqual(['x'.repeat(5000)]);
    proxy.close();
  });
});

describe.each([
  ['PostgreSQL', () => postgres],
  ['the double of EventStoreDB', () => esdb],
])('a store on %s', (_, service) => {
  it.each(['stop', 'kill'] as const)('loses nothing, repeats nothing and watches on across a %s', async (how) => {
    const url = inNewNamespace(service().url);
    const [store, watcher] = await Promise.all([open(url), open(url)]);
    const heard = hears(watcher, 'during', 'after');
    async function insist(append: ReturnType<typeof appendOf>) {
      for (; ; await sleep(20)) {
        try {
          return await store.append(append);
        } catch (error) {
          if (!(error instanceof StoreError && error.transient)) throw error;
        }
      }
    }
    const valuesAt = (index: number) => [`${index}`.padEnd(index % 5 ? 1 : 5000), ...range(index % 40)];
    let loading = true;
    const load = range(16).map(async (stream) => {
      const values: unknown[] = [];
      for (let index = 0; loading; values.push(...valuesAt(index++))) {
        await insist(appendOf(`${stream}`, values.length, ...valuesAt(index)));
      }
      return values;
    });

    await sleep(300);
    await service()[how]();
    await expect(store.append(appendOf('refused', 0, 1))).rejects.toMatchObject({ transient: true });
    await Promise.all([insist(appendOf('during', 0, 1)), service().start()]);
    loading = false;
    await insist(appendOf('after', 0, 1));
    const written = await Promise.all(load);
    await heard;
    const reader = await open(url);
    expect(await Promise.all(range(16).map((stream) => valuesOf(reader, `${stream}`)))).toEqual(written);
  });
});

it.each([
  ['PostgreSQL', () => postgres.url],
  ["EventStoreDB's double", () => esdb.url],
])('loses no change to a ledger that three servers checkpoint and trim in %s', async (_, urlOf) => {
  const url = inNewNamespace(urlOf());
  const [reader, ...stores] = await Promise.all(range(4).map(() => open(url)));
  const ledgerIn = (store: EventStore) => new Ledger({ ...organisationStore(store, 'acme'), checkpointEvents: 3 });
  await Promise.all(
    stores.map(ledgerIn).map(async (ledger) => {
      for (const credits of range(20)) await ledger.append({ type: 'credits_added', credits });
    }),
  );
  const ledger = ledgerIn(reader!);
  await ledger.sync();
  expect(ledger.balance).toBe(3 * 190);
  expect((await all(reader!.readAll())).length).toBeLessThan(20);
});
