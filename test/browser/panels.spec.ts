import type { Page } from 'playwright-core';
import { parse } from 'yaml';
import { createWorker, defineHandler } from '#libs/sdk';
import { expectAccessible } from './accessibility.js';
import { button, commit, field, node, palette, rename, select } from './editor-actions.js';
import { useStage } from './harness.js';
import { API_KEY } from './stage.js';
import { press, sees } from './watching.js';

const stage = useStage();

const SUM = `description: |-
  Adds up
  amounts
inputs:
  amounts: {type: array, default: [1, 2]}
state:
  total: {reducer: add}
nodes:
  - {id: start, type: start}
  - {id: base, type: step, handler: echo, params: {n: 10, spare: 1}}
  - id: each
    type: foreach
    items_expr: inputs.amounts
    # One at a time.
    max_parallel_iterations: 1 # for now
    as: amount
  - {id: add, type: set_vars, assignments: [{name: total, expr: amount * base.n}]}
edges: [start -> base -> each.loop -> add -> each]
outputs: {sum: run.vars.total}
`;

async function open(name: string, source = SUM): Promise<Page> {
  await stage().client.flows.commit(name, source);
  return stage().open(`/flows/${name}`);
}

const sourceOf = async (name: string) => (await stage().client.flows.get(name)).source;

it('keeps what a flow computes when its names change', async () => {
  const page = await open('renamed');
  await select(page, 'base');
  await rename(page, 'Id', 'amount');
  await select(page, 'each');
  await rename(page, 'Item name', 'add');
  await page.getByText('The name add is taken.').waitFor();
  await rename(page, 'Item name', 'price');
  await press(page, 'Settings');
  await press(page, 'Inputs');
  await rename(page, 'Name of input 1', 'prices');
  await press(page, 'Variables');
  await rename(page, 'Name of variable 1', 'cents');
  await press(page, 'Outputs');
  await rename(page, 'Name of output 1', 'all');
  await sees(field(page, 'Value of all'), 'run.vars.cents');
  await commit(page, 2);
  expect((await stage().client.runs.start('renamed', { inputs: { prices: [3, 4] } }, { wait: 10 })).outputs).toEqual({
    all: 70,
  });
});

it('loses no node, comment or typed text to the keys in a panel', async () => {
  const page = await open('typed');
  await select(page, 'base');
  await press(page, 'Remove spare');
  await page.keyboard.press('Backspace');
  await field(page, 'Value of n').fill('{}');
  await page.keyboard.press('Backspace');
  await page.getByRole('complementary', { name: 'Node' }).and(page.locator(':focus')).waitFor();
  await press(page, 'Undo');

  await select(page, 'each');
  await page.getByLabel('Max parallel iterations').clear();
  await page.keyboard.type('12');

  await press(page, 'Settings');
  await field(page, 'Description').press('Control+End');
  await page.keyboard.type('.');
  await press(page, 'Inputs');
  await field(page, 'Default of amounts').fill('[1, 2, 3');
  await press(page, 'Close the panel');
  await press(page, 'Commit');
  expect(await button(page, 'Commit v2').isDisabled()).toBe(true);
  await page.getByRole('dialog').getByText('"inputs.amounts.default" cannot be read').click();
  await field(page, 'Default of amounts').press('End');
  await page.keyboard.type(']');
  await commit(page, 2);
  const source = await sourceOf('typed');
  expect(source).toContain('    # One at a time.\n    max_parallel_iterations: 12 # for now\n    as: amount');
  expect(parse(source)).toMatchObject({
    description: 'Adds up\namounts.',
    inputs: { amounts: { default: [1, 2, 3] } },
    nodes: { 1: { params: { n: 10 } } },
  });
});

it('gives a duplicated loop its size, and makes room for a node that is dropped on an edge', async () => {
  const page = await open('placed');
  await select(page, 'each');
  await page.keyboard.press('Control+d');
  await node(page, 'each_1').waitFor();
  const sizeOf = (id: string) => node(page, id).evaluate(({ style }) => [style.width, style.height]);
  expect(await sizeOf('each_1')).toEqual(await sizeOf('each'));

  await page.keyboard.press('Escape');
  await press(page, 'Fit to the window');
  await node(page, 'start').hover({ trial: true });
  const { x, y, width, height } = (await node(page, 'start').boundingBox())!;
  const pane = page.locator('.react-flow__pane');
  const origin = (await pane.boundingBox())!;
  const targetPosition = { x: x + width * 1.2 - origin.x, y: y + height / 2 - origin.y };
  await palette(page, 'Wait').dragTo(pane, { targetPosition, force: true });
  await select(page, 'each_1');
  await press(page, 'Park it');
  await commit(page, 2);
  const { nodes, edges } = parse(await sourceOf('placed'));
  const [start, wait, base] = ['start', 'wait_1', 'base'].map(
    (id) => nodes.find((one: any) => one.id === id).position.x,
  );
  expect(edges[0]).toMatch(/^start -> wait_1 -> base/);
  expect(Math.min(wait - start, base - wait)).toBeGreaterThan(168);
});

it('says that a name is taken, and lists an archived flow with a draft only as archived', async () => {
  const page = await open('old');
  await select(page, 'base');
  await field(page, 'Label').fill('Draft');
  await stage().client.flows.archive('old');
  await stage().client.flows.commit('current', SUM);
  await page.goto('/flows');
  await page.getByRole('link', { name: 'current' }).waitFor();
  expect(await page.getByRole('link', { name: 'old', exact: true }).count()).toBe(0);
  await press(page, 'Archived');
  await sees(page.getByRole('row', { name: /^old/ }), 'Draft');

  await press(page, 'New flow');
  for (const [name, words] of Object.entries({ current: 'A flow has', old: 'An archived flow has' })) {
    await page.getByLabel('Name').fill(name);
    await sees(page.getByRole('dialog'), `${words} this name already`);
    expect(await button(page, 'Create').isDisabled()).toBe(true);
  }
});

it("builds a step's fields and completions from the schemas that a worker declares", async () => {
  const reserve = defineHandler({
    params: {
      type: 'object',
      required: ['sku'],
      properties: { sku: { type: 'string', description: 'What to reserve.' }, speed: { $ref: '#/$defs/speed' } },
      $defs: { speed: { enum: ['slow', 'fast'] } },
    },
    returns: { type: 'object', properties: { lines: { type: 'array', items: { properties: { shelf: {} } } } } },
    run: () => ({ lines: [] }),
  });
  const worker = createWorker({ url: stage().url, apiKey: API_KEY, handlers: { reserve } });
  try {
    await worker.connected;
    const page = await open('declared', 'do:\n  - {id: hold, step: reserve, params: {sku: a}}\n');
    await select(page, 'hold');
    await sees(page.getByRole('region', { name: 'Parameters' }), 'What to reserve.');
    await field(page, 'Value of sku').fill('123');
    await page.getByLabel('Value of speed').selectOption('fast');
    await expectAccessible(page);
    await palette(page, 'For each').click();
    await field(page, 'Items').fill('hold.li');
    await page.getByRole('option', { name: /^hold\.lines/ }).click();
    await palette(page, 'Set variables').click();
    await field(page, 'Value of value_1').fill('loop.item.sh');
    await page.getByRole('option', { name: /^loop\.item\.shelf/ }).click();
    await commit(page, 2);
    expect(parse(await sourceOf('declared')).do).toMatchObject([
      { params: { sku: '123', speed: 'fast' } },
      { for_each: 'hold.lines', do: [{ set: { value_1: 'loop.item.shelf' } }] },
    ]);
  } finally {
    await worker.stop();
  }
});
