import { ok, strictEqual } from 'node:assert';
import { createHmac } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { chainFlow, range, startedBy } from './flows.js';
import { grown, type Use } from './growth.js';
import { GrpcClient } from './grpc-client.js';
import type { Row } from './measure.js';
import { completed, forEach, withServer, type Served } from './served.js';

const SECRET = 'a secret of the benchmark';
const SIGNED = { 'x-hub-signature-256': createHmac('sha256', SECRET).update('{}').digest('hex') };
/** A server has other flows besides the one that is called. */
const OTHER_FLOWS = 500;
const FLOW = chainFlow(3, '0');

/** `n` runs of three steps, 64 at a time. */
function starting(name: string, caller: (server: Served) => () => Promise<unknown>): Use<Served> {
  return {
    name,
    size: 1000,
    async prepare(server, n) {
      const { flows } = server.client;
      await forEach(range(OTHER_FLOWS), (at) => flows.commit(`another-${at}`, chainFlow(1)));
      await flows.commit('flow', startedBy(FLOW, { webhook: { secret: 'HOOK' } }));
      const call = caller(server);
      return () => forEach(range(n), call).then(() => completed(server, n));
    },
  };
}

const STARTS: Use<Served>[] = [
  starting('REST', (server) => () => server.start('flow', {}, 60)),
  starting('gRPC', (server) => {
    const client = new GrpcClient(server);
    return async () => strictEqual((await client.start('flow', 60)).status, 'completed');
  }),
  starting('a webhook', (server) => () => server.post('/hooks/default/flow', {}, SIGNED)),
  starting('MCP', (server) => async () => {
    const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'flow' } };
    const accept = 'application/json, text/event-stream';
    ok(!(await server.post<{ result: { isError?: boolean } }>('/mcp', call, { accept })).result.isError);
  }),
  {
    name: 'schedules that fall due together',
    size: 200,
    async prepare(server, n) {
      const due = new Date(Math.ceil(Date.now() / 1000 + 3 + n / 400) * 1000);
      const cron = `${due.getUTCSeconds()} ${due.getUTCMinutes()} * * * *`;
      await forEach(range(n), (at) =>
        server.client.flows.commit(`flow-${at}`, startedBy(FLOW, { trigger: 'schedule', cron })),
      );
      await sleep(due.getTime() - Date.now());
      return () => completed(server, n);
    },
  },
];

/** Short runs, by each way in. */
export function starts(): AsyncGenerator<Row> {
  return grown('starting runs', STARTS, (work) => withServer(work, [], { EDDY_SECRET_HOOK: SECRET }));
}
