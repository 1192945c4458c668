import type { Locator, Page } from 'playwright-core';

export function node(page: Page, id: string): Locator {
  return page.getByTestId(`rf__node-${id}`);
}

export async function select(page: Page, id: string): Promise<void> {
  await node(page, id).locator('.type-icon').click();
}

/** The middle of an element, once the view has come to rest. */
export async function middleOf(element: Locator): Promise<{ x: number; y: number }> {
  await element.hover({ trial: true });
  const { x, y, width, height } = (await element.boundingBox())!;
  return { x: x + width / 2, y: y + height / 2 };
}

export async function drag(
  element: Locator,
  to: Locator | { dx: number; dy: number },
  beforeDrop?: () => Promise<void>,
): Promise<void> {
  const { mouse } = element.page();
  const from = await middleOf(element);
  const end = 'dx' in to ? { x: from.x + to.dx, y: from.y + to.dy } : await middleOf(to);
  await mouse.move(from.x, from.y);
  await mouse.down();
  await mouse.move(end.x, end.y, { steps: 8 });
  await beforeDrop?.();
  await mouse.up();
}

/** Commits what is in the editor. */
export async function commit(page: Page, version: number): Promise<void> {
  await page.getByRole('button', { name: 'Commit', exact: true }).click();
  await page.getByRole('button', { name: `Commit v${version}` }).click();
  await page.getByText(`Committed v${version}`).waitFor();
}

export const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
export const palette = (page: Page, name: string) =>
  page.getByRole('group', { name: 'Add a node' }).getByRole('button', { name, exact: true });
export const field = (page: Page, name: string) => page.getByRole('textbox', { name, exact: true });

export async function rename(page: Page, name: string, id: string): Promise<void> {
  await field(page, name).fill(id);
  await page.keyboard.press('Enter');
}

/** From the list of flows: a loop of 5 whose even iterations set `last`, and then `step_1`. */
export async function drawEvens(page: Page): Promise<void> {
  await button(page, 'New flow').click();
  await page.getByLabel('Name').fill('evens');
  await button(page, 'Graph').click();
  await button(page, 'Create').click();

  await palette(page, 'Loop').click();
  await field(page, 'Count').fill('5');
  await palette(page, 'Branch').dragTo(node(page, 'loop_1'));
  await field(page, 'When of case 1').fill('loop.index is ev');
  await page.getByRole('option', { name: 'even' }).click();
  await rename(page, 'Id of case 1', 'even');

  await button(page, 'Disconnect loop_1_end').first().click();
  await page.getByLabel('Connect even to').selectOption('A new node…');
  await page.keyboard.type('set var');
  await page.keyboard.press('Enter');
  await rename(page, 'Name of assignment 1', 'last');
  await field(page, 'Value of assignment 1').fill('loop.index');

  await palette(page, 'Step').dragTo(page.locator('.react-flow__pane'), { targetPosition: { x: 500, y: 600 } });
  await page.getByLabel('Handler', { exact: true }).fill('echo');
  await page.getByText('No path leads from the start to "step_1"').first().waitFor();
  await button(page, 'Close the panel').click();
  await drag(node(page, 'loop_1').locator('[data-handleid="out:done"]'), node(page, 'step_1'));
  await page.getByText('No problems').waitFor();
}
