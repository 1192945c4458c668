import { chain, serveHere, until, type TestServer } from './support.js';

const ASKS = chain(
  { ask: { type: 'approval', prompt: 'Go?', payload_schema: { type: 'object' } } },
  { outputs: { answer: 'ask' } },
);
const EACH = {
  nodes: [
    { id: 'start', type: 'start' },
    { id: 'each', type: 'foreach', items_expr: 'inputs.items', collect: 'work.n', on_item_error: 'collect' },
    { id: 'work', type: 'step', handler: 'picky', params: { n: '{{ loop.item }}' } },
  ],
  edges: [
    'start -> each',
    'each.loop -> work',
    'work -> each',
    'each.done -> END',
    'each.completed_with_errors -> END',
  ],
  outputs: { results: 'each.results' },
};

let eddy: TestServer;
let calls = 0;
const waiting = (id: string) => until(async () => (await eddy.client.runs.get(id)).status === 'waiting');

beforeAll(async () => {
  eddy = await serveHere({
    handlers: {
      picky: ({ n }, ctx) => (calls++, n === 2 ? ctx.fail('not two') : { n }),
      priced: { price: { per_call: 3 }, run: () => null },
    },
  });
  const { flows } = eddy.client;
  await flows.commit(
    'echo',
    chain({ a: { params: { got: '{{ inputs }}' } } }, { outputs: { got: 'a.got', request: 'start' } }),
  );
  await flows.commit('asks', ASKS);
  await flows.commit('each', EACH);
});

