import { readFileSync } from 'node:fs';
import { commit, drawEvens, field } from './editor-actions.js';
import { useStage } from './harness.js';
import { press, runPage, sees } from './watching.js';

const FIXTURES = 'test/browser/fixtures/runs';
const stage = useStage({ flows: FIXTURES, handlers: `${FIXTURES}/handlers.mjs` });

const tally = (id: string, inputs = {}) => stage().client.runs.start('tally', { id, inputs }, { wait: 20 });
const ended = (id: string) => stage().client.runs.get(id, { wait: 20 });

it('draws a flow, runs it, approves, watches it fail, steps back to an earlier iteration and retries', async () => {
  const page = await stage().open('/flows');
  const run = runPage(page);
  async function addAfter(id: string, outcome: string, what: string) {
    await run.pick(id);
    await page.getByLabel(`Connect ${outcome} to`).selectOption('A new node…');
    await page.keyboard.type(what);
    await page.keyboard.press('Enter');
  }
  await drawEvens(page);
  await addAfter('step_1', 'success', 'approval');
  await field(page, 'Prompt').fill('Ship?');
  await addAfter('approval_1', 'approved', 'ship');
  await commit(page, 1);
  await press(page, 'Run');
  await press(page, 'Start the run');

  await sees(run.section('Waiting now'), 'Ship?');
  await press(page, 'Approve');
  await sees(run.status, 'failed');
  await sees(run.sentence, 'The run failed: The depot is closed.');
  await sees(run.section('Variables'), 'last = 4');

  await run.pick('loop_1');
  await press(page, 'iteration 4, returned');
  await sees(run.node('loop_1'), 'iteration 4 / 5');
  await sees(run.section('Variables'), 'last = 2');
  expect(await run.node('branch_1').locator('.port:has([data-fired])').allInnerTexts()).toEqual(['else']);
  await press(page, 'Previous iteration of loop_1');
  await run.node('set_vars_1').getByLabel('succeeded').waitFor();

  await press(page, 'Retry');
  await press(page, 'Start the retry');
  await sees(run.status, 'completed');
  await run.pick('approval_1');
  await sees(page.getByRole('complementary'), 'reused');
});

it('saves a binary value from its run, and shows none of its base64', async () => {
  const page = await stage().open('/flows');
  const file = { base64: btoa('<script>alert(1)</script>'), content_type: 'text/html', filename: 'résumé.html' };
  await stage().client.flows.commit('keeps', 'nodes: [{id: start, type: start}]\noutputs: {files: inputs.files}');
  await stage().client.runs.start('keeps', { id: 'kept', inputs: { files: { 'a/b': file } } }, { wait: 20 });
  await page.goto('/runs/kept');
  const outputs = runPage(page).section('Outputs');
  await sees(outputs, '<résumé.html, text/html, 25 bytes>');
  expect(await page.content()).not.toContain(file.base64);

  const [saved] = await Promise.all([
    page.waitForEvent('download'),
    outputs.getByRole('button', { name: 'Download' }).click(),
  ]);
  expect([saved.suggestedFilename(), readFileSync(await saved.path(), 'base64')]).toEqual([file.filename, file.base64]);
});

