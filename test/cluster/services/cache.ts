import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

export const run = promisify(execFile);
export const isRoot = process.getuid?.() === 0;

/** Root's home is closed to the user that PostgreSQL runs as. */
const CACHE = process.env.EDDY_TEST_CACHE ?? join(isRoot ? '/var/cache' : join(homedir(), '.cache'), 'eddy-test');

/** Gives the folder, having run the command that fills it unless that has succeeded before. */
export async function cached(name: string, command: (folder: string) => [program: string, ...args: string[]]) {
  const folder = join(CACHE, name);
  const done = join(folder, '.done');
  if (existsSync(done)) return folder;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(CACHE, { recursive: true });
  const [program, ...args] = command(folder);
  await run(program, args).catch((cause) => {
    throw new Error(`The cluster tests could not fetch ${name} with ${program}.\n${cause.stdout}`, { cause });
  });
  writeFileSync(done, '');
  return folder;
}
