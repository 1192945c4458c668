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

export async function drag(element: Locator, to: Locator | { dx: number; dy: number }): Promise<void> {
  const { mouse } = element.page();
  const from = await middleOf(element);
  const end = 'dx' in to ? { x: from.x + to.dx, y: from.y + to.dy } : await middleOf(to);
  await mouse.move(from.x, from.y);
  await mouse.down();
  await mouse.move(end.x, end.y, { steps: 8 });
  await mouse.up();
}

/** Commits what is in the editor. */
export async function commit(page: Page, version: number): Promise<void> {
  await page.getByRole('button', { name: 'Commit', exact: true }).click();
  await page.getByRole('button', { name: `Commit v${version}` }).click();
  await page.getByText(`Committed v${version}`).waitFor();
}
