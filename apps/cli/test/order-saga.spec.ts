import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, Sandbox } from '../../../test/support/eddy.js';
import { API_KEY, serveHere, type TestServer } from '../../server/test/support.js';

const FLOW = join(ROOT, 'examples/order-saga/flow.yaml');
const HANDLERS = join(ROOT, 'examples/order-saga/handlers.mjs');
const env = { EDDY_API_KEY: API_KEY };

let server: TestServer;
beforeAll(async () => {
  server = await serveHere({ flags: { handlers: HANDLERS } });
});

const keysOf = (run: any, which: (step: any) => boolean) => run.steps.filter(which).map(({ key }: any) => key);

describe.each(['in a folder', 'on a server'])('an order that was refunded %s', (where) => {
  it('is not shipped by a retry until it is paid again, and keeps the old payment only when told to', async () => {
    const box = new Sandbox();
    const isLocal = where === 'in a folder';
    const eddy = (...args: string[]) => box.eddy([...(isLocal ? [] : ['--server', server.url]), ...args], { env });
    const carry = async (...args: string[]) => (await eddy(...args, '--handlers', HANDLERS, '--json', '--steps')).json;
    const pay = (cents: number) => eddy('emit', 'paid', '--correlation', 'A-1001', '--payload', `{"cents": ${cents}}`);

    await pay(100);
    const refunded = await carry('run', FLOW, '--run-id', 'r1');
    expect(keysOf(refunded, ({ key }) => key.endsWith(':undo'))).toEqual(['book:undo', 'reserve:undo']);

    const waiting = await eddy('retry', 'r1', '--run-id', 'r2', '--handlers', HANDLERS);
    expect([waiting.code, waiting.stdout]).toEqual([4, expect.stringMatching(/Waits again.*: payment\n/)]);
    expect(waiting.stdout).toContain('eddy retry r2 --keep payment');
    expect((await carry('retry', 'r1')).diagnostics).toMatchObject([{ code: 'conflict' }]);
    await carry('cancel', 'r2');

    const kept = await carry('retry', 'r2', '--keep', 'payment');
    expect(kept).toMatchObject({ status: 'failed', error: { node: 'underpaid' }, waits_again: [] });
    expect(keysOf(kept, ({ reused }) => reused)).toEqual(['payment']);

    await pay(4200);
    expect(await carry('retry', 'r1')).toMatchObject({
      retry_of: kept.id,
      waits_again: ['payment'],
      outputs: { tracking: 'parcel/A-1001' },
    });
  });
});

it('says over REST what a retry waits for again, and takes keep', async () => {
  await server.client.flows.commit('order-saga', readFileSync(FLOW, 'utf8'));
  await server.client.emit({ event: 'paid', correlation: 'B-2', data: { cents: 1 } });
  await server.client.runs.start('order-saga', { id: 'b1', inputs: { order: 'B-2' } }, { wait: 30 });
  const retry = (body: object, query = '') => server.call(`POST /v1/runs/b1/retry${query}`, { body });

  expect((await retry({ keep: ['book'] })).status).toBe(400);
  expect((await retry({ id: 'b2' })).json).toMatchObject({ waits_again: ['payment'] });
  await server.client.runs.cancel('b2');
  await server.client.runs.get('b2', { wait: 30 });
  const { json } = await retry({ keep: ['payment'] }, '?wait=30');
  expect(json).toMatchObject({ retry_of: 'b2', waits_again: [], error: { node: 'underpaid' } });
});
