import { button, commit, drag, field, node, select } from './editor-actions.js';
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

it('draws a nested flow, leaves its text alone on the canvas, and edits it as YAML', async () => {
  await stage().client.flows.commit('edited', NESTED);
  const page = await stage().open('/flows/edited');
  await node(page, 'greet').waitFor();
  const ids = await page.locator('.react-flow__node').evaluateAll((all) => all.map((one) => one.dataset.id));
  expect(ids.sort()).toEqual(['ask', 'both', 'each', 'greet', 'note']);
  expect(await page.locator('main').innerText()).not.toMatch(ADDED);

  await drag(node(page, 'note'), { dx: 20, dy: 60 });
  await select(page, 'greet');
  await sees(page.locator('.cm-activeLine'), 'id: greet');
  for (const key of ['Delete', 'n', 'Control+d', 'Control+x', 'Control+v', 'ArrowDown']) await page.keyboard.press(key);
  expect(await button(page, 'Commit').isDisabled()).toBe(true);

  await field(page, 'YAML').fill(NESTED.replace('name | length', 'nme | length'));
  expect(await node(page, 'greet').locator('.mark').getAttribute('title')).toContain('Did you mean "name"?');
  await field(page, 'YAML').fill(NESTED.replace('< 4', '< 9'));
  await commit(page, 2);
  expect((await stage().client.flows.get('edited')).source).toBe(NESTED.replace('< 4', '< 9'));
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
