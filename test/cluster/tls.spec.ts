import { readFileSync } from 'node:fs';
import { ServerCredentials } from '@grpc/grpc-js';
import { openStore } from '#libs/event-store';
import { openSharedProjection } from '#libs/history';
import { EsdbDouble } from '../../libs/event-store/test/esdb-double/server.js';
import { COMMAND } from './services/eddy.js';
import { makeCertificate, run, startPgBouncer, startPostgres } from './services/index.js';
import type { Certificate, PgBouncer, Postgres } from './services/index.js';

let certificate: Certificate;
let postgres: Postgres;
let pooler: PgBouncer;
beforeAll(async () => {
  [certificate, postgres] = await Promise.all([makeCertificate(), startPostgres()]);
  pooler = await startPgBouncer(postgres, { pool_mode: 'transaction' }, certificate);
});
afterAll(() => Promise.all([pooler, postgres, certificate].map((service) => service?.dispose())));

describe.each([
  ['the store', async (url: string) => (await openStore(url)).close()],
  ['the read models', async (url: string) => (await openSharedProjection(url)).database.destroy()],
])('%s on PostgreSQL', (_, open) => {
  const secure = (query: string) => open(pooler.pooled(postgres.url, query));

  it('under prefer, uses TLS where there is any', async () => {
    await expect(secure('sslmode=disable')).rejects.toThrow('SSL required');
    await secure('sslmode=prefer');
    await open(`${postgres.url}?sslmode=prefer`);
  });

  it('under require, verifies the certificate and says how to trust it', async () => {
    await expect(secure('sslmode=require')).rejects.toThrow(/self-signed certificate.*add sslrootcert=PATH/);
    await secure(`sslmode=require&sslrootcert=${certificate.cert}`);
    await expect(open(`${postgres.url}?sslmode=require`)).rejects.toThrow('does not support SSL');
  });

  it('names a wrong password', async () => {
    const url = pooler.pooled(postgres.url).replace('sesame', 'up');
    await expect(open(url)).rejects.toThrow('authentication failed');
  });
});

it("trusts the system's authorities under sslrootcert=system, and no others", async () => {
  const url = pooler.pooled(postgres.url, 'sslrootcert=system');
  const rebuild = (SSL_CERT_FILE: string) =>
    run(process.execPath, [COMMAND, 'rebuild', '--store', url, '--history', url], { env: { SSL_CERT_FILE } });
  await expect(rebuild('')).rejects.toThrow('self-signed certificate');
  expect((await rebuild(certificate.cert)).stderr).toBe('');
});

it.each([
  ['', undefined],
  ['me:p%40ss@', `Basic ${btoa('me:p@ss')}`],
])('logs in to EventStoreDB with a client certificate and %j', async (login, header) => {
  const { cert, key } = certificate;
  const pair = { cert_chain: readFileSync(cert), private_key: readFileSync(key) };
  const double = new EsdbDouble();
  await double.listen(0, ServerCredentials.createSsl(pair.cert_chain, [pair], true));
  const files = `tlsCAFile=${cert}&userCertFile=${cert}&userKeyFile=${key}`;
  await (await openStore(`kurrentdb://${login}localhost:${double.port}?${files}`)).close();
  double.close();
  expect([...double.logins]).toEqual([header]);
});
