import { fdatasyncSync, openSync, readSync, statSync, writeSync } from 'node:fs';
import Database from 'better-sqlite3';
import { toStoreError } from './errors.js';
import { BLOCKED_MS } from './file.js';
import {
  FILE_HEADER_BYTES,
  freePages,
  isLockPage,
  isPointerMap,
  parseHeader,
  type Span,
  unusedSpans,
} from './pages.js';
import { copyLog, emptyLog, inSteps, STEP_BYTES, whenFree } from './steps.js';

const ZEROS = Buffer.alloc(65_536);

/** Closing any descriptor of a file drops all of the process's locks on that file, SQLite's too. So these stay open. */
const descriptors = new Map<string, number>();

/**
 * Overwrites with zeros the unused space of a database in WAL mode, and empties its log. Others may use it meanwhile.
 *
 * `secure_delete` is not enough: SQLite leaves copies behind when it moves rows within a page, and a file may have been
 * written without that setting. SQLite's own remedy is `VACUUM`, which holds the write lock for a rewrite of the whole file.
 */
export async function eraseUnusedSpace(path: string): Promise<void> {
  const connections: Database.Database[] = [];
  const connect = (): Database.Database => {
    connections.push(new Database(path, { fileMustExist: true, timeout: BLOCKED_MS }));
    return connections.at(-1)!.exec('PRAGMA synchronous = FULL');
  };
  try {
    const [locker, other] = await whenFree(() => [connect(), connect()] as const);
    const eraser = new Eraser(descriptorOf(path), locker, other);
    await inSteps(() => whenFree(() => eraser.step()));
    await whenFree(() => emptyLog(other));
  } catch (error) {
    throw toStoreError(error, path);
  } finally {
    for (const connection of connections) connection.close();
  }
}

function descriptorOf(path: string): number {
  const { dev, ino } = statSync(path, { bigint: true });
  const key = `${dev}:${ino}`;
  if (!descriptors.has(key)) descriptors.set(key, openSync(path, 'r+'));
  return descriptors.get(key)!;
}

/** It changes no byte that is in use, so neither a reader nor a crash can meet a page that is half written. */
class Eraser {
  private next = 1;

  constructor(
    private readonly file: number,
    private readonly locker: Database.Database,
    /** A connection that holds the write lock cannot checkpoint, so a second one does that. */
    private readonly other: Database.Database,
  ) {}

  /** Says whether more pages follow. */
  step(): boolean {
    const { locker } = this;
    const step = (): boolean => {
      // With the lock held and the whole log copied, the file is current and nobody else writes to it.
      copyLog(this.other);
      const pageCount = locker.pragma('page_count', { simple: true }) as number;
      const { last, hasErased } = this.erasePages(pageCount);
      if (hasErased) {
        // A commit makes other connections drop their cached pages, from which they would write the old bytes back.
        locker.pragma(`user_version = ${locker.pragma('user_version', { simple: true }) as number}`);
        fdatasyncSync(this.file);
      }
      this.next = last + 1;
      return last < pageCount;
    };
    return locker.transaction(step).immediate();
  }

  private erasePages(pageCount: number): { last: number; hasErased: boolean } {
    const header = parseHeader(this.read(0, FILE_HEADER_BYTES));
    const { pageBytes, usableBytes } = header;
    const read = (number: number): Buffer => this.read((number - 1) * pageBytes, pageBytes);
    const last = Math.min(pageCount, this.next + STEP_BYTES / pageBytes);
    const free = freePages(header, this.next, last, read);
    let hasErased = false;
    for (let number = this.next; number <= last; number++) {
      if (isLockPage(number, header) || isPointerMap(number, header)) continue;
      const page = read(number);
      const used = free.get(number);
      const spans: Span[] = used === undefined ? unusedSpans(page, number, pageCount, header) : [[used, usableBytes]];
      for (const [start, end] of spans) {
        if (page.compare(ZEROS, 0, end - start, start, end) === 0) continue;
        writeSync(this.file, ZEROS, 0, end - start, (number - 1) * pageBytes + start);
        hasErased = true;
      }
    }
    return { last, hasErased };
  }

  private read(position: number, length: number): Buffer {
    const bytes = Buffer.alloc(length);
    readSync(this.file, bytes, 0, length, position);
    return bytes;
  }
}
