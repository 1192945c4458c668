import type { Locator, Page } from 'playwright-core';
import { expectAccessible } from './accessibility.js';
import { button, field, node, rename } from './editor-actions.js';
import { useStage } from './harness.js';
import { press, runPage, sees } from './watching.js';

const stage = useStage({ handlers: 'test/browser/fixtures/debugging.mjs' });

async function ran(id: string, flow: object | string, inputs = {}) {
  await stage().client.flows.commit(id.split('-')[0]!, flow);
  return stage().client.runs.start(id.split('-')[0]!, { id, inputs }, { wait: 60 });
}

/** Tests one field against the latest run, and expects these values for its executions in turn. */
async function expectTested(page: Page, label: string, expected: Record<string, string>) {
  const flask = page.locator('.expression', { has: field(page, label) }).getByLabel('Test against a run');
  await flask.click();
  for (const [execution, value] of Object.entries(expected)) {
    await page.getByLabel('Execution').selectOption(execution);
    await sees(page.getByRole('status', { name: 'Value in the run' }), new RegExp(`^${value}$`));
  }
  await flask.click();
}

/** The keyboard reaches a node that the open panel has pushed out of sight. */
const select = (page: Page, id: string) => node(page, id).press('Enter');

const iterations = (...values: unknown[]) =>
  Object.fromEntries(values.map((value, index) => [`Iteration ${index + 1}`, String(value)]));

const SUMS = `
state: {total: {initial: 0, reducer: add}, a: {initial: 0}, b: {initial: 0}}
nodes:
  - {id: start, type: start}
  - {id: each, type: foreach, items: [0, 20, 11, 0, 30.5], collect: run.vars.total}
  - {id: any, type: branch, cases: [{id: some, when: loop.item > 0}]}
  - {id: add, type: set_vars, assignments: [{name: total, expr: loop.item}]}
  - {id: again, type: loop, loop_mode: until, condition: run.vars.a >= 3, max_iterations: 9}
  - {id: both, type: set_vars, assignments: [{name: a, expr: run.vars.a + 1}, {name: b, expr: run.vars.a * 10}]}
  - {id: say, type: step, handler: echo, params: {text: '{% for n in range(both.after.a) %}{{ n }}{% endfor %}'}}
  - {id: again_end, type: loop_end, loop_ref: again}
edges: [start -> each, each.loop -> any, any.case:some -> add -> each, any.else -> each, each.done -> again,
  again.iterate -> both -> say -> again_end]
`;

it('tests a field against a run with the values that the run computed, also after a rename', async () => {
  await ran('sums', SUMS);
  const page = await stage().open('/flows/sums');
  await select(page, 'each');
  await expectTested(page, 'Collect', iterations(0, 20, 31, 31, 61.5));
  await select(page, 'again');
  await expectTested(page, 'Condition', { 'After iteration 2': 'false', 'After iteration 3': 'true' });
  await select(page, 'both');
  await rename(page, 'Id', 'pair');
  await expectTested(page, 'Value of assignment 2', iterations(10, 20, 30));
  await select(page, 'say');
  await expectTested(page, 'Value of text', iterations('"0"', '"01"', '"012"'));
});

it("tests a nested flow's fields", async () => {
  const body = [{ id: 'both', if: 'loop.item != 2', set: { a: 'run.vars.a + loop.item', b: 'run.vars.a * 10' } }];
  await ran('nested', { state: { a: { initial: 0 }, b: {} }, do: [{ for_each: [1, 2, 3], do: body }] });
  const page = await stage().open('/flows/nested');
  await select(page, 'both');
  await expectTested(page, 'Only if', iterations(true, false, true));
  await expectTested(page, 'Value of b', { 'Iteration 1': '10', 'Iteration 3': '40' });
});

