import { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setImmediate as turn } from 'node:timers/promises';
import type { Database } from 'better-sqlite3';
import { makeDataFolder } from '../data-folder.js';
import type { Append, Batch, EventStore, PositionedBatch, ReadAllOptions, StoredEvent } from '../event-store.js';
import { ALWAYS_INLINE, StoreError } from '../event-store.js';
import { LargeValues } from '../values/large-values.js';
import { parsePosition } from '../positions.js';
import { Commits } from './commits.js';
import { eraseUnusedSpace } from './erase.js';
import { codeOf, toStoreError } from './errors.js';
import { BUSY_MS, demandSuitableDriver, EVENTS_FILE, IN_MEMORY, openDatabase } from './file.js';
import { Removals } from './removals.js';
import { inSteps, whenFree } from './steps.js';
import { Sweep } from './sweep.js';
import { Tables } from './tables.js';
import { Writer, type Change } from './writer.js';
import { unusable } from '../store-errors.js';
import type { StoredValue } from '../stored-value.js';

const WATCH_MS = 25;

/** Opens the store in a folder. Both are made by the first append, so that only looking leaves nothing behind. */
export function openSqliteStore(folder: string): EventStore {
  const absolute = resolve(folder);
  const path = join(absolute, EVENTS_FILE);
  return new SqliteStore(path, (create) => {
    if (create) makeDataFolder(absolute);
    return create || exists(path) ? openDatabase(path) : undefined;
  });
}

export function hasSqliteStore(folder: string): boolean {
  return existsSync(join(folder, EVENTS_FILE));
}

export function openMemoryStore(): EventStore {
  return new SqliteStore(IN_MEMORY, () => openDatabase(IN_MEMORY));
}

/** Unlike `existsSync`, it does not take a path that cannot be looked at for a missing one. */
function exists(path: string): boolean {
  try {
    statSync(path);
    return true;
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return false;
    throw error;
  }
}

interface Connection {
  tables: Tables;
  writer: Writer;
  removals: Removals;
}

/** @internal Its declaration would need the types of better-sqlite3, which users do not have. */
export class SqliteStore implements EventStore {
  /** A record is held by several events, as a result and then as a parameter, so even a small one is worth a row of its own. */
  private readonly values = new LargeValues(ALWAYS_INLINE);
  private readonly watches = new Set<Set<string>>();
  private readonly timers = new Set<NodeJS.Timeout>();
  private connection: Connection | undefined;
  private readonly commits: Commits;
  private closed = false;

  constructor(
    private readonly path: string,
    /** Gives nothing while there is no database. */
    private readonly open: (create: boolean) => Database | undefined,
  ) {
    this.commits = new Commits(path, () => this.connect(true)!.writer);
    demandSuitableDriver(path);
    this.use(() => undefined);
  }

  append<E extends StoredEvent>(append: Append<E>): Promise<void> {
    return this.enqueue(append);
  }

  async *read<E extends StoredEvent>(stream: string, after = 0): AsyncIterable<Batch<E>> {
    // Every start of a run asks whether several shared streams have anything new, and nearly always they have not.
    if (!this.use(({ writer }) => writer.revisionOf(stream) > after)) return;
    for (;;) {
      const page = this.use(({ tables }) => tables.transaction('beginRead', () => tables.streamPage(stream, after)));
      let isOutdated = false;
      for (const [position, first, revision, version, , text] of page?.rows ?? []) {
        const events = await this.decode<E>(text, position);
        isOutdated = !events;
        if (!events) break;
        if (after > first) yield { stream, after, version, events: events.slice(after - first) };
        else yield { stream, after: first, version, events };
        after = revision;
      }
      if (!page?.full && !isOutdated) return;
    }
  }

  async *readAll(options: ReadAllOptions = {}): AsyncIterable<PositionedBatch> {
    const { after: start = '', prefix = '', unneeded } = options;
    let reached = Number(parsePosition(start, this.path));
    const last = this.use(({ tables }) => tables.lastPosition()) ?? 0;
    for (;;) {
      const page = this.use(({ tables }) => tables.allPage(reached, last, prefix));
      for (const [position, after, , version, , text, stream] of page?.rows ?? []) {
        const events = await this.decode(text, position, unneeded);
        if (events) yield { stream, after, version, events, position: String(position) };
        reached = position;
      }
      if (!page?.full) return;
    }
  }

  async head(): Promise<string> {
    return String((await whenFree(() => this.use(({ tables }) => tables.lastBatch()), BUSY_MS, 1)) ?? '');
  }

  idAt(position: string): string | undefined {
    return this.use(({ tables }) => tables.idAt(Number(position)));
  }

  async delete(streams: string[]): Promise<void> {
    if (streams.length === 0) return;
    await this.step(({ removals }) => removals.hide(streams));
    await this.deleteHidden();
  }

