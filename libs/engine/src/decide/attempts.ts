import { isTruthy, type Reference } from '#libs/expression';
import type { Json } from '#libs/json';
import { YEAR_SECONDS, type PlanRetry, type StepNode } from '#libs/flow';
import type { AttemptResult, StepError } from '../attempt.js';
import { pin } from '../scope.js';
import { Call } from '../state/execution-kinds.js';
import type { RunState } from '../state/run-state.js';
import { StepResult } from '../state/step-result.js';
import type { Viewpoint } from '../state/tree.js';
import { canPayFor } from './credits.js';
import type { Decider } from './decider.js';
import { giveUp, succeed, undoIfUnsure } from './steps.js';
import { expressionError } from './value-error.js';

/** Gives free slots to the calls that have waited longest. */
export function fillSlots(decider: Decider): void {
  for (let call; (call = nextToCall(decider));) {
    if (call.cancelled) cancelCall(decider, call);
    else if (call.role !== 'undo' && !call.repeats && !canPayFor(decider, call)) return;
    else decider.emit({ type: 'attempt_started', key: call.key, attempt: call.attempt + (call.repeats ? 0 : 1) });
  }
}

/** While a run has a suspect it starts nothing else, which might be what kills the process. */
function nextToCall({ state }: Decider): Call | undefined {
  const { calling, awaitingTurn, suspects, queued, plan } = state;
  const { first } = queued;
  const taken = calling.size + awaitingTurn.size;
  if (!first || taken >= plan.max_parallelism) return undefined;
  // A suspect that may run alone is back in the queue only because it has waited for a turn.
  if (first.alone) return first;
  return suspects.first || (taken === 1 && [...calling, ...awaitingTurn][0]!.alone) ? undefined : first;
}

export function cancelCall(decider: Decider, call: Call): void {
  decider.emit({ type: 'node_ended', key: call.key, cancelled: true, ...undoIfUnsure(decider, call) });
}

export function judgeAttempt(decider: Decider, key: string, result: AttemptResult & { draw?: number }): void {
  const { state } = decider;
  const call = state.execution(key, Call);
  const node = call.node as StepNode;
  const { error, outcome = 'success', output = null } = result;

  if (call.role === 'monitor') {
    return decider.emit({ type: 'sample_scheduled', key, delay_ms: Math.ceil(node.until_join!.every_seconds * 1000) });
  }
  if (!error) {
    const conclusion =
      call.role === 'step' ? succeed(decider, node, call.saw ?? call.lane.frame, outcome, output) : { outcome };
    return decider.emit({ type: 'node_ended', key, ...conclusion });
  }
  if (call.cancelled && state.aborted) return cancelCall(decider, call);
  const isStopping = call.cancelled || (state.phase === 'draining' && call.role !== 'undo');
  const { attempts, when } = call.spec.retry;
  // `http` can only guess from a status whether another attempt will help, so the flow's own condition replaces its guess.
  const isFinal = result.retryable === false && !(when && call.spec.handler === 'http' && output !== null);
  if (isStopping || isFinal || call.attempt >= attempts) return failCall(decider, call, error);
  const lastError = when === undefined ? undefined : judgeRetry(decider, call, when, output, error);
  if (lastError) return failCall(decider, call, lastError);
  const seconds = result.retry_after_seconds ?? backoff(call.spec.retry, call.attempt, result.draw ?? 0);
  decider.emit({ type: 'retry_scheduled', key, delay_ms: Math.ceil(Math.min(seconds, YEAR_SECONDS) * 1000) });
}

/** Gives what `retry.when` sees, in which the failed attempt stands as the step's result. */
export function retryView(
  state: RunState,
  call: Call,
  references: readonly Reference[],
  output: Json,
  error: StepError,
): Viewpoint {
  const view = pin(state, call.lane.frame, references);
  view.steps.set(call.node.id, new StepResult(call.key, output, 'failure', error, 0));
  return view;
}

/** Evaluates `retry.when`. Gives the error that the step ends with, or nothing if the step is to be tried again. */
function judgeRetry(decider: Decider, call: Call, when: string, output: Json, error: StepError): StepError | undefined {
  const { state } = decider;
  const view = retryView(state, call, state.program.expression(when).references, output, error);
  try {
    return isTruthy(decider.peek(when, view)) ? undefined : error;
  } catch (thrown) {
    const { code, message } = expressionError(thrown, 'retry.when');
    return { code, message: `${message} The attempt had failed with: ${error.message}` };
  }
}

export function failCall(decider: Decider, call: Call, error: StepError): void {
  const conclusion = call.role === 'step' ? giveUp(call.node as StepNode, error) : { outcome: 'failure', error };
  decider.emit({ type: 'node_ended', key: call.key, ...conclusion, ...undoIfUnsure(decider, call, error) });
  if (!call.precedes) return;
  const message = `An earlier run's compensation of ${call.precedes.key} may or may not have taken effect, and it has failed again, so the step was not called: ${error.message}`;
  // No edge takes this, since the step's old effect may stand.
  decider.emit({ type: 'node_ended', key: call.precedes.key, error: { code: error.code, message } });
}

/** Jitter only lengthens the pause, so that `delay_seconds` stays a floor. */
function backoff(
  { delay_seconds, backoff, max_delay_seconds, jitter }: PlanRetry,
  attempt: number,
  draw: number,
): number {
  if (delay_seconds === 0) return 0;
  return Math.min(delay_seconds * backoff ** (attempt - 1) * (1 + jitter * draw), max_delay_seconds);
}
