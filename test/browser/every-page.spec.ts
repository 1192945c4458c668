import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { createWorker, type EddyWorker } from '#libs/sdk';
import { accessibilityFaults } from './accessibility.js';
import { button, node, select } from './editor-actions.js';
import { useStage } from './harness.js';
import { API_KEY } from './stage.js';
import { press, runPage } from './watching.js';

const FIXTURES = 'test/browser/fixtures/runs';
const LAPTOP = { width: 1366, height: 768 };
const PHONE = { width: 390, height: 844 };

const stage = useStage({
  flows: FIXTURES,
  handlers: `${FIXTURES}/handlers.mjs`,
  env: { EDDY_ENCRYPTION_KEY: 'k'.repeat(32) },
});

/** Checks the screen as it stands, once the text is on it. */
type Look = (name: string, text: string | RegExp) => Promise<void>;

/** Opens a dialog with its button, checks it and closes it. */
async function dialog(page: Page, look: Look, opener: string, text: string | RegExp) {
  await press(page, opener);
  await look(opener, text);
  await page.getByRole('dialog').getByRole('button', { name: 'Close', exact: true }).click();
}

/** Holds, for each route, an address and a visit to the page's panels and dialogs. */
const VISITS: Record<string, [address: string, visit: (page: Page, look: Look) => Promise<void>]> = {
  '/': ['/', (_, look) => look('page', 'out of stock')],
  '/flows': [
    '/flows',
    async (page, look) => {
      await look('page', 'tally');
      await dialog(page, look, 'New flow', 'Letters, digits');
    },
  ],
  '/flows/:name': [
    '/flows/tally',
    async (page, look) => {
      await select(page, 'size');
      await look('node', 'Connections');
      await press(page, 'Settings');
      await look('settings', 'Inputs');
      await dialog(page, look, 'Run', 'Breakpoints');
      await dialog(page, look, 'Versions', 'v1');
      await dialog(page, look, 'Keys', 'Ctrl');
      await press(page, 'YAML');
      await page.getByRole('textbox').press('Control+End');
      await page.keyboard.type('description: Adds up');
      await look('yaml', 'Uncommitted changes');
      await dialog(page, look, 'Commit', 'Commit v2');
    },
  ],
  '/flows/:name/heat': [
    '/flows/tally/heat',
    async (page, look) => {
      await node(page, 'size').waitFor();
      await look('page', 'Quick');
    },
  ],
  '/runs': [
    '/runs',
    async (page, look) => {
      await look('page', 'completed');
      await dialog(page, look, 'Delete all…', 'cannot be undone');
    },
  ],
  '/runs/:id': [
    '/runs/mixed?at=20',
    async (page, look) => {
      await node(page, 'size').waitFor();
      await look('page', 'Variables');
      await runPage(page).pick('size');
      await press(page, 'Timeline');
      await look('node', 'Cases');
      await dialog(page, look, 'Retry', 'Start the retry');
      await page.goto('/runs/asking');
      await look('waiting', 'How much?');
      await dialog(page, look, 'Cancel', 'Cancel the run');
      await press(page, 'Pause');
      await dialog(page, look, 'Breakpoints', 'Pause before');
    },
  ],
  '/runs/:id/compare': ['/runs/mixed/compare?with=plain', (_, look) => look('page', 'thirty is too many')],
  '/approvals': ['/approvals', (_, look) => look('page', 'How much?')],
  '/operation': ['/operation', (_, look) => look('page', '1 waiting')],
  '/operation/limits': ['/operation/limits', (_, look) => look('page', '1 waiting')],
  '/operation/schedules': [
    '/operation/schedules',
    async (page, look) => {
      await look('page', 'Last skipped');
      await dialog(page, look, 'All skips', 'A start outside');
      await dialog(page, look, 'Backfill', 'List the ticks');
    },
  ],
  '/operation/variables': [
    '/operation/variables',
    async (page, look) => {
      await look('page', 'partner');
      await dialog(page, look, 'Edit partner', 'masked value');
    },
  ],
  '/operation/secrets': [
    '/operation/secrets',
    async (page, look) => {
      await look('page', 'PARTNER_TOKEN');
      await dialog(page, look, 'New secret', 'exactly as given');
      await dialog(page, look, 'Delete PARTNER_TOKEN', 'cannot be brought back');
    },
  ],
  '/operation/keys': [
    '/operation/keys',
    async (page, look) => {
      await look('page', 'Revoke');
      await press(page, 'New key');
      await page.getByLabel('Name').fill('packers');
      await page.getByLabel('Role').selectOption('worker');
      await look('new', 'Handlers');
      await press(page, 'Make the key');
      await look('made', 'cannot be shown again');
    },
  ],
  '/operation/audit': ['/operation/audit', (_, look) => look('page', 'Stored the secret')],
  '/nowhere': [
    '/nowhere',
    async (page, look) => {
      await look('page', 'no such page');
      await button(page, 'Sign out').click();
      await look('sign in', 'Stay signed in');
    },
  ],
};

