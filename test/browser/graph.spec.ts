import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { expectAccessible } from './accessibility.js';
import { useStage } from './harness.js';
import { press, runPage, sees } from './watching.js';

const stage = useStage({ handlers: 'test/browser/fixtures/graph/handlers.mjs' });

/** Commits a flow, and starts a run of the same name. */
async function start(id: string, flow: object, wait = 20) {
  const { client } = stage();
  await client.flows.commit(id, flow as never);
  return client.runs.start(id, { id }, { wait });
}

const pack = {
  id: 'pack',
  step: 'work',
  params: { item: '{{ item }}' },
  compensate: {
    handler: 'work',
    params: { item: '{{ item }}', fails: "{{ 'The box has gone.' if item == 'A' else false }}" },
    retry: { attempts: 2, delay_seconds: 0 },
  },
};
const each = (items: unknown, body: object[], more = {}) => ({
  id: 'each',
  for_each: items,
  as: 'item',
  do: body,
  ...more,
});
const stop = { id: 'stop', fail: 'No van.' };
const mark = (page: Page, id: string, text: string) => runPage(page).node(id).getByText(text, { exact: true });
const status = (page: Page, id: string, name: string) => runPage(page).node(id).getByRole('img', { name });

it('says which steps were undone, and leads to the compensation that failed', async () => {
  await start('boxes', { do: [each(['A', 'B', 'C'], [pack]), stop] });
  const page = await stage().open('/runs/boxes');
  const run = runPage(page);
  await mark(page, 'pack', '1 of 3 not undone').waitFor();
  await run.pick('pack');
  const compensation = run.section('Compensation');
  await sees(compensation, /pack:undo.*failed.*The box has gone.*item: "A".*Attempt 2 failed/s);
  expect(await compensation.getByRole('button', { name: 'Retry from here' }).count()).toBe(0);
  await expectAccessible(page);

  // At a compensation's own event, the panel has that one, and the step that it undid.
  const { ended_revision } = await stage().client.runs.step('boxes', 'pack#2:undo');
  await page.goto(`/runs/boxes?at=${ended_revision}&node=pack`);
  await mark(page, 'pack', '2 of 3 undone').waitFor();
  await sees(compensation, /pack#2:undo.*succeeded/s);
  await sees(run.section('Output').last(), 'item: "B"');
  await press(page, 'Next failure');
  await sees(compensation, 'The box has gone.');
  await sees(run.section('Output').last(), 'item: "A"');
  await press(page, 'Retry from here');
  await page.getByRole('dialog', { name: 'Retry from pack', exact: true }).waitFor();
});

it('marks one undone item, a tolerated one, and each of 300 steps', async () => {
  const check = { id: 'check', fail: 'Too heavy.', if: "item == 'C'" };
  const steps = Array.from({ length: 300 }, (_, n) => ({ id: `s${n}`, step: 'work', compensate: { handler: 'work' } }));
  await Promise.all([
    start('single', { do: [each(['B'], [pack, check]), stop] }),
    start('failing', { do: [each(['C'], [pack, check])] }),
    start('tolerated', { do: [each(['B', 'C', 'D'], [pack, check], { on_body_failure: 'continue' })] }),
    start('many', { do: [...steps, stop] }),
  ]);
  const page = await stage().open('/runs/single');
  await mark(page, 'pack', 'undone').waitFor();
  await page.goto('/runs/failing?node=pack');
  await mark(page, 'pack', 'undone').waitFor();
  await sees(runPage(page).section('Compensation'), 'succeeded');

  await page.goto('/runs/tolerated?node=each');
  await mark(page, 'pack', '1 of 3 undone').waitFor();
  await press(page, 'iteration 2, failed');
  await mark(page, 'pack', 'undone').waitFor();
  const skip = runPage(page).node('check').locator('[data-outcome="if false"] [data-fired]');
  expect(await skip.count()).toBe(0);
  await press(page, 'iteration 3, returned');
  await skip.waitFor();

  await page.goto('/runs/many');
  await page.getByText('undone', { exact: true }).nth(299).waitFor({ state: 'attached' });
});

it('draws as cancelled what a cancel, a halt, a spent budget or a lost race cut short', async () => {
  const { client } = stage();
  const loop = each(
    [3600, 0],
    [
      { id: 'note', step: 'work' },
      { id: 'rest', wait: '{{ item }}' },
    ],
    { max_parallel_iterations: 2 },
  );
  const hold = { id: 'hold', wait: 3600 };
  const spin = each('range(4)', [{ id: 'note', step: 'work', if: 'true' }]);
  const rival = { id: 'rival', approval: 'Now?' };
  await Promise.all([
    start('cancelled', { do: [loop] }, 0),
    start('halted', { max_ms: 1500, do: [each([1], [hold])] }),
    start('spent', { max_total_node_executions: 10, do: [spin] }),
    start('raced', { do: [{ mode: 'any', fork: [[loop], [rival]] }] }, 0),
  ]);
  const page = await stage().open('/runs/cancelled');
  for (const id of ['cancelled', 'raced']) {
    await page.goto(`/runs/${id}?node=each`);
    await page.getByRole('button', { name: 'iteration 2, returned' }).waitFor();
    await (id === 'raced' ? client.runs.answer(id, { key: 'rival', decision: 'approved' }) : client.runs.cancel(id));
    await sees(runPage(page).status, id === 'raced' ? 'completed' : 'cancelled');
    await status(page, 'each', 'cancelled').waitFor();
    await mark(page, 'each', 'iteration 2 / 2').waitFor();
    await status(page, 'note', 'succeeded').waitFor();
    await status(page, 'rest', 'cancelled').waitFor();
    await page.getByRole('button', { name: 'iteration 1, cancelled' }).waitFor();
  }

  await page.goto('/runs/halted');
  await status(page, 'each', 'cancelled').waitFor();
  await status(page, 'hold', 'cancelled').waitFor();
  await page.goto('/runs/spent');
  await status(page, 'each', 'cancelled').waitFor();
  await mark(page, 'note', '× 3').waitFor();
});

it('fades a node that the iteration of an until loop skipped', async () => {
  const choose = {
    if: 'loop.index == 0',
    then: [{ id: 'first', step: 'work' }],
    else: [{ id: 'later', step: 'work' }],
  };
  await start('polls', { do: [{ id: 'poll', until: 'loop.index == 2', do: [choose] }] });
  const page = await stage().open('/runs/polls?node=poll');
  await status(page, 'first', 'succeeded').waitFor();
  await press(page, 'iteration 2, returned');
  await runPage(page).node('first').locator('[data-dimmed]').waitFor();
  await status(page, 'later', 'succeeded').waitFor();
});

it('leads from a child to the execution that called it', async () => {
  const { client } = stage();
  await client.flows.commit('leaf', { do: [{ step: 'work' }, { end: 'partial' }] });
  await start('trunk', { do: [each(['A', 'B', 'C'], [{ id: 'call', subflow: 'leaf' }])] });
  const { child } = await client.runs.step('trunk', 'call#2');
  const page = await stage().open(`/runs/${encodeURIComponent(child!)}`);
  await page.getByRole('complementary').getByRole('link', { name: 'trunk', exact: true }).click();
  await sees(page.getByRole('complementary', { name: 'Node call' }), 'call#2');
  await mark(page, 'each', 'iteration 2 / 3').waitFor();
  // The child's own outcome has no port, and the run went on by the edge of `success`.
  await runPage(page).node('call').locator('[data-fired]').waitFor();
});

it('shows a step’s progress as it comes, and its checkpoint, logs, files and time queued', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'eddy-scan-'));
  const until = join(folder, 'done');
  const branches = [[{ id: 'scan', step: 'scan', params: { until } }], [{ id: 'behind', step: 'work' }]];
  await start('scans', { max_parallelism: 1, do: [{ fork: branches }] }, 0);
  const page = await stage().open('/runs/scans?node=behind');
  const run = runPage(page);
  const panel = page.getByRole('complementary');
  await panel.getByText('queued', { exact: true }).waitFor();
  await run.pick('scan');
  await sees(run.section('Progress'), 'Reading');
  await sees(run.section('Checkpoint'), /next: 2.*api_token: "\*\*\*"/s);
  writeFileSync(`${until}.half`, '');
  await sees(run.section('Progress'), 'Reading page one');
  writeFileSync(until, '');
  await sees(run.section('Logs'), /warn One page is blank.*page/);
  rmSync(folder, { recursive: true });

  await sees(run.section('Files'), '/output/pages/0/image');
  const [saved] = await Promise.all([page.waitForEvent('download'), run.section('Files').getByRole('button').click()]);
  expect(readFileSync(await saved.path(), 'utf8')).toBe('scanned');
  await expectAccessible(page);
  await run.pick('behind');
  await sees(panel, /Queued[1-9].*Worked\d/);
  await sees(run.section('Attempts'), /It waited .* for its turn/);
});