it('compares whole values, parameters and masked values, to the end of long runs', async () => {
  const entries = [
    { id: 'long', step: 'echo', params: { text: "{{ 'x' * 158000 }}{{ inputs.end }}" } },
    { id: 'quiet', step: 'sleep_ms', params: { ms: 0, note: '{{ inputs.end }}' } },
    { id: 'login', step: 'echo', params: { password: '{{ inputs.end }}' } },
    { repeat: 1200, do: [{ id: 'note', set: { last: "inputs.end if loop.index == 1197 else ''" } }] },
  ];
  const flow = { max_total_node_executions: 9999, do: entries };
  await ran('pair-a', flow, { end: 'A' });
  await ran('pair-b', flow, { end: 'B' });
  const page = await stage().open('/runs/pair-a/compare?with=pair-b');
  const table = page.getByRole('table', { name: 'Executions' });
  await sees(table, /output\.text: …x+A".*output\.text: …x+B"/);
  await sees(table, /params\.note: "A".*params\.note: "B"/);
  await sees(table, 'output.password: "***" masked, and not the same');
  await sees(table, /note in iteration 1,198.*wrote\.last: "A"/);
  await expectAccessible(page);

  const { key } = await stage().client.keys.create('viewer', 'read');
  const reader = await stage().open('/runs/pair-a/compare?with=pair-b', { key });
  await sees(reader.getByRole('status'), /not compared.*login: params\.password/);
});

const rowOf = (page: Page, name: string) =>
  page
    .getByRole('group', { name: 'Timeline' })
    .locator('.timeline-row', { has: page.locator('.clip', { hasText: new RegExp(`^${name} ?$`) }) });
const widthOf = async (element: Locator) => (await element.boundingBox())!.width;

it('draws waiting apart from working, with exact times, and keeps the arrow keys', async () => {
  const body = [{ id: 'work', step: 'sleep_ms', params: { ms: '{{ loop.item }}' } }];
  await ran('slots', { max_parallelism: 1, do: [{ for_each: [1050, 1], max_parallel_iterations: 2, do: body }] });
  const { queued_ms, work_started_at, ended_at } = await stage().client.runs.step('slots', 'work#2');
  const page = await stage().open('/runs/slots');
  await press(page, 'Timeline');
  const last = rowOf(page, 'work iteration 2');
  const [worked, waited] = await last.waitFor().then(() => last.locator('.times').allInnerTexts());
  const msOf = (text: string) => Math.round(parseFloat(text) * (text.endsWith('ms') ? 1 : 1000));
  expect([worked!, waited!].map(msOf)).toEqual([Date.parse(ended_at!) - Date.parse(work_started_at!), queued_ms]);
  expect(await rowOf(page, 'iteration 2').locator('[data-wait]').count()).toBe(1);
  await expectAccessible(page);

  await page.getByLabel('Scale by events').check();
  await page.keyboard.press('Home');
  await page.keyboard.press('ArrowRight');
  await page.locator('[data-revision="2"]').waitFor();
});

it('has a bar for each iteration of a long run, and zooms', async () => {
  await ran('many', {
    max_total_node_executions: 9999,
    do: [{ id: 'each', repeat: 1000, do: [{ id: 'w', step: 'echo' }] }],
  });
  const page = await stage().open('/runs/many');
  await press(page, 'Timeline');
  const inView = page.getByRole('status', { name: 'In view' });
  await sees(inView, 'The whole run');
  await page.getByLabel('Scale by events').check();
  await press(page, 'Bars in iterations 901 to 1,000');
  await press(page, 'Bars in iteration 998');
  await rowOf(page, 'w iteration 998').click();
  await sees(runPage(page).sentence, 'w#998 finished');
  const bar = rowOf(page, 'iteration 998').locator('i');
  const before = await widthOf(bar);
  await press(page, 'Zoom in on the timeline');
  expect((await widthOf(bar)) / before).toBeCloseTo(2, 1);
  await press(page, 'Show the whole run');
  await sees(inView, 'The whole run');

  // The list follows the current event, through groups that it has yet to load.
  await select(page, 'each');
  await page.getByLabel('Go to iteration').fill('450');
  await page.keyboard.press('Enter');
  await sees(page.locator('.timeline-row[aria-current=true]'), 'iteration 450');
  await page.waitForFunction(`(() => {
    const row = document.querySelector('.timeline-row[aria-current=true]');
    const { x, y, height } = row.getBoundingClientRect();
    return row.contains(document.elementFromPoint(x + 100, y + height / 2));
  })()`);
});

