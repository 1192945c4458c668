import type { Locator, Page } from 'playwright-core';
import { button, node, select } from './editor-actions.js';

interface RunPage {
  node: (id: string) => Locator;
  pick: (id: string) => Promise<void>;
  status: Locator;
  sentence: Locator;
  section: (name: string) => Locator;
  /** Gives the element that shows the value. */
  evaluate: (expression: string) => Promise<Locator>;
}

/** Waits until the element holds the text. */
export function sees(element: Locator, text: string | RegExp): Promise<void> {
  return element.filter({ hasText: text }).waitFor();
}

export function press(page: Page, name: string): Promise<void> {
  return button(page, name).click();
}

export function runPage(page: Page): RunPage {
  return {
    node: (id) => node(page, id),
    pick: (id) => select(page, id),
    status: page.getByRole('status', { name: 'Status' }),
    sentence: page.getByRole('status', { name: 'This moment' }),
    section: (name) => page.getByRole('region', { name, exact: true }),
    evaluate: async (expression) => {
      await page.getByLabel('Expression to evaluate').fill(expression);
      await page.keyboard.press('Enter');
      return page.getByRole('status', { name: 'Value' });
    },
  };
}
