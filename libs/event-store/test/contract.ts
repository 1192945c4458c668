import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { type Batch, ConflictError, type EventStore, hasReached, StoreError } from '#libs/event-store';
import { BigInteger, stringifyJson } from '#libs/json';

export const appendOf = (stream: string, expected: number, ...values: unknown[]) => ({
  stream,
  expected,
  id: randomUUID(),
  version: 1,
  events: values.map((value) => ({ type: 'noted', value })),
});

export async function all<T>(items: AsyncIterable<T>) {
  const list: T[] = [];
  for await (const item of items) list.push(item);
  return list;
}

export async function valuesOf(store: EventStore, stream: string, after?: number) {
  const batches = await all(store.read<{ type: string; value: any }>(stream, after));
  return batches.flatMap(({ events }) => events.map(({ value }) => value));
}

export const range = (length: number) => Array.from({ length }, (_, index) => index);

/** EventStoreDB's adapter sweeps only what is a day old. */
export const passTwoDays = () => {
  const { now } = Date;
  jest.spyOn(Date, 'now').mockImplementation(() => now() + 48 * 3_600_000);
};

/** About 4 MiB in events that each stay in their append. */
export const wideValues = () => range(4000).map((index) => `${index}`.padEnd(1000, 'x'));

/** Resolves once a watch has named all these streams. */
export function hears(store: EventStore, ...streams: string[]) {
  const unheard = new Set(streams);
  return new Promise<void>((resolve) => store.watch((name) => unheard.delete(name) && !unheard.size && resolve()));
}

type Connect = () => EventStore | Promise<EventStore>;

/**
 * What every adapter must do. `create` makes an empty store and gives the function that connects to it.
 * `shared` says that a second connection reaches the same store.
 */
