import { join } from 'node:path';
import { createClient } from '#libs/client';
import { freePort, newFolder, ROOT, Service } from './service.js';

export const COMMAND = join(ROOT, 'dist/apps/cli/src/main.js');
export const API_KEY = 'a-key-for-the-cluster-tests';

export type EddyServer = Awaited<ReturnType<typeof startEddy>>;

/** The built `eddy serve`, in a process of its own. */
export async function startEddy(args: string[], env: Record<string, string>) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const client = createClient({ url, apiKey: API_KEY });
  const service = new Service({
    folder: newFolder('serve'),
    command: [process.execPath, COMMAND, 'serve', '--port', String(port), ...args],
    env: { ...process.env, EDDY_API_KEY: API_KEY, EDDY_GRPC_PORT: 'off', ...env },
    signals: { stop: 'SIGTERM', kill: 'SIGKILL' },
    probe: () => client.me(),
  });
  await service.start();
  return Object.assign(service, {
    url,
    client,
    async metric(name: string) {
      const reply = await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${API_KEY}` } });
      return Number(new RegExp(`^${name} (.*)$`, 'm').exec(await reply.text())?.[1]);
    },
  });
}
