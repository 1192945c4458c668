import { spawnSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConflictError, type EventStore, openSqliteStore } from '#libs/event-store';
import { CommitThread } from '../src/sqlite/commit-thread.js';
import { appendOf, range, valuesOf } from './contract.js';
import { newFolder } from './support.js';

const LANES = range(24);

let folder: string;
let store: EventStore;
let other: EventStore;
let sent: jest.SpyInstance;

const outcomes = () => Promise.all(sent.mock.results.map(({ value }) => value));

/** Runs `interfere` each time that a commit has been worked out and the thread is yet to be given it. */
function beforeEachCommit(interfere: () => unknown) {
  sent.mockRestore();
  const { store: send } = CommitThread.prototype;
  sent = jest.spyOn(CommitThread.prototype, 'store').mockImplementation(async function (this: CommitThread, rows) {
    await interfere();
    return send.call(this, rows);
  });
}

beforeEach(async () => {
  folder = newFolder();
  store = openSqliteStore(folder);
  other = openSqliteStore(folder);
  sent = jest.spyOn(CommitThread.prototype, 'store');
  for (let round = 0; sent.mock.calls.length === 0; round++, await sleep(2))
    await Promise.all(LANES.map((lane) => store.append(appendOf(`warm-${lane}`, round, round))));
  sent.mockClear();
});

afterEach(async () => {
  jest.restoreAllMocks();
  await Promise.all([store.close(), other.close()]);
});

it('stores many streams through the thread, shows each append at once, and tells its own watch of none', async () => {
  const heard: string[] = [];
  store.watch((stream) => heard.push(stream));
  const record = (lane: number, step: number) => ({ lane, text: `${step}`.padEnd(3000, 'x') });
  await Promise.all(
    LANES.map(async (lane) => {
      for (const step of range(60)) {
        await store.append(appendOf(`s${lane}`, step, record(lane, step)));
        expect(await valuesOf(store, `s${lane}`, step)).toEqual([record(lane, step)]);
      }
    }),
  );
  await other.append(appendOf('foreign', 0, 1));
  while (heard.length === 0) await sleep(5);
  expect(heard).toEqual(['foreign']);
  expect(new Set(await outcomes())).toEqual(new Set([true]));
  for (const lane of LANES)
    expect(await valuesOf(other, `s${lane}`)).toEqual(range(60).map((step) => record(lane, step)));
});

it('refuses a conflict and takes a repeat within one commit', async () => {
  const first = appendOf('a', 0, 1);
  const appends = [
    first,
    first,
    appendOf('a', 0, 2),
    appendOf('a', 1, 3),
    ...LANES.map((n) => appendOf(`s${n}`, 0, n)),
  ];
  const results = await Promise.allSettled(appends.map((append) => store.append(append)));
  expect(results.flatMap((result, index) => (result.status === 'rejected' ? [[index, result.reason]] : []))).toEqual([
    [2, expect.any(ConflictError)],
  ]);
  expect(await valuesOf(other, 'a')).toEqual([1, 3]);
  expect(await outcomes()).toContain(true);
});

it('yields to a rival that wrote after the commit was worked out', async () => {
  const rival = appendOf('s0', 0, 'rival');
  beforeEachCommit(() => other.append(rival));
  const large = (lane: number) => `${lane}`.padEnd(5000, 'x');
  const results = await Promise.allSettled(LANES.map((lane) => store.append(appendOf(`s${lane}`, 0, large(lane)))));
  expect(await outcomes()).toEqual([false]);
  expect(results[0]).toMatchObject({ reason: expect.any(ConflictError) });
  for (const lane of LANES) expect(await valuesOf(other, `s${lane}`)).toEqual([lane === 0 ? 'rival' : large(lane)]);
});

it('stores a value again that was swept after the commit was worked out', async () => {
  const shared = { text: 'x'.repeat(5000) };
  await store.append(appendOf('old', 0, shared));
  beforeEachCommit(() => other.delete(['old']).then(() => other.sweep()));
  await Promise.all(LANES.map((lane) => store.append(appendOf(`s${lane}`, 0, shared))));
  expect(await outcomes()).toEqual([false]);
  for (const lane of LANES) expect(await valuesOf(other, `s${lane}`)).toEqual([shared]);
});

it('keeps storing only what was added while a rival spoils every commit', async () => {
  let rivals = 0;
  beforeEachCommit(() => other.append(appendOf('rival', rivals++, 1)));
  const text = (lane: number, step: number) => `${lane}`.padEnd(20_000 + step * 100, 'x');
  for (const step of range(40))
    await Promise.all(LANES.map((lane) => store.append(appendOf(`s${lane}`, step, text(lane, step)))));
  expect(rivals).toBe(40);
  expect((await valuesOf(other, 's3')).at(-1)).toBe(text(3, 39));
  await Promise.all([store.close(), other.close()]);
  expect(readdirSync(folder).sort()).toEqual(['.gitignore', 'events.db']);
  expect(statSync(join(folder, 'events.db')).size).toBeLessThan(LANES.length * 24_000 * 6);
});

it('deletes and sweeps beside a stream of commits', async () => {
  await store.append(appendOf('old', 0, 'x'.repeat(5000)));
  let isSwept = false;
  const lanes = LANES.map(async (lane) => {
    let step = 0;
    while (!isSwept) await store.append(appendOf(`s${lane}`, step, step++));
    return step;
  });
  await sleep(10);
  await store.delete(['old']);
  expect(await store.sweep()).toBe(1);
  isSwept = true;
  const [steps] = await Promise.all(lanes);
  expect(await valuesOf(other, 's0')).toEqual(range(steps!));
});

it.each([
  ['exits in the middle of a commit', 'setTimeout(() => process.exit(7), 400); for (let step = 0; ; step++)', 7],
  ['runs out of work with the store open', 'for (let step = 0, end = Date.now() + 400; Date.now() < end; step++)', 0],
])('lets a process end that %s', (_, loop, status) => {
  const program = `
    const store = require('#libs/event-store').openSqliteStore(process.argv[1]);
    for (let lane = 0; lane < 64; lane++) (async () => {
      ${loop} await store.append({ stream: 's' + lane, expected: step, id: lane + '.' + step, version: 1, events: [{ type: 'e' }] });
    })();`;
  const ended = spawnSync(process.execPath, ['-e', program, newFolder()], { encoding: 'utf8', timeout: 30_000 });
  expect(ended).toMatchObject({ status, stderr: '' });
});
