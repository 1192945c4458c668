import { AxeBuilder } from '@axe-core/playwright';
import type { Page } from 'playwright-core';

/** Only these rules depend on the colours, so the second theme needs no others. */
const COLOUR_RULES = ['color-contrast', 'link-in-text-block'];

/** Runs axe on the page as it stands, in both themes, and gives a line for each element that fails a rule. */
export async function accessibilityFaults(page: Page): Promise<string[]> {
  const faults: string[] = [];
  for (const colorScheme of ['dark', 'light'] as const) {
    // Something that is still fading in would be measured at less than its contrast.
    await page.emulateMedia({ colorScheme, reducedMotion: 'reduce' });
    // The legacy mode opens no second tab, which only a page with frames needs.
    const axe = new AxeBuilder({ page }).setLegacyMode().options({ resultTypes: ['violations'] });
    const { violations } = await (colorScheme === 'dark' ? axe.withRules(COLOUR_RULES) : axe).analyze();
    for (const { id, nodes } of violations)
      for (const { html, failureSummary } of nodes) faults.push(`${colorScheme}, ${id}: ${html}\n${failureSummary}`);
  }
  await page.emulateMedia({ reducedMotion: 'no-preference' });
  return faults;
}

export async function expectAccessible(page: Page): Promise<void> {
  expect(await accessibilityFaults(page)).toEqual([]);
}
