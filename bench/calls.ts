import { ok, strictEqual } from 'node:assert';
import type { Page } from '#libs/history';
import type { EddyClient, FlowDocument, NodeDocument } from '#libs/sdk';
import { narrow, over, wide } from './features.js';
import { chainFlow, range, START } from './flows.js';
import { grown, type Use } from './growth.js';
import type { Row } from './measure.js';
import { forEach, withServer } from './served.js';
import { atRest } from './width.js';

const ASK: NodeDocument = { id: 'ask', type: 'approval', prompt: 'Go on?' };
const PAID: NodeDocument = { id: 'paid', type: 'wait_event', event: 'paid', correlation: '{{ loop.item }}' };
const ASKS: FlowDocument = { nodes: [START, ASK], edges: ['start -> ask'] };
const SUB: NodeDocument = { id: 'sub', type: 'subflow', flow: 'asks' };
const CALLS_CHILD: FlowDocument = { nodes: [START, SUB], edges: ['start -> sub'] };
const limit = 1000;

/** A run of the flow, once it has ended or waits. */
async function begun(client: EddyClient, flow: FlowDocument, child = ASKS): Promise<{ id: string; keys: string[] }> {
  await client.flows.commit('asks', child);
  await client.flows.commit('flow', flow);
  const { id, waiting } = await atRest({ client }, { status: 'waiting' }, (await client.runs.start('flow')).id);
  return { id, keys: waiting.map(({ key }) => key) };
}

async function ends(client: EddyClient, id: string, status = 'completed'): Promise<void> {
  strictEqual((await client.runs.get(id, { wait: 280 })).status, status);
}

type Read<Before extends unknown[] = []> = (...args: [...Before, cursor?: string]) => Promise<Page<unknown>>;

async function readAll(least: number, read: Read): Promise<void> {
  let count = 0;
  for (let cursor: string | null | undefined; cursor !== null;) {
    const page = await read(cursor);
    count += page.items.length;
    cursor = page.next_cursor;
  }
  ok(count >= least);
}

function paging(what: string, read: Read<[client: EddyClient, id: string]>): Use<EddyClient> {
  return {
    name: `every page of a loop's ${what}`,
    size: 5000,
    async prepare(client, n) {
      const { id } = await begun(client, narrow(n));
      return () => readAll(n, (cursor) => read(client, id, cursor));
    },
  };
}

function answering(
  name: string,
  size: number,
  flow: (n: number) => FlowDocument,
  child?: typeof flow,
): Use<EddyClient> {
  return {
    name,
    size,
    async prepare(client, n) {
      const { id, keys } = await begun(client, flow(n), child?.(n));
      return async () => {
        await forEach(keys, (key) => client.runs.answer(id, { key, decision: 'approved' }));
        await ends(client, id);
      };
    },
  };
}

function cancelling(name: string, size: number, flow: (n: number) => FlowDocument): Use<EddyClient> {
  return {
    name,
    size,
    async prepare(client, n) {
      const { id } = await begun(client, flow(n));
      return () => client.runs.cancel(id).then(() => ends(client, id, 'cancelled'));
    },
  };
}

/** `n` runs that are all asked for before any is waited for. */
function queueing(name: string, more: Partial<FlowDocument>, settings = {}): Use<EddyClient> {
  return {
    name,
    size: 200,
    async prepare(client, n) {
      await client.organisations.update('default', settings);
      await client.flows.commit('flow', { ...chainFlow(1, '0'), ...more });
      return async () => {
        const ids: string[] = [];
        await forEach(range(n), async () => ids.push((await client.runs.start('flow')).id));
        await forEach(ids, (id) => ends(client, id));
      };
    },
  };
}

const CALLS: Use<EddyClient>[] = [
  paging('steps', ({ runs }, id, cursor) => runs.steps(id, { cursor, limit })),
  paging('iterations', ({ runs }, id, cursor) => runs.iterations(id, 'each', { cursor, limit })),
  paging('events', ({ runs }, id, cursor) => runs.events(id, { cursor, limit })),
  paging('audit', ({ runs }, id, cursor) => runs.audit(id, { cursor, limit })),
  {
    name: 'searching a loop for its last item',
    size: 5000,
    async prepare(client, n) {
      const { id } = await begun(client, narrow(n));
      return async () => ok((await client.runs.search(id, { expression: `loop.item == ${n - 1}` })).revision);
    },
  },
  answering("answering a run's approvals", 1000, (n) => wide(n, ASK, 'approved')),
  answering("answering its children's approvals", 500, (n) => wide(n, SUB)),
  answering(
    "answering one child's approvals",
    1000,
    () => CALLS_CHILD,
    (n) => wide(n, ASK, 'approved'),
  ),
  {
    name: 'sending the events that a run waits for',
    size: 200,
    async prepare(client, n) {
      const { id } = await begun(client, wide(n, PAID, 'received'));
      return () =>
        forEach(range(n), (correlation) => client.emit({ event: 'paid', correlation })).then(() => ends(client, id));
    },
  },
  {
    name: 'events with one correlation, sent before the waits',
    size: 200,
    prepare: (client, n) => async () => {
      await forEach(range(n), () => client.emit({ event: 'paid', correlation: 'all' }));
      await ends(client, (await begun(client, over(n, {}, [{ ...PAID, correlation: 'all' }], {}, 'received'))).id);
    },
  },
  cancelling('cancelling waits for events', 300, (n) => wide(n, PAID, 'received')),
  cancelling('cancelling child runs', 300, (n) => wide(n, SUB)),
  queueing('runs in line for one concurrency key', { concurrency: { limit: 1 } }),
  queueing("runs in line at the organisation's limit", {}, { max_active_runs: 5 }),
  queueing('runs that reserve credits', { max_credits: 1 }, { balance: 1e6 }),
  {
    name: 'committing flows, and listing them',
    size: 200,
    prepare:
      ({ flows }, n) =>
      async () => {
        await forEach(range(n), (at) => flows.commit(`flow-${at}`, chainFlow(3)));
        await readAll(n, (cursor) => flows.list({ cursor }));
      },
  },
  {
    name: 'committing versions, and listing them',
    size: 100,
    prepare:
      ({ flows }, n) =>
      async () => {
        for (const at of range(n)) await flows.commit('flow', chainFlow(3, `${at}`));
        await readAll(n, (cursor) => flows.versions('flow', { cursor }));
      },
  },
  {
    name: 'setting a shared variable before each run',
    size: 200,
    async prepare({ flows, vars, runs }, n) {
      await flows.commit('flow', chainFlow(1, '0'));
      return () => forEach(range(n), (at) => vars.set(`v${at}`, at).then(() => runs.start('flow', {}, { wait: 60 })));
    },
  },
];

/** What users do over REST besides starting a run. */
export function calls(): AsyncGenerator<Row> {
  return grown('REST', CALLS, (work) => withServer(({ client }) => work(client)));
}