describe('starting', () => {
  it('answers 200 for a run that ended within the wait, and otherwise 202', async () => {
    const ended = await eddy.call('POST /v1/flows/echo/runs?wait=30', { body: { inputs: { n: 1 } } });
    expect(ended).toMatchObject({ status: 200, json: { status: 'completed', version: 1, outputs: { got: { n: 1 } } } });
    const held = await eddy.call('POST /v1/flows/asks/runs?wait=0.2');
    expect(held).toMatchObject({ status: 202, json: { status: 'waiting' } });
    expect(held.headers.get('location')).toBe(`/v1/runs/${held.json.id}`);
    expect((await eddy.call('POST /v1/flows/echo/runs')).status).toBe(202);
  });

  it('gives the start node the request, less its credentials', async () => {
    const headers = { cookie: 'a=b', 'x-hub-signature-256': 'abc', 'x-trace': 't1' };
    const { json } = await eddy.call('POST /v1/flows/echo/runs?wait=30&tag=a', { body: { inputs: {} }, headers });
    expect(json.outputs.request).toMatchObject({ body: { inputs: {} }, query: { tag: 'a' }, method: 'POST' });
    expect(json.outputs.request.headers['x-trace']).toBe('t1');
    expect(Object.keys(json.outputs.request.headers).join()).not.toMatch(/cookie|signature|authorization/);
  });

  it('keeps a 64-bit id and keys such as __proto__', async () => {
    const body = '{"inputs": {"id": 9007199254740993, "__proto__": {"constructor": 1}}}';
    const { text } = await eddy.call('POST /v1/flows/echo/runs?wait=30', { body });
    expect(text).toContain('"got":{"id":"9007199254740993","__proto__":{"constructor":1}}');
  });

  it('takes a body at the limit of nesting, and refuses one past it', async () => {
    await eddy.client.flows.commit('deep', chain({ a: {} }));
    const start = (lists: number) =>
      eddy.call('POST /v1/flows/deep/runs?wait=30', {
        body: `{"inputs": {"a": ${'['.repeat(lists)}${']'.repeat(lists)}}}`,
      });
    expect((await start(254)).json).toMatchObject({ status: 400, detail: expect.stringContaining('255 deep') });
    const { json } = await start(253);
    expect(json).toMatchObject({ status: 'completed' });
    expect((await eddy.client.runs.steps(json.id)).items).toHaveLength(2);
  });

  it('makes one run of fifty simultaneous calls with one key, and refuses other inputs', async () => {
    calls = 0;
    const start = (items: number[]) =>
      eddy.client.runs.start('each', { inputs: { items } }, { idempotencyKey: 'k', wait: 30 });
    const runs = await Promise.all(Array.from({ length: 50 }, () => start([1])));
    expect(new Set(runs.map(({ id, status }) => `${id} ${status}`))).toEqual(new Set([`${runs[0]!.id} completed`]));
    expect(calls).toBe(1);
    await expect(start([3])).rejects.toMatchObject({ status: 409, code: 'conflict' });
    expect((await eddy.client.runs.start('echo', {}, { idempotencyKey: 'k' })).id).not.toBe(runs[0]!.id);
  });

  it('refuses a repeated key or id that asks for another version or other breakpoints', async () => {
    const { runs, flows } = eddy.client;
    await flows.commit('versioned', ASKS);
    const keyed = (body: object) => runs.start('versioned', body, { idempotencyKey: 'k' });
    const { id } = await keyed({ breakpoints: [] });
    await flows.commit('versioned', { ...ASKS, description: 'The second.' });
    for (const same of [{}, { version: 1 }, { breakpoints: [] }])
      expect(await keyed(same)).toMatchObject({ id, version: 1 });
    const conflict = { status: 409, code: 'conflict' };
    await expect(keyed({ version: 2 })).rejects.toMatchObject(conflict);
    await expect(keyed({ version: 2 })).rejects.toThrow('started with version 1, and this call asks for 2');
    await expect(keyed({ breakpoints: ['ask'] })).rejects.toMatchObject(conflict);
    await expect(runs.start('versioned', { id, version: 2 })).rejects.toMatchObject(conflict);
  });

  it("refuses a start's own field in the query, unless the flow reads the query", async () => {
    const detail = async (query: string) => (await eddy.call(`POST /v1/flows/asks/runs?${query}`)).json.detail;
    expect(await detail('version=1')).toBe('version belongs in the body, not in the query.');
    expect(await detail('idempotency_key=k')).toContain('the Idempotency-Key header');
    expect(await detail('name=Ada&tag=a')).toBeUndefined();
    await eddy.client.flows.commit('queried', chain({}, { outputs: { version: 'start.query.version' } }));
    expect((await eddy.call('POST /v1/flows/queried/runs?version=7&wait=30')).json.outputs).toEqual({ version: '7' });
  });

  it("refuses the id of another flow's run", async () => {
    await eddy.client.runs.start('echo', { id: 'mine' });
    expect((await eddy.client.runs.start('echo', { id: 'mine' })).id).toBe('mine');
    await expect(eddy.client.runs.start('asks', { id: 'mine' })).rejects.toMatchObject({ status: 409 });
  });

  it('refuses bad inputs with diagnostics, and makes no run', async () => {
    await eddy.client.flows.commit('typed', chain({}, { inputs: { n: { type: 'integer' } } }));
    const refused = await eddy.call('POST /v1/flows/typed/runs', { body: { inputs: { n: 'one' } } });
    expect(refused).toMatchObject({ status: 422, json: { diagnostics: [{ code: 'invalid_input' }] } });
    expect((await eddy.client.runs.list({ flow: 'typed' })).items).toEqual([]);
  });

  it('answers 409 for a skipped run, and lists the skip', async () => {
    await eddy.client.flows.commit('single', { ...ASKS, concurrency: { key: 'one', limit: 1, on_limit: 'skip' } });
    await eddy.client.runs.start('single');
    await expect(eddy.client.runs.start('single')).rejects.toMatchObject({ status: 409, code: 'skipped' });
    expect((await eddy.client.flows.skips('single')).items).toMatchObject([{ key: 'one', reason: 'skipped' }]);
  });

  it("keeps a pipeline's runs to its concurrency key", async () => {
    const { flows, runs } = eddy.client;
    const concurrency = { key: '{{ inputs.value }}', on_limit: 'skip' };
    await flows.commit('piped', { pipeline: [{ service: 'echo' }], input: { type: 'text', value: 'a' }, concurrency });
    await runs.start('piped', { breakpoints: ['echo'] });
    const statusFor = async (value: string) =>
      (await eddy.call('POST /v1/flows/piped/runs', { body: { inputs: { type: 'text', value } } })).status;
    expect([await statusFor('a'), await statusFor('b')]).toEqual([409, 202]);
  });

  it('charges an organisation, answers 402 without the credits, and queues past its limit', async () => {
    const acme = eddy.as((await eddy.client.organisations.create('acme', { balance: 4 })).key);
    await acme.flows.commit('paid', chain({ a: { handler: 'priced' } }));
    await acme.runs.start('paid', {}, { wait: 30 });
    expect((await acme.organisations.own()).credits).toEqual({ balance: 1, reserved: 0, spent: 3 });
    await expect(acme.runs.start('paid')).rejects.toMatchObject({ status: 402, code: 'no_credits' });

    await eddy.client.organisations.update('acme', { add_credits: 2, max_active_runs: 0 });
    const queued = await acme.runs.start('paid');
    expect(queued.status).toBe('queued');
    await eddy.client.organisations.update('acme', { max_active_runs: null });
    expect((await acme.runs.get(queued.id, { wait: 30 })).status).toBe('completed');
  });
});

