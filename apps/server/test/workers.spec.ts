import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { z } from 'zod';
import type { HandlerContext } from '#libs/sdk';
import { chain, serveHere, temporaryFolder, until, type TestServer } from './support.js';
import { gate, scriptedWorker, workerOf } from './worker-support.js';

jest.setTimeout(30_000);

/** A worker is lost after 15 of these periods. */
const QUICK = { EDDY_WORKER_HEARTBEAT_MS: '20' };

let server: TestServer;
let quick: TestServer;
let flows = 0;

beforeAll(async () => {
  server = await serveHere({ handlers: { own: () => 'from the server' } });
  quick = await serveHere({ env: QUICK });
});

async function start(on: TestServer, flow: object, inputs = {}) {
  const name = `flow-${++flows}`;
  await on.client.flows.commit(name, JSON.stringify(flow));
  return (await on.client.runs.start(name, { inputs })).id;
}

const ended = async (on: TestServer, id: string) => (await on.call(`GET /v1/runs/${id}?wait=20`)).json;
const one = (handler: string, step: object = {}) =>
  chain({ a: { handler, ...step } }, { outputs: { a: '{{ steps.a.output }}' } });
const run = async (on: TestServer, flow: object) => ended(on, await start(on, flow));
const typesOf = async (on: TestServer, id: string) =>
  (await on.call(`GET /v1/runs/${id}/events`)).json.items.map(({ type }: { type: string }) => type) as string[];
const waitingIn = (id: string) => until(async () => (await server.client.runs.get(id)).waiting[0]);
const replays = async (on: TestServer, id: string) => (await on.call(`POST /v1/runs/${id}/replay`)).status;

async function restarted(former: TestServer, env = {}) {
  await former.server.close();
  return serveHere({ flags: { data: former.data, port: Number(new URL(former.url).port) }, env });
}

