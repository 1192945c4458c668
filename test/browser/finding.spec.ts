import type { Page } from 'playwright-core';
import { expectAccessible } from './accessibility.js';
import { node, select } from './editor-actions.js';
import { useStage } from './harness.js';
import { press, runPage, sees } from './watching.js';

const stage = useStage();

const order = (more: object) => ({
  labels: { customer: '{{ inputs.customer }}' },
  do: [
    { id: 'pack', wait: 0.2 },
    { id: 'check', if: 'inputs.fails', then: [{ id: 'ship', fail: 'No slot for {{ run.id }}.' }] },
    more,
  ],
});

beforeAll(async () => {
  const { flows, runs } = stage().client;
  const start = (flow: string, id: string, inputs = {}) => runs.start(flow, { id, inputs }, { wait: 20 });
  await flows.commit('order', order({ id: 'mail', step: 'echo' }));
  await start('order', 'first', { customer: 'c1', fails: false });
  await flows.commit('order', order({ id: 'text', step: 'echo' }));
  const orders = { good: 'c1', bad1: 'c1', bad2: 'c2' };
  await Promise.all(
    Object.entries(orders).map(([id, customer]) => start('order', id, { customer, fails: id !== 'good' })),
  );
  await flows.commit('partly', { do: [{ repeat: 1, on_body_failure: 'continue', do: [{ fail: 'No.' }] }] });
  await start('partly', 'partly');
  await flows.archive('partly');
  await flows.commit('asks', { do: [{ id: 'ask', approval: 'Go?' }] });
  await runs.start('asks', { id: 'asks' });
});

/** Waits until the list holds just these runs. */
async function lists(page: Page, ...ids: string[]) {
  const links = page.locator('tbody .run-link');
  for (const id of ids) await links.and(page.getByTitle(id, { exact: true })).waitFor();
  await links.nth(ids.length).waitFor({ state: 'detached' });
}

async function search(page: Page, by: string, text: string) {
  await page.getByLabel('Search by').selectOption(by);
  await page.getByLabel('Search runs').fill(text);
  await page.keyboard.press('Enter');
}

it('leads from each figure of the home page to its runs', async () => {
  const page = await stage().open('/');
  const { section } = runPage(page);
  await sees(section('Runs'), /6 runs.*3 completed.*2 failed.*1 waiting/);
  for (const [region, name, ids] of [
    ['Failures', /^2 failed runs/, ['bad1', 'bad2']],
    ['Commonest causes of failure', /2.*order › ship.*No slot for bad/, ['bad1', 'bad2']],
    ['Waiting now', /1.*asks › ask.*For an approval/, ['asks']],
  ] as const) {
    await section(region).getByRole('link', { name }).click();
    await lists(page, ...ids);
    await page.goBack();
  }
  await press(page, '30 days');
  await sees(section('Runs'), 'in a day');
  const bar = section('Runs').locator('.bars a').last();
  const count = Number(/(\d+) runs?$/.exec((await bar.getAttribute('title'))!)![1]);
  await bar.click();
  await page.locator('tbody').waitFor();
  expect(await page.locator('tbody tr').count()).toBe(count);
});

it('colours a version of a flow by time and by failures, and leads from a node to its runs', async () => {
  const page = await stage().open('/flows/order/heat');
  const hottest = () => page.locator('.node[data-heat="4"] strong').allInnerTexts();
  await sees(node(page, 'pack'), /\d m?s/);
  expect(await hottest()).toContain('pack');
  await press(page, 'Failures');
  await sees(node(page, 'ship'), '2 of 2 failed');
  await sees(node(page, 'pack'), '0 of 3 failed');
  expect(await hottest()).toEqual(['ship']);
  await select(page, 'ship');
  await sees(page.getByRole('complementary'), 'No slot for bad');
  await page.getByRole('link', { name: 'Runs that failed here' }).click();
  await lists(page, 'bad1', 'bad2');

  await page.goBack();
  await page.getByLabel('Version').selectOption('v1');
  await sees(node(page, 'mail'), '0 of 1 failed');
  await select(page, 'mail');
  await page.getByRole('link', { name: 'All runs of the period' }).click();
  await lists(page, 'first');
  await page.getByRole('link', { name: 'first' }).click();
  await page.waitForURL('/runs/first?node=mail');
});

