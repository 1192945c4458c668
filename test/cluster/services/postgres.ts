import { randomUUID } from 'node:crypto';
import { chownSync, existsSync, readdirSync, realpathSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { Client } from 'pg';
import { cached, isRoot, run } from './cache.js';
import { freePort, newFolder, Service } from './service.js';

const DEBIAN = '/usr/lib/postgresql';

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;

export async function startPostgres() {
  const [programs, port, user] = await Promise.all([findPrograms(), freePort(), isRoot ? nobody() : undefined]);
  const folder = newFolder('postgres');
  if (user) chownSync(folder, user.uid, user.gid);
  const options = ['-D', 'data', '-U', 'eddy', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'];
  await run(join(programs, 'initdb'), options, { cwd: folder, ...user });

  const urlOf = (database: string) => `postgres://eddy@127.0.0.1:${port}/${database}`;
  const url = urlOf('postgres');
  const service = new Service({
    folder,
    user,
    command: [join(programs, 'postgres'), '-D', 'data', '-h', '127.0.0.1', '-p', String(port), '-k', '', '-N', '200'],
    // SIGQUIT ends all its processes without a checkpoint. SIGKILL would reach only the first of them.
    signals: { stop: 'SIGINT', kill: 'SIGQUIT' },
    probe: () => query(url, 'SELECT 1'),
  });
  await service.start();
  return Object.assign(service, {
    port,
    url,
    /** The folder of `pg_dump` and the other programs. */
    programs: dirname(realpathSync(join(programs, 'initdb'))),
    /** Gives the URL of a new, empty database. */
    async createDatabase() {
      const name = `test_${randomUUID().replaceAll('-', '')}`;
      await query(url, `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
  });
}

/** Runs one statement on a connection of its own, and gives the rows. */
export async function query(url: string, sql: string, values?: unknown[]) {
  const client = new Client({ connectionString: url, connectionTimeoutMillis: 5000 });
  await client.connect();
  try {
    return (await client.query(sql, values)).rows;
  } finally {
    await client.end();
  }
}

async function findPrograms() {
  const debian = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : [];
  const installed = [...process.env.PATH!.split(delimiter), ...debian].find((folder) =>
    ['initdb', 'postgres'].every((program) => existsSync(join(folder, program))),
  );
  const install = () =>
    cached('postgresql', (folder) => ['micromamba', 'create', '-qy', '-p', folder, '-c', 'conda-forge', 'postgresql']);
  return installed ?? join(await install(), 'bin');
}

/** PostgreSQL refuses to run as root. */
export async function nobody() {
  const id = async (flag: string) => Number((await run('id', [flag, 'nobody'])).stdout);
  return { uid: await id('-u'), gid: await id('-g') };
}
