import Database from 'better-sqlite3';
import { isBusy } from './errors.js';
import { newerFormat, unusable } from '../store-errors.js';

export const EVENTS_FILE = 'events.db';
export const IN_MEMORY = ':memory:';
/** Format 1 has the same tables, but its large values are all text, and none has another as its base. */
const FORMAT = 2;
/** The id is "Eddy" in ASCII. */
const APPLICATION_ID = 0x45646479;
/** How long another process may hold the database before that is an error. */
export const BUSY_MS = 5000;
/** How much of that is spent at a stretch with the event loop blocked. */
export const BLOCKED_MS = 50;
const CACHE_KIB = 4096;

const SCHEMA = `
  CREATE TABLE streams (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
  CREATE TABLE appends (
    position INTEGER PRIMARY KEY,
    stream INTEGER NOT NULL,
    after INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    version INTEGER NOT NULL,
    id TEXT NOT NULL,
    events TEXT NOT NULL
  );
  CREATE TABLE revisions (stream INTEGER, revision INTEGER, position INTEGER NOT NULL, PRIMARY KEY (stream, revision))
    WITHOUT ROWID;
  CREATE TABLE large_values (hash TEXT PRIMARY KEY, value TEXT NOT NULL);
  PRAGMA application_id = ${APPLICATION_ID};
  PRAGMA user_version = ${FORMAT};
`;

/** Version 13 would crash Node 20 without a word. npm picks 12 there, but a lock file or another installer may not. */
export function demandSuitableDriver(path: string): void {
  if (parseInt(process.versions.node) >= 22) return;
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- It has no types.
  const { version } = require('better-sqlite3/package.json') as { version: string };
  if (parseInt(version) > 12)
    throw unusable(path, `better-sqlite3 ${version} needs Node 22. Upgrade Node, or install better-sqlite3@12`);
}

/** Opens the database, and gives an empty one its tables. */
export function openDatabase(path: string): Database.Database {
  const database = new Database(path, { timeout: BLOCKED_MS });
  const deadline = performance.now() + BUSY_MS;
  for (;;) {
    try {
      setUp(database, path);
      return database;
    } catch (error) {
      // SQLite's own timeout is not enough: of two processes that switch to WAL together, one is refused at once.
      if (isBusy(error) && performance.now() < deadline) continue;
      database.close();
      throw error;
    }
  }
}

function setUp(database: Database.Database, path: string): void {
  const empty = isEmpty(database, path);
  database.exec('PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON');
  // Each thread has a connection, and a commit by one empties the caches of the others, so a large cache is wasted.
  database.exec(`PRAGMA cache_size = -${CACHE_KIB}`);
  if (!empty) return;
  database.exec('PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL');
  database.transaction(() => isEmpty(database, path) && database.exec(SCHEMA)).immediate();
}

/** Comes before a connection's first write, so that a backup or an older store that is only read stays as it is. */
export function prepareToWrite(database: Database.Database): void {
  const isOlder = (): boolean => (database.pragma('user_version', { simple: true }) as number) < FORMAT;
  database.exec('PRAGMA journal_mode = WAL');
  if (isOlder()) database.transaction(() => isOlder() && database.pragma(`user_version = ${FORMAT}`)).immediate();
}

/** Refuses a database that is not ours to change. */
function isEmpty(database: Database.Database, path: string): boolean {
  const [application, format, tables] = database
    .prepare('SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version')
    .raw()
    .get() as [number, number, number];
  if (application === 0 && tables === 0) return true;
  if (application !== APPLICATION_ID) throw unusable(path, 'the database belongs to another program');
  if (format > FORMAT) throw newerFormat(path, format, FORMAT);
  return false;
}
