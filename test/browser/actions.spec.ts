import type { Locator, Page } from 'playwright-core';
import { button, middleOf } from './editor-actions.js';
import { useStage } from './harness.js';
import { press, runPage, sees } from './watching.js';

const stage = useStage();

const ASK = { id: 'ask', approval: 'Go?', payload_schema: { properties: { note: { type: 'string' } } } };

/** Starts a run with this many approvals side by side, and waits until the inbox has them. */
async function ask(id: string, count: number): Promise<void> {
  const { client } = stage();
  await client.flows.commit(id, { do: [{ repeat: count, max_parallel_iterations: count, do: [ASK] }] });
  await client.runs.start(id, { id });
  while ((await client.approvals({ limit: 100 })).items.length < count);
}

const waitingIn = async (id: string) => (await stage().client.runs.get(id)).waiting.map(({ key }) => key);

/** Clicks, and clicks the same spot again as soon as the page has changed. */
async function clickTwice(target: Locator, changed: Locator): Promise<void> {
  await target.click({ trial: true });
  const { x, y } = await middleOf(target);
  const page = target.page();
  // The page's timers stand still, so that the gap is short for the page however slow this machine is.
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 60_000);
  await page.mouse.click(x, y);
  while (!(await changed.isVisible())) await page.clock.runFor(20);
  await page.mouse.click(x, y);
  await page.clock.resume();
}

/** Lets the next such call reach the server, and loses its reply. */
function loseReply(page: Page, url: string): Promise<unknown> {
  return page.route(url, (route) => route.fetch().then(() => route.fulfill({ status: 502 })), { times: 1 });
}

afterEach(async () => {
  const { client } = stage();
  for (const id of new Set((await client.approvals({ limit: 100 })).items.map(({ run_id }) => run_id)))
    await client.runs.cancel(id);
  while ((await client.approvals()).items.length > 0);
});

it.each([
  ['inbox', '/approvals'],
  ['panel', '/runs/panel'],
])('approves one request of the %s on a double click, and moves none when a colleague answers', async (id, path) => {
  await ask(id, 4);
  const page = await stage().open(path);
  const last = page.getByRole('form', { name: 'Answer ask#4' });
  const settled = page.getByText('No longer waiting');
  await clickTwice(button(page, 'Approve').first(), settled);
  const place = await last.boundingBox();
  await stage().client.runs.answer(id, { key: 'ask#2', decision: 'approved' });
  await settled.nth(1).waitFor();
  expect([await waitingIn(id), await last.boundingBox()]).toEqual([['ask#3', 'ask#4'], place]);

  await press(page, 'Clear what no longer waits');
  expect(await settled.count()).toBe(0);
});

it('does not resume on the second click of a pause, and keeps an answer while a node is open', async () => {
  await ask('paused', 1);
  const page = await stage().open('/runs/paused');
  const run = runPage(page);
  await page.getByLabel('note').fill('typed');
  await clickTwice(button(page, 'Pause'), button(page, 'Resume'));
  await run.pick('count_loop');
  await page.keyboard.press('Escape');
  expect(await page.getByLabel('note').inputValue()).toBe('typed');
  expect((await stage().client.runs.get('paused')).status).toBe('paused');
});

it('goes back a page when its last request is answered', async () => {
  await ask('paged', 26);
  const page = await stage().open('/approvals');
  await press(page, 'Next page');
  await page.getByRole('article').nth(1).waitFor({ state: 'detached' });
  await press(page, 'Approve');
  await page.getByRole('article').nth(24).waitFor();
});

it('makes one run and one retry when a reply is lost', async () => {
  const { client } = stage();
  await client.flows.commit('once', { do: [{ fail: 'No.' }] });
  const page = await stage().open('/flows/once');
  for (const [opens, starts, url] of [
    ['Run', 'Start the run', '**/v1/flows/once/runs*'],
    ['Retry', 'Start the retry', '**/retry*'],
  ] as const) {
    await press(page, opens);
    await loseReply(page, url);
    const before = page.url();
    await press(page, starts);
    await page.getByText('was answered with 502').last().waitFor();
    await press(page, starts);
    await page.waitForURL(({ href }) => href !== before);
    await sees(runPage(page).status, 'failed');
  }
  await page.goto('/runs?flow=once');
  await page.getByText('retried', { exact: true }).waitFor();
  expect(await page.locator('tbody tr').count()).toBe(2);
  stage().forgive(502);
});

it('keeps the rows of the list of runs in place under the pointer', async () => {
  const { client } = stage();
  await client.flows.commit('listed', { do: [{ wait_event: 'go', correlation: '{{ run.id }}' }] });
  await client.runs.start('listed', { id: 'older' });
  const page = await stage().open('/runs?flow=listed');
  const rows = page.locator('tbody tr');
  await rows.hover();
  await client.runs.start('listed', { id: 'newer' });
  await client.emit({ event: 'go', correlation: 'older' });
  await sees(rows, 'completed');
  expect(await rows.count()).toBe(1);
  await page.mouse.move(0, 0);
  await sees(rows.first(), 'newer');
});
