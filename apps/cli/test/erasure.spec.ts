import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Sandbox } from '../../../test/support/eddy.js';
import { spawnServer } from '../../server/test/support.js';

const KINDS = ['id', 'input', 'small', 'large', 'binary', 'prompt', 'answer', 'early', 'event', 'key', 'variable'];

const flow = {
  concurrency: { limit: 1, key: '{{ inputs.who }}-key', on_limit: 'skip' },
  nodes: [
    { id: 'start', type: 'start' },
    { id: 'small', type: 'step', handler: 'small', params: { who: '{{ inputs.who }}' } },
    { id: 'large', type: 'step', handler: 'large', params: { who: '{{ inputs.who }}' } },
    { id: 'ask', type: 'approval', prompt: '{{ inputs.who }}-prompt' },
    { id: 'early', type: 'wait_event', event: 'early', correlation: '{{ run.id }}' },
    { id: 'late', type: 'wait_event', event: 'late', correlation: '{{ run.id }}' },
  ],
  edges: ['start -> small -> large -> ask', 'ask.approved -> early', 'early.received -> late'],
};
const handlers = `export default {
  small: ({ who }) => who + '-small',
  large: ({ who }) => ({
    text: (who + '-large ').repeat(5000),
    file: { base64: Buffer.from((who + '-binary ').repeat(5000)).toString('base64') },
  }),
};`;

/** The markers of one person that are in any file under a folder. */
function markersIn(folder: string, who: string) {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => join(folder, name));
  const files = paths.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path));
  return KINDS.filter((kind) => files.some((bytes) => bytes.includes(`${who}-${kind}`)));
}

it.each([true, false])('leaves no byte of a pruned run in the folder or a backup (serving: %s)', async (isServing) => {
  const box = new Sandbox();
  const { client, stop } = await spawnServer({ data: box.data, args: ['--handlers', box.write('h.mjs', handlers)] });
  await client.flows.commit('order', flow);
  await client.organisations.update('default', { balance: 1000 });
  for (const who of ['Gone', 'Kept']) {
    const [id, inputs] = [`${who}-id`, { who, note: `${who}-input` }];
    await client.vars.set('last', `${who}-variable`);
    await client.emit({ event: 'early', correlation: id, data: `${who}-early` });
    await client.runs.start('order', { id, inputs });
    while ((await client.approvals()).items.length === 0) await sleep(20);
    await expect(client.runs.start('order', { inputs })).rejects.toMatchObject({ code: 'skipped' });
    await client.runs.answer(id, { key: 'ask', decision: 'approved', payload: `${who}-answer` });
    await client.emit({ event: 'late', correlation: id, id: `${who}-event`, data: `${who}-event `.repeat(1000) });
    expect((await client.runs.get(id, { wait: 10 })).status).toBe('completed');
  }
  // A server that is killed leaves its logs behind.
  if (!isServing) await stop('SIGKILL');
  expect(markersIn(box.data, 'Gone')).toEqual(KINDS);

  expect((await box.spawn(['prune', '--older-than', '0s', '--json']).ended).json).toMatchObject({ runs: 1, kept: 1 });
  if (isServing) await client.runs.start('order', { inputs: { who: 'Next' } });
  await box.spawn(['backup', box.path('backup')]).ended;
  for (const folder of [box.data, box.path('backup')])
    expect([markersIn(folder, 'Gone'), markersIn(folder, 'Kept')]).toEqual([[], KINDS]);
});
