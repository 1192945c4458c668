import { isJsonObject, type JsonObject } from '#libs/json';
import type { RunView, ShowOptions, StepView } from '#libs/sdk';
import { childrenOf, Outline, type Entry } from './outline.js';
import { brief, cut, figure, plural, styled, type Line, type Span } from './text.js';

export type ReadRun = (id: string, options: ShowOptions) => Promise<RunView>;

interface Drawing {
  /** A whole drawing folds nothing. */
  whole: boolean;
  /** Reads the runs of subflows. Without it they are only named. */
  readChild?: ReadRun;
}

const MARKS: Record<StepView['status'], Span> = {
  succeeded: styled('green', '✓'),
  failed: styled('red', '✗'),
  cancelled: styled('dim', '⊘'),
  waiting: styled('yellow', '?'),
  running: styled('cyan', '▸'),
};
const VALUE_MAX = 60;
const MESSAGE_MAX = 200;

export async function readOutline(read: ReadRun, id: string, whole: boolean): Promise<[RunView, Outline]> {
  const outline = new Outline(whole);
  const run = await read(id, { onStep: outline.add });
  outline.fold(true);
  return [run, outline];
}

export async function* treeLines(outline: Outline, drawing: Drawing, indent = ''): AsyncGenerator<Line> {
  yield* entryLines(outline.root, drawing, indent);
  if (outline.undone.count === 0) return;
  yield `${indent}compensation`;
  yield* entryLines(outline.undone, drawing, `${indent}  `);
}

async function* entryLines(parent: Entry, drawing: Drawing, indent: string): AsyncGenerator<Line> {
  let next = 0;
  for (const [index, child] of childrenOf(parent)) {
    const { step } = child;
    if (index > next) yield [indent, styled('dim', `… ${plural(index - next, step ? 'more step' : 'more iteration')}`)];
    next = index + 1;
    const only = step || child.count > 1 ? undefined : child.children?.get(0);
    if (only?.step && !only.children && only.step.child === undefined) {
      yield [indent, styled('dim', `[${index}] `), ...stepSpans(only.step)];
      continue;
    }
    yield step ? [indent, ...stepSpans(step)] : [indent, styled('dim', `[${index}]`)];
    if (child.children) yield* entryLines(child, drawing, `${indent}  `);
    if (step?.child !== undefined && drawing.readChild) {
      const [, outline] = await readOutline(drawing.readChild, step.child, drawing.whole).catch(notStarted);
      // Each level multiplies the lines, so a folded tree opens only one.
      if (outline) yield* treeLines(outline, drawing.whole ? drawing : { whole: false }, `${indent}  `);
    }
  }
  if (parent.failuresFolded > 0)
    yield [indent, styled('red', `… ${figure(parent.failuresFolded)} of those not shown failed`)];
}

/** A parent names its child before the child is stored. */
function notStarted(error: { code?: string }): [] {
  if (error.code === 'unknown_run') return [];
  throw error as Error;
}

function stepSpans(step: StepView): Span[] {
  const { key, status, outcome, error, attempts, reused, edge_taken } = step;
  const notes = [
    step.type !== 'branch' && outcome !== null && !/^(success|failure|done)$/.test(outcome) && `→ ${outcome}`,
    detailOf(step),
    typeof edge_taken === 'object' && edge_taken && `→ ${edge_taken.goto}`,
    typeof edge_taken === 'object' && edge_taken?.when && `as ${JSON.stringify(edge_taken.when)}`,
    attempts > 1 && `(${attempts} attempts)`,
    reused && '(reused)',
    status !== 'succeeded' && status !== 'failed' && `(${status})`,
  ].filter((note) => typeof note === 'string' && note !== '') as string[];
  const spans = [MARKS[status], ` ${key}`];
  if (notes.length > 0) spans.push(styled('dim', `  ${notes.join(' ')}`));
  if (error) spans.push(styled('red', `  ${error.code}: ${cut(error.message, MESSAGE_MAX)}`));
  return spans;
}

function detailOf(step: StepView): string {
  if (step.child !== undefined) return `run ${step.child}`;
  const { type, output } = step;
  if (output === null || type === 'start') return '';
  if (!isJsonObject(output)) return brief(output, VALUE_MAX);
  if (type === 'branch') return branchDetail(output);
  if (type === 'loop' || type === 'foreach') return loopDetail(output);
  return brief(type === 'set_vars' ? (output.after ?? null) : output, VALUE_MAX);
}

function branchDetail(output: JsonObject): string {
  const { chosen, evaluated, value } = output as { chosen: string; evaluated: JsonObject } & JsonObject;
  const reasons = Object.entries(evaluated).flatMap(([id, held]) => (held === null ? [] : `${id} is ${held === true}`));
  const why = value === undefined ? cut(reasons.join(', '), MESSAGE_MAX) : `the value is ${brief(value, VALUE_MAX)}`;
  return why ? `→ ${chosen} (${why})` : `→ ${chosen}`;
}

function loopDetail(output: JsonObject): string {
  const { iterations, exit_reason, errors } = output as { iterations: number; exit_reason: string | null; errors: [] };
  const parts = [plural(iterations, 'iteration')];
  if (errors.length > 0) parts.push(`${figure(errors.length)} failed`);
  if (exit_reason && exit_reason !== 'exhausted') parts.push(`ended by ${exit_reason}`);
  return parts.join(', ');
}