let worker: EddyWorker;
beforeAll(async () => {
  const { client, url } = stage();
  const handlers = { pack: () => new Promise(() => {}) };
  worker = createWorker({ url, apiKey: API_KEY, name: 'packer', concurrency: 1, handlers, log: () => {} });
  await worker.connected;
  await client.flows.commit('packs', {
    do: [{ step: 'pack', timeout_seconds: 3600, limit: { key: 'depot', concurrency: 2, rate: 50 } }],
  });
  for (let count = 0; count < 3; count++) await client.runs.start('packs');
  const start = { id: 'start', type: 'start', schedules: [{ cron: '0 2 29 2 *', timezone: 'Europe/Zurich' }] };
  await client.flows.commit('leap', {
    nodes: [start, { id: 'ask', type: 'approval', prompt: 'Go on?' }],
    edges: ['start -> ask'],
  });
  await client.runs.start('leap');
  await expect(client.runs.start('leap')).rejects.toMatchObject({ code: 'skipped' });
  await client.runs.start('tally', { id: 'plain' }, { wait: 20 });
  await client.runs.start('tally', { id: 'mixed', inputs: { reason: 'thirty is too many' } }, { wait: 20 });
  await client.runs.start('refund', { id: 'asking' });
  await client.flows.commit('orders', { do: [{ fail: 'The item is out of stock.' }] });
  await client.runs.start('orders', { labels: { customer: 'c1' } }, { wait: 20 });
  await client.vars.set('partner', { host: 'partner.example', password: 'hunter2' });
  await client.secrets.set('PARTNER_TOKEN', 'a token that nobody sees');
});
afterAll(() => worker?.abort());

it('visits every route', () => {
  // A plain import would bring the console's types into this project. No page is loaded, as they are all lazy.
  const { ROUTES } = jest.requireActual<{ ROUTES: { path: string }[] }>('../../apps/console/src/routes.js');
  expect(Object.keys(VISITS).sort()).toEqual([...ROUTES.map(({ path }) => path), '/nowhere'].sort());
});

it.each(Object.keys(VISITS))(
  "%s passes axe's checks in both themes, and fits a phone",
  async (route) => {
    const [address, visit] = VISITS[route]!;
    const page = await stage().open(address);
    const faults: string[] = [];
    await visit(page, async (name, text) => {
      await page.getByText(text).filter({ visible: true }).first().waitFor();
      const found = await accessibilityFaults(page);
      await saveIfAsked(page, `${route} ${name} laptop`);
      await page.setViewportSize(PHONE);
      found.push(...(await page.evaluate<string[]>(TOO_WIDE)));
      await saveIfAsked(page, `${route} ${name} phone`);
      await page.setViewportSize(LAPTOP);
      faults.push(...found.map((fault) => `${name}: ${fault}`));
    });
    expect(faults).toEqual([]);
  },
  180_000,
);

const TOO_WIDE = `[...document.querySelectorAll('html, main, .page, .dialog-body')]
  .filter((box) => box.scrollWidth > box.clientWidth)
  .map((box) => (box.className || box.localName) + ' scrolls sideways on a phone')`;

async function saveIfAsked(page: Page, name: string) {
  const folder = process.env.EDDY_TEST_SCREENSHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${name.replaceAll(/\W+/g, '-').slice(1)}.png`) });
}
