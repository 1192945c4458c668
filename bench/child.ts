import { fork } from 'node:child_process';
import { once } from 'node:events';

/** Work that needs a process of its own, to be killed or to have its memory read. */
export type Job = (...args: never[]) => Promise<unknown>;

/** Runs an export of a module in a new process, and gives its result; or undefined if it killed itself. */
export async function inProcess<Work extends Job>(
  file: string,
  work: Work,
  ...args: Parameters<Work>
): Promise<Awaited<ReturnType<Work>>> {
  const child = fork(__filename, [file, work.name, JSON.stringify(args)], { execArgv: ['--expose-gc'] });
  let result: unknown;
  child.on('message', (message) => (result = message));
  const [code, signal] = (await once(child, 'close')) as [number | null, string | null];
  if (code !== 0 && signal !== 'SIGKILL') throw new Error(`${work.name} ended with ${code ?? signal}.`);
  return result as Awaited<ReturnType<Work>>;
}

/** Gives a result to the parent, and dies as in a crash. */
export function crashWith(result: object): Promise<never> {
  process.send!(result, () => process.kill(process.pid, 'SIGKILL'));
  return new Promise(() => {});
}

export function peakMib(): number {
  return process.resourceUsage().maxRSS / 1024;
}

if (require.main === module) {
  const [file, name, args] = process.argv.slice(2) as [string, string, string];
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- The module is named by the parent.
  const work = (require(file) as Record<string, (...args: unknown[]) => Promise<object>>)[name]!;
  void work(...(JSON.parse(args) as unknown[])).then((result) => process.send!(result, () => process.exit(0)));
}
