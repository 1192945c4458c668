import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { SNAPSHOT_EVENTS } from '#libs/runtime';
import { createEngine, testFlow } from '#libs/sdk';
import { chain, serveHere, temporaryFolder, until } from './support.js';

const ID = '9007199254740993';
const NEXT = '9007199254740994';
const id = BigInt(ID);
/** Only `tojson` shows from outside whether a value is a number or text. */
const BOTH = `[${ID}, "${ID}"]`;
const both = [id, ID];

describe('the library', () => {
  it('gives text to JavaScript and to its caller, and takes a bigint from both', async () => {
    const given: unknown[] = [];
    const handlers = { js: (params: unknown) => (given.push(params), { both, small: 5n }) };
    const engine = createEngine({ memory: true, handlers });
    const flow: any = chain(
      {
        js: { handler: 'js', params: { input: '{{ inputs.id }}', literal: [id] } },
        echo: { params: { both: '{{ steps.js.output.both }}' } },
        merge: { handler: 'merge', params: { branches: `[[${ID}], ["${ID}"]]` } },
      },
      {
        outputs: {
          next: 'inputs.id + 1',
          all: '[steps.echo.output.both, steps.merge.output.merged, vars.both] | tojson',
        },
      },
    );
    await engine.vars.set('both', both);
    const run = await engine.run(flow, { inputs: { id }, steps: true });
    expect(given).toStrictEqual([{ input: ID, literal: [ID] }]);
    expect(run.outputs).toEqual({ next: NEXT, all: `[${BOTH}, ${BOTH}, ${BOTH}]` });
    expect(run.steps![1]!.output).toEqual({ both: [ID, ID], small: 5 });
    expect(await engine.vars.all()).toEqual({ both: [ID, ID] });
    const shown: unknown[] = [run, engine.validate(flow)];
    for await (const event of engine.events(run.id)) shown.push(event);
    expect(shown).toEqual(JSON.parse(JSON.stringify(shown)));
    await engine.close();
  });

  it('sends and receives numbers over http, and logs them', async () => {
    const seen: unknown[] = [];
    const service = createServer(async (request, response) => {
      seen.push([request.url, request.headers['x-id'], await text(request)]);
      response.setHeader('content-type', 'application/json').end(BOTH);
    });
    await once(service.listen(0, '127.0.0.1'), 'listening');
    const url = `http://127.0.0.1:${(service.address() as AddressInfo).port}/{{ inputs.id }}`;
    const form = { 'content-type': 'application/x-www-form-urlencoded' };
    const flow: any = chain(
      {
        json: {
          handler: 'http',
          params: { method: 'POST', url, query: { q: [id] }, headers: { 'x-id': id }, body: { both } },
        },
        form: { handler: 'http', params: { method: 'POST', url, headers: form, body: { id } } },
        bare: { handler: 'http', params: { method: 'POST', url, body: '{{ inputs.id + 1 }}' } },
        log: { handler: 'log', params: { message: id, both } },
      },
      { outputs: { got: 'steps.json.output.body | tojson' } },
    );
    const lines: string[] = [];
    const engine = createEngine({ memory: true, log: (line) => lines.push(line) });
    const run = await engine.run(flow, { inputs: { id } }).finally(() => (service.close(), engine.close()));
    expect(seen).toEqual([
      [`/${ID}?q=${ID}`, ID, `{"both":[${ID},"${ID}"]}`],
      [`/${ID}`, undefined, `id=${ID}`],
      [`/${ID}`, undefined, NEXT],
    ]);
    expect([run.outputs, lines]).toEqual([{ got: BOTH }, [`[log] ${ID} {"both":[${ID},"${ID}"]}`]]);
  });

  it('reduces and branches by value', async () => {
    const writes = [
      ['sum', '9007199254740991'],
      ['sum', '2'],
      ['most', '999999999999999999'],
      ['most', "'1000000000000000001'"],
      ['most', "'999999999999999998'"],
      ['least', ID],
      ['least', '7'],
      ['ids', `[${ID}, '${ID}', ${NEXT}]`],
    ];
    const state = {
      sum: { reducer: 'add' },
      most: { reducer: 'max' },
      least: { reducer: 'min' },
      ids: { reducer: 'union' },
    };
    const nodes = Object.fromEntries(
      writes.map(([name, expr], index) => [`set${index}`, { type: 'set_vars', assignments: [{ name, expr }] }]),
    );
    const cases = [
      { id: 'near', equals: [id + 1n] },
      { id: 'same', equals: [ID] },
    ];
    const flow: any = chain(
      { ...nodes, pick: { type: 'branch', branch_mode: 'value', value_expr: '[run.vars.sum]', cases } },
      { state, outputs: { chosen: 'steps.pick.output.chosen' } },
    );
    flow.edges.push('pick.case:near -> END', 'pick.case:same -> END', 'pick.else -> END');
    const vars = { sum: id, most: '1000000000000000001', least: 7, ids: [ID, id + 1n] };
    await testFlow(flow, { expect: { vars, outputs: { chosen: 'same' } } } as any);
    await expect(testFlow(flow, { expect: { vars: { sum: id - 1n } } } as any)).rejects.toThrow('vars.sum');
  });

  it('keeps numbers and text apart through a restart, a snapshot, a child, a retry and run.previous', async () => {
    const data = temporaryFolder();
    let calls = 0;
    const handlers = {
      once: () => (calls++, both),
      flaky: (_: unknown, ctx: any) => (ctx.runId === 'first' ? ctx.fail('Not yet.') : null),
    };
    const flows: any = { child: chain({}, { outputs: { both: 'inputs.both' } }) };
    const flow: any = chain(
      {
        once: { handler: 'once', params: { id } },
        set: { type: 'set_vars', assignments: [{ name: 'id', expr: 'inputs.both[0]' }] },
        child: { type: 'subflow', flow: 'child', params: { both: '{{ inputs.both }}' } },
        each: { type: 'foreach', items_expr: `range(${ID}, ${ID} + 3000)`, collect: 'loop.item' },
        ask: { type: 'approval', prompt: 'Go on?' },
        flaky: { handler: 'flaky' },
      },
      {
        max_total_node_executions: 10_000,
        outputs: {
          both: 'inputs.both',
          all: `[inputs.both, steps.once.output, steps.child.output.both, [run.vars.id, '${ID}'],
            [steps.each.output.results[0], '${ID}'], steps.ask.output.payload] | map('tojson') | unique`,
        },
      },
    );
    flow.nodes.push({ id: 'body', type: 'set_vars', assignments: [{ name: 'last', expr: 'loop.item' }] });
    flow.edges = flow.edges.map((edge: string) => edge.replace('each.success', 'each.done'));
    flow.edges.push('each.loop -> body', 'body.success -> each');
    const within = async <T>(use: (engine: ReturnType<typeof createEngine>) => Promise<T>) => {
      const engine = createEngine({ data, handlers, flows });
      return use(engine).finally(() => engine.close());
    };

    const waiting = await within((engine) => engine.run(flow, { runId: 'first', inputs: { both } }));
    expect(waiting.revision).toBeGreaterThan(SNAPSHOT_EVENTS);
    await within(async (engine) => {
      expect((await engine.start(flow, { runId: 'first', inputs: { both: [ID, ID] } })).id).toBe('first');
      expect((await engine.approve('first', 'ask', { payload: both })).status).toBe('failed');
    });
    const retried = await within((engine) => engine.retry('first'));
    expect([retried.outputs, calls]).toEqual([{ both: [ID, ID], all: [BOTH] }, 1]);
    await within(async (engine) => {
      expect((await engine.replay('first')).status).toBe('failed');
      expect((await engine.replay(retried.id)).outputs).toEqual(retried.outputs);
      const next: any = chain({}, { outputs: { both: 'run.previous.both | tojson' } });
      expect((await engine.run(next)).outputs).toEqual({ both: BOTH });
    });
  });

  it('does not take a flow with a number for the same flow with text or a double', async () => {
    const engine = createEngine({ memory: true });
    const outputs = { kind: 'steps.a.output.n is string or steps.a.output.n + 1 > steps.a.output.n and "exact"' };
    const kinds = [];
    for (const n of [10n ** 20n, String(10n ** 20n), 1e20]) {
      kinds.push((await engine.run(chain({ a: { params: { n } } }, { outputs }) as any)).outputs!.kind);
    }
    expect(kinds).toEqual(['exact', true, false]);
    await engine.close();
  });
});

