import { StoreError } from '../event-store.js';
import { unusable } from '../store-errors.js';

const CAUSES: [code: RegExp, cause: string, transient: boolean][] = [
  [/^SQLITE_(BUSY|LOCKED|PROTOCOL)/, 'it is busy, locked by another process', true],
  [/^(SQLITE_FULL|ENOSPC|EDQUOT)/, 'the disk is full', true],
  [/^SQLITE_IOERR/, 'the disk failed to read or write, and may be full', true],
  [/^SQLITE_NOTADB/, 'the file is not a database', false],
  [/^SQLITE_CORRUPT/, 'the file is corrupt', false],
  [/^(SQLITE_READONLY|SQLITE_PERM|EACCES|EPERM|EROFS)/, 'there is no permission to write there', false],
  [/^SQLITE_CANTOPEN/, 'the file cannot be opened; check that it and its folder can be written', false],
  [/^(EEXIST|ENOTDIR)/, 'a file stands where its folder should be', false],
];

/** The code of an error from SQLite or from the file system, or else nothing. */
export function codeOf(error: unknown): string {
  return (error as NodeJS.ErrnoException).code ?? '';
}

export function isBusy(error: unknown): boolean {
  return codeOf(error).startsWith('SQLITE_BUSY');
}

export function toStoreError(error: unknown, path: string): StoreError {
  if (error instanceof StoreError) return error;
  if (/locate the bindings file|NODE_MODULE_VERSION/.test((error as Error).message)) {
    return unusable(
      path,
      'better-sqlite3 is not built for this Node. Allow its install script, then run: npm rebuild better-sqlite3',
      false,
      error,
    );
  }
  const [, reason, transient] = CAUSES.find(([code]) => code.test(codeOf(error))) ?? [];
  return unusable(path, reason ?? (error as Error).message, transient, error);
}

/** Whatever `work` throws becomes a StoreError about that path. */
export function explained<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw toStoreError(error, path);
  }
}
