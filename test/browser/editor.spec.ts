import type { Page } from 'playwright-core';
import { parse } from 'yaml';
import { button, commit, drag, drawEvens, field, node, palette, rename, select } from './editor-actions.js';
import { useStage } from './harness.js';

const stage = useStage();

const GREETING = `# Says hello.
description: Greets people
inputs:
  names: {type: array, default: [Ada, Bo]}   # who to greet

nodes:
  - {id: start, type: start}
  # One at a time, on purpose.
  - id: each
    type: foreach
    items_expr: inputs.names
    collect: >-
      greet.text
      | upper
  - id: greet
    type: step
    handler: echo # for now
    params: {text: "Hello, {{ loop.item }}"}

edges:
  - start -> each
  - each.loop -> greet -> each # and round again
outputs: {greetings: each.results}
`;

async function openGreeting(name: string, source = GREETING, key?: string): Promise<Page> {
  await stage().client.flows.commit(name, source);
  const page = await stage().open(`/flows/${name}`, { key });
  await node(page, 'start').waitFor();
  return page;
}

async function sourceOf(name: string): Promise<string> {
  return (await stage().client.flows.get(name)).source;
}

it('draws a loop with a branch from nothing, commits it and runs it', async () => {
  const page = await stage().open('/flows');
  await drawEvens(page);

  await button(page, 'Run').click();
  await button(page, 'Commit v1 and run').click();
  await button(page, 'Start the run').click();
  await page.waitForURL(/\/runs\/./);
  const run = await stage().client.runs.get(new URL(page.url()).pathname.split('/')[2]!, { wait: 10 });
  expect(run).toMatchObject({ status: 'completed', vars: { last: 4 } });
  expect((await stage().client.runs.steps(run.id, { node: 'set_vars_1' })).items).toHaveLength(3);
  expect((await stage().client.runs.steps(run.id, { node: 'step_1' })).items).toHaveLength(1);
});

it('keeps comments and formatting through a drag and a rename, and undoes them', async () => {
  const page = await openGreeting('comments');
  await drag(node(page, 'start'), { dx: -30, dy: 90 });
  await select(page, 'greet');
  await rename(page, 'Id', 'hello');
  await commit(page, 2);

  const source = await sourceOf('comments');
  const untouched = GREETING.split('\n').filter((line) => !/greet\b(?!$)|id: (greet|start)|upper/.test(line));
  expect(source.split('\n')).toEqual(expect.arrayContaining(untouched));
  expect(source).toContain('- each.loop -> hello -> each # and round again');
  expect(parse(source).nodes[1]).toMatchObject({ collect: 'hello.text | upper', size: {}, position: {} });

  await page.keyboard.press('Control+z');
  await page.keyboard.press('Control+z');
  await commit(page, 3);
  expect(await sourceOf('comments')).toBe(GREETING);
});

it('keeps the YAML and the canvas in step, and locks the canvas while the YAML is broken', async () => {
  const page = await openGreeting('both-ways');
  await button(page, 'YAML').click();
  await field(page, 'YAML').fill(GREETING.replace('handler: echo', 'label: Wave\n    handler: ecko'));
  await node(page, 'greet').getByText('Wave').waitFor();
  expect(await node(page, 'greet').locator('.mark').getAttribute('title')).toContain('Did you mean "echo"?');

  await select(page, 'greet');
  await palette(page, 'Wait').click();
  await field(page, 'YAML').getByText('greet -> wait_1 -> each').waitFor();

  await field(page, 'YAML').fill('nodes: [');
  await page.getByText('The YAML cannot be read').waitFor();
  expect(await palette(page, 'Wait').isDisabled()).toBe(true);
  expect(await node(page, 'wait_1').isVisible()).toBe(true);
});

it("never overwrites someone else's commit, and merges it", async () => {
  const page = await openGreeting('shared');
  await select(page, 'greet');
  await field(page, 'Label').fill('Mine');
  const theirs = GREETING.replace('Greets people', 'Theirs');
  await stage().client.flows.commit('shared', theirs, 1);

  await button(page, 'Commit').click();
  await button(page, 'Commit v2').click();
  await page.getByRole('dialog', { name: 'There is a newer version' }).getByText('+ description: Theirs').waitFor();
  stage().forgive(412);
  expect(await sourceOf('shared')).toBe(theirs);

  await button(page, 'Merge both').click();
  await button(page, 'Commit v3').click();
  await page.getByText('Committed v3').waitFor();
  expect(parse(await sourceOf('shared'))).toMatchObject({ description: 'Theirs', nodes: [{}, {}, { label: 'Mine' }] });

  await button(page, 'Versions').click();
  await page.getByLabel('Compare with').selectOption('v1');
  await page.getByText('- description: Greets people').waitFor();
});

