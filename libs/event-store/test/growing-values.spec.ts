import fc from 'fast-check';
import { BigInteger, stringifyJson } from '#libs/json';
import { markAsStateOf } from '../src/values/growth.js';
import { LargeValues } from '../src/values/large-values.js';
import { linkedHashes } from '../src/values/links.js';

/** Stands for a store's two tables. */
class Shelf {
  readonly values = new Map<string, string | Uint8Array>();
  readonly texts: string[] = [];
  writer = new LargeValues();
  loads = 0;

  add(value: unknown, stream = 'run') {
    this.texts.push(this.writer.encode(stream, [{ value }], (id, stored) => this.values.set(id, stored)));
  }

  async read(index: number, reader = new LargeValues()) {
    const load = (id: string) => (this.loads++, this.values.get(id)!);
    return ((await reader.decode(this.texts.at(index)!, load)) as any)[0].value;
  }

  get size() {
    return [...this.values.values(), ...this.texts].reduce((sum, { length }) => sum + length, 0);
  }

  /** All that a sweep would keep for one append. */
  keptFor(index: number) {
    const ids = new Set(linkedHashes(this.texts.at(index)!));
    for (const id of ids) for (const inner of linkedHashes(this.values.get(id) as string)) ids.add(inner);
    return [...ids].map((id) => this.values.get(id)).join();
  }
}

const message = (n: number) => ({ role: n % 2 ? 'user' : 'tool', content: `${n} `.repeat(60) });
const GROWTHS: [string, unknown, (value: any, n: number) => unknown][] = [
  ['an appended list', [], (list, n) => [...list, message(n)]],
  ['a list that is copied whole', [], (list, n) => JSON.parse(JSON.stringify([...list, message(n)]))],
  ['joined text', '', (text, n) => text + message(n).content],
  ['a merged mapping', {}, (mapping, n) => ({ ...mapping, [`key ${n}`]: message(n) })],
  ['a list inside a record', { all: [] }, ({ all }, n) => ({ n, all: [...all, message(n)] })],
];

describe.each(GROWTHS)('%s', (_, first, grow) => {
  it('takes room in proportion to its final size, and is read in few steps', async () => {
    const shelf = new Shelf();
    let value = first;
    for (let n = 0; n < 600; n++) shelf.add((value = grow(value, n)));
    expect(shelf.size).toBeLessThan(4 * JSON.stringify(value).length);
    expect(await shelf.read(-1)).toEqual(value);
    expect(shelf.loads).toBeLessThan(64);
  });

  it('does so too when a new process reads it before each addition', async () => {
    const shelf = new Shelf();
    let value = first;
    for (let n = 0; n < 200; n++) {
      shelf.writer = new LargeValues();
      if (n > 0) value = await shelf.read(-1, shelf.writer);
      shelf.add((value = grow(value, n)));
    }
    expect(shelf.size).toBeLessThan(4 * JSON.stringify(value).length);
  });
});

it('stores only the entries that change in a mapping which is marked as a state', async () => {
  const shelf = new Shelf();
  let vars = Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`v${n}`, message(n)]));
  for (let n = 0; n < 100; n++) {
    markAsStateOf('vars', (vars = { ...vars, [`v${n * 3}`]: message(n + 1) }));
    shelf.add(vars, `run-${n}`);
  }
  expect([shelf.size < 2 * JSON.stringify(vars).length, await shelf.read(-1)]).toEqual([true, vars]);
});

it('keeps nothing for a value that is not a part of that value', () => {
  const shelf = new Shelf();
  const common = Array.from({ length: 30 }, (_, n) => message(n));
  for (const last of ['one', 'two', 'private', 'public']) {
    shelf.add([...common, last]);
    shelf.add({ ...common, last });
  }
  expect(shelf.keptFor(-1) + shelf.keptFor(-2)).not.toMatch(/one|two|private/);
});

it('stores a binary value as its bytes, and other text under that key as text', async () => {
  const shelf = new Shelf();
  const bytes = Buffer.from(Array.from({ length: 30_000 }, (_, n) => n % 251));
  const values = [{ base64: bytes.toString('base64') }, { base64: `${bytes.toString('base64')}\n` }];
  for (const value of values) shelf.add(value);
  expect([...shelf.values.values()].map((value) => typeof value)).toEqual(['object', 'string']);
  expect([[...shelf.values.values()][0]!.length, await shelf.read(0), await shelf.read(1)]).toEqual([
    30_000,
    ...values,
  ]);
});

it('reads back exactly what was stored, however the values change', async () => {
  const big = BigInteger.of(10n ** 20n);
  const item = fc.constantFrom<unknown>(
    1,
    big,
    `${big}`,
    'é😀',
    '\ud83d',
    { a: 1, b: 2 },
    { b: 2, a: 1 },
    [[]],
    null,
    'x'.repeat(3000),
  );
  const key = fc.constantFrom('7', '10', '3', 'a', 'b', '__proto__');
  const change = fc.record({
    item,
    key,
    keep: fc.constantFrom(Infinity, Infinity, Infinity, -1, -2),
    isNew: fc.nat(15),
    unique: fc.boolean(),
  });
  const changes = fc.array(change, { minLength: 20, maxLength: 90 });
  await fc.assert(
    fc.asyncProperty(changes, fc.boolean(), async (all, isState) => {
      const shelf = new Shelf();
      let list: unknown[] = Array.from({ length: 20 }, (_, n) => message(n));
      let text = JSON.stringify(list);
      let mapping: object = { ...list };
      const stored = [];
      for (const [n, { item, key, keep, isNew, unique }] of all.entries()) {
        if (isNew === 0 && n > 0) await shelf.read(-1, (shelf.writer = new LargeValues()));
        list = [...list.slice(0, keep), item];
        text = text.slice(0, keep) + String(item);
        mapping = Object.fromEntries([
          ...Object.entries(mapping).slice(0, keep),
          [unique ? key + (99 - n) : key, item],
        ]);
        if (isState) markAsStateOf('state', mapping);
        stored.push({ list, text, mapping });
        shelf.add(stored.at(-1));
      }
      const reader = new LargeValues();
      for (const [index, value] of [...stored.entries()].reverse())
        expect(stringifyJson(await shelf.read(index, reader))).toBe(stringifyJson(value));
    }),
    { seed: 15, numRuns: 40 },
  );
});