describe('a worker', () => {
  it("runs steps with their context, and leaves the server's own handlers to the server", async () => {
    await workerOf(server, {
      own: () => 'from the worker',
      twice: async ({ n }, ctx) => {
        if (ctx.attempt === 2) return { n: 2 * n, last: ctx.lastCheckpoint, key: ctx.key };
        ctx.charge(2);
        await ctx.checkpoint('half');
        throw new Error('Not yet.');
      },
    });
    const twice = await run(server, one('twice', { params: { n: 4 }, retry: { attempts: 2, delay_seconds: 0 } }));
    expect(twice).toMatchObject({ outputs: { a: { n: 8, last: 'half', key: 'a' } }, usage: { credits: 2 } });
    expect(await replays(server, twice.id)).toBe(200);
    expect((await run(server, one('own'))).outputs).toEqual({ a: 'from the server' });
  });

  it('is given secrets, which are masked in what it sends back', async () => {
    await server.client.secrets.set('TOKEN', 'a-very-secret-token');
    let given;
    const leak = async ({ token }: { token: string }, ctx: HandlerContext) => {
      given = token;
      ctx.log.warn(`Using ${token}`);
      await ctx.checkpoint(token);
      return `got ${token}`;
    };
    await workerOf(server, { leak });
    const { id, outputs } = await run(server, one('leak', { params: { token: "{{ secret('TOKEN') }}" } }));
    expect([given, outputs.a]).toEqual(['a-very-secret-token', 'got ***']);
    const all = (await server.call(`GET /v1/runs/${id}/events`)).text + JSON.stringify(server.log);
    expect(all).toContain('Using ***');
    expect(all).not.toContain('a-very-secret-token');
  });

  it('has its declarations listed and enforced', async () => {
    const returns = { type: 'object', properties: { n: { type: 'integer' } } };
    await workerOf(server, {
      typed: { params: z.object({ n: z.coerce.number().max(5) }), returns, run: ({ n }: any) => ({ n }) },
    });
    expect((await server.call('GET /v1/handlers')).json.typed).toMatchObject({ returns, params: { type: 'object' } });
    const withN = async (n: string) => run(server, one('typed', { params: { n: `{{ '${n}' }}` } }));
    expect((await withN('3')).outputs).toEqual({ a: { n: 3 } });
    expect((await withN('7')).error).toMatchObject({ code: 'expression_error' });
    expect((await withN('1.5')).error.message).toContain('does not fit its "returns"');
  });

  it('returns and takes values of the greatest depth', async () => {
    const deepest = '['.repeat(256) + ']'.repeat(256);
    await workerOf(server, { nest: () => JSON.parse(deepest), flatten: ({ value }) => JSON.stringify([value]) });
    const nodes = { a: { handler: 'nest' }, b: { handler: 'flatten', params: { value: '{{ steps.a.output[0] }}' } } };
    const { outputs, error } = await run(server, chain(nodes, { outputs: { b: 'steps.b.output' } }));
    expect([error, outputs]).toEqual([null, { b: deepest }]);
  });

  it('hears of timeouts and cancels through the signal', async () => {
    const reasons: string[] = [];
    let begun = 0;
    const hang = async (_: unknown, { signal }: HandlerContext) => {
      begun += 1;
      await once(signal, 'abort');
      reasons.push(signal.reason.name);
    };
    await workerOf(server, { hang });
    expect((await run(server, one('hang', { timeout_seconds: 0.05 }))).error.code).toBe('step_timeout');
    const id = await start(server, one('hang'));
    await until(() => begun === 2);
    await server.client.runs.cancel(id);
    await until(() => reasons.length === 2);
    expect(reasons).toEqual(['TimeoutError', 'AbortError']);
  });

  it('finishes what it has when it stops, and the next step says that it waits for a worker', async () => {
    const [begun, go] = [gate(), gate<string>()];
    const worker = await workerOf(server, { slow: () => (begun.open(), go.opened) });
    const id = await start(server, chain({ a: { handler: 'slow' }, b: { handler: 'slow', timeout_seconds: 5 } }));
    await begun.opened;
    const stopped = worker.stop();
    await server.client.me();
    go.open('done');
    await stopped;
    expect(await waitingIn(id)).toEqual({ key: 'b', node: 'b', handler: 'slow' });
    await workerOf(server, { slow: () => 'again' });
    expect(await ended(server, id)).toMatchObject({ status: 'completed', waiting: [] });
    expect(await replays(server, id)).toBe(200);
  });

  it('is never sent more than it has room for, and a queued step loses none of its timeout', async () => {
    const worker = await scriptedWorker(server, { concurrency: 1, handlers: { narrow: {} } });
    await start(server, one('narrow'));
    const first = await worker.next();
    const id = await start(server, one('narrow', { timeout_seconds: 0.01 }));
    await new Promise((resolve) => setTimeout(resolve, 50));
    expect([worker.inbox, (await server.client.runs.get(id)).status]).toEqual([[], 'running']);
    worker.send({ type: 'result', id: first.id });
    expect(await worker.next()).toMatchObject({ type: 'start', run_id: id });
  });
});

describe('a step that waits for a worker', () => {
  it('shows in the parent of its run, and ends with a cancel that undoes nothing', async () => {
    await (await workerOf(server, { gone() {} })).stop();
    await server.client.flows.commit('inner', one('gone', { compensate: { handler: 'gone' } }));
    const id = await start(server, chain({ sub: { type: 'subflow', flow: 'inner' } }));
    expect(await waitingIn(id)).toEqual({ key: 'sub/a', node: 'a', handler: 'gone' });
    await server.client.runs.cancel(id);
    expect(await ended(server, id)).toMatchObject({ status: 'cancelled', uncompensated: [], waiting: [] });
  });

  it('does not start while its run is paused', async () => {
    await (await workerOf(server, { later() {} })).stop();
    const id = await start(server, one('later'));
    await waitingIn(id);
    await server.client.runs.pause(id);
    const worker = await scriptedWorker(server, { handlers: { later: {} } });
    await until(async () => (await typesOf(server, id)).includes('turn_granted'));
    expect(worker.inbox).toEqual([]);
    await server.client.runs.resume(id);
    expect(await worker.next()).toMatchObject({ type: 'start', attempt: 1 });
  });
});

