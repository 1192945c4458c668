import type { LoopProgress } from '#libs/sdk';
import type { Output } from './output.js';
import { figure } from './text.js';

const REDRAW_MS = 200;
const LINE_EVERY_MS = 5000;
const LOOPS_SHOWN = 3;

type Sighting = { at: number; done: number };

/** Shows how far the open loops have got, until the function returned is called. */
export function showProgress(output: Output, read: () => LoopProgress[]): () => void {
  // Rates count from a loop's first sighting, since a resumed loop did not start from nothing.
  let firstSeen = new Map<string, Sighting>();
  let lastLine = Date.now();
  const timer = setInterval(() => {
    const at = Date.now();
    const loops = read().slice(0, LOOPS_SHOWN);
    firstSeen = new Map(loops.map(({ key, done }) => [key, firstSeen.get(key) ?? { at, done }]));
    const text = loops.map((loop) => describe(loop, firstSeen.get(loop.key)!, at)).join(' | ');
    if (output.redraws) output.status(text);
    else if (text && at - lastLine >= LINE_EVERY_MS) {
      lastLine = at;
      output.note(text);
    }
  }, REDRAW_MS).unref();
  return () => {
    clearInterval(timer);
    output.status('');
  };
}

function describe({ key, done, failed, total }: LoopProgress, first: Sighting, now: number): string {
  const parts = [total === null ? `${figure(done)} done` : `${figure(done)} of ${figure(total)}`];
  if (done > first.done) {
    const rate = ((done - first.done) * 1000) / (now - first.at);
    parts.push(`${rate < 10 ? rate.toPrecision(2) : figure(Math.round(rate))}/s`);
  }
  if (failed > 0) parts.push(`${figure(failed)} failed`);
  return `${key}: ${parts.join(', ')}`;
}
