import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { EsdbDouble } from '../../../libs/event-store/test/esdb-double/server.js';
import { run, startKafka, startPostgres } from '../../cluster/services/index.js';
import { messagesIn } from '../../cluster/suite.js';
import { COMMAND, launch, serveWith } from '../launch.js';
import { STORED_KEY } from '../runs.js';
import { BROKER_SETTINGS, FOLDER_FILES, kafkaEnv, type StoreName } from './files.js';
import { fill } from './fill.js';
import { HANDLERS, MADE_AT, World } from './world.js';

/** Fills and kills a server, and gives the files of its fixture. `folder` is empty, and may be written to. */
export function makeServer(store: StoreName, folder: string): Promise<Record<string, Buffer | string>> {
  return store === 'sqlite' ? onOneMachine(folder) : inCluster(store, folder);
}

async function onOneMachine(folder: string) {
  const data = join(folder, 'data');
  const told = await fillAndKill(folder, ['--data', data]);
  return { ...told, ...Object.fromEntries(FOLDER_FILES.map((name) => [name, readFileSync(join(data, name))])) };
}

async function inCluster(store: StoreName, folder: string) {
  const [kafka, postgres] = await Promise.all([startKafka(BROKER_SETTINGS), startPostgres()]);
  const log = join(folder, 'events.jsonl');
  const double = store === 'esdb' ? new EsdbDouble(log) : undefined;
  try {
    const flags = ['--store', (await double?.listen()) ?? postgres.url, '--history', postgres.url];
    const told = await fillAndKill(folder, flags, { EDDY_KAFKA: kafka.brokers.join(), ...kafkaEnv('eddy') });
    const messages = await messagesIn(kafka, 'eddy.events');
    return {
      ...told,
      ...(double && { 'events.jsonl': readFileSync(log) }),
      'dump.sql': await dump(postgres.url),
      'topic.json': JSON.stringify(messages.map((message) => ({ ...message, value: String(message.value) }))),
    };
  } finally {
    double?.close();
    await Promise.all([kafka.dispose(), postgres.dispose()]);
  }
}

async function fillAndKill(folder: string, flags: string[], settings = {}) {
  const world = new World(join(folder, 'world'), MADE_AT);
  const env = { ...world.env, ...settings, EDDY_API_KEY: STORED_KEY };
  const server = await launch(serveWith('--handlers', HANDLERS, ...flags), env);
  const eddy = (...args: string[]) => run(process.execPath, [COMMAND, ...args, ...flags], { env: world.env });
  return { 'told.json': JSON.stringify(await fill(server.url, world, eddy).finally(server.kill)) };
}

/** Plain SQL that any client can restore, so without `COPY` and the backslash commands of `psql`. */
async function dump(url: string) {
  const options = ['--no-owner', '--no-privileges', '--rows-per-insert=100'];
  const { stdout } = await run('pg_dump', [...options, url], { maxBuffer: Infinity });
  return stdout.replace(/^\\(un)?restrict .*\n/gm, '');
}