describe('a busy worker', () => {
  it('is sent no step until it is free', async () => {
    const worker = await scriptedWorker(server, { handlers: { heavy: {} } });
    worker.beat({ busy: true });
    await start(server, one('heavy'));
    await server.client.me();
    expect(worker.inbox).toEqual([]);
    worker.beat({});
    expect((await worker.next()).type).toBe('start');
  });

  it("is lost if it has not said what it holds by the time of its steps' timeouts", async () => {
    const before = await scriptedWorker(quick, { handlers: { stuck: {} } });
    const id = await start(quick, one('stuck', { timeout_seconds: 1, on_interrupt: 'fail' }));
    await before.next();
    before.cut();
    const began = performance.now();
    (await scriptedWorker(quick, undefined)).beat({ session: before.session });
    expect((await ended(quick, id)).error.code).toBe('step_interrupted');
    expect(performance.now() - began).toBeGreaterThan(1000);
  });
});

describe('keys', () => {
  it('let a worker do nothing else, and no lesser role be a worker', async () => {
    const key = await server.keyOf('worker');
    for (const route of ['GET /v1/runs', 'GET /v1/handlers', 'GET /v1/keys'])
      expect((await server.call(route, { key })).status).toBe(403);
    await workerOf(server, { any: () => 1 }, { apiKey: key });
    const as = async (apiKey: string) => workerOf(server, { any: () => 1 }, { apiKey });
    await expect(as(await server.keyOf('run'))).rejects.toThrow('needs the worker role');
    await expect(as('wrong')).rejects.toMatchObject({ code: 'unauthorised' });
  });

  it('may be limited to handlers, and end a worker when they are revoked', async () => {
    const { key: apiKey, id } = await quick.client.keys.create('mail', 'worker', { handlers: ['mail'] });
    await expect(workerOf(quick, { mail() {}, pay() {} }, { apiKey })).rejects.toThrow('The key is not for pay.');
    expect((await quick.call('GET /v1/handlers')).json).not.toHaveProperty('pay');
    const worker = await scriptedWorker(quick, { handlers: { mail: {} } }, apiKey);
    await quick.client.keys.revoke(id);
    expect(await worker.next()).toMatchObject({ type: 'refused', code: 'unauthorised' });
  });

  it("keep organisations' workers apart", async () => {
    const { key } = (await server.call('POST /v1/organisations', { body: { name: 'other' } })).json;
    await workerOf(server, { whose: () => 'other', theirs() {} }, { apiKey: key });
    await workerOf(server, { whose: () => 'first' }, { concurrency: 1 });
    expect((await run(server, one('whose'))).outputs).toEqual({ a: 'first' });
    expect((await server.call('GET /v1/handlers')).json).not.toHaveProperty('theirs');
  });
});