describe('steering', () => {
  it('lists an approval, checks its payload, and takes the first answer', async () => {
    const { runs } = eddy.client;
    const { id } = await runs.start('asks');
    await waiting(id);
    const listed = (await eddy.client.approvals()).items.find(({ run_id }) => run_id === id);
    expect(listed).toMatchObject({ flow: 'asks', key: 'ask', prompt: 'Go?', payload_schema: { type: 'object' } });
    const answer = { key: 'ask', decision: 'approved', payload: { n: 1 } } as const;
    await expect(runs.answer(id, { ...answer, payload: 1 })).rejects.toMatchObject({
      status: 422,
      code: 'invalid_payload',
    });
    const ended = runs.get(id, { wait: 30 });
    await eddy.as(await eddy.keyOf('run')).runs.answer(id, answer);
    expect((await ended).outputs).toEqual({
      answer: { decision: 'approved', payload: { n: 1 }, decided_by: 'the run key' },
    });
    await expect(runs.answer(id, answer)).rejects.toMatchObject({ status: 409, code: 'not_waiting' });
  });

  it("no longer lists a child's approval in the reply to its answer", async () => {
    const { flows, runs } = eddy.client;
    await flows.commit('child', chain({ ask: { type: 'approval', prompt: '?' } }));
    await flows.commit('parent', chain({ sub: { type: 'subflow', flow: 'child' } }));
    const { id } = await runs.start('parent', {});
    await until(async () => (await runs.get(id)).waiting.length > 0);
    expect((await runs.answer(id, { key: 'sub/ask', decision: 'approved' })).waiting).toEqual([]);
  });

  it("changes a paused run's breakpoints, and refuses an unknown node or an ended run", async () => {
    const { runs, flows } = eddy.client;
    await flows.commit('moved', chain({ a: {}, b: {}, c: {} }));
    const { id } = await runs.start('moved', { breakpoints: ['a', 'b'] });
    await expect(runs.setBreakpoints(id, ['d'])).rejects.toMatchObject({ status: 400 });
    expect(await runs.setBreakpoints(id, ['c', 'c'])).toMatchObject({ paused_before: 'a', breakpoints: ['c'] });
    await runs.resume(id);
    await until(async () => (await runs.get(id)).paused_before === 'c');
    await runs.resume(id);
    await runs.get(id, { wait: 10 });
    expect((await runs.replay(id)).status).toBe('completed');
    await expect(runs.setBreakpoints(id, [])).rejects.toMatchObject({ status: 409 });
  });

  it('stops at a breakpoint, steps, resumes, pauses and cancels', async () => {
    const { runs, flows } = eddy.client;
    await flows.commit('three', chain({ a: {}, b: {}, ask: { type: 'approval', prompt: '?' } }));
    const { id } = await runs.start('three', { breakpoints: ['a'] });
    expect(await runs.get(id)).toMatchObject({ status: 'paused', paused_before: 'a' });
    await runs.stepOnce(id);
    await until(async () => (await runs.get(id)).paused_before === 'b');
    await runs.resume(id);
    await waiting(id);
    expect((await runs.pause(id)).status).toBe('paused');
    expect((await runs.cancel(id)).status).toBe('cancelled');
    await expect(runs.pause(id)).rejects.toMatchObject({ status: 409 });
  });

  it('delivers an event once', async () => {
    const paid = { type: 'wait_event', event: 'paid', correlation: '42' };
    await eddy.client.flows.commit('waits', chain({ paid }, { outputs: { data: 'paid.data' } }));
    const { id } = await eddy.client.runs.start('waits');
    const event = { event: 'paid', correlation: 42, data: { eur: 20 }, id: 'e1' };
    expect(await eddy.client.emit(event)).toEqual({ id: 'e1', repeated: false });
    expect(await eddy.client.emit(event)).toEqual({ id: 'e1', repeated: true });
    expect((await eddy.client.runs.get(id, { wait: 30 })).outputs).toEqual({ data: { eur: 20 } });
  });

  it("takes a number as an event's id", async () => {
    const emit = async (id: unknown) =>
      (await eddy.call('POST /v1/events', { body: { event: 'unheard', correlation: 1, id } })).json;
    expect([await emit(7), await emit('7')]).toEqual([false, true].map((repeated) => ({ id: '7', repeated })));
    expect(await emit('')).toMatchObject({ status: 400 });
  });

  it('retries on the same version, or on the one given', async () => {
    const { runs, flows } = eddy.client;
    const flow = (n: number) =>
      chain({ a: { handler: 'picky', params: { n: 1 } }, b: { handler: 'picky', params: { n } } });
    await flows.commit('fixed', flow(2));
    const { id } = await runs.start('fixed', {}, { wait: 30 });
    await flows.commit('fixed', flow(3));
    expect(await runs.retry(id, {}, { wait: 30 })).toMatchObject({ status: 'failed', version: 1, retry_of: id });
    calls = 0;
    const again = await runs.retry(id, { version: 'latest', id: 'again' }, { wait: 30 });
    expect([again.id, again.status, again.version, calls]).toEqual(['again', 'completed', 2, 1]);
    for (const version of [undefined, 2, 'latest'] as const)
      expect((await runs.retry(id, { id: 'again', version })).revision).toBe(again.revision);
    for (const other of [{ version: 1 }, { from: 'a' }])
      await expect(runs.retry(id, { id: 'again', ...other })).rejects.toMatchObject({ code: 'conflict' });
  });

  it('lets one of two racing retries in, and shows it as retried_by', async () => {
    const { runs, flows } = eddy.client;
    await flows.commit('raced', ASKS);
    const { id } = await runs.start('raced');
    await runs.cancel(id);
    await runs.get(id, { wait: 30 });
    const replies = await Promise.all([0, 1].map(() => eddy.call(`POST /v1/runs/${id}/retry`)));
    expect(replies.map(({ status }) => status).sort()).toEqual([202, 409]);
    const retried_by = replies.find(({ status }) => status === 202)!.json.id;
    const listed = (await runs.list({ flow: 'raced' })).items;
    const views = [await runs.get(id), await runs.replay(id), await runs.start('raced', { id }), listed.at(-1)];
    expect([listed.length, views]).toMatchObject([2, views.map(() => ({ id, retried_by }))]);
  });

  it('refuses to retry a run of an archived flow, but answers a repeat', async () => {
    const { runs, flows } = eddy.client;
    await flows.commit('shelved', chain({ a: {} }));
    const { id } = await runs.start('shelved', {}, { wait: 30 });
    await runs.retry(id, { id: 'before' }, { wait: 30 });
    await flows.archive('shelved');
    await expect(runs.retry(id)).rejects.toMatchObject({ problem: { code: 'archived' } });
    expect(await runs.retry(id, { id: 'before' })).toMatchObject({ id: 'before', status: 'completed' });
  });
});

