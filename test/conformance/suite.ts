// What a handler may count on, wherever it runs. A host passes when it runs handlers.mjs, or handlers.py, through this.
import { join } from 'node:path';
import { until, type Reach } from '../../apps/server/test/support.js';

export const JAVASCRIPT = join(__dirname, 'handlers.mjs');
export const PYTHON = join(__dirname, 'handlers.py');

const SECRET = 'pelican-marmalade-4417';
const UNDO = { compensate: { handler: 'context' } };

/** `open` gives a server that has the handlers, or has a worker with them. */
export function conformance(host: string, open: () => Promise<Reach>) {
  describe(host, () => {
    let server: Reach;
    let flows = 0;
    beforeAll(async () => {
      server = await open();
      await server.client.secrets.set('TOKEN', SECRET);
    });

    const get = async (path: string) => (await server.call(`GET /v1/runs/${path}`)).json;
    const commit = (entries: object[], rest = {}) =>
      server.call(`PUT /v1/flows/f${++flows}`, { body: { do: entries, ...rest } });

    async function start(entries: object[], rest = {}): Promise<string> {
      expect((await commit(entries, rest)).json).not.toHaveProperty('code');
      return (await server.client.runs.start(`f${flows}`)).id;
    }

    async function run(entries: object[], rest = {}) {
      const id = await start(entries, rest);
      return { ...(await get(`${id}?wait=30`)), a: await get(`${id}/steps/a`) };
    }

    /** Runs one step, whose id is `a`. */
    const call = (step: string, params = {}, more = {}) => run([{ id: 'a', step, params, ...more }]);
    const noted = (name: string, note: string) => until(async () => (await call('note', { name })).a.output === note);

    it('passes values in and out unchanged', async () => {
      const value = {
        text: 'é 😀 \n\u2028 \ud800"',
        list: [0, -1.5, 1e-7, true, null, [], {}],
        long: 'é'.repeat(200_000),
      };
      expect((await call('same', { value })).a.output).toEqual(value);
      expect((await call('nothing')).a).toMatchObject({ status: 'succeeded', output: null });
      expect((await call('binary')).a.output).toMatchObject({ file: { content_type: 'application/octet-stream' } });
    });

    it('keeps a large integer exact', async () => {
      const entries = [{ id: 'a', step: 'twice', params: { n: '{{ 9007199254740993 }}' } }];
      expect((await run(entries, { outputs: { odd: 'a + 1' } })).outputs).toEqual({ odd: '18014398509481987' });
    });

    it("gives a step its context, and a compensation the step's key", async () => {
      const { id, a } = await run([{ id: 'a', step: 'context', ...UNDO }, { fail: 'Stop.' }]);
      expect(a.output).toEqual({ run_id: id, key: 'a', attempt: 1, idempotency_key: expect.any(String), undoes: null });
      expect((await get(`${id}/steps/a:undo`)).output).toMatchObject({
        key: 'a:undo',
        undoes: a.output.idempotency_key,
      });
    });

    it('takes a declared outcome, and refuses any other', async () => {
      expect((await call('route', { to: 'left' })).a).toMatchObject({ outcome: 'left', output: { went: 'left' } });
      expect((await call('route', { to: 'failure' })).error.code).toBe('step_failed');
      expect((await call('route', { to: 'up' })).error).toMatchObject({
        code: 'step_error',
        message: expect.stringContaining('"up"'),
      });
    });

    it("keeps a failure's output, and lets the handler end the attempts or choose the pause", async () => {
      const retry = { retry: { attempts: 3, delay_seconds: 3600 } };
      const failed = { error: { code: 'step_failed', message: 'Declined.' }, output: { code: 51 } };
      expect((await call('decline', { pause: 0 }, retry)).a).toMatchObject({ ...failed, attempts: 3 });
      expect((await call('decline', { retryable: false }, retry)).a).toMatchObject({ ...failed, attempts: 1 });
    });

    it('reports what was thrown, with its cause and without secrets', async () => {
      const { error } = await call('throws', { message: "inner {{ secret('TOKEN') }}" });
      expect(error).toMatchObject({ code: 'step_error', message: expect.stringMatching(/Outer.*inner \*\*\*$/) });
    });

    it.each([
      ['throws', { message: 'no' }, 'step_error', []],
      ['decline', {}, 'step_failed', []],
      ['drops', { refused: true }, 'step_error', []],
      ['drops', { refused: false }, 'step_error', ['a']],
      ['decline', { unsure: true }, 'step_failed', ['a']],
      ...['nan', 'circle', 'function', 'large'].map((how) => ['garbles', { how }, 'step_error', ['a']] as const),
      ['typed', { n: 3 }, 'step_error', ['a']],
    ] as const)('knows whether %s with %j may have taken effect', async (handler, params, code, uncompensated) => {
      expect(await call(handler, params, UNDO)).toMatchObject({ error: { code }, uncompensated });
    });

    it('checks parameters at the call, and lets validation follow the declarations', async () => {
      expect((await call('typed', { n: 4 })).a.output).toEqual({ half: 2 });
      const given = { step: 'same', params: { value: 'four' } };
      const { error, a } = await run([
        given,
        { id: 'a', step: 'typed', params: { n: '{{ same }}' }, retry: { attempts: 3 } },
      ]);
      expect([error.code, error.message, a.attempts]).toEqual([
        'expression_error',
        expect.stringContaining('params.n'),
        0,
      ]);
      await commit([{ step: 'typed' }]);
      await expect(server.client.runs.start(`f${flows}`)).rejects.toThrow('typed_n');
      const misspelt = await commit([{ step: 'typed', params: { n: 4 } }], { outputs: { x: 'typed.haf' } });
      expect([misspelt.status, misspelt.text]).toEqual([422, expect.stringContaining('unknown_field')]);
    });

    it('counts the price and the charges of an attempt that fails', async () => {
      expect(await call('paid')).toMatchObject({ status: 'failed', usage: { credits: 1.75 } });
    });

    it('hands each attempt the last checkpoint', async () => {
      const { a } = await call('count', { to: 3 }, { retry: { attempts: 5, delay_seconds: 0 } });
      expect(a).toMatchObject({ output: 3, attempts: 3 });
    });

    it('streams progress in order, keeps the log, and masks both', async () => {
      const words = Array.from({ length: 200 }, (_, index) => `w${index}`);
      const { id, a } = await call('talk', { words: ["{{ secret('TOKEN') }}", ...words] });
      expect(a.output).toBe('***');
      expect(a.attempt_log[0].logs).toMatchObject([
        { level: 'debug', message: 'Begun.' },
        { level: 'info', message: '***' },
        { level: 'warn', message: 'Said all.', data: { words: 201 } },
      ]);
      const { text } = await server.call(`GET /v1/runs/${id}/live?events=false`);
      expect(Array.from(text.matchAll(/"word":"(.*?)"/g), ([, word]) => word)).toEqual(['***', ...words]);
    });

    it('fails a step whose progress is too large', async () => {
      const { error } = await call('talk', { words: ['x'.repeat(70_000)] });
      expect(error).toMatchObject({ code: 'step_error', message: expect.stringContaining('64 KiB') });
    });

    it('signals a timeout, and ignores the late result', async () => {
      const { error } = await call('linger', { name: 'slow' }, { timeout_seconds: 0.2 });
      expect(error.code).toBe('step_timeout');
      await noted('slow', 'timeout');
    });

    it.each([
      ['drops the step', {}, 'cancelled'],
      ['awaits a step with compensate', UNDO, 'succeeded'],
    ])('signals a cancel, and %s', async (name, more, status) => {
      const id = await start([{ id: 'a', step: 'linger', params: { name }, ...more }]);
      await noted(name, 'begun');
      await server.client.runs.cancel(id);
      await noted(name, 'cancelled');
      expect(await get(`${id}?wait=30`)).toMatchObject({ status: 'cancelled', uncompensated: [] });
      expect((await get(`${id}/steps/a`)).status).toBe(status);
    });

    it('runs a hundred steps at once', async () => {
      const meet = { id: 'a', step: 'meet', params: { name: 'all', of: 100 } };
      expect((await run([{ repeat: 100, max_parallel_iterations: 100, do: [meet] }])).status).toBe('completed');
    });
  });
}
