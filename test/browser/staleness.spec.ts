import { node } from './editor-actions.js';
import { useStage } from './harness.js';
import { runPage, sees } from './watching.js';

const stage = useStage();

const ASKS = {
  do: [{ id: 'ask', approval: 'How much?', payload_schema: { properties: { note: { type: 'string' } } } }],
};
const STALE = 'This page may be out of date';

beforeAll(() => stage().client.flows.commit('asks', ASKS));

it('says that a run is stale while the server is away, keeps its form, and catches up', async () => {
  const { client } = stage();
  await client.runs.start('asks', { id: 'watched' });
  const page = await stage().open('/runs/watched');
  await page.getByLabel('note').fill('typed');
  await page.clock.install();
  await page.route('**/v1/**', (route) => route.fulfill({ status: 503 }));
  // Hiding the tab and showing it again drops the feed, which then cannot connect.
  for (const hidden of [true, false]) {
    await page.evaluate(`Object.defineProperty(document, 'hidden', { value: ${hidden}, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'))`);
  }
  await page.getByText(STALE).waitFor();
  // The client's own attempts to reconnect run out after 30.
  for (let attempt = 0; attempt < 35; attempt++) {
    await Promise.all([page.waitForResponse(/\/live/), page.clock.runFor(2000)]);
  }
  await client.runs.pause('watched');

  await page.unrouteAll({ behavior: 'wait' });
  await sees(runPage(page).status, 'paused');
  await page.getByText(STALE).waitFor({ state: 'detached' });
  expect(await page.getByLabel('note').inputValue()).toBe('typed');
  stage().forgive(503);
});

it('says so when the server is killed, and catches up once it is back', async () => {
  const { client, servers } = stage();
  await client.runs.start('asks', { id: 'outlasts' });
  const page = await stage().open('/runs/outlasts');
  await page.getByLabel('note').waitFor();
  await servers[0]!.kill();
  await page.getByText(STALE).waitFor();
  await servers[0]!.start();
  await client.runs.pause('outlasts');
  await sees(runPage(page).status, 'paused');
  await page.getByText(STALE).waitFor({ state: 'detached' });
  stage().forgive(0);
  stage().forgive(503);
});

it('keeps a form of the inbox through a refresh that fails', async () => {
  await stage().client.runs.start('asks', { id: 'listed' });
  const page = await stage().open('/approvals');
  const note = page.getByRole('article').filter({ hasText: 'listed' }).getByLabel('note');
  await note.fill('typed');
  await page.route('**/v1/approvals*', (route) => route.fulfill({ status: 500 }));
  await page.getByText(STALE).waitFor();
  await page.unrouteAll({ behavior: 'wait' });
  await page.getByText(STALE).waitFor({ state: 'detached' });
  expect(await note.inputValue()).toBe('typed');
  stage().forgive(500);
});

it('signs out, and says why, once the key is revoked', async () => {
  const { id, key } = await stage().client.keys.create('passing', 'read');
  const page = await stage().open('/flows/asks', { key });
  await node(page, 'ask').waitFor();
  await stage().client.keys.revoke(id);
  await page.getByText('no longer accepts this key').waitFor();
  await page.getByLabel('API key').waitFor();
  stage().forgive(401);
});
