import { strictEqual } from 'node:assert';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import type { RunView } from '#libs/engine';
import { Stage } from '../test/browser/stage.js';
import { eachFlow, range } from './flows.js';
import { atMost, figure, medians, timed, type Row } from './measure.js';

const SIZES = { small: 1000, large: 100_000 };
const PLACES = 24;
const ROUNDS = 5;
const PATIENCE_MS = 60_000;

type Size = keyof typeof SIZES;

/** In the page: resolves once the sentence, the graph and the list of events show that event, and have been painted. */
function shown(revision: number): string {
  return `new Promise((resolve, reject) => {
    setTimeout(reject, ${PATIENCE_MS}, new Error('Event ${revision} was not shown.'));
    const isShown = () => document.querySelector('[data-revision="${revision}"]') &&
      document.querySelector('.react-flow__node') &&
      document.querySelector('.event-list [aria-current=true] code')?.textContent === '${revision.toLocaleString('en')}';
    const look = () => (isShown() ? setTimeout(resolve) : requestAnimationFrame(look));
    requestAnimationFrame(look);
  })`;
}

export function timeOpening(page: Page, { id, revision }: RunView): Promise<number> {
  return timed(async () => {
    await page.goto(`/runs/${id}`, { waitUntil: 'commit' });
    await page.evaluate(shown(revision));
  });
}

/** Moves the slider as a click on it does, and is timed in the page. */
function timeSeek(page: Page, revision: number): Promise<number> {
  return page.evaluate<number>(`(async () => {
    const began = performance.now();
    const slider = document.querySelector('input[type=range]');
    Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, 'value').set.call(slider, ${revision});
    slider.dispatchEvent(new Event('input', { bubbles: true }));
    await ${shown(revision)};
    return performance.now() - began;
  })()`);
}

/** The events that carry all the items, the end of the loop, and places far from one another in between. */
function placesIn({ revision: last }: RunView): number[] {
  const goldenRatio = (Math.sqrt(5) - 1) / 2;
  return [1, last - 2, 3, ...range(PLACES - 3).map((n) => Math.ceil((((n + 1) * goldenRatio) % 1) * last))];
}

function* compared(what: string, { small, large }: Record<Size, number>): Generator<Row> {
  yield { measurement: `${what}, 1,000 iterations`, figure: figure(small, ' ms') };
  yield { measurement: `${what}, 100,000 iterations`, figure: figure(large, ' ms') };
  yield atMost('  against 1,000', large / small, 2);
}

export async function* consoleRuns(): AsyncGenerator<Row> {
  const stage = await Stage.start({ handlers: join(__dirname, 'handlers.js') });
  try {
    await stage.client.flows.commit('each', eachFlow(20));
    const prepare = async (count: number): Promise<{ run: RunView; page: Page }> => {
      const run = await stage.client.runs.start('each', { inputs: { items: range(count) } }, { wait: 120 });
      strictEqual(run.status, 'completed');
      return { run, page: await stage.open('/flows') };
    };
    const sides = { small: await prepare(SIZES.small), large: await prepare(SIZES.large) };

    const opening = (size: Size) => (): Promise<number> => timeOpening(sides[size].page, sides[size].run);
    yield* compared('opening a run', await medians({ small: opening('small'), large: opening('large') }, ROUNDS));

    const seeks = range(PLACES).flatMap((place) =>
      Object.entries(sides).map(([size, { page, run }]): [string, () => Promise<number>] => [
        `${size} ${place}`,
        () => timeSeek(page, placesIn(run)[place]!),
      ]),
    );
    const times = await medians(Object.fromEntries(seeks), ROUNDS);
    const ranked = (rank: number): Record<Size, number> => {
      const of = (size: Size): number =>
        range(PLACES)
          .map((place) => times[`${size} ${place}`]!)
          .sort((a, b) => a - b)[rank]!;
      return { small: of('small'), large: of('large') };
    };
    yield* compared('the median seek', ranked(PLACES / 2));
    yield* compared(`the slowest of ${PLACES} seeks`, ranked(PLACES - 1));
  } finally {
    await stage.stop();
  }
}