it.each([390, 768])('can be read, stepped through and answered at a width of %i px', async (width) => {
  const id = `narrow-${width}`;
  await start(
    id,
    {
      do: [
        { id: 'note', step: 'work' },
        { id: 'ask', approval: 'Ship it?' },
      ],
    },
    0,
  );
  const page = await stage().open(`/runs/${id}`, { viewport: { width, height: 844 } });
  const run = runPage(page);
  await sees(run.section('Waiting now'), 'Ship it?');
  const slider = page.getByRole('slider', { name: 'Event' });
  expect((await slider.boundingBox())!.width).toBeGreaterThan(200);
  const rowOf = async (name: string) => (await page.getByRole('button', { name }).boundingBox())!.y;
  expect(await rowOf('First event')).toBe(await rowOf('Latest event'));
  for (const part of [slider, run.section('Waiting now'), ...(await page.locator('.run-toolbar > *').all())]) {
    const box = (await part.boundingBox())!;
    expect(box.x + box.width).toBeLessThanOrEqual(width);
  }
  expect((await run.section('Waiting now').boundingBox())!.y).toBeLessThan(844 / 2);
  if (width === 390) await expectAccessible(page);
  await run.pick('ask');
  await press(page, 'Approve');
  await sees(run.status, 'completed');
});