describe('inspecting', () => {
  let id: string;
  beforeAll(
    async () => ({ id } = await eddy.client.runs.start('each', { inputs: { items: [1, 2, 3] } }, { wait: 30 })),
  );

  async function all<Item>(
    list: (page: { cursor?: string; limit: number }) => Promise<{ items: Item[]; next_cursor: string | null }>,
  ) {
    const items: Item[] = [];
    for (let cursor: string | null | undefined; cursor !== null;) {
      const page = await list({ cursor, limit: 2 });
      items.push(...page.items);
      cursor = page.next_cursor;
    }
    return items;
  }

  it('pages steps, events, the audit trace and runs', async () => {
    const { runs } = eddy.client;
    const keys = ['start', 'each', 'work', 'work#2', 'work#3'];
    expect((await all((page) => runs.steps(id, page))).map(({ key }) => key)).toEqual(keys);
    expect((await all((page) => runs.audit(id, page))).map(({ key }) => key)).toEqual(keys);
    const revisions = (await all((page) => runs.events(id, page))).map(({ revision }) => revision);
    expect(revisions).toEqual(Array.from({ length: (await runs.get(id)).revision }, (_, index) => index + 1));
    expect(await all((page) => runs.list(page))).toEqual((await runs.list()).items);
    expect((await runs.list({ since: '2999-01-01' })).items).toEqual([]);
  });

  it('shows one step, iterations by status, and the source', async () => {
    const { runs } = eddy.client;
    expect(await runs.step(id, 'work#2')).toMatchObject({ status: 'failed', params: { n: 2 } });
    expect((await runs.iterations(id, 'each', { status: 'failed' })).items).toMatchObject([{ index: 1, item: 2 }]);
    expect(await runs.source(id)).toMatchObject({ inputs: { items: [1, 2, 3] }, source: JSON.stringify(EACH) });
    await expect(runs.step(id, 'nope')).rejects.toMatchObject({ status: 404 });
  });

  it('goes back in time, searches and replays', async () => {
    const { runs } = eddy.client;
    const { revision } = await runs.search(id, { failure: true });
    expect((await runs.moment(id, revision!)).focus).toMatchObject([{ index: 1, item: 2 }]);
    expect(await runs.get(id, { at: revision! })).toMatchObject({ status: 'running', revision });
    expect((await runs.search(id, { node: 'work', backwards: true })).revision).toBe(
      (await runs.step(id, 'work#3')).started_revision,
    );
    expect((await runs.search(id, { expression: 'loop.item == 9' })).revision).toBeNull();
    expect(await runs.replay(id)).toEqual(await runs.get(id));
  });

  it('lints an expression, and evaluates it at an execution', async () => {
    const check = eddy.client.flows.checkExpression;
    expect(await check({ expression: '1 +' })).toMatchObject({ ok: false, diagnostics: [{ code: 'bad_expression' }] });
    expect(await check({ expression: 'loop.item * 10', run_id: id, key: 'work#3' })).toMatchObject({
      ok: true,
      value: 30,
    });
    expect(await check({ expression: 'inputs.nope', run_id: id })).toMatchObject({
      diagnostics: [{ code: 'expression_error' }],
    });
    expect((await eddy.client.flows.scope('each', 'work')).variables.map(({ path }) => path)).toContain('loop.item');
  });
});
