import type { Locator, Page } from 'playwright-core';

/** Waits until the element holds the text. */
export function sees(element: Locator, text: string | RegExp): Promise<void> {
  return element.filter({ hasText: text }).waitFor();
}

export function press(within: Page | Locator, name: string | RegExp): Promise<void> {
  return within.getByRole('button', { name, exact: true }).click();
}

/** The parts of a run's page. */
export function runPage(page: Page) {
  const node = (id: string) => page.locator(`.react-flow__node[data-id="${id}"]`);
  return {
    node,
    pick: (id: string) => node(id).locator('header').click(),
    status: page.getByRole('status', { name: 'Status' }),
    sentence: page.getByRole('status', { name: 'This moment' }),
    section: (name: string) => page.getByRole('region', { name, exact: true }),
    evaluate: async (expression: string) => {
      await page.getByLabel('Expression to evaluate').fill(expression);
      await page.keyboard.press('Enter');
      return page.getByRole('status', { name: 'Value' });
    },
  };
}
