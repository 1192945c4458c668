import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { openMemoryStore, openSqliteStore } from '#libs/event-store';
import { openDatabase } from '../src/sqlite/file.js';
import { SqliteStore } from '../src/sqlite/store.js';
import { appendOf, eventStoreContract, range, valuesOf } from './contract.js';
import { newFolder, startChild } from './support.js';

describe('the memory store', () => eventStoreContract(() => openMemoryStore, { shared: false }));

describe('the SQLite store', () =>
  eventStoreContract(
    () => {
      const folder = newFolder();
      return () => openSqliteStore(folder);
    },
    { shared: true },
  ));

describe('the data folder', () => {
  let folder: string;
  let file: string;
  beforeEach(() => {
    folder = newFolder();
    file = join(folder, 'events.db');
  });

  async function fill(appends: ReturnType<typeof appendOf>[]) {
    const store = openSqliteStore(folder);
    await Promise.all(appends.map((append) => store.append(append)));
    await store.close();
  }

  it('is private and ignored by Git when new, and left alone otherwise', async () => {
    await fill([appendOf('a', 0, 1)]);
    expect(statSync(folder).mode & 0o777).toBe(0o700);
    expect(readFileSync(join(folder, '.gitignore'), 'utf8')).toBe('*\n');
    const above = openSqliteStore(join(folder, '..'));
    await above.append(appendOf('a', 0, 1));
    await above.close();
    expect(existsSync(join(folder, '../.gitignore'))).toBe(false);
  });

  it('is not made by reading, and is found once it exists', async () => {
    const store = openSqliteStore(folder);
    expect(await valuesOf(store, 'a')).toEqual([]);
    expect(existsSync(folder)).toBe(false);
    await fill([appendOf('a', 0, 1)]);
    expect(await valuesOf(store, 'a')).toEqual([1]);
    await store.close();
  });

  it('cannot be a file', () => {
    writeFileSync(folder, '');
    expect(() => openSqliteStore(folder)).toThrow(`${file}: a file stands where its folder should be`);
  });

  (process.getuid?.() ? it : it.skip)('must be writable', async () => {
    mkdirSync(folder);
    chmodSync(folder, 0o500);
    await expect(openSqliteStore(folder).append(appendOf('a', 0, 1))).rejects.toThrow(/can be written/);
    await expect(openSqliteStore(join(folder, 'inner')).append(appendOf('a', 0, 1))).rejects.toThrow(/no permission/);
  });

  it.each([
    ['is not a database', () => writeFileSync(file, 'some notes\n'.repeat(100))],
    ['another program', () => new Database(file).exec('PRAGMA application_id = 0').close()],
    ['a newer Eddy', () => new Database(file).exec('PRAGMA user_version = 3').close()],
    ['is corrupt', () => writeFileSync(file, readFileSync(file).subarray(0, 5000))],
  ])('is refused untouched with "%s"', async (cause, spoil) => {
    await fill([appendOf('a', 0, 1)]);
    spoil();
    const before = readFileSync(file);
    expect(() => openSqliteStore(folder)).toThrow(new RegExp(`${file}: .*${cause}`));
    expect(readFileSync(file).equals(before)).toBe(true);
  });

  it.each(["UPDATE appends SET events = '[{'", 'DELETE FROM large_values'])('reports damage by %s', async (sql) => {
    await fill([appendOf('a', 0, range(5000))]);
    new Database(file).exec(sql).close();
    const store = openSqliteStore(folder);
    await expect(valuesOf(store, 'a')).rejects.toThrow(`${file}: the file is corrupt`);
    await store.close();
  });

  it('loses nothing to a full disk, and takes the same appends afterwards', async () => {
    await fill([appendOf('a', 0, 1)]);
    const database = openDatabase(file);
    const store = new SqliteStore(file, () => database);
    database.pragma('max_page_count = 30');
    const large = [range(2000), 'y'.repeat(5000)];
    const appends = [appendOf('a', 1, ...large), appendOf('b', 0, 'x'.repeat(1e6))];
    const full = { reason: { transient: true, message: expect.stringContaining('the disk is full') } };
    expect(await Promise.allSettled(appends.map((append) => store.append(append)))).toMatchObject([full, full]);
    expect(await valuesOf(store, 'a')).toEqual([1]);
    database.pragma('max_page_count = 10000');
    await Promise.all(appends.map((append) => store.append(append)));
    expect(await valuesOf(store, 'a')).toEqual([1, ...large]);
    await store.close();
  });

  it('waits for a busy database with the event loop running, but not for ever', async () => {
    await fill([appendOf('b', 0, 1)]);
    const store = openSqliteStore(folder);
    const rival = new Database(file).exec('BEGIN IMMEDIATE');
    const append = appendOf('a', 0, 1);
    await expect(store.append(append)).rejects.toMatchObject({
      transient: true,
      message: expect.stringContaining('busy'),
    });
    setTimeout(() => rival.close(), 100);
    await store.append(append);
    expect(await valuesOf(store, 'a')).toEqual([1]);
    await store.close();
  });

  it('holds a step in under 600 bytes', async () => {
    const streams = range(64).map(() => `run-${randomUUID()}`);
    await fill(range(50).flatMap((index) => streams.map((stream) => appendOf(stream, index, 'x'.repeat(275)))));
    expect(statSync(file).size / (64 * 50)).toBeLessThan(600);
  });

  it('leaves out the large values of the fields that a reader of all does not need, and no others', async () => {
    const large = 'x'.repeat(5000);
    const event = { type: 'e', a: large, b: { a: large, c: large, d: 'small' } };
    await fill([{ ...appendOf('a', 0), events: [event as any] }]);
    const store = openSqliteStore(folder);
    const read = [];
    for await (const { events } of store.readAll({ unneeded: new Set(['a', 'b.c', 'b.d']) })) read.push(...events);
    expect(read).toEqual([{ type: 'e', a: null, b: { a: large, c: null, d: 'small' } }]);
    await store.close();
  });

  it('holds a large value once, whichever connection or copy it comes from', async () => {
    const large = () => ({ text: 'x'.repeat(1e6), list: range(100_000) });
    const value = large();
    await fill(range(500).map((index) => appendOf('a', index, { index, value })));
    await fill([appendOf('b', 0, large(), large().text)]);
    expect(statSync(file).size).toBeLessThan(1.2 * JSON.stringify(value).length);
  });

  it('shrinks when swept', async () => {
    await fill([appendOf('a', 0, 'x'.repeat(1e6)), ...range(2000).map((index) => appendOf('b', index, range(100)))]);
    const store = openSqliteStore(folder);
    await store.delete(['a', 'b']);
    await store.sweep();
    expect(statSync(file).size + statSync(`${file}-wal`).size).toBeLessThan(50_000);
    await store.close();
  });

  it('lets processes open it together, and gives each revision to one of them', async () => {
    const children = await Promise.all(range(3).map(() => startChild('append', folder)));
    const won: number[] = [];
    for (const child of children) child.on('message', (n) => typeof n === 'number' && won.push(n)).send('go');
    expect(await Promise.all(children.map((child) => once(child, 'exit')))).toEqual(range(3).map(() => [0, null]));
    expect(won.sort((a, b) => a - b)).toEqual(range(200));
  });

  it('keeps what was acknowledged before a SIGKILL', async () => {
    const child = await startChild('append', folder);
    child.on('message', (revision) => revision === 20 && child.kill('SIGKILL')).send('go');
    await once(child, 'exit');
    const store = openSqliteStore(folder);
    expect((await valuesOf(store, 'a')).slice(0, 21)).toEqual(range(21));
    await store.close();
  });
});
