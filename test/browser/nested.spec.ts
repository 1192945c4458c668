import type { Page } from 'playwright-core';
import { parse } from 'yaml';
import { button, commit, drag, field, middleOf, node, palette, rename, select } from './editor-actions.js';
import { useStage } from './harness.js';
import { press, runPage, sees } from './watching.js';

const stage = useStage();

const NESTED = `# Greets the short names.
inputs:
  names: {type: array, default: [Ada, Grace]}   # who to greet
do:
  - id: each
    for_each: inputs.names
    as: name
    collect: greet.text | default(none)
    do:
      - {id: greet, step: echo, if: name | length < 4, params: {text: "Hello, {{ name }}"}}
  - id: both
    fork:
      - [{id: ask, approval: Send them?}]
      - [{id: note, step: log, params: {message: asked}}]
outputs: {greetings: each.results}
`;

const ADDED = /_if\b|_fork\b|_end\b/;

async function open(name: string): Promise<Page> {
  await stage().client.flows.commit(name, NESTED);
  return stage().open(`/flows/${name}`);
}

const sourceOf = async (name: string) => (await stage().client.flows.get(name)).source;

it('draws a new flow as a nested one, and runs it', async () => {
  const page = await stage().open('/flows');
  await press(page, 'New flow');
  await page.getByLabel('Name').fill('sums');
  await page.keyboard.press('Enter');
  await palette(page, 'Set variables').click();
  await rename(page, 'Name of variable 1', 'last');
  await field(page, 'Value of last').fill('n * 10');
  await press(page, 'Wrap in a condition');
  await field(page, 'Condition').fill('n is odd');
  await press(page, 'Wrap in a loop');
  await sees(page.getByRole('complementary'), 'This expression is empty.');
  await field(page, 'Items').fill('[1, 3, 4]');
  await rename(page, 'Item name', 'n');
  await palette(page, 'Wait').dragTo(node(page, 'set_1'));
  await field(page, 'Duration').fill('0');
  await press(page, 'Move earlier');
  await page.getByText('No problems').waitFor();
  await commit(page, 1);

  expect(parse(await sourceOf('sums')).do).toMatchObject([
    { for_each: '[1, 3, 4]', as: 'n', do: [{ if: 'n is odd', then: [{ wait: 0 }, { set: { last: 'n * 10' } }] }] },
  ]);
  expect(await sourceOf('sums')).toContain('as: n\n    do:');
  expect((await stage().client.runs.start('sums', {}, { wait: 10 })).vars).toEqual({ last: 30 });
});

it('moves, renames, copies and deletes entries, and keeps the rest of the text', async () => {
  const page = await open('edited');
  await node(page, 'greet').waitFor();
  const ids = await page.locator('.react-flow__node').evaluateAll((all) => all.map((one) => one.dataset.id));
  expect(ids.sort()).toEqual(['ask', 'both', 'each', 'greet', 'note', 'start']);

  await drag(node(page, 'note'), node(page, 'greet'), () => page.getByText('After greet, in each').waitFor());
  await select(page, 'greet');
  expect(await page.locator('main').innerText()).not.toMatch(ADDED);
  await field(page, 'Only if').fill('nme');
  await page.getByRole('complementary').getByText('Did you mean "name"?').waitFor();
  await field(page, 'Only if').fill('name | length < 9');
  await rename(page, 'Id', 'hello');
  await select(page, 'note');
  await page.keyboard.press('Control+x');
  await select(page, 'start');
  await page.keyboard.press('Control+v');
  await select(page, 'both');
  await sees(page.getByRole('region', { name: 'Branches' }), 'Branch 1: 1 entry');
  expect(await field(page, 'Fork').count()).toBe(0);
  await page.keyboard.press('Delete');
  await commit(page, 2);

  const source = await sourceOf('edited');
  expect(source.split('\n').slice(0, 3)).toEqual(NESTED.split('\n').slice(0, 3));
  expect(parse(source).do).toMatchObject([
    { id: 'note' },
    { id: 'each', collect: 'hello.text | default(none)', do: [{ id: 'hello', if: 'name | length < 9' }] },
  ]);
});

it('holds an edge to the next entry, and offers a graph for any other and for a loose node', async () => {
  const page = await open('converted');
  await select(page, 'ask');
  await page.getByLabel('Connect rejected to').selectOption('both');
  await commit(page, 2);
  expect(parse(await sourceOf('converted')).do[1].fork[0][0].on).toEqual({ rejected: [] });

  await select(page, 'note');
  await page.getByLabel('Connect failure to').selectOption('END');
  await press(page, 'Convert and connect');
  await node(page, 'both_fork').waitFor();
  await button(page, 'Disconnect END').waitFor();
  await press(page, 'Undo');
  await palette(page, 'Wait').dragTo(page.locator('.react-flow__pane'), { targetPosition: { x: 200, y: 20 } });
  await press(page, 'Convert and park it');
  await sees(node(page, 'wait_1'), 'parked');
  await press(page, 'Unpark it');
  await press(page, 'Park it');
  await page.getByText('No problems').waitFor();
  await commit(page, 3);
  const source = await sourceOf('converted');
  expect(source).toContain('[Ada, Grace]}   # who to greet');
  expect(parse(source).nodes.at(-1)).toEqual({ id: 'wait_1', type: 'wait', duration: 60, parked: true });
});

it('keeps a draft of a nested flow through a reload, and merges it by entry', async () => {
  const page = await open('merged');
  await select(page, 'greet');
  await press(page, 'Wrap in a condition');
  await field(page, 'Condition').fill('loop.is_first');
  await stage().client.flows.commit('merged', NESTED.replace('Hello', 'Hi'));
  await page.reload();
  await press(page, 'Compare');
  await press(page, 'Merge both');
  await press(page, 'Commit v3');
  await page.getByText('Committed v3').waitFor();
  expect(parse(await sourceOf('merged')).do[0].do).toMatchObject([
    { if: 'loop.is_first', then: [{ id: 'greet', params: { text: 'Hi, {{ name }}' } }] },
  ]);
});

it('runs a nested flow to a breakpoint, and tells of it by the entries that were written', async () => {
  await stage().client.flows.commit('ran', NESTED);
  const page = await stage().open('/flows/ran');
  await select(page, 'greet');
  await page.keyboard.press('b');
  await press(page, 'Run');
  await press(page, 'Start the run');
  const run = runPage(page);
  await sees(run.status, /paused.*before greet/);
  await press(page, 'Continue');
  await press(page, 'Approve');
  await sees(run.section('Outputs'), 'Hello, Ada');

  const events = page.getByRole('group', { name: 'Events' });
  await sees(events, 'greet is skipped, since its "if" is false.');
  await sees(events, 'both started its branches.');
  await press(page, 'Retry');
  expect(await page.locator('body').innerText()).not.toMatch(ADDED);
});

it('opens a wide flow whole on a phone, and zooms to the entry that is picked', async () => {
  const steps = ['a', 'b', 'c', 'd', 'e', 'f'].map((id) => ({ id, step: 'echo' }));
  await stage().client.flows.commit('wide', { do: [{ id: 'twice', repeat: 2, do: steps }] });
  const page = await stage().open('/flows/wide', { viewport: { width: 390, height: 844 } });
  await middleOf(node(page, 'f'));
  const exits = (await page.locator('.exits').boundingBox())!;
  expect(Math.abs(exits.x + exits.width - 370)).toBeLessThan(20);

  await select(page, 'f');
  while ((await node(page, 'f').boundingBox())!.width < 100);
  expect(Math.abs((await middleOf(node(page, 'f'))).x - 195)).toBeLessThan(10);
});