it('keeps unsaved work through a reload, with the version that it began from', async () => {
  const page = await openGreeting('reloaded');
  await select(page, 'greet');
  await field(page, 'Label').fill('Not saved');
  await stage().client.flows.commit('reloaded', `${GREETING}max_ms: 5000\n`);
  await page.reload();
  await node(page, 'greet').getByText('Not saved').waitFor();
  await page.getByText('has committed v2 since you opened v1').waitFor();
  expect(await page.getByText('Uncommitted changes').isVisible()).toBe(true);
});

it('shows markup as text', async () => {
  const markup = '<img src=x onerror=alert(1)><b>bold</b>';
  const page = await openGreeting('markup', GREETING.replace('Greets people', `"${markup}"`));
  await select(page, 'greet');
  await field(page, 'Label').fill(markup);
  await page.getByLabel('Handler', { exact: true }).fill('<b>none</b>');
  await page.getByText('There is no handler "<b>none</b>"').first().waitFor();
  await button(page, 'Commit').click();
  expect(await node(page, 'greet').locator('strong').textContent()).toBe(markup);
  expect(await page.locator('main :is(img, b)').count()).toBe(0);

  await page.goto('/flows');
  await page.getByText(markup).waitFor();
  expect(await page.locator('main :is(img, b)').count()).toBe(0);
});

it('copies and pastes a frame with its body, and resizes and deletes one', async () => {
  const page = await openGreeting('pasted');
  await select(page, 'each');
  await page.keyboard.press('Control+c');
  await page.mouse.move(0, 0);
  await page.keyboard.press('Control+v');
  await node(page, 'greet_1').waitFor();
  await select(page, 'each');
  await page.keyboard.press('Delete');
  await select(page, 'start');
  await page.getByLabel('Connect success to').selectOption('each_1');
  await select(page, 'each_1');
  await drag(node(page, 'each_1').locator('.react-flow__resize-control.handle.bottom.left'), { dx: -40, dy: 40 });
  await button(page, 'Settings').click();
  await button(page, 'Outputs').click();
  await field(page, 'Value of greetings').fill('each_1.results');
  await commit(page, 2);

  const { nodes } = parse(await sourceOf('pasted'));
  expect(nodes.map(({ id }: { id: string }) => id)).toEqual(['start', 'each_1', 'greet_1']);
  expect(nodes[1].size.height).toBeGreaterThan(200);
  const run = await stage().client.runs.start('pasted', {}, { wait: 10 });
  expect(run.outputs).toEqual({ greetings: ['HELLO, ADA', 'HELLO, BO'] });
});

it('reorders cases, and shows the fields of the mode', async () => {
  const page = await openGreeting(
    'modes',
    `nodes:
  - {id: start, type: start}
  - {id: pick, type: branch, cases: [{id: a, when: 1 > 2}, {id: b, when: 2 > 1}, {id: c, when: 'true'}]}
edges: [start -> pick, pick.else -> END]
`,
  );
  await select(page, 'pick');
  await button(page, 'Move case 3').dragTo(button(page, 'Move case 1'));
  await button(page, 'Move case 2').press('ArrowDown');
  expect(await node(page, 'pick').locator('.port').allInnerTexts()).toEqual([
    'c',
    'b',
    'a',
    'else\nend',
    'error',
    'after',
  ]);

  await button(page, 'Value').click();
  expect(await field(page, 'When of case 1').count()).toBe(0);
  await field(page, 'Value').fill('1 + 1');
  for (const index of [1, 2, 3]) await field(page, `Equals of case ${index}`).fill(String(index));
  await commit(page, 2);
  expect(parse(await sourceOf('modes')).nodes[1].cases).toEqual([
    { id: 'c', equals: 1 },
    { id: 'b', equals: 2 },
    { id: 'a', equals: 3 },
  ]);
});

