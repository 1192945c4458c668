import { readFileSync } from 'node:fs';
import type { Page } from 'playwright-core';
import { middleOf, node, select } from './editor-actions.js';
import { Stage } from './stage.js';
import { press, runPage, sees } from './watching.js';

const FLOW = 'fleet-upgrade';
const EXAMPLE = `examples/${FLOW}`;
const BRANCH = 'cleared';

/** Remakes the pictures of the README and the manual, from a run of an example. */
async function main(): Promise<void> {
  const stage = await Stage.start({ handlers: `${EXAMPLE}/handlers.mjs` });
  try {
    await stage.client.flows.commit(FLOW, readFileSync(`${EXAMPLE}/flow.yaml`, 'utf8'));
    await pictureEditor(stage);
    await pictureRun(stage);
    if (stage.faults.length > 0) throw new Error(stage.faults.join('\n'));
  } finally {
    await stage.stop();
  }
}

async function pictureEditor(stage: Stage): Promise<void> {
  const page = await stage.open(`/flows/${FLOW}`);
  await select(page, BRANCH);
  await page.getByText('No problems').waitFor();
  await press(page, 'Fit to the window');
  await save(page, 'editor');
}

async function pictureRun(stage: Stage): Promise<void> {
  const { id } = await stage.client.runs.start(FLOW, { id: 'upgrade-2.4.0' });
  const page = await stage.open(`/runs/${id}`);
  const { pick, evaluate, sentence } = runPage(page);
  await press(page, 'Approve');
  await page
    .getByText(/wrote "edge-3"/)
    .first()
    .waitFor();
  await page
    .getByText(/wrote "edge-2"/)
    .first()
    .click();
  await sees(sentence, 'edge-2');
  await pick(BRANCH);
  await page.getByText('Cases', { exact: true }).waitFor();
  await sees(await evaluate('device.id'), 'edge-2');
  await page.getByText('rollout was approved', { exact: true }).waitFor({ state: 'hidden' });
  await save(page, 'run');
}

async function save(page: Page, name: string): Promise<void> {
  // This waits until the view has come to rest.
  await middleOf(node(page, BRANCH));
  await page.mouse.move(0, 0);
  await page.screenshot({ path: `docs/images/${name}.png`, animations: 'disabled' });
}

void main();