it('finds a failed iteration, steps round it, and shares the moment', async () => {
  await tally('mixed', { reason: 'thirty is too many' });
  const page = await stage().open('/runs/mixed');
  const run = runPage(page);
  await sees(run.node('rows'), 'iteration 3 / 3 · 1 failed');

  await run.pick('rows');
  await press(page, 'Failed');
  await page.getByRole('button', { name: 'iteration 1, returned' }).waitFor({ state: 'detached' });
  await press(page, 'iteration 2, failed');
  await sees(run.sentence, 'Iteration 2 of rows failed: thirty is too many');
  await run.pick('cells');
  await press(page, 'iteration 1, failed');
  await sees(run.node('cells'), 'iteration 1 / 2');
  await run.pick('check');
  await sees(run.section('Attempts'), /Attempt 1 failed.*thirty is too many/);
  await sees(run.section('Parameters'), 'value: 30');
  await run.pick('size');
  await sees(run.section('Cases'), /Big.*true.*Odd.*not evaluated/);
  expect(await run.node('size').locator('.port:has([data-fired])').allInnerTexts()).toEqual(['Big']);

  await page.keyboard.press('Home');
  await sees(run.sentence, 'A run of tally started.');
  await page.keyboard.press('f');
  await sees(run.sentence, 'check failed: thirty is too many');
  await page.keyboard.press('Shift+N');
  await sees(run.sentence, 'size#3 ran and took the case big.');

  const value = await run.evaluate('run.vars.sum > 2');
  await press(page, 'First true');
  await sees(run.section('Variables'), 'sum = 1 → 3');
  await sees(value, 'true');
  await page.keyboard.press('ArrowLeft');
  await sees(value, 'false');
  await page.keyboard.press('ArrowRight');
  await sees(run.sentence, 'add#2 wrote 2 to sum.');

  const { ended_revision } = await stage().client.runs.step('mixed', 'add#2');
  await page.waitForURL(({ searchParams }) => searchParams.get('at') === String(ended_revision));
  const shared = runPage(await stage().open(page.url()));
  await sees(shared.sentence, 'add#2 wrote 2 to sum.');
  await sees(shared.section('Cases'), /else.*taken/);
});

it('pauses at breakpoints in the iteration that reached them, then steps and continues', async () => {
  await stage().client.runs.start('tally', { id: 'held', inputs: { rows: [[7, 8]] }, breakpoints: ['size'] });
  const page = await stage().open('/runs/held');
  const run = runPage(page);
  await sees(run.status, /paused.*before size/);
  await run.node('size').getByLabel('Breakpoint').waitFor();
  const item = await run.evaluate('loop.item');
  await sees(item, '7');
  await press(page, 'Step');
  await sees(run.status, 'before add');
  await press(page, 'Continue');
  await sees(item, '8');
  await sees(run.section('Variables'), 'sum = 7');
  await press(page, 'Continue');
  await sees(run.status, 'completed');
  await sees(run.section('Outputs'), 'sum: 15');
});

it('retries from an execution, and compares the two runs', async () => {
  await tally('before', { reason: 'not today' });
  const page = await stage().open('/runs/before?node=check');
  const run = runPage(page);
  await press(page, 'Next failure');
  await press(page, 'Retry from here');
  await page.getByRole('dialog', { name: 'Retry from check' }).getByLabel('check').check();
  await press(page, 'Start the retry');
  await sees(run.status, 'before check');
  await press(page, 'Continue');
  await sees(run.section('Outputs'), 'sum: 42');

  await press(page, 'Timeline');
  await sees(page.getByRole('group', { name: 'Timeline' }), 'check iteration 2 › 1');
  await page.getByRole('link', { name: 'Compare' }).click();
  await page.getByRole('heading', { name: 'Compare with which run?' }).waitFor();
  await page.getByRole('link', { name: 'before' }).click();
  await sees(page.getByRole('table', { name: 'Summary' }), /outputs.sum: 42.*outputs.sum: 8/);
  const places = await page.getByRole('table', { name: 'Executions' }).locator('th').allInnerTexts();
  // The third row has other keys in the two runs, and agrees all the same.
  expect(places.filter((place) => !place.includes('iteration 2'))).toEqual(['rows']);
  expect(places).toContain('check in iteration 2 › 1');
});

it('answers an event and a child’s approval from the parent, and another approval from the inbox', async () => {
  const { client } = stage();
  await client.runs.start('order', { id: 'parent' });
  const page = await stage().open('/runs/parent');
  const run = runPage(page);
  await page.getByLabel('Data').fill('by: card');
  await press(page, 'Send the event');
  await sees(run.section('Child runs'), 'refund');
  await page.getByLabel('cents').fill('250');
  await press(page, 'Approve');
  expect((await ended('parent')).outputs).toEqual({ by: 'card', cents: 250 });

  await client.runs.start('refund', { id: 'asked' });
  await page.getByRole('link', { name: 'Approvals' }).click();
  await sees(page.getByRole('article'), 'How much?');
  await press(page, 'Approve');
  expect(await page.locator('input:invalid').count()).toBe(1);
  await press(page, 'Reject');
  await page.getByText('Nothing waits for you').waitFor();
  expect((await ended('asked')).error?.code).toBe('rejected');
});

