import type { Page } from 'playwright-core';
import { createClient } from '#libs/client';
import { createWorker } from '#libs/sdk';
import { button } from './editor-actions.js';
import { useStage } from './harness.js';
import { API_KEY } from './stage.js';
import { press, sees } from './watching.js';

const stage = useStage({ env: { EDDY_ENCRYPTION_KEY: 'k'.repeat(32), EDDY_SECRET_GIVEN: 'from the environment' } });

const row = (page: Page, table: string, text: string) =>
  page.getByRole('table', { name: table }).getByRole('row').filter({ hasText: text });
const tab = (page: Page, name: string) =>
  page.getByRole('navigation', { name: 'Operation' }).getByRole('link', { name }).click();
const dialog = (page: Page) => page.getByRole('dialog');

it("shows a worker's queue and a limit's queue", async () => {
  const { client, servers } = stage();
  // In a cluster, the server that hands out the steps is then not the one that the page asks.
  const url = servers.at(-1)!.url;
  const handlers = { hold: () => new Promise(() => {}) };
  const worker = createWorker({ url, apiKey: API_KEY, name: 'packer', concurrency: 1, handlers, log: () => {} });
  try {
    await worker.connected;
    await client.flows.commit('holds', { do: [{ step: 'hold', limit: { key: 'depot', concurrency: 3 } }] });
    for (let count = 0; count < 5; count++) await client.runs.start('holds');
    const page = await stage().open('/operation');
    await sees(row(page, 'Workers', 'packer'), /ready.*1 of 1.*hold/);
    await sees(row(page, 'Queues', 'hold'), '2 waiting');
    await tab(page, 'Limits');
    await sees(row(page, 'Limits', 'depot'), /3 of 3.*2 waiting/);
    await row(page, 'Limits', 'depot').getByRole('link').first().click();
    await page.getByRole('heading', { name: 'holds' }).waitFor();
  } finally {
    await worker.abort();
  }
});

it("shows a schedule's next times and skips, and backfills the days that were listed", async () => {
  const { client } = stage();
  const start = { id: 'start', type: 'start', trigger: 'schedule', cron: '30 2 29 2 *', timezone: 'Asia/Tokyo' };
  const ask = { id: 'ask', type: 'approval', prompt: 'Go on?' };
  await client.flows.commit('leap', { nodes: [start, ask], edges: ['start -> ask'] });
  await client.runs.start('leap');
  await expect(client.runs.start('leap')).rejects.toMatchObject({ code: 'skipped' });
  const page = await stage().open('/operation/schedules');
  await sees(page.getByRole('list', { name: 'Next times' }), /(29 Feb \d{4}, 02:30:00.*){3}/);
  await press(page, 'All skips');
  await sees(row(page, 'Skips', 'A start'), 'at its concurrency limit');
  await press(page, 'Close');

  await press(page, 'Backfill');
  await page.getByLabel('From').fill('2016-01-01');
  await page.getByLabel('To', { exact: true }).fill('2024-12-31');
  await press(page, 'List the ticks');
  await button(page, 'Backfill 3 ticks').waitFor();
  await page.getByLabel('From').fill('2020-02-29');
  await press(page, 'List the ticks');
  await press(page, 'Backfill 2 ticks');
  await page.getByText('Started 2 runs.').waitFor();
  expect((await client.runs.list({ flow: 'leap' })).items).toHaveLength(3);
});

it('edits variables and secrets, and neither shows nor overwrites what is hidden', async () => {
  const { client } = stage();
  await client.vars.set('partner', { host: 'a', password: 'hunter2' });
  const page = await stage().open('/operation/variables');
  await press(page, 'Edit partner');
  await sees(dialog(page), 'stands for a masked value');
  expect(await page.content()).not.toContain('hunter2');
  await page.getByLabel('Value').fill('{ host: b }');
  await client.vars.set('partner', { host: 'c' });
  await sees(dialog(page), 'partner has changed since you began');
  await press(page, 'Replace its value');
  await sees(row(page, 'Variables', 'partner'), 'host: "b"');
  await press(page, 'Delete partner');
  await press(page, 'Delete the variable');
  await page.getByText('There are no shared variables').waitFor();

  await tab(page, 'Secrets');
  await sees(row(page, 'Secrets', 'GIVEN'), "In the server's environment");
  await press(page, 'New secret');
  await page.getByLabel('Name').fill('PEM');
  await page.getByLabel('Value').fill('first line\nsecond line');
  const [request] = await Promise.all([page.waitForRequest('**/v1/secrets/PEM'), press(page, 'Store the secret')]);
  expect(request.postDataJSON()).toEqual({ value: 'first line\nsecond line' });
  await press(page, 'Replace PEM');
  expect(await page.getByLabel('Value').inputValue()).toBe('');
  expect(await page.content()).not.toContain('second line');
  await press(page, 'Cancel');
  await press(page, 'Delete PEM');
  await press(page, 'Delete the secret');
  await row(page, 'Secrets', 'PEM').waitFor({ state: 'detached' });
});

it('makes a key once, shows it once, keeps it to its role, revokes it and records who did so', async () => {
  const { client, url } = stage();
  const page = await stage().open('/operation/keys');
  await press(page, 'New key');
  await page.getByLabel('Name').fill('viewer');
  await button(page, 'Make the key').click({ trial: true });
  await page.evaluate(`for (const _ of [1, 2]) document.querySelector('dialog form').requestSubmit()`);
  const key = await dialog(page)
    .getByText(/^eddy_/)
    .innerText();
  await press(page, 'I have kept it');
  expect(await page.content()).not.toContain(key);
  expect((await client.keys.list()).items.map(({ name }) => name)).toEqual(['admin', 'viewer']);

  const viewer = await stage().open('/operation/keys', { key });
  await viewer.getByText('This needs a key with the admin role').waitFor();
  const tabs = viewer.getByRole('navigation', { name: 'Operation' }).getByRole('link');
  expect(await tabs.allInnerTexts()).toEqual(['Workers', 'Limits', 'Schedules', 'Variables']);
  await tab(viewer, 'Variables');
  await viewer.getByText('Every flow can read these').waitFor();
  expect(await button(viewer, 'New variable').count()).toBe(0);
  await viewer.context().close();

  await press(page, 'Revoke admin');
  await press(page, 'Revoke the key');
  await sees(dialog(page).getByRole('alert'), 'last admin key');
  await press(page, 'Cancel');
  await press(page, 'Revoke viewer');
  await press(page, 'Revoke the key');
  await row(page, 'Keys', 'viewer').waitFor({ state: 'detached' });
  await expect(createClient({ url, apiKey: key }).me()).rejects.toMatchObject({ status: 401 });
  await tab(page, 'Who did what');
  await sees(row(page, 'Actions', 'Made the key viewer'), 'admin');
  await row(page, 'Actions', 'Revoked the key').waitFor();
  stage().forgive(409);
});
