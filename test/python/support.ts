import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import type { Reach } from '../../apps/server/test/support.js';

const children: ChildProcess[] = [];
afterAll(() => children.forEach((child) => child.kill('SIGKILL')));

export function spawnPython(args: string[], env: object = {}) {
  const child = spawn(process.env.EDDY_PYTHON ?? 'python3', args, { env: { ...process.env, ...env } });
  children.push(child);
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text) => (stderr += text));
  const ended = once(child, 'close').then(([code]) => ({ code, stderr }));
  return { child, ended, stderr: () => stderr };
}

export function spawnWorker({ url, apiKey }: Pick<Reach, 'url' | 'apiKey'>, file: string, env: object = {}) {
  const args = ['-m', 'eddyflow', 'worker', '--server', url, '--handlers', file];
  return spawnPython(args, { EDDY_API_KEY: apiKey, ...env });
}

/** Resolves once the server has the worker's handlers. */
export async function pythonWorker(...args: Parameters<typeof spawnWorker>) {
  const worker = spawnWorker(...args);
  const failed = worker.ended.then(({ stderr }) => Promise.reject(new Error(`The worker ended: ${stderr}`)));
  await Promise.race([once(worker.child.stdout, 'data'), failed]);
  return worker;
}
