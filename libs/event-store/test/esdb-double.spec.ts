import { appendFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { binaryEvent, EventStoreDBClient, MaxAppendSizeExceededError } from '@eventstore/db-client';
import { type Expected, Log } from './esdb-double/log.js';
import { EsdbDouble } from './esdb-double/server.js';
import { newFolder } from './support.js';

const eventsOf = (ids: string) => [...ids].map((id) => ({ id, type: 't', contentType: '', data: '', metadata: '' }));
const idsIn = (log: Log) => log.entries.map(({ id }) => id).join('');

it.each<[Expected, string, string, number, string]>([
  [2, 'a', 'ok', 3, 'abca'],
  [3, 'd', 'conflict', 2, 'abc'],
  [-1, 'ab', 'ok', 1, 'abc'],
  [0, 'bc', 'ok', 2, 'abc'],
  [0, 'bx', 'conflict', 2, 'abc'],
  [0, 'bcd', 'conflict', 2, 'abc'],
  ['any', 'db', 'ok', 4, 'abcdb'],
  ['stream_exists', 'ab', 'ok', 1, 'abc'],
  ['any', 'ad', 'conflict', 2, 'abc'],
])('after abc, expecting %s and sending %s is %s', (expected, ids, kind, revision, stored) => {
  const log = new Log();
  log.append('s', -1, eventsOf('abc'));
  expect([log.append('s', expected, eventsOf(ids)), idsIn(log)]).toEqual([{ kind, revision }, stored]);
});

it('knows a repeat of deleted events, and makes a deleted stream readable only with a second record', () => {
  const log = new Log();
  const read = () => log.read('s', 0, 10, false)?.map(({ id }) => id);
  log.append('s', -1, eventsOf('a'));
  log.delete('s', 0);
  expect(log.append('s', -1, eventsOf('a'))).toEqual({ kind: 'ok', revision: 0 });
  expect([log.append('s', -1, eventsOf('b')), read()]).toEqual([{ kind: 'ok', revision: 1 }, undefined]);
  expect(log.append('s', -1, eventsOf('c')).kind).toBe('conflict');
  log.finishRecreation();
  expect(read()).toEqual(['b']);
});

it('keeps whole writes across a restart, and then knows repeats only by revision', () => {
  const folder = newFolder();
  mkdirSync(folder);
  const file = join(folder, 'log');
  new Log(file).append('s', -1, eventsOf('ab'));
  appendFileSync(file, '[{"id":"torn');
  const log = new Log(file);
  log.append('s', -1, eventsOf('ab'));
  log.append('s', 'any', eventsOf('a'));
  expect(idsIn(new Log(file))).toBe('aba');
});

it('takes 1 MiB in an append, and no more', async () => {
  const double = new EsdbDouble();
  const client = EventStoreDBClient.connectionString(await double.listen());
  const send = (size: number) => client.appendToStream('s', binaryEvent({ type: 't', data: new Uint8Array(size) }));
  await expect(send(2 ** 20 - 2)).resolves.toMatchObject({ success: true });
  await expect(send(2 ** 20 - 1)).rejects.toThrow(MaxAppendSizeExceededError);
  double.close();
});
