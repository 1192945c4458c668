import type { Failure, Json, RunStatus, RunView } from '#libs/sdk';
import type { Client } from '../client.js';
import type { Hints } from './hints.js';
import { redoLines } from './redo.js';
import { cut, figure, plural, styled, type Line, type Style } from './text.js';
import { waitingLines } from './waiting.js';

export const STATUS_STYLES: Record<RunStatus, Style> = {
  completed: 'green',
  failed: 'red',
  cancelled: 'red',
  halted: 'yellow',
  waiting: 'yellow',
  queued: 'yellow',
  paused: 'yellow',
  running: 'cyan',
};

const LISTED_MAX = 10;
const MESSAGE_MAX = 2000;
const ONE_LINE_MAX = 100;
const OUTPUT_LINES_MAX = 200;

/** Says how a run stands and what to do about it, and lists its outputs. With `whole`, no list is cut short. */
export async function* runLines(run: RunView, client: Client, hints: Hints, whole: boolean): AsyncGenerator<Line> {
  const { id, status, error, uncompensated, outputs } = run;
  yield heading(run);
  const labels = Object.entries(run.labels).map(([name, value]) => `${name}=${value}`);
  if (labels.length > 0) yield [styled('dim', `Labels: ${labels.join(', ')}`)];
  if (error) yield* errorLines(error);
  if (uncompensated.length > 0)
    yield [styled('red', `Not undone, and may still be in effect: ${listOf(uncompensated)}`)];
  yield* redoLines(run, hints);
  if (status === 'running') yield `If no process is carrying it on: ${hints.resume(id)}`;
  if (status === 'paused') yield `Carry it on: ${hints.resume(id)}`;
  if (status === 'paused' && run.breakpoints.length > 0)
    yield `Or with no more pauses before ${listOf(run.breakpoints)}: ${hints.resume(id, '--clear-breakpoints')}`;
  yield* waitingAgainLines(run, hints);
  yield* waitingLines(run, client, hints, whole ? Infinity : LISTED_MAX);

  const named = Object.entries(outputs ?? {});
  if (named.length > 0) yield* ['', [styled('bold', 'Outputs')]];
  for (const [name, value] of named) {
    const lines = valueLines(value);
    if (lines.length === 1 && lines[0]!.length <= MESSAGE_MAX) {
      yield `  ${name}: ${lines[0]}`;
      continue;
    }
    yield `  ${name}:`;
    const shown = whole ? lines : lines.slice(0, OUTPUT_LINES_MAX).map((line) => cut(line, MESSAGE_MAX));
    for (const line of shown) yield line && `    ${line}`;
    if (lines.some((line, index) => line !== shown[index]))
      yield [styled('dim', `    … cut short. All of it: ${hints.command('show', id, '--json')}`)];
  }
}

function heading({ id, flow, status, outcome, halted_reason, halted_at, usage, retry_of, ...run }: RunView): Line {
  const how = [
    outcome !== null && outcome !== 'ok' && ` with the outcome ${outcome}`,
    halted_reason && ` by ${halted_reason}`,
    halted_at && ` at ${halted_at}`,
    run.paused_before && ` before ${run.paused_before}`,
  ];
  const facts = [
    plural(usage.node_executions, 'step'),
    run.ended_at && `${((Date.parse(run.ended_at) - Date.parse(run.started_at)) / 1000).toFixed(2)} s`,
    usage.credits > 0 && `${usage.credits} ${usage.credits === 1 ? 'credit' : 'credits'}`,
    retry_of && `a retry of ${retry_of}`,
  ];
  return [
    `Run ${id} of ${flow}: `,
    styled(STATUS_STYLES[status], status + how.filter(Boolean).join('')),
    styled('dim', ` (${facts.filter(Boolean).join(', ')})`),
  ];
}

function* errorLines({ code, key, message, failed_iterations }: Failure): Generator<Line> {
  const [first, ...rest] = cut(message, MESSAGE_MAX).split(/\r?\n/);
  yield [styled('red', `${code}${key === null ? '' : ` at ${key}`}: `), first!];
  for (const line of rest) yield `  ${line}`;
  if (failed_iterations) yield `Failed iterations: ${listOf(failed_iterations)}`;
}

function* waitingAgainLines({ id, waits_again, ended_at, waiting }: RunView, hints: Hints): Generator<Line> {
  if (waits_again.length === 0 || ended_at !== null) return;
  yield [styled('yellow', 'Waits again, because a later step was undone: '), listOf(waits_again)];
  const first = waiting.find(({ key }) => waits_again.includes(key));
  if (!first) return;
  yield 'To reuse the earlier answer instead:';
  yield `  ${hints.carry('cancel', id)}`;
  yield `  ${hints.carry('retry', id, '--keep', first.key)}`;
}

/** Text of several lines is shown as it is. Anything else is JSON, and a long list or mapping gets a line for each entry. */
function valueLines(value: Json): string[] {
  if (typeof value === 'string' && value.includes('\n')) return value.trimEnd().split(/\r?\n/);
  const text = JSON.stringify(value);
  if (text.length <= ONE_LINE_MAX || typeof value !== 'object' || value === null) return [text];
  const entries = Object.entries(value);
  if (entries.length === 1) return [text];
  return entries.map(([key, item]) => `${Array.isArray(value) ? '-' : `${key}:`} ${JSON.stringify(item)}`);
}

function listOf(items: (string | number)[]): string {
  const more = items.length > LISTED_MAX ? ` and ${figure(items.length - LISTED_MAX)} more` : '';
  return items.slice(0, LISTED_MAX).join(', ') + more;
}
