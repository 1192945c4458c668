import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { freePort, newFolder, ROOT, Service } from './service.js';

const MAIN = join(ROOT, 'libs/event-store/test/fixtures/esdb-double.cjs');

export type EsdbDouble = Awaited<ReturnType<typeof startEsdbDouble>>;

/** The double of EventStoreDB as a process of its own, with its events in a file. */
export async function startEsdbDouble() {
  const port = await freePort();
  const folder = newFolder('esdb');
  const service = new Service({
    folder,
    command: [process.execPath, MAIN, String(port), 'events.jsonl'],
    signals: { stop: 'SIGTERM', kill: 'SIGKILL' },
    async probe() {
      const socket = connect(port, '127.0.0.1');
      await once(socket, 'connect');
      socket.destroy();
    },
  });
  await service.start();
  return Object.assign(service, {
    port,
    events: join(folder, 'events.jsonl'),
    url: `esdb://127.0.0.1:${port}?tls=false`,
  });
}
