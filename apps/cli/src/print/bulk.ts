import type { PassedOver } from '#libs/client';
import type { BulkAction } from '#libs/history';
import { EXIT_FAILED } from '../exit-codes.js';
import type { Output } from './output.js';
import { figure, plural, styled, type Line } from './text.js';

const LINE_EVERY_MS = 5000;
const DONE_WORDS = { retry: 'Retried', cancel: 'Cancelled', delete: 'Deleted' };
/** A run that is passed over for one of these reasons needs nothing more. */
const HARMLESS = new Set(['retried', 'ended']);

export interface Outcome {
  /** On a data folder there is no job. */
  job: string | null;
  action: BulkAction;
  total: number;
  done: number;
  passed_over: PassedOver[];
}

/** Prints what a bulk action came to, and gives the exit code. */
export async function printOutcome(output: Output, outcome: Outcome): Promise<number> {
  const { action, total, done, passed_over } = outcome;
  const left = total - done - passed_over.length;
  const ok = left === 0 && passed_over.every(({ code }) => HARMLESS.has(code));
  await output.result({ ok, ...outcome }, function* (): Generator<Line> {
    for (const { id, code, message } of passed_over) yield [`${id}  `, styled('dim', `${code}: ${message}`)];
    const passed = passed_over.length > 0 ? `, and passed over ${figure(passed_over.length)}` : '';
    yield `${DONE_WORDS[action]} ${figure(done)} of ${plural(total, 'run')}${passed}.`;
    if (left > 0) yield `The job was stopped with ${plural(left, 'run')} left.`;
  });
  return ok ? 0 : EXIT_FAILED;
}

/** Gives a function that shows how many runs have been dealt with. */
export function progressMeter(output: Output, total: number): (count: number) => void {
  let lastLine = performance.now();
  return (count) => {
    if (output.json) return;
    const text = `${figure(count)} of ${figure(total)}`;
    if (output.redraws) output.status(text);
    else if (performance.now() - lastLine >= LINE_EVERY_MS) {
      lastLine = performance.now();
      output.note(text);
    }
  };
}
