import { expectAccessible } from './accessibility.js';
import { button, field } from './editor-actions.js';
import { useStage } from './harness.js';
import { press, runPage, sees } from './watching.js';

const stage = useStage();

const LINES = 'one\ntwo\nthree';

async function waiting(id: string) {
  while ((await stage().client.runs.get(id)).waiting.length === 0);
}
async function payloadOf(id: string) {
  await stage().client.runs.get(id, { wait: 20 });
  return ((await stage().client.runs.step(id, 'ask')).output as any).payload;
}

it('starts a run with what its form shows, and marks a refused field where it can be seen', async () => {
  const { client } = stage();
  const fillers = Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8, 9].map((n) => [`filler${n}`, { type: 'string' }]));
  const inputs = {
    rows: { type: 'array' },
    pasted: { type: 'string' },
    edited: { type: 'string', default: LINES },
    emptied: { type: 'string', default: 'hello' },
    copies: { type: 'integer', default: 3 },
    ...fillers,
  };
  await client.flows.commit('form', { inputs, do: [{ step: 'echo' }] });
  const page = await stage().open('/flows/form');
  await press(page, 'Run');
  await field(page, 'rows').fill('not a list');
  await field(page, 'pasted').fill(LINES);
  await field(page, 'edited').press('Control+End');
  await page.keyboard.type('!');
  await field(page, 'emptied').clear();
  await page.getByLabel('copies').clear();
  expect(await page.getByLabel('copies').getAttribute('placeholder')).toBe('Default: 3');
  await field(page, 'filler9').focus();
  await press(page, 'Start the run');

  await field(page, 'rows').and(page.locator('[data-misfit] :focus')).waitFor();
  const message = (await page.getByText('The input "rows" must be a list').boundingBox())!;
  const view = (await page.locator('.dialog-body').boundingBox())!;
  expect(message.y >= view.y && message.y + message.height <= view.y + view.height).toBe(true);
  stage().forgive(422);
  await field(page, 'rows').fill('[]');
  await press(page, 'Start the run');
  await page.waitForURL(/\/runs\/./);
  const { inputs: given } = await client.runs.source(page.url().split('/').at(-1)!);
  expect(given).toEqual({ rows: [], pasted: LINES, edited: `${LINES}!`, emptied: '', copies: 3 });
});

it('keeps the note of a rejection, and is used to answer on a phone', async () => {
  const { client } = stage();
  const properties = { note: { type: 'string' }, code: { type: 'string', pattern: '^A' }, unit: { default: 'EUR' } };
  const ask = { id: 'ask', approval: 'How much for this refund?', payload_schema: { required: ['cents'], properties } };
  await client.flows.commit('refund', { do: [ask] });
  for (const id of ['first', 'second', 'paid']) await client.runs.start('refund', { id }).then(() => waiting(id));
  const page = await stage().open('/approvals', { viewport: { width: 390, height: 844 } });
  const card = (id: string) => page.getByRole('article').filter({ has: page.getByRole('link', { name: id }) });
  const click = (id: string, name: string) => card(id).getByRole('button', { name, exact: true }).click();
  expect((await card('first').getByText(ask.approval).boundingBox())!.width).toBeGreaterThan(230);

  await card('first').getByLabel('note').fill(LINES);
  await click('first', 'Reject');
  expect(await payloadOf('first')).toEqual({ note: LINES, unit: 'EUR' });

  await card('second').getByLabel('note').fill('Too late.');
  await card('second').getByLabel('code').fill('B7');
  await click('second', 'Reject');
  await sees(card('second').locator('[data-misfit]'), 'code must match pattern');
  await expectAccessible(page);
  await click('second', 'Reject without what is marked');
  expect(await payloadOf('second')).toEqual({ note: 'Too late.', unit: 'EUR' });
  stage().forgive(422);

  await card('paid').getByLabel('cents').fill('250');
  await card('paid').getByLabel('unit').clear();
  await click('paid', 'Approve');
  expect(await payloadOf('paid')).toEqual({ cents: 250, unit: 'EUR' });
});

it("shows an approval's deadline, and takes it from the inbox when it passes in a paused run", async () => {
  const { client } = stage();
  for (const [id, timeout_seconds] of Object.entries({ lasting: 3600, brief: 3 })) {
    await client.flows.commit(id, { do: [{ id: 'ask', approval: `The ${id} one?`, timeout_seconds }] });
    await client.runs.start(id, { id });
    await client.runs.pause(id);
  }
  const page = await stage().open('/runs/lasting');
  await sees(runPage(page).section('Waiting now'), 'Expires');
  while ((await client.runs.get('brief')).waiting.length > 0);
  await page.getByRole('link', { name: 'Approvals' }).click();
  await sees(page.getByRole('article'), /The lasting one.*Expires/);
  expect(await page.getByText('The brief one?').count()).toBe(0);
  expect((await client.runs.get('brief')).status).toBe('paused');
});

it('says which run will take an event', async () => {
  const { client } = stage();
  await client.flows.commit('pays', { do: [{ id: 'paid', wait_event: 'paid', correlation: 'c1' }] });
  await client.runs.start('pays', { id: 'older' });
  while ((await client.eventReceiver({ event: 'paid', correlation: 'c1' })).run_id === null);
  await client.runs.start('pays', { id: 'newer' });
  const page = await stage().open('/runs/newer');
  await sees(runPage(page).section('Waiting now'), /will take it.*older/);
  await press(page, 'Send it to the earlier wait');
  expect((await client.runs.get('older', { wait: 20 })).status).toBe('completed');
  await button(page, 'Send the event').click();
  await sees(runPage(page).status, 'completed');
});