it('searches by label and cause, and survives bad dates', async () => {
  const page = await stage().open('/runs?since=soon');
  await sees(page.getByRole('alert'), 'since must be a time');
  stage().forgive(400);
  await press(page, 'Started from soon');
  await search(page, 'Label', 'customer=c1');
  await lists(page, 'first', 'good', 'bad1');
  await search(page, 'Failed at node', 'ship');
  await lists(page, 'bad1');
  await press(page, 'Label customer=c1');
  await lists(page, 'bad1', 'bad2');
  await press(page, 'Failed at ship');

  // A refused call on the way to the year would be logged, and fail the test.
  await page.getByLabel('From').pressSequentially('01012020');
  await page.waitForURL('/runs?since=2020-01-01');
  await page.getByLabel('Flow', { exact: true }).selectOption('partly');
  await lists(page, 'partly');
  await sees(page.locator('tbody'), /completed.*failed items/);
  await page.getByRole('link', { name: 'partly' }).click();
  await sees(runPage(page).status, /completed.*failed items/);
});

it('fits a phone, and passes the checks of axe', async () => {
  const page = await stage().open('/', { viewport: { width: 390, height: 844 } });
  for (const [path, ready] of [
    ['/', 'No slot for'],
    ['/runs?flow=order', 'bad1'],
    ['/flows/order/heat?by=failures&node=ship', 'No slot for'],
  ] as const) {
    await page.goto(path);
    await page.getByText(ready).first().waitFor();
    const wide = `[...document.querySelectorAll('html, .page, .toolbar')].filter((box) => box.scrollWidth > box.clientWidth).length`;
    expect([path, await page.evaluate(wide)]).toEqual([path, 0]);
    await expectAccessible(page);
  }
});

it('acts on the runs that were counted, shows the job, and follows the chain of retries', async () => {
  const { runs } = stage().client;
  const page = await stage().open('/runs?flow=order&error_node=ship');
  const dialog = page.getByRole('dialog');
  await press(page, 'Retry all…');
  await sees(dialog, '2 runs to retry');
  await runs.start('order', { id: 'late', inputs: { fails: true } }, { wait: 20 });
  await press(page, 'Retry 2 runs');
  await sees(dialog, /completed.*Retried 2 of 2 runs/);
  await expectAccessible(page);
  expect((await runs.get('late')).retried_by).toBeNull();

  const second = (await runs.get('bad1')).retried_by!;
  await runs.get(second, { wait: 20 });
  await runs.retry(second, { id: 'third' }, { wait: 20 });
  await page.goto('/runs/bad1');
  const chain = runPage(page).section('Chain of retries');
  await chain.getByRole('link', { name: 'third' }).click();
  await sees(chain, new RegExp(`bad1.*${second}.*thirdthis run`));

  await page.goto('/runs?flow=asks&status=paused');
  await runs.start('asks', { id: 'held' }).then(() => runs.pause('held'));
  await press(page, 'Cancel all…');
  await sees(dialog, '1 run to cancel');
  await runs.resume('held');
  await runs.pause('asks');
  await press(page, 'Cancel 1 run');
  await sees(dialog, /have changed since the count.*1 run to cancel/);
  stage().forgive(409);
  await press(page, 'Cancel 1 run');
  await sees(dialog, 'Cancelled 1 of 1 run');
  expect([(await runs.get('asks')).status, (await runs.get('held')).status]).toEqual(['cancelled', 'waiting']);

  await page.goto('/runs?flow=asks');
  await press(page, 'Delete all…');
  await press(page, 'Delete 2 runs');
  await sees(dialog, 'Deleted 1 of 2 runs, and passed over 1');
  await dialog.getByText('Why runs were passed over').click();
  await dialog.getByRole('link', { name: 'held' }).waitFor();
  await press(page, 'Close');
  await press(page, 'Jobs');
  await sees(dialog, /Deleted 1.*Cancelled 1.*Retried 2/);
  expect((await runs.list({ flow: 'asks' })).items).toMatchObject([{ id: 'held' }]);
});