it('lints an expression, offers what is in scope, and tests it against a run', async () => {
  const page = await openGreeting('tested');
  await stage().client.runs.start('tested', {}, { wait: 10 });
  await select(page, 'greet');
  const parameters = page.getByRole('region', { name: 'Parameters' });
  await field(page, 'Value of text').fill('{{ 1 | uper }}');
  await parameters.getByText('upper').waitFor();

  await field(page, 'Value of text').clear();
  await parameters.getByLabel('Insert a variable').click();
  await page.keyboard.type('loop.it');
  await page.keyboard.press('Enter');
  await parameters.getByLabel('Test against a run').click();
  await parameters.getByText('"Ada"').waitFor();
  await parameters.getByLabel('Execution').selectOption('Iteration 2');
  await parameters.getByText('"Bo"').waitFor();
  expect(await field(page, 'Value of text').textContent()).toBe('{{ loop.item }}');
});

it("adds a rule to an input, and shows the rules in the run's form", async () => {
  const inputs = 'inputs:\n  region: {enum: [eu, us]}\n  copies: {type: integer}\n';
  const page = await openGreeting('rules', GREETING.replace('inputs:\n', inputs));
  await button(page, 'Settings').click();
  await button(page, 'Inputs').click();
  await page.getByLabel('Add a rule to copies').selectOption('minimum');
  await page.getByLabel('Minimum of copies').fill('2');
  await commit(page, 2);
  expect(await sourceOf('rules')).toContain('copies: {type: integer, minimum: 2}');

  await button(page, 'Run').click();
  await page.getByText('At least 2.').waitFor();
  expect(await page.getByRole('dialog').getByLabel('region').locator('option').allTextContents()).toEqual([
    'Not given',
    'eu',
    'us',
  ]);
});

it('runs from a form of the inputs, and pauses at a breakpoint', async () => {
  const page = await openGreeting('paused');
  await select(page, 'greet');
  await page.keyboard.press('b');
  await page.keyboard.press('r');
  await field(page, 'names').fill('not a list');
  await button(page, 'Start the run').click();
  await page.getByText('The input "names" must be a list').waitFor();
  stage().forgive(422);
  await field(page, 'names').fill('[Cy]');
  await button(page, 'Start the run').click();
  await page.waitForURL(/\/runs\/./);
  const id = new URL(page.url()).pathname.split('/')[2]!;
  expect((await stage().client.runs.get(id, { wait: 1 })).status).toBe('paused');
  expect((await stage().client.runs.source(id)).inputs).toEqual({ names: ['Cy'] });
});

it('adds, edits and moves a node by keyboard alone', async () => {
  const page = await openGreeting('typed');
  await node(page, 'greet').press('Enter');
  await page.keyboard.press('n');
  await page.keyboard.type('log\n');
  await node(page, 'log_1').waitFor();
  await page.keyboard.type('e');
  await page.keyboard.press('Tab');
  await page.keyboard.type('Say it');
  await page.keyboard.press('Escape');
  await node(page, 'log_1').and(page.locator(':focus')).waitFor();
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Control+s');
  await page.keyboard.press('Enter');
  await page.getByText('Committed v2').waitFor();
  const { nodes, edges } = parse(await sourceOf('typed'));
  expect(nodes[3]).toMatchObject({ handler: 'log', label: 'Say it', position: { y: nodes[2].position.y + 5 } });
  expect(edges[1]).toBe('each.loop -> greet -> log_1 -> each');
});

it('refuses a wrong key, and offers a key that only reads nothing to change', async () => {
  const stranger = await stage().open('/flows', { key: null });
  await stranger.getByLabel('API key').fill('wrong');
  await stranger.keyboard.press('Enter');
  await stranger.getByText('The server does not know this key.').waitFor();
  stage().forgive(401);

  const page = await openGreeting('watched', GREETING, (await stage().client.keys.create('viewer', 'read')).key);
  await select(page, 'greet');
  await page.keyboard.press('Delete');
  expect(await field(page, 'Label').isDisabled()).toBe(true);
  expect(await button(page, 'Run').isDisabled()).toBe(true);
  expect(await button(page, 'Commit').count()).toBe(0);
});

it('edits the schedules of a start node', async () => {
  const page = await openGreeting('timed', "nodes: [{id: start, type: start, schedules: [{cron: '@daily'}]}]\n");
  await select(page, 'start');
  await button(page, 'Add a schedule').click();
  await field(page, 'Cron of schedule 2').fill('30 6 * * MON');
  await page.getByLabel('Timezone of schedule 2').fill('Asia/Tokyo');
  await commit(page, 2);
  expect(parse(await sourceOf('timed')).nodes[0].schedules).toEqual([
    { cron: '@daily' },
    { cron: '30 6 * * MON', timezone: 'Asia/Tokyo' },
  ]);
});
