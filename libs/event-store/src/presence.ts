import { createHash, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import Database from 'better-sqlite3';
import { makeDataFolder } from './data-folder.js';
import type { Presence } from './event-store.js';
import { explained, isBusy } from './sqlite/errors.js';

const OWNER_ID = /^[0-9a-f-]{36}$/;
/** A younger file may belong to an owner that has made it and not locked it yet. */
const SWEEP_AGE_MS = 60_000;

/** This process's owners, with their locks, which would end if they were garbage-collected. */
const owners = new Map<string, Database.Database | undefined>();

/** Gives the presence for a store that only this process can reach. */
export function localPresence(): Presence {
  let id: string | undefined;
  return {
    enter(): string {
      id ??= randomUUID();
      owners.set(id, undefined);
      return id;
    },
    isAlive: (owner) => owners.has(owner),
    close(): void {
      if (id !== undefined) owners.delete(id);
      id = undefined;
    },
  };
}

/** Each owner locks a file of its own. The system ends the lock with the process, however that ends. */
export function folderPresence(folder: string): Presence {
  const dataFolder = resolve(folder);
  const locks = join(dataFolder, 'owners');
  let id: string | undefined;

  function isAlive(owner: string): boolean {
    if (!OWNER_ID.test(owner)) return false;
    if (owners.has(owner) || isLocked(join(locks, owner))) return true;
    remove(join(locks, owner));
    return false;
  }

  function enter(): string {
    makeDataFolder(dataFolder);
    mkdirSync(locks, { recursive: true });
    // Nobody ever asks after an owner that died holding no stream.
    for (const other of readdirSync(locks)) {
      const file = statSync(join(locks, other), { throwIfNoEntry: false });
      if (file && Date.now() - file.mtimeMs > SWEEP_AGE_MS) isAlive(other);
    }
    const owner = randomUUID();
    owners.set(owner, new Database(join(locks, owner)).exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE'));
    return owner;
  }

  const excuseOf = (owner: string, subject: string): string =>
    join(locks, `excuse-${createHash('sha256').update(`${owner} ${subject}`).digest('hex')}`);

  return {
    enter: () => (id ??= explained(dataFolder, enter)),
    isAlive: (owner) => explained(dataFolder, () => isAlive(owner)),
    excuse(subject: string): void {
      try {
        if (id !== undefined) writeFileSync(excuseOf(id, subject), '');
      } catch {
        // The process is ending and has nobody to tell. Its end then counts as a crash.
      }
    },
    takeExcuse: (owner, subject) => remove(excuseOf(owner, subject)),
    close(): void {
      if (id === undefined) return;
      owners.get(id)?.close();
      owners.delete(id);
      remove(join(locks, id));
      id = undefined;
    },
  };
}

/** It asks for a shared lock, so two who ask at once never take each other for the owner. */
function isLocked(path: string): boolean {
  let probe: Database.Database | undefined;
  try {
    probe = new Database(path, { readonly: true, timeout: 0 });
    probe.pragma('schema_version');
    return false;
  } catch (error) {
    if (isBusy(error)) return true;
    if (existsSync(path)) throw error;
    return false;
  } finally {
    probe?.close();
  }
}

/** Says whether it removed a file. */
function remove(path: string): boolean {
  try {
    rmSync(path);
    return true;
  } catch {
    // An unlocked file means the same as a missing one, so it does no harm if it stays.
    return false;
  }
}
