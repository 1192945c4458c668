import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { EVENT_VERSION } from '#libs/engine';
import { SERVER_FIXTURES } from './world.js';

export type StoreName = 'sqlite' | 'postgres' | 'esdb';

/** A data folder as a kill leaves it, less the files that hold only locks. */
export const FOLDER_FILES = ['events.db', 'events.db-wal', 'history.db', 'history.db-wal'];

/** A cluster's settings, which its stored topic and read models depend on. */
export const PARTITIONS = 4;
export const kafkaEnv = (prefix: string) => ({ EDDY_KAFKA_PREFIX: prefix, EDDY_KAFKA_PARTITIONS: String(PARTITIONS) });
/** The servers' clocks are years behind the broker's, which would delete their messages as too old. */
export const BROKER_SETTINGS = { 'log.retention.ms': -1 };

export const CURRENT_FORMAT = `format-${EVENT_VERSION}`;

export const storedFormats = () => readdirSync(SERVER_FIXTURES).filter((name) => name.startsWith('format-'));

/** The compressed files of one format and store. */
export class Fixture {
  readonly folder: string;

  constructor(format: string, store: StoreName) {
    this.folder = join(SERVER_FIXTURES, format, store);
  }

  read(name: string) {
    return gunzipSync(readFileSync(join(this.folder, `${name}.gz`)));
  }

  /** Gives the path of the copy. */
  copy(name: string, to: string) {
    mkdirSync(to, { recursive: true });
    writeFileSync(join(to, name), this.read(name));
    return join(to, name);
  }

  write(files: Record<string, Buffer | string>) {
    mkdirSync(this.folder, { recursive: true });
    for (const [name, content] of Object.entries(files))
      writeFileSync(join(this.folder, `${name}.gz`), gzipSync(content, { level: 9 }));
  }
}
