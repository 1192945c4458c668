import type { Failure, RunView } from '#libs/sdk';
import type { Hints } from './hints.js';
import type { Line } from './text.js';

/** A retry keeps its flow unless it is given one, so it would meet these errors again. */
const FAULTS_OF_THE_FLOW = ['budget_exceeded', 'run_too_large', 'vars_too_large', 'write_conflict', 'region_conflict'];
/** The cause of these errors may lie in the flow or in its data. */
const FAULTS_OF_EITHER = ['expression_error', 'max_iterations', 'no_return'];

/** Suggests the commands that redo a failed run, or the command that shows its retry if it has one. */
export function* redoLines({ id, error, retried_by }: RunView, hints: Hints): Generator<Line> {
  if (retried_by) yield `Retried as ${retried_by}: ${hints.command('show', retried_by)}`;
  const cause = error && causeOf(error);
  // A retry whose work another run has done would be refused for the same reason.
  if (retried_by || !cause || error.code === 'conflict') return;
  const withFlow = hints.carry('retry', id, '--flow', hints.flow);
  if (FAULTS_OF_THE_FLOW.includes(cause)) yield `Fix the flow, then redo what failed: ${withFlow}`;
  else yield `Redo what failed: ${hints.carry('retry', id)}`;
  if (FAULTS_OF_EITHER.includes(cause)) yield `Or, after a fix to the flow: ${withFlow}`;
}

/** A parent has its child's code only in the message. */
function causeOf({ code, message }: Failure): string {
  return (code === 'subflow_failed' && /^The child run \S+ failed(?: at \S+)? \((\w+)\)/.exec(message)?.[1]) || code;
}
