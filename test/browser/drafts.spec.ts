import type { Page } from 'playwright-core';
import { parse } from 'yaml';
import { button, commit, drag, field, node, palette, select } from './editor-actions.js';
import { useStage } from './harness.js';
import { API_KEY } from './stage.js';
import { press } from './watching.js';

const stage = useStage();

const CHAIN = `nodes:
  - {id: start, type: start}
  - {id: a, type: step, handler: echo}
  - {id: b, type: step, handler: echo}
edges: [start -> a -> b]
`;

async function open(name: string): Promise<Page> {
  await stage().client.flows.commit(name, CHAIN);
  return stage().open(`/flows/${name}`);
}

async function tabBeside(page: Page): Promise<Page> {
  const tab = await page.context().newPage();
  await tab.goto(page.url());
  await tab.getByLabel('API key').fill(API_KEY);
  await tab.keyboard.press('Enter');
  await node(tab, 'a').waitFor();
  return tab;
}

async function label(page: Page, id: string, text: string): Promise<void> {
  await select(page, id);
  await field(page, 'Label').fill(text);
}

async function meetConflict(page: Page): Promise<void> {
  await press(page, 'Commit');
  const dialog = page.getByRole('dialog', { name: 'There is a newer version' });
  const submit = page.getByRole('button', { name: /^Commit v/ });
  await dialog.or(submit).waitFor();
  if (await submit.isVisible()) await submit.click();
  await dialog.waitFor();
  stage().forgive(412);
}

it('keeps a draft for each tab, and merges a drag and a new node with an edit and another', async () => {
  const first = await open('tabs');
  const second = await tabBeside(first);
  await label(second, 'a', 'Second');
  await palette(second, 'Approval').click();
  await first.reload();
  await first.getByText('Another tab has uncommitted changes').waitFor();
  expect(await node(first, 'a').innerText()).not.toContain('Second');

  await drag(node(first, 'a'), { dx: 0, dy: 80 });
  await select(first, 'b');
  await palette(first, 'Wait').click();
  await commit(first, 2);
  await second.reload();
  await node(second, 'a').getByText('Second').waitFor();
  await meetConflict(second);
  await press(second, 'Merge both');
  await press(second, 'Commit v3');
  await second.getByText('Committed v3').waitFor();
  const { nodes } = parse((await stage().client.flows.get('tabs')).source);
  expect(nodes.map(({ id }: { id: string }) => id)).toEqual(['start', 'a', 'b', 'approval_1', 'wait_1']);
  expect(nodes[1]).toMatchObject({ label: 'Second', position: {} });
});

it('offers the draft of a tab that was closed', async () => {
  const first = await open('closed');
  await label(first, 'a', 'Left behind');
  const second = await tabBeside(first);
  await first.close();
  await press(second, 'Open them here');
  await node(second, 'a').getByText('Left behind').waitFor();
  await commit(second, 2);
  expect(await button(second, 'Open them here').count()).toBe(0);
});

it('meets the conflict again once a merge is undone', async () => {
  const page = await open('undone');
  await label(page, 'a', 'Mine');
  await stage().client.flows.commit('undone', `description: Theirs\n${CHAIN}`);
  await meetConflict(page);
  await press(page, 'Merge both');
  await press(page, 'Cancel');
  await press(page, 'Undo');
  await meetConflict(page);
  expect((await stage().client.flows.get('undone')).version).toBe(2);
});

it('keeps an edit that is made while a commit is on its way', async () => {
  const page = await open('slow');
  await label(page, 'a', 'Sent');
  let release!: () => void;
  const held = new Promise<void>((resolve) => (release = resolve));
  await page.route('**/v1/flows/slow', async (route) => held.then(() => route.continue()));
  await press(page, 'Commit');
  await press(page, 'Commit v2');
  await press(page, 'Cancel');
  await label(page, 'b', 'Later');
  release();
  await page.getByText('Committed v2').waitFor();
  await commit(page, 3);
  expect(parse((await stage().client.flows.get('slow')).source).nodes).toMatchObject([
    {},
    { label: 'Sent' },
    { label: 'Later' },
  ]);
});