it('marks the steps that were compensated, from the moment that they were', async () => {
  const { client } = stage();
  await client.flows.commit('saga', {
    nodes: [
      { id: 'start', type: 'start' },
      { id: 'book', type: 'step', handler: 'echo', compensate: { handler: 'echo' } },
      { id: 'stop', type: 'end', fail: 'No seats.' },
    ],
    edges: ['start -> book -> stop'],
  });
  await client.runs.start('saga', { id: 'saga' }, { wait: 20 });
  const page = await stage().open('/runs/saga');
  const mark = runPage(page).node('book').getByText('undone');
  await mark.waitFor();
  await press(page, 'Next failure');
  await mark.waitFor({ state: 'detached' });
});

it('pauses and cancels, but not with a key that only reads', async () => {
  const { client } = stage();
  await client.runs.start('refund', { id: 'open' });
  const reader = await stage().open('/runs/open', { key: (await client.keys.create('viewer', 'read')).key });
  for (const name of ['Pause', 'Cancel', 'Approve']) {
    const button = reader.getByRole('button', { name, disabled: true });
    expect(await button.getAttribute('title')).toBe('This needs a key with the run role, and yours has read.');
  }
  await sees(runPage(reader).section('Evaluate'), 'admin role');

  const page = await stage().open('/runs/open');
  await press(page, 'Pause');
  await press(page, 'Resume');
  await sees(runPage(page).status, 'waiting');
  await press(page, 'Cancel');
  await press(page, 'Cancel the run');
  await sees(runPage(reader).status, 'cancelled');
});

it('filters and pages the list, and says when there is no such run', async () => {
  const { client } = stage();
  await client.flows.commit('tiny', { nodes: [{ id: 'start', type: 'start' }], edges: [] });
  await Promise.all(Array.from({ length: 51 }, () => client.runs.start('tiny', {}, { wait: 20 })));
  const page = await stage().open('/runs?flow=tiny');
  await page.locator('tbody tr').nth(49).waitFor();
  await press(page, 'Next page');
  await page.locator('tbody tr:only-child').getByRole('link').click();
  await sees(runPage(page).status, 'completed');
  await page.goBack();
  await page.locator('tbody tr:only-child').waitFor();
  await page.getByLabel('Status').selectOption('failed');
  await page.getByText('No run matches').waitFor();

  await page.goto('/runs/nothing', { waitUntil: 'networkidle' });
  expect(await page.getByRole('alert').innerText()).toBe('There is no run with the id nothing.');
  stage().forgive(404);
});

it('shows markup in a label, an input, a prompt and an error as text', async () => {
  const markup = (name: string) => `<img src=x onerror="alert(1)"><b>${name}</b>`;
  const { client } = stage();
  await client.flows.commit('markup', {
    nodes: [
      { id: 'start', type: 'start' },
      { id: 'ask', type: 'approval', prompt: '{{ inputs.note }}' },
      { id: 'work', type: 'step', label: markup('label'), handler: 'fragile', params: { reason: markup('error') } },
    ],
    edges: ['start -> ask', 'ask.approved -> work'],
  });
  await client.runs.start('markup', { id: 'markup', inputs: { note: markup('input') } });
  const page = await stage().open('/approvals');
  const injected = page.locator('img[src=x], main b');
  await sees(page.getByRole('article'), markup('input'));
  expect(await injected.count()).toBe(0);
  await press(page, 'Approve');
  await ended('markup');

  await page.goto('/runs/markup');
  const run = runPage(page);
  await sees(run.node('work'), markup('label'));
  await sees(run.section('Inputs'), markup('input'));
  await sees(run.sentence, markup('error'));
  expect(await injected.count()).toBe(0);
  await press(page, 'Go to where work failed');
  await sees(run.section('Attempts'), markup('error'));
  expect(await injected.count()).toBe(0);
});