describe('a step in flight', () => {
  it('survives a restart of the server, runs once and is charged once', async () => {
    const first = await serveHere();
    const [saved, go] = [gate(), gate()];
    let calls = 0;
    await workerOf(first, {
      long: async (_, ctx) => {
        calls += 1;
        ctx.charge(1);
        await ctx.checkpoint(1);
        saved.open();
        await go.opened;
        ctx.charge(2);
        await ctx.checkpoint(2);
        return 'once';
      },
    });
    const id = await start(first, one('long', { on_interrupt: 'fail' }));
    await saved.opened;
    await first.server.close();
    go.open();
    const second = await restarted(first);
    expect(await ended(second, id)).toMatchObject({ outputs: { a: 'once' }, usage: { credits: 3 } });
    expect([calls, await replays(second, id)]).toEqual([1, 200]);
  });

  it('survives a broken connection, and one that never arrived is sent again', async () => {
    const handlers = { cut: {} };
    const before = await scriptedWorker(server, { handlers });
    const flow = one('cut', { on_interrupt: 'fail' });
    const ids = [await start(server, flow), await start(server, flow)];
    const [held, missed] = [await before.next(), await before.next()];
    before.cut();
    const after = await scriptedWorker(server, { handlers, session: before.session, finished: [held.id] });
    expect([after.session, await after.next()]).toEqual([before.session, missed]);
    after.send({ type: 'result', id: held.id, output: 1 }, { type: 'result', id: missed.id, output: 2 });
    expect([(await ended(server, ids[0]!)).outputs, (await ended(server, ids[1]!)).outputs]).toEqual([
      { a: 1 },
      { a: 2 },
    ]);
    expect([(await after.next()).type, (await after.next()).type]).toEqual(['ack', 'ack']);
  });

  it('is interrupted when its worker is lost, and a late result changes nothing', async () => {
    const handlers = { lose: {} };
    const lost = await scriptedWorker(quick, { handlers });
    const [again, once] = [await start(quick, one('lose')), await start(quick, one('lose', { on_interrupt: 'fail' }))];
    const step = await lost.next();
    await lost.next();
    lost.cut();
    expect((await ended(quick, once)).error).toMatchObject({ code: 'step_interrupted' });
    const back = await scriptedWorker(quick, { handlers, session: lost.session, finished: [step.id] });
    expect(back.session).not.toBe(lost.session);
    const rerun = await back.next();
    expect(rerun).toMatchObject({ attempt: 1, idempotency_key: step.idempotency_key });
    back.send({ type: 'result', id: step.id, output: 'late' }, { type: 'result', id: rerun.id, output: 'new' });
    expect((await ended(quick, again)).outputs).toEqual({ a: 'new' });
    expect([await replays(quick, again), await replays(quick, once)]).toEqual([200, 200]);
  });

  it('is interrupted if its worker went with the server, while a step that only waited is not', async () => {
    const first = await serveHere();
    const idle = await workerOf(first, { absent() {} });
    await idle.stop();
    const worker = await scriptedWorker(first, { handlers: { both: {} } });
    const held = await start(first, one('both', { on_interrupt: 'fail' }));
    const waiting = await start(first, one('absent', { on_interrupt: 'fail' }));
    await worker.next();
    await until(async () => (await typesOf(first, waiting)).includes('attempt_queued'));
    const second = await restarted(first, QUICK);
    expect((await ended(second, held)).error).toMatchObject({ code: 'step_interrupted' });
    const taker = await scriptedWorker(second, { handlers: { absent: {} } });
    taker.send({ type: 'result', id: (await taker.next()).id });
    expect((await ended(second, waiting)).status).toBe('completed');
  });

  it('is cancelled on its worker though the worker was away at the time', async () => {
    const handlers = { away: {} };
    const before = await scriptedWorker(server, { handlers });
    const id = await start(server, one('away'));
    const step = await before.next();
    before.cut();
    await server.client.runs.cancel(id);
    const after = await scriptedWorker(server, { handlers, session: before.session, running: { [step.id]: 5 } });
    expect(await after.next()).toMatchObject({ type: 'cancel', id: step.id, reason: 'cancelled' });
  });

  it('is awaited and undone when its run is cancelled, and one that no worker had is dropped', async () => {
    const worker = await scriptedWorker(server, { concurrency: 1, handlers: { book: {}, unbook: {} } });
    const flow = one('book', { compensate: { handler: 'unbook' } });
    const [held, queued] = [await start(server, flow), await start(server, flow)];
    const step = await worker.next();
    await server.call(`POST /v1/runs/${queued}/cancel`);
    expect(await ended(server, queued)).toMatchObject({ status: 'cancelled', uncompensated: [] });
    void server.call(`POST /v1/runs/${held}/cancel`);
    expect(await worker.next()).toEqual({ type: 'interrupt', id: step.id });
    worker.send({ type: 'result', id: step.id });
    const undo = [await worker.next(), await worker.next()].find(({ type }) => type === 'start');
    expect(undo).toMatchObject({ handler: 'unbook', undoes: step.idempotency_key });
    worker.send({ type: 'result', id: undo.id });
    expect(await ended(server, held)).toMatchObject({ status: 'cancelled', uncompensated: [] });
  });

  it('fails alone if it keeps killing its workers', async () => {
    const hello = { handlers: { risky: {} } };
    let worker = await scriptedWorker(quick, hello);
    const bystanders = [];
    for (let n = 0; n < 3; n++) bystanders.push(await start(quick, one('risky')));
    const poison = await start(quick, one('risky', { params: { poison: true } }));
    let isOver = false;
    const over = Promise.all([poison, ...bystanders].map((id) => ended(quick, id))).finally(() => (isOver = true));
    let deaths = 0;
    // The bystanders are slow: they end only on a worker that has not been given the poison.
    for (let calm = 0; !isOver; await new Promise((resolve) => setTimeout(resolve, 20))) {
      if (worker.inbox.some(({ params }) => params?.poison)) {
        [deaths, calm] = [deaths + 1, 0];
        worker.cut();
        worker = await scriptedWorker(quick, hello);
      } else if (deaths > 0 && ++calm > 2) {
        for (const { type, id } of worker.inbox.splice(0)) if (type === 'start') worker.send({ type: 'result', id });
      }
    }
    const [failed, ...others] = await over;
    expect(failed.error).toMatchObject({
      code: 'step_interrupted',
      message: expect.stringContaining(`died ${deaths} times`),
    });
    expect(others.map(({ status }) => status)).toEqual(['completed', 'completed', 'completed']);
  });
});

