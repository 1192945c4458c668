import { copyFileSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as turn } from 'node:timers/promises';
import Database from 'better-sqlite3';
import fc from 'fast-check';
import { backUpSqliteStore, eraseUnusedSpace, type EventStore, openSqliteStore } from '#libs/event-store';
import { all, appendOf, range, valuesOf } from './contract.js';
import { newFolder } from './support.js';

const MIB = 1024 * 1024;
const FORMAT_1 = join(__dirname, '../../../test/stored-data/fixtures/format-1/events.db');

let folder: string;
let file: string;
let store: EventStore;
beforeEach(() => {
  folder = newFolder();
  file = join(folder, 'events.db');
  store = openSqliteStore(folder);
});
afterEach(() => store.close());

function beginInFormat1() {
  mkdirSync(folder);
  copyFileSync(FORMAT_1, file);
}
const fill = (stream: string, mib: number) =>
  Promise.all(range(mib).map((index) => store.append(appendOf(stream, index, `${stream}${index}`.padEnd(MIB, 'x')))));
const textIn = (path: string) =>
  readdirSync(path)
    .map((name) => readFileSync(join(path, name), 'latin1'))
    .join();
function pragma(path: string, name: string) {
  const database = new Database(path);
  const value = database.pragma(name, { simple: true });
  database.close();
  return value;
}

it('gives space back in steps, with a short log, while another connection appends', async () => {
  await fill('gone', 40);
  await fill('kept', 4);
  await store.sweep();
  await store.delete(['gone']);
  const other = openSqliteStore(folder);
  const sizes = new Set<number>();
  let [isSweeping, count, logMax] = [true, 0, 0];
  const sweeping = store.sweep().finally(() => (isSweeping = false));
  // The oldest value is the last to be swept, and comes back into use before that.
  const oldest = 'gone0'.padEnd(MIB, 'x');
  for (; isSweeping; count++) {
    await other.append(appendOf('live', count, sizes.size > 1 ? oldest : 0));
    sizes.add(Math.round(statSync(file).size / MIB));
    logMax = Math.max(logMax, statSync(`${file}-wal`).size);
  }
  await other.close();
  expect(await sweeping).toBe(39);
  expect([sizes.size > 4, Math.min(...sizes), logMax < 16 * MIB]).toEqual([true, 5, true]);
  expect([(await valuesOf(store, 'live')).at(-1) === oldest, pragma(file, 'integrity_check')]).toEqual([true, 'ok']);
});

it('has a long stream gone whole from its first step, and a later sweep finishes the deletion', async () => {
  await store.append(appendOf('kept', 0, 1));
  const head = await store.head();
  await Promise.all(range(10_000).map((index) => store.append(appendOf('long', index, 'old'))));
  const deleting = store.delete(['long']);
  await turn();
  await store.close();
  await expect(deleting).rejects.toThrow(/closed/);
  expect(textIn(folder)).toContain('"old"');

  store = openSqliteStore(folder);
  expect([await store.head(), (await all(store.readAll())).length]).toEqual([head, 1]);
  await store.append(appendOf('long', 0, 'new'));
  await store.sweep();
  expect([await valuesOf(store, 'long'), textIn(folder).includes('"old"')]).toEqual([['new'], false]);
});

it('trims a long stream in steps, and lets it be appended to meanwhile', async () => {
  await Promise.all(range(9300).map((index) => store.append(appendOf('long', index, index))));
  const { size } = statSync(`${file}-wal`);
  await store.trim('long', 9300);
  let isTrimmed = false;
  const trimming = store.trim('long', 9000).then(() => (isTrimmed = true));
  await store.append(appendOf('long', 9300, 9300));
  expect([isTrimmed, await valuesOf(store, 'long')]).toEqual([false, range(9301).slice(9000)]);
  await trimming;
  await store.sweep();
  expect([(await all(store.readAll())).length, statSync(file).size < size / 4]).toEqual([301, true]);
});

it('reuses the space of a large file of format 1, and shrinks its backup, or the file once little is left', async () => {
  beginInFormat1();
  await Promise.all([fill('first', 4), fill('second', 34)]);
  await store.delete(['first']);
  await store.sweep();
  const { size } = statSync(file);
  await fill('third', 3);
  await store.sweep();
  expect([statSync(file).size, pragma(file, 'auto_vacuum')]).toEqual([size, 0]);
  expect(pragma(backUpSqliteStore(folder, newFolder()), 'auto_vacuum')).toBe(2);
  await store.delete(['second']);
  await store.sweep();
  expect([statSync(file).size < 4 * MIB, pragma(file, 'auto_vacuum')]).toEqual([true, 2]);
});

it('leaves no copy of a deleted row, however often its neighbours were deleted before', async () => {
  const names = range(40).map((index) => `<${index}>`);
  const appends = fc.sample(fc.tuple(fc.nat(39), fc.nat(3000)), { seed: 1, numRuns: 4000, unbiased: true });
  const ends = names.map(() => 0);
  await Promise.all(
    appends.map(([n, size]) =>
      store.append(appendOf(names[n]!, ends[n]!++, ''.padEnd(size % 2 ? size : 40, names[n]))),
    ),
  );
  for (const name of names.slice(0, 24)) {
    await store.delete([name]);
    await store.sweep();
    expect([name, textIn(folder).includes(name + name)]).toEqual([name, false]);
  }
});

it.each(['NONE', 'INCREMENTAL'])('erases what was deleted plainly, and nothing else (auto_vacuum %s)', async (mode) => {
  mkdirSync(folder);
  const path = join(folder, 'other.db');
  const database = new Database(path).exec(`
    PRAGMA auto_vacuum = ${mode}; PRAGMA journal_mode = WAL;
    CREATE TABLE rows (id INTEGER PRIMARY KEY, name TEXT UNIQUE, body BLOB)`);
  const insert = database.prepare('INSERT INTO rows VALUES (?, ?, ?)');
  database.transaction(() => {
    for (const id of range(3000)) {
      // The bytes that are kept look like the headers of b-tree pages.
      const body =
        id % 3 ? Buffer.alloc((id * 37) % 9000, 'SECRET') : Buffer.alloc((id * 37) % 9000, '\r\0\0\0\x01\x0f');
      insert.run(id, `${(id * 7919) % 3001}${id % 3 ? 'SECRET' : ''}`, body);
    }
  })();
  database.exec('DELETE FROM rows WHERE id % 3');
  const digest = () => database.prepare('SELECT group_concat(name || hex(body)) FROM rows').pluck().get();
  const before = digest();
  expect(textIn(folder).includes('SECRET')).toBe(true);
  await eraseUnusedSpace(path);
  expect([digest() === before, database.pragma('integrity_check', { simple: true })]).toEqual([true, 'ok']);
  database.exec("UPDATE rows SET name = name || '.'");
  expect(textIn(folder).includes('SECRET')).toBe(false);
  database.close();
});
