import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { folderPresence, localPresence } from '#libs/event-store';
import { newFolder, startChild } from './support.js';

async function startOwner(folder: string) {
  const child = await startChild('own', folder);
  child.send('go');
  const [id] = await once(child, 'message');
  return { id: id as string, kill: () => (child.kill('SIGKILL'), once(child, 'exit')) };
}

it.each([localPresence, folderPresence])('%p is alive from enter to close', (presence) => {
  const folder = newFolder();
  const [owner, observer] = [presence(folder), presence(folder)];
  expect(observer.isAlive(randomUUID())).toBe(false);
  expect(existsSync(folder)).toBe(false);
  const id = owner.enter();
  expect(owner.enter()).toBe(id);
  expect([owner.isAlive(id), observer.isAlive(id)]).toEqual([true, true]);
  owner.close();
  expect([owner.isAlive(id), observer.isAlive(id)]).toEqual([false, false]);
});

it('sees another process until it is killed, then removes its file', async () => {
  const folder = newFolder();
  const owner = await startOwner(folder);
  const presence = folderPresence(folder);
  expect([presence.isAlive(owner.id), presence.isAlive(owner.id)]).toEqual([true, true]);
  await owner.kill();
  expect(presence.isAlive(owner.id)).toBe(false);
  expect(readdirSync(join(folder, 'owners'))).toEqual([]);
});

it('sweeps away the files of the dead, and only theirs', async () => {
  const folder = newFolder();
  const [dead, living] = await Promise.all([startOwner(folder), startOwner(folder)]);
  await dead.kill();
  for (const { id } of [dead, living]) utimesSync(join(folder, 'owners', id), 0, 0);
  const presence = folderPresence(folder);
  presence.enter();
  expect(presence.isAlive('../.gitignore')).toBe(false);
  presence.close();
  expect(readdirSync(join(folder, 'owners'))).toEqual([living.id]);
  expect(existsSync(join(folder, '.gitignore'))).toBe(true);
});
