import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { EddyClient } from '#libs/client';
import { inParallel, until } from '../cluster/test-cluster.js';
import { Sandbox } from '../support/eddy.js';

const ORDERS = 500;
const FAILED_ORDERS = ['--all', '--flow-name', 'order', '--status', 'failed', '--yes', '--json'];

export const OUTAGE_HANDLERS = join(__dirname, 'fixtures/outage-handlers.cjs');

export interface Site {
  url: string;
  apiKey: string;
  client: EddyClient;
  /** Kills every server, and starts again at the same address. */
  crash(): Promise<unknown>;
}

/** 500 runs fail and raise alerts. A bulk retry is killed halfway, with its servers, and then given twice. */
export async function playOutage({ url, apiKey, client, crash }: Site) {
  const box = new Sandbox();
  const { folder } = box;
  for (const name of ['outage', 'hold', 'charges', 'shipments', 'alerts']) writeFileSync(box.path(name), '');
  const linesOf = (name: string): Record<string, string>[] =>
    readFileSync(box.path(name), 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const idsOf = async (query: object) => (await client.runs.list({ ...query, limit: 1000 })).items.map(({ id }) => id);
  const retryAll = () => box.spawn(['retry', ...FAILED_ORDERS, '--server', url], { EDDY_API_KEY: apiKey });

  const params = { folder, order: '{{ inputs.order }}' };
  await client.flows.commit('alert', { do: [{ step: 'raise_alert', params: { folder, run: '{{ inputs.run.id }}' } }] });
  await client.flows.commit('order', {
    on_failure: 'alert',
    do: [
      { step: 'charge_order', params },
      { step: 'ship_order', params: { ...params, isHeld: '{{ inputs.isHeld }}' } },
    ],
  });
  const orders = await inParallel(ORDERS, 25, async (index) => {
    const id = `order-${String(index).padStart(3, '0')}`;
    await client.runs.start('order', { id, inputs: { order: id, isHeld: index >= ORDERS / 2 } });
    return id;
  });
  await until(async () => (await idsOf({ flow: 'alert', status: 'completed' })).length === ORDERS);
  expect((await idsOf({ status: 'failed' })).sort()).toEqual(orders);

  rmSync(box.path('outage'));
  const killed = retryAll();
  await until(() => linesOf('shipments').length >= ORDERS / 2 || killed.child.exitCode !== null);
  const [job] = (await client.jobs.list()).items;
  expect(job).toMatchObject({ status: 'running', total: ORDERS });
  killed.child.kill('SIGKILL');
  await crash();
  rmSync(box.path('hold'));

  for (const { code, json } of await Promise.all([retryAll().ended, retryAll().ended])) {
    expect([code, json]).toMatchObject([0, { total: ORDERS, done: 0 }]);
    expect(json.passed_over.map(({ id, code }: any) => `${id} ${code}`).sort()).toEqual(
      orders.map((id) => `${id} retried`),
    );
  }
  expect(await client.jobs.get(job!.id)).toMatchObject({ status: 'completed', done: ORDERS, passed_over: 0 });
  await until(async () => (await idsOf({ flow: 'order', status: 'completed' })).length >= ORDERS);

  // A call that was in flight at the crash may be made again, by the same run and with the same key.
  const shipments = new Map(linesOf('shipments').map((line) => [JSON.stringify(line), line.order]));
  expect([...shipments.values()].sort()).toEqual(orders);
  expect(
    linesOf('charges')
      .map(({ order }) => order)
      .sort(),
  ).toEqual(orders);
  expect(
    linesOf('alerts')
      .map(({ run }) => run)
      .sort(),
  ).toEqual(orders);
  expect(await idsOf({ flow: 'order', retried: false })).toHaveLength(ORDERS);
  expect(await idsOf({ flow: 'order', retried: true })).toHaveLength(ORDERS);
}