describe('the server', () => {
  it.each([
    [{ protocol: 2 }, '"protocol" must be 1'],
    [{ concurrency: 0 }, '"concurrency" must be'],
    [{ handlers: {} }, '"handlers" must be'],
    [{ handlers: { x: { outcome: ['a'] } } }, 'Did you mean "outcomes"?'],
  ])('refuses a hello with %j', async (fields, message) => {
    const { greeting } = await scriptedWorker(server, { handlers: { x: {} }, ...fields });
    expect(greeting).toMatchObject({ type: 'refused', message: expect.stringContaining(message) });
  });

  it('fails only the step whose result passes a limit, and refuses what is not JSON', async () => {
    const worker = await scriptedWorker(server, { handlers: { deep: {} } });
    const id = await start(server, one('deep'));
    const step = JSON.stringify((await worker.next()).id);
    worker.send(`{"type":"result","id":${step},"output":${'['.repeat(300)}${']'.repeat(300)}}`);
    expect((await ended(server, id)).error.message).toContain('cannot be stored as JSON');
    worker.send('{"type":');
    expect([(await worker.next()).type, (await worker.next()).type]).toEqual(['ack', 'refused']);
  });

  it('commits a file of --flows once a worker has declared its handlers', async () => {
    const folder = temporaryFolder();
    writeFileSync(join(folder, 'late.json'), JSON.stringify(one('late')));
    const own = await serveHere({ flags: { flows: folder } });
    expect((await own.call('GET /v1/flows/late')).status).toBe(404);
    await workerOf(own, { late() {} });
    await until(async () => (await own.call('GET /v1/flows/late')).status === 200);
  });

  it('serves the runs of another server on the same store, through either', async () => {
    const other = await serveHere({ flags: { data: server.data } });
    await workerOf(other, { shared: ({ n }) => n });
    expect((await run(other, one('shared', { params: { n: 1 } }))).outputs).toEqual({ a: 1 });
    expect((await run(server, one('shared', { params: { n: 2 } }))).outputs).toEqual({ a: 2 });
    await other.server.close();
  });

  it('still answers an ordinary call that offers an upgrade', async () => {
    const headers = { authorization: `Bearer ${server.apiKey}`, connection: 'Upgrade', upgrade: 'h2c' };
    const call = request(`${server.url}/v1/keys`, { method: 'POST', headers, agent: false });
    const [response] = await once(call.end(JSON.stringify({ name: 'java', role: 'read' })), 'response');
    expect(JSON.parse(await text(response))).toMatchObject({ name: 'java' });
  });
});