it('comes into a server as a number by every way, and goes out as text', async () => {
  const server = await serveHere({ env: { EDDY_SECRET_HOOK: 'the secret of the webhook' } });
  const { client } = server;
  const outputs = { next: 'inputs.both[0] + 1', both: 'inputs.both | tojson' };
  const wanted = { next: NEXT, both: BOTH };
  await client.flows.commit('plain', chain({}, { outputs }));
  expect(
    (await server.call('POST /v1/flows/plain/runs?wait=5', { body: `{"inputs": {"both": ${BOTH}}}` })).json.outputs,
  ).toEqual(wanted);

  const body = `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "plain", "arguments": {"both": ${BOTH}}}}`;
  const headers = { accept: 'application/json, text/event-stream', 'content-type': 'application/json' };
  expect((await server.call('POST /mcp', { body, headers })).json.result.structuredContent.outputs).toEqual(wanted);

  const hooked = chain({ got: { type: 'wait_event', event: 'paid', correlation: '{{ start.body[0] }}' } });
  Object.assign(hooked.nodes[0]!, { webhook: { secret: 'HOOK', signature_header: 'x-sig' } });
  const all = "[start.body, steps.got.output.data, vars.both] | map('tojson') | unique";
  await client.flows.commit('hooked', { ...hooked, outputs: { all, body: 'start.body' } });
  await client.vars.set('both', both);
  const signature = createHmac('sha256', 'the secret of the webhook').update(BOTH).digest('hex');
  const { json } = await server.call('POST /hooks/default/hooked', {
    key: null,
    body: BOTH,
    headers: { 'x-sig': signature },
  });
  const emitted = await server.call('POST /v1/events', {
    body: `{"event": "paid", "correlation": ${ID}, "id": ${ID}, "data": ${BOTH}}`,
  });
  expect(emitted.json).toMatchObject({ id: ID });
  expect(await until(async () => (await client.runs.get(json.id)).outputs)).toEqual({ all: [BOTH], body: [ID, ID] });
  expect(JSON.stringify(await client.runs.events(json.id))).not.toContain('digits');
});
