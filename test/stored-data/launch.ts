import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';

export const COMMAND = join(__dirname, '../../dist/apps/cli/src/main.js');

const DOUBLE = join(__dirname, '../../libs/event-store/test/fixtures/esdb-double.cjs');

export type Launched = Awaited<ReturnType<typeof launch>>;

/** Node's arguments for the built `eddy serve`. */
export const serveWith = (...flags: string[]) => [COMMAND, 'serve', '--json', '--port', '0', ...flags];

/** Starts a server that prints its URL. It needs no Jest, so the maker can use it too. */
export async function launch(args: string[], env: Record<string, string>) {
  const server = spawn(process.execPath, args, {
    env: { EDDY_LOG_LEVEL: 'warn', EDDY_GRPC_PORT: 'off', ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const ended = once(server, 'close');
  const [greeting] = await Promise.race([once(server.stdout, 'data'), ended.then(() => [''])]);
  const url = /^(?:\{"url":")?(\w+:\/\/[^"\s]+)/.exec(greeting)?.[1];
  if (!url) throw new Error(`The server did not start: ${greeting}`);
  return { url, kill: () => (server.kill('SIGKILL'), ended) };
}

/** The double of EventStoreDB on a log, in a process of its own. */
export const launchDouble = (log: string) => launch([DOUBLE, '0', log], {});