  async trim(stream: string, upto: number): Promise<void> {
    const isLong = this.use(({ removals }) => removals.isLongTrim(stream, upto));
    if (isLong === undefined) return;
    // The usual trim is short, and shares a commit with appends.
    if (!isLong) return this.enqueue({ stream, upto });
    await this.step(({ removals }) => removals.hideUpTo(stream, upto));
    await this.deleteHidden();
  }

  async sweep(): Promise<number> {
    const sweep = this.use(({ tables, removals }) => new Sweep(tables, removals));
    if (!sweep) return 0;
    // A deletion that was cut short has left rows behind.
    await this.deleteHidden();
    await inSteps(async () => {
      while (this.use(() => sweep.search())) await turn();
      if (!sweep.hasFound) return false;
      await this.step(({ tables, removals }) => {
        tables.addRemoval();
        sweep.removeSome();
        removals.shrink();
      });
      await this.emptyLog();
      return true;
    });
    await this.repeat(({ removals }) => removals.shrink());
    await this.whenFree(({ removals }) => removals.rewriteIfSmall());
    if (this.path !== IN_MEMORY) await this.commits.alone(() => eraseUnusedSpace(this.path));
    return sweep.removed;
  }

  watch(listener: (stream: string) => void): () => void {
    this.use(({ writer }) => writer.catchUp());
    const changed = new Set<string>();
    let seenVersion: number | undefined;
    const timer = setInterval(() => {
      try {
        this.use(({ tables, writer }) => {
          const version = tables.dataVersion();
          if (version !== seenVersion) writer.catchUp();
          seenVersion = version;
        });
      } catch {
        // A timer has no caller to tell. The next poll tries again, and reads and appends report a lasting fault.
      }
      for (const stream of changed) {
        changed.delete(stream);
        listener(stream);
      }
    }, WATCH_MS).unref();
    this.watches.add(changed);
    this.timers.add(timer);
    return () => {
      clearInterval(timer);
      changed.clear();
      this.watches.delete(changed);
      this.timers.delete(timer);
    };
  }

  async close(): Promise<void> {
    this.closed = true;
    for (const timer of this.timers) clearInterval(timer);
    await this.commits.close();
    this.connection?.tables.close();
  }

  private enqueue(change: Change): Promise<void> {
    if (this.closed) return Promise.reject(unusable(this.path, 'it is closed'));
    return this.commits.add(change);
  }

  private deleteHidden(): Promise<void> {
    return this.repeat(({ removals }) => {
      const isMoreLeft = removals.deleteHidden();
      removals.shrink();
      return isMoreLeft;
    });
  }

  /** Takes one step after another, for as long as `work` says that more is left. */
  private repeat(work: (connection: Connection) => boolean): Promise<void> {
    return inSteps(async () => {
      const isMoreLeft = await this.step(work);
      if (isMoreLeft) await this.emptyLog();
      return isMoreLeft;
    });
  }

  private step<T>(work: (connection: Connection) => T): Promise<T | undefined> {
    return this.whenFree((connection) => connection.tables.transaction('beginWrite', () => work(connection)));
  }

  /** It comes between steps, which would otherwise pile up in the log while another process reads. */
  private emptyLog(): Promise<void> {
    return this.commits.alone(() => whenFree(() => this.use(({ removals }) => removals.emptyLog())));
  }

  private whenFree<T>(work: (connection: Connection) => T): Promise<T | undefined> {
    return this.commits.alone(() => whenFree(() => this.use(work), BUSY_MS, 1));
  }

  /** Gives nothing for an append that was removed, and its values swept, after its page was read. */
  private async decode<E extends StoredEvent>(
    text: string,
    position: number,
    unneeded?: ReadAllOptions['unneeded'],
  ): Promise<E[] | undefined> {
    try {
      return (await this.values.decode(text, this.loadValue, unneeded)) as E[];
    } catch (error) {
      if (this.idAt(String(position)) === undefined) return undefined;
      throw error instanceof StoreError ? error : unusable(this.path, 'the file is corrupt', false, error);
    }
  }

  private readonly loadValue = (hash: string): StoredValue => {
    const value = this.use(({ tables }) => tables.value(hash));
    if (value === undefined) throw unusable(this.path, `the file is corrupt, and lacks the value ${hash}`);
    return value;
  };

  /** Gives nothing while there is no database. */
  private use<T>(work: (connection: Connection) => T): T | undefined {
    if (this.closed) throw unusable(this.path, 'it is closed');
    try {
      const connection = this.connect(false);
      return connection && work(connection);
    } catch (error) {
      throw toStoreError(error, this.path);
    }
  }

  private connect(create: boolean): Connection | undefined {
    if (this.connection) return this.connection;
    const database = this.open(create);
    if (!database) return undefined;
    try {
      const tables = new Tables(database);
      const writer = new Writer(tables, this.values, this.watches);
      return (this.connection = { tables, writer, removals: new Removals(database, tables) });
    } catch (error) {
      database.close();
      throw error;
    }
  }
}
