import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const root = mkdtempSync(join(tmpdir(), 'eddy-store-'));
const children: ChildProcess[] = [];

afterAll(() => {
  for (const child of children) child.kill('SIGKILL');
  rmSync(root, { recursive: true });
});

/** A path where nothing is yet. */
export const newFolder = () => join(mkdtempSync(join(root, 'case-')), 'data');

/** A process that plays its role when it is sent a message. */
export async function startChild(role: 'own' | 'append', folder: string) {
  const child = fork(join(__dirname, 'fixtures/child.cjs'), [role, folder]);
  children.push(child);
  await once(child, 'message');
  return child;
}
