import { chownSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { isRoot } from './cache.js';
import type { Certificate } from './certificate.js';
import { nobody, query, type Postgres } from './postgres.js';
import { freePort, newFolder, Service } from './service.js';

const PASSWORD = 'open sesame/@';

export type PgBouncer = Awaited<ReturnType<typeof startPgBouncer>>;

/** In front of every database of that server. `settings` add to PgBouncer's defaults. With a certificate it demands TLS and a password. */
export async function startPgBouncer(postgres: Postgres, settings: Record<string, string | number>, tls?: Certificate) {
  const [port, user] = await Promise.all([freePort(), isRoot ? nobody() : undefined]);
  const folder = newFolder('pgbouncer');
  if (user) chownSync(folder, user.uid, user.gid);
  writeFileSync(join(folder, 'users.txt'), `"eddy" "${PASSWORD}"\n`);
  const secure = tls && {
    auth_type: 'scram-sha-256',
    auth_file: 'users.txt',
    client_tls_sslmode: 'require',
    client_tls_key_file: tls.key,
    client_tls_cert_file: tls.cert,
  };
  const own = {
    listen_addr: '127.0.0.1',
    listen_port: port,
    unix_socket_dir: '',
    auth_type: 'any',
    ...secure,
    ...settings,
  };
  const lines = [
    '[databases]',
    `* = host=127.0.0.1 port=${postgres.port} user=eddy`,
    '[pgbouncer]',
    ...Object.entries(own).map(([name, value]) => `${name} = ${value}`),
  ];
  writeFileSync(join(folder, 'pgbouncer.ini'), `${lines.join('\n')}\n`);

  /** The URL of the same database, through the pooler. */
  const pooled = (url: string, query = tls && `sslmode=verify-full&sslrootcert=${tls.cert}`) =>
    url.replace(`:${postgres.port}/`, `:${port}/`).replace('@', tls ? `:${encodeURIComponent(PASSWORD)}@` : '@') +
    (query ? `?${query}` : '');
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