it('finds where a run passed its budget', async () => {
  await ran('spent', {
    max_total_node_executions: 8,
    do: [
      {
        id: 'spin',
        repeat: 'inputs.n | default(99)',
        do: [{ id: 'w', step: 'echo' }, { break_if: 'loop.index > 99' }],
      },
    ],
  });
  const page = await stage().open('/runs/spent');
  await press(page, 'Next failure');
  await sees(runPage(page).sentence, /will end as failed.*budget of 8 node executions before w/);
  await sees(page.getByRole('group', { name: 'Iterations in view' }), 'spin iteration 3');
});

it('searches by an expression from the last event, on the first Enter, and says why a loop’s close matches', async () => {
  const each = { for_each: [1, 2, 3], max_parallel_iterations: 3, do: [{ set: { total: 'loop.item' } }] };
  await ran('wide', { state: { total: { initial: 0, reducer: 'add' } }, do: [each] });
  const page = await stage().open('/runs/wide');
  const run = runPage(page);
  await page.getByLabel('Expression to evaluate').pressSequentially('run.vars.total');
  await page.getByRole('option', { name: 'total', selected: true }).waitFor();
  await page.keyboard.press('Enter');
  await sees(page.getByRole('status', { name: 'Value' }), '6');
  await run.evaluate('run.vars.total > 5');
  await press(page, 'Next true');
  await sees(run.section('Evaluate'), /ran in parallel.*combined into total/);
});

it('moves and clears the breakpoints of a paused run, and a retry passes those that it reuses', async () => {
  const { flows, runs } = stage().client;
  await flows.commit('held', { do: [{ repeat: 20, do: ['a', 'b'].map((id) => ({ id, step: 'echo' })) }] });
  await runs.start('held', { id: 'held', breakpoints: ['a'] });
  const page = await stage().open('/runs/held');
  const run = runPage(page);
  await press(page, 'Breakpoints');
  await page.getByRole('dialog').getByLabel('a', { exact: true }).uncheck();
  await page.getByRole('dialog').getByLabel('b', { exact: true }).check();
  await press(page, 'Save');
  await run.node('b').getByLabel('Breakpoint').waitFor();
  expect(await run.node('a').getByLabel('Breakpoint').count()).toBe(0);
  await press(page, 'Continue');
  await sees(run.status, 'before b');
  await press(page, 'Breakpoints');
  await press(page, 'Clear all');
  await press(page, 'Continue');
  await sees(run.status, 'completed');

  await runs.retry('held', { id: 'held-again', from: 'a#15', breakpoints: ['a'] });
  await page.goto('/runs/held-again');
  await sees(page.getByRole('group', { name: 'Iterations in view' }), 'iteration 15');
});

it('offers neither Cancel nor Pause while a run is being undone', async () => {
  const { flows, runs } = stage().client;
  const book = { step: 'echo', compensate: { handler: 'sleep_ms', params: { ms: 600_000 } } };
  await flows.commit('undone', { do: [book, { approval: 'Go on?' }] });
  await runs.start('undone', { id: 'undone' });
  const page = await stage().open('/runs/undone');
  await sees(runPage(page).status, 'waiting');
  await press(page, 'Cancel');
  await press(page, 'Cancel the run');
  await sees(runPage(page).status, 'stopping');
  expect([await button(page, 'Cancel').count(), await button(page, 'Pause').count()]).toEqual([0, 0]);
});
