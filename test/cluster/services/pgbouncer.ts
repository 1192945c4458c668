import { chownSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { isRoot } from './cache.js';
import { nobody, query, type Postgres } from './postgres.js';
import { freePort, newFolder, Service } from './service.js';

export type PgBouncer = Awaited<ReturnType<typeof startPgBouncer>>;

/** In front of every database of that server. `settings` add to PgBouncer's defaults. */
export async function startPgBouncer(postgres: Postgres, settings: Record<string, string | number>) {
  const [port, user] = await Promise.all([freePort(), isRoot ? nobody() : undefined]);
  const folder = newFolder('pgbouncer');
  if (user) chownSync(folder, user.uid, user.gid);
  const own = { listen_addr: '127.0.0.1', listen_port: port, unix_socket_dir: '', auth_type: 'any', ...settings };
  const lines = [
    '[databases]',
    `* = host=127.0.0.1 port=${postgres.port} user=eddy`,
    '[pgbouncer]',
    ...Object.entries(own).map(([name, value]) => `${name} = ${value}`),
  ];
  writeFileSync(join(folder, 'pgbouncer.ini'), `${lines.join('\n')}\n`);

  /** The URL of the same database, through the pooler. */
  const pooled = (url: string) => url.replace(`:${postgres.port}/`, `:${port}/`);
  const service = new Service({
    folder,
    user,
    command: ['pgbouncer', 'pgbouncer.ini'],
    env: { PATH: `${process.env.PATH}${delimiter}/usr/sbin` },
    signals: { stop: 'SIGTERM', kill: 'SIGKILL' },
    probe: () => query(pooled(postgres.url), 'SELECT 1'),
  });
  await service.start();
  return Object.assign(service, { pooled });
}
