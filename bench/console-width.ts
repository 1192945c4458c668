import { Stage } from '../test/browser/stage.js';
import { timeOpening } from './console-runs.js';
import { CHILD } from './features.js';
import type { Row } from './measure.js';
import { HANDLERS } from './served.js';
import { atRest, growth } from './width.js';

/** Opening the run of each feature of `width` in Chromium, until its graph and its last event are painted. */
export async function* consoleWidth(): AsyncGenerator<Row> {
  const stage = await Stage.start({ handlers: HANDLERS });
  try {
    const { flows, runs } = stage.client;
    const page = await stage.open('/flows');
    await flows.commit('child', CHILD);
    yield* growth('console', async (feature, n) => {
      await flows.commit('flow', feature.flow(n));
      return timeOpening(page, await atRest(stage, feature, (await runs.start('flow')).id));
    });
  } finally {
    await stage.stop();
  }
}
