import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startEddy, type EddyServer } from '../cluster/services/eddy.js';

export interface ServerOptions {
  flows?: string;
  handlers?: string;
  /** Without this, the data is in a new folder that goes with the server. */
  data?: string;
  env?: Record<string, string>;
}

const PARTITIONS = 4;
const BALANCE_MS = 50_000;

/** Starts one server, or a cluster of two if `cluster-setup.js` has started its services. */
export async function startServers({ env: given, ...paths }: ServerOptions): Promise<EddyServer[]> {
  const flags = Object.entries(paths).flatMap(([name, path]) => [`--${name}`, resolve(path)]);
  const { EDDY_TEST_KAFKA: kafka, EDDY_TEST_POSTGRES: postgres } = process.env;
  if (!kafka) return [await startEddy(flags, { ...given })];

  const name = `t${randomUUID().slice(0, 8)}`;
  const database = `${postgres}?namespace=${name}`;
  const args = [...flags, '--store', database, '--history', database, '--kafka', kafka];
  const env = { ...given, EDDY_KAFKA_PREFIX: name, EDDY_KAFKA_PARTITIONS: String(PARTITIONS) };
  const servers = await Promise.all([startEddy(args, env), startEddy(args, env)]);
  for (const deadline = Date.now() + BALANCE_MS; Date.now() < deadline; await sleep(100)) {
    const shares = await Promise.all(servers.map((server) => server.metric('eddy_partitions')));
    if (shares.every((share) => share === PARTITIONS / servers.length)) return servers;
  }
  await Promise.all(servers.map((server) => server.dispose()));
  throw new Error('The servers did not share the partitions between them.');
}
