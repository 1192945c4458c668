import type { Page } from 'playwright-core';
import { stringify } from 'yaml';
import type { FlowDocument } from '#libs/flow';
import { middleOf, node } from '../test/browser/editor-actions.js';
import { Stage } from '../test/browser/stage.js';
import { atMost, figure, timed, type Row } from './measure.js';

const NODES = 300;
const MOVES = 240;
const TYPED = 'a label of thirty characters..';

export async function* editor(): AsyncGenerator<Row> {
  const stage = await Stage.start();
  try {
    await stage.client.flows.commit('big', stringify(flowOf(NODES)));
    const page = await stage.open('/flows');
    const opening = await timed(async () => {
      await page.goto('/flows/big');
      await node(page, 'work_12').waitFor();
    });
    yield { measurement: `Opening and laying out ${NODES} nodes`, figure: figure(opening, ' ms') };
    yield atMost('Dragging a node, all in view: 95th-percentile frame', await dragging(page, 'work_12'), 33, ' ms');
    yield atMost('Dragging a loop with its body: 95th-percentile frame', await dragging(page, 'loop_12'), 33, ' ms');
    await node(page, 'work_12').click();
    const typing = await timed(() => page.getByLabel('Label', { exact: true }).pressSequentially(TYPED));
    yield { measurement: 'Typing in a panel: one key', figure: figure(typing / TYPED.length, ' ms') };
  } finally {
    await stage.stop();
  }
}

async function dragging(page: Page, id: string): Promise<number> {
  const handle = node(page, id).locator('.type-icon');
  const { x, y } = await middleOf(handle);
  await page.mouse.move(x, y);
  await page.mouse.down();
  await page.evaluate(`window.frameTimes = [];
    (function tick(times) { requestAnimationFrame((now) => times.push(now) && times === frameTimes && tick(times)); })(frameTimes)`);
  for (let move = 1; move <= MOVES; move++) await page.mouse.move(x + 60 * Math.sin(move / 15), y + move / 8);
  const times = await page.evaluate<number[]>('[frameTimes, (frameTimes = [])][0]');
  await page.mouse.up();
  if ((await middleOf(handle)).y < y + MOVES / 16) throw new Error(`${id} was not dragged.`);
  const frames = times.slice(1).map((time, index) => time - times[index]!);
  return frames.sort((a, b) => a - b)[Math.floor(frames.length * 0.95)]!;
}

/** A chain of loops, each with a branch in its body. */
function flowOf(size: number): FlowDocument {
  const flow: Required<Pick<FlowDocument, 'nodes' | 'edges'>> = { nodes: [{ id: 'start', type: 'start' }], edges: [] };
  let last = 'start';
  for (let n = 0; flow.nodes.length < size; n++) {
    flow.nodes.push(
      { id: `loop_${n}`, type: 'loop', loop_mode: 'count', count: 2 },
      { id: `pick_${n}`, type: 'branch', cases: [{ id: 'first', when: 'loop.is_first' }] },
      { id: `work_${n}`, type: 'step', handler: 'echo', params: { index: '{{ loop.index }}' } },
      { id: `note_${n}`, type: 'set_vars', assignments: [{ name: 'last', expr: 'loop.index' }] },
      { id: `end_${n}`, type: 'loop_end', loop_ref: `loop_${n}` },
      { id: `next_${n}`, type: 'step', handler: 'echo' },
    );
    flow.edges.push(
      `${last} -> loop_${n}.iterate -> pick_${n}.case:first -> work_${n} -> end_${n}`,
      `pick_${n}.else -> note_${n} -> end_${n}`,
      `loop_${n}.done -> next_${n}`,
    );
    last = `next_${n}`;
  }
  return flow;
}