export function eventStoreContract(create: () => Connect, { shared }: { shared: boolean }) {
  let connect: Connect;
  let store: EventStore;
  beforeEach(async () => {
    connect = create();
    store = await connect();
  });
  afterEach(() => {
    jest.restoreAllMocks();
    return store.close();
  });

  it('reads back batches in order, from any revision', async () => {
    await store.append(appendOf('a', 0, 1, 2, 3));
    await store.append({ ...appendOf('a', 3, 4), version: 2 });
    expect(await all(store.read('a', 2))).toEqual([
      { stream: 'a', after: 2, version: 1, events: [{ type: 'noted', value: 3 }] },
      { stream: 'a', after: 3, version: 2, events: [{ type: 'noted', value: 4 }] },
    ]);
    for (const after of range(6)) expect(await valuesOf(store, 'a', after)).toEqual([1, 2, 3, 4].slice(after));
    expect(await all(store.read('missing'))).toEqual([]);
  });

  it('fails only the appends at fault in a commit', async () => {
    const results = await Promise.allSettled(
      [appendOf('a', 0, 1), appendOf('a', 0, 2), appendOf('b', 5, 3), appendOf('c', 0, 1n), appendOf('a', 1, 4)].map(
        (append) => store.append(append),
      ),
    );
    expect(results.map((result) => result.status === 'rejected' && result.reason)).toEqual([
      false,
      new ConflictError('a', 0, 1),
      new ConflictError('b', 5, 0),
      expect.any(StoreError),
      false,
    ]);
    expect((await all(store.readAll())).map(({ stream }) => stream)).toEqual(['a', 'a']);
  });

  it('stores a repeated append once, however long ago it was stored', async () => {
    const first = appendOf('a', 0, 'x', 'y');
    await Promise.all([store.append(first), store.append(first)]);
    await Promise.all(range(1500).map((index) => store.append(appendOf('a', index + 2, index))));
    await store.append(first);
    await expect(store.append({ ...first, expected: 1 })).rejects.toThrow(ConflictError);
    expect(await valuesOf(store, 'a')).toEqual(['x', 'y', ...range(1500)]);
  });

  it('only checks the revision when there are no events', async () => {
    await store.append(appendOf('a', 0));
    await expect(store.append(appendOf('a', 1))).rejects.toThrow(ConflictError);
    expect(await all(store.readAll())).toEqual([]);
  });

  it('reads everything in commit order, by prefix and from a position, up to the present', async () => {
    const names = range(2500).map((index) => `${index % 2 ? 'run_' : 'runs'}${index}`);
    await Promise.all(names.map((name) => store.append(appendOf(name, 0, name))));
    const batches = await all(store.readAll());
    expect(batches.map(({ stream }) => stream).sort()).toEqual(names.sort());
    expect(batches.slice(1).filter(({ position }, index) => hasReached(batches[index]!.position, position))).toEqual(
      [],
    );
    expect(await all(store.readAll({ after: batches[99]!.position, prefix: 'run_' }))).toEqual(
      batches.slice(100).filter(({ stream }) => stream.startsWith('run_')),
    );
    let count = 0;
    for await (const { stream } of store.readAll()) if (count++ % 500 === 0) await store.append(appendOf(stream, 1, 0));
    expect(count).toBe(2500);
    await expect(all(store.readAll({ after: 'soon' }))).rejects.toThrow(StoreError);
  });

  it('keeps odd stream names apart', async () => {
    const long = range(200)
      .map(() => randomUUID())
      .join();
    const names = ['a', 'A', 'a\0b', 'a\0c', '\ud800', '\ud801', '"\\', '1', '01', 'é😀', '$all', long];
    for (const name of names) await store.append(appendOf(name, 0, name));
    expect((await all(store.readAll())).map(({ stream }) => stream)).toEqual(names);
    for (const name of names) expect(await valuesOf(store, name)).toEqual([name]);
  });

  it('gives back any JSON, small or large', async () => {
    const text = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('\0', '\ud800', '__proto__', '$ref'));
    const { json } = fc.letrec((tie) => ({
      json: fc.oneof(
        { maxDepth: 4, depthSize: 'max' },
        fc.oneof(fc.jsonValue({ maxDepth: 1 }), text),
        fc.tuple(text, fc.nat(3000)).map(([unit, count]) => unit.repeat(count)),
        fc.array(tie('json'), { maxLength: 4 }),
        fc.dictionary(text, tie('json'), { maxKeys: 4 }),
      ),
    }));
    await fc.assert(
      fc.asyncProperty(json, async (value) => {
        const stream = randomUUID();
        const values = [value, [value, [[0, 'hash']]], { kept: value, dropped: undefined }];
        await store.append(appendOf(stream, 0, ...values));
        expect(JSON.stringify(await valuesOf(store, stream))).toBe(JSON.stringify(values));
      }),
      { seed: 1, numRuns: 150 },
    );
  });

  it('gives back a big integer as one, and its digits as text, in values of any size', async () => {
    const integer = fc.bigInt(2n ** 53n, 2n ** 70n).chain((value) => fc.constantFrom(value, -value));
    const scalar = fc.oneof(
      integer.map((value) => BigInteger.of(value)),
      integer.map(String),
      integer.map(Number),
      integer.map((value) => ({ digits: String(value) })),
      fc.constantFrom(0, null, [['value', 0]], 'x'.repeat(3000), BigInteger.of(10n ** 4299n)),
    );
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        scalar,
        fc.array(tie('value'), { maxLength: 4 }),
        fc.array(fc.tuple(fc.constantFrom('a', '0', 'digits', '__proto__'), tie('value'))).map(Object.fromEntries),
      ),
    }));
    const ids = range(20_000).map((index) => 2n ** 63n + BigInt(index));
    const values = [
      ...fc.sample(value, { seed: 53, numRuns: 100 }),
      ids.map((id) => BigInteger.of(id)),
      ids.map(String),
    ];
    await store.append(appendOf('a', 0, ...values));
    await store.append(appendOf('wide', 0, ...wideValues(), values[0], BigInteger.of(ids[0]!)));
    passTwoDays();
    await store.sweep();
    const read = await valuesOf(store, 'a');
    expect(stringifyJson(read)).toBe(stringifyJson(values));
    expect(JSON.stringify(read)).toBe(JSON.stringify(values));
    expect(stringifyJson((await valuesOf(store, 'wide')).slice(-2))).toBe(stringifyJson([values[0], ids[0]]));
  });

  it('keeps a binary value through a sweep, until nothing links to it', async () => {
    const file = { base64: Buffer.alloc(700_001, Buffer.from(range(256))).toString('base64') };
    await store.append(appendOf('a', 0, file));
    passTwoDays();
    expect([await store.sweep(), await valuesOf(store, 'a')]).toEqual([0, [file]]);
    await store.delete(['a']);
    expect(await store.sweep()).toBe(1);
  });

  it('keeps the bases of values that grow through a sweep, until nothing links to them', async () => {
    const lines = range(80).map((index) => `${index} `.repeat(100));
    const laps = lines.map((_, index) => lines.slice(0, index + 1));
    const states = laps.map((list) => [list, list.join(), { ...list }]);
    for (const [index, state] of states.entries()) await store.append(appendOf('a', index, state));
    await store.append(appendOf('b', 0, states.at(-1)));
    await store.delete(['a']);
    passTwoDays();
    await store.sweep();
    const reader = shared ? await connect() : store;
    expect(await valuesOf(reader, 'b')).toEqual([states.at(-1)]);
    if (shared) await reader.close();
    await store.delete(['b']);
    expect([(await store.sweep()) > 0, await store.sweep()]).toEqual([true, 0]);
  });

  it('tells apart large strings that differ in one character', async () => {
    const texts = range(20).map((index) => `${'x'.repeat(10_001)}${index + 10}${'x'.repeat(30_000)}`);
    await store.append(appendOf('a', 0, ...texts, ...texts));
    expect(await valuesOf(store, 'a')).toEqual([...texts, ...texts]);
  });

  it('looks into a large value once, and reads it as one object', async () => {
    let looks = 0;
    const large = {
      get items() {
        looks++;
        return range(5000);
      },
    };
    const wide = [...range(5000), large];
    await store.append(appendOf('a', 0, wide));
    const looksAtFirst = looks;
    await Promise.all(range(50).map((index) => store.append(appendOf('a', index + 1, wide))));
    expect(looks).toBe(looksAtFirst);
    const [values, again] = await Promise.all([valuesOf(store, 'a'), valuesOf(store, 'a')]);
    expect(new Set([...values, ...again]).size).toBe(1);
    expect(values[0]).toEqual(wide);
  });

  it('stores a large value whose first append was refused', async () => {
    const large = range(5000);
    await expect(store.append(appendOf('a', 3, large))).rejects.toThrow(ConflictError);
    await store.append(appendOf('a', 0, large));
    expect(await valuesOf(store, 'a')).toEqual([large]);
  });

  it('keeps an append of several MiB as one batch, also when repeated or read from inside', async () => {
    const values = wideValues();
    const wide = appendOf('a', 1, ...values);
    for (const append of [appendOf('a', 0, 'first'), wide, appendOf('a', 4001, 'last'), wide])
      await store.append(append);
    const shapes = async (batches: AsyncIterable<Batch>) =>
      (await all(batches)).map(({ after, events }) => `${after}+${events.length}`);
    expect(await shapes(store.readAll())).toEqual(['0+1', '1+4000', '4001+1']);
    expect(await shapes(store.read('a', 3001))).toEqual(['3001+1000', '4001+1']);
    expect(await valuesOf(store, 'a')).toEqual(['first', ...values, 'last']);
  });

  it('takes a value of 5 MiB, and an event of 2 MiB that has no large part', async () => {
    const value = 'é😀'.repeat(900_000);
    const event = { type: 'wide', ...Object.fromEntries(wideValues().slice(0, 2000).entries()) };
    await store.append(appendOf('a', 0, value));
    await store.append({ ...appendOf('a', 1), events: [event] });
    expect((await all(store.read('a'))).flatMap(({ events }) => events)).toEqual([{ type: 'noted', value }, event]);
  });

  it('has the last batch as its head', async () => {
    expect(await store.head()).toBe('');
    for (const index of range(12)) await store.append(appendOf('a', index * 2, index, index));
    const positions = ['', ...(await all(store.readAll({ after: '' }))).map(({ position }) => position)];
    expect(await store.head()).toBe(positions[12]);
    for (const [i, one] of positions.entries()) {
      expect(positions.map((other) => hasReached(one, other))).toEqual(range(13).map((j) => i >= j));
    }
  });

  it.each([2, 1023, 1100])('deletes a stream of %i appends, and starts its name afresh', async (count) => {
    await store.append(appendOf('kept', 0, 1));
    const kept = await store.head();
    await Promise.all(range(count).map((index) => store.append(appendOf('a', index, index))));
    const before = await store.head();
    await store.delete(['a', 'missing']);
    await store.delete(['a']);
    expect(await valuesOf(store, 'a')).toEqual([]);
    expect((await all(store.readAll())).map(({ stream }) => stream)).toEqual(['kept']);
    expect(await store.head()).toBe(kept);
    await expect(store.append(appendOf('a', count, 'stale'))).rejects.toMatchObject({ actual: 0 });

    const again = appendOf('a', 0, 'x', 'y');
    for (const append of [again, again, appendOf('a', 2, 'z')]) await store.append(append);
    for (const after of range(4)) expect(await valuesOf(store, 'a', after)).toEqual(['x', 'y', 'z'].slice(after));
    expect((await all(store.readAll({ after: before }))).map(({ after }) => after)).toEqual([0, 2]);
    expect(await valuesOf(store, 'kept')).toEqual([1]);
  });

  it.each([4, 1023, 1100])('trims a stream of %i appends, which keeps its end and its revisions', async (count) => {
    await store.append(appendOf('kept', 0, 1));
    await Promise.all(range(count).map((index) => store.append(appendOf('a', index * 2, index, index))));
    const [end, head] = [count * 2, await store.head()];
    const afters = async (batches: AsyncIterable<Batch>) => (await all(batches)).map(({ after }) => after);
    for (const upto of [end - 3, 2, end, end + 5]) await store.trim('a', upto);
    await store.trim('missing', 1);
    for (const after of [0, 3, end - 4]) expect(await afters(store.read('a', after))).toEqual([end - 4, end - 2]);
    expect(await afters(store.readAll())).toEqual([0, end - 4, end - 2]);
    expect(await store.head()).toBe(head);
    await expect(store.append(appendOf('a', 0, 'stale'))).rejects.toMatchObject({ actual: end });
    await store.append(appendOf('a', end, 'last'));
    await store.trim('a', end);
    expect([await valuesOf(store, 'a'), await valuesOf(store, 'kept')]).toEqual([['last'], [1]]);
  });

  it('trims a stream whose name was used before, and sweeps what only the trimmed events linked to', async () => {
    await store.append(appendOf('a', 0, 1, 2, 3));
    await store.delete(['a']);
    for (const [index, letter] of [...'xy'].entries()) await store.append(appendOf('a', index, letter.repeat(5000)));
    await store.trim('a', 1);
    passTwoDays();
    expect([await store.sweep(), await valuesOf(store, 'a')]).toEqual([1, ['y'.repeat(5000)]]);
  });

  it('reads on to the end of a stream that is trimmed and swept meanwhile', async () => {
    for (const [index, letter] of [...'wxyz'].entries()) await store.append(appendOf('a', index, letter.repeat(5000)));
    const afters = [];
    for await (const { after } of store.read('a')) {
      if (afters.push(after) > 1) continue;
      await store.trim('a', 3);
      passTwoDays();
      await store.sweep();
    }
    expect(afters).toEqual([0, 3]);
  });

  it('finishes the appends in flight when it closes, and refuses later ones', async () => {
    const inFlight = store.append(appendOf('a', 0, 1));
    await store.close();
    await expect(inFlight).resolves.toBeUndefined();
    await expect(store.append(appendOf('a', 1, 2))).rejects.toThrow(/closed/);
    await expect(all(store.read('a'))).rejects.toThrow(/closed/);
  });

  if (!shared) return;

  describe('with a second connection', () => {
    let other: EventStore;
    beforeEach(async () => void (other = await connect()));
    afterEach(() => other.close());

    it.each([1, 1024, 1500])('sees that the other has made %i appends', async (count) => {
      await store.append(appendOf('a', 0, 'first'));
      await Promise.all(range(count).map((index) => other.append(appendOf('a', index + 1, index))));
      await Promise.all(range(count).map((index) => other.append(appendOf('b', index, index))));
      await expect(store.append(appendOf('a', 1, 'stale'))).rejects.toMatchObject({ actual: count + 1 });
      await store.append(appendOf('a', count + 1, 'last'));
      expect(await valuesOf(other, 'a')).toEqual(['first', ...range(count), 'last']);
    });

    it('gives each revision to one of two rivals', async () => {
      for (const index of range(20)) {
        const results = await Promise.allSettled([store, other].map((one) => one.append(appendOf('a', index, index))));
        expect(results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []))).toEqual([
          new ConflictError('a', index, index + 1),
        ]);
      }
      expect(await valuesOf(store, 'a')).toEqual(range(20));
    });

    it('goes on with a stream that the other has deleted and started again', async () => {
      await store.append(appendOf('a', 0, 1, 2, 3));
      await other.delete(['a']);
      await other.append(appendOf('a', 0, 'x'));
      await expect(store.append(appendOf('a', 3, 'stale'))).rejects.toMatchObject({ actual: 1 });
      await store.append(appendOf('a', 1, 'y'));
      expect(await valuesOf(other, 'a', 1)).toEqual(['y']);
    });

    it('sweeps only unused values, and stores one again that it remembers from before', async () => {
      const shared = 's'.repeat(5000);
      const [gone, kept] = [
        [shared, 'g'.repeat(5000), ...range(1000)],
        [shared, ...range(1000)],
      ];
      await store.append(appendOf('gone', 0, gone));
      await store.append(appendOf('kept', 0, kept));
      await other.delete(['gone']);
      passTwoDays();
      expect(await other.sweep()).toBe(2);
      expect(await other.sweep()).toBe(0);
      await store.append(appendOf('gone', 0, gone));
      await store.append(appendOf('gone', 1, 'more'));
      expect(await valuesOf(other, 'gone')).toEqual([gone, 'more']);
      expect(await valuesOf(other, 'kept')).toEqual([kept]);
    });

    it('reads on past a stream that is deleted and swept meanwhile', async () => {
      for (const name of ['a', 'b', 'c']) await other.append(appendOf(name, 0, name.repeat(5000)));
      const streams: string[] = [];
      for await (const { stream } of store.readAll()) {
        if (streams.push(stream) > 1) continue;
        await other.delete(['b']);
        passTwoDays();
        await other.sweep();
      }
      expect(streams).toEqual(['a', 'c']);
    });

    it('names the streams that the other appends to, from the start of a watch to its end', async () => {
      await other.append(appendOf('before', 0, 1));
      await store.head();
      const named: string[] = [];
      const stop = store.watch((stream) => named.push(stream));
      const heard = hears(store, 'theirs');
      await other.append(appendOf('theirs', 0, 1));
      await store.append(appendOf('own', 0, 1));
      await heard;
      stop();
      await Promise.all([hears(store, 'after'), other.append(appendOf('after', 0, 1))]);
      expect(named).toEqual(['theirs']);
    });
  });
}
