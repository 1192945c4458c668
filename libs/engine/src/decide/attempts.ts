import { YEAR_SECONDS, type PlanRetry, type StepNode } from '#libs/flow';
import type { AttemptResult, StepError } from '../attempt.js';
import { Call } from '../state/execution.js';
import { canPayFor } from './credits.js';
import type { Decider } from './decider.js';
import { giveUp, succeed } from './steps.js';

/** Unclean exits at which one attempt was in flight. */
const INTERRUPTIONS_TO_RUN_ALONE = 2;
const INTERRUPTIONS_TO_FAIL = 5;

/** Gives free slots to the calls that have waited longest. */
export function fillSlots(decider: Decider): void {
  const { state } = decider;
  for (let call; (call = nextToCall(decider));) {
    const again = call.line === state.suspects;
    if (call.cancelled) decider.emit({ type: 'node_ended', key: call.key, cancelled: true });
    else if (!again && call.role !== 'undo' && !canPayFor(decider, call)) return;
    else decider.emit({ type: 'attempt_started', key: call.key, attempt: again ? call.attempt : call.attempt + 1 });
  }
}

function nextToCall({ state }: Decider): Call | undefined {
  const { calling, suspects, queued, plan } = state;
  if (calling.size === 0) return suspects.first ?? queued.first;
  if (suspects.first || !queued.first || calling.size >= plan.max_parallelism) return undefined;
  if (calling.size === 1 && [...calling][0]!.interruptions >= INTERRUPTIONS_TO_RUN_ALONE) return undefined;
  return queued.first;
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
  const mayRetry = result.retryable !== false && (state.phase !== 'draining' || call.role === 'undo');
  if (mayRetry && call.attempt < call.spec.retry.attempts) {
    const seconds = result.retry_after_seconds ?? backoff(call.spec.retry, call.attempt, result.draw ?? 0);
    return decider.emit({
      type: 'retry_scheduled',
      key,
      delay_ms: Math.ceil(Math.min(seconds, YEAR_SECONDS) * 1000),
    });
  }
  decider.emit({
    type: 'node_ended',
    key,
    ...(call.role === 'step' ? giveUp(node, error) : { outcome: 'failure', error }),
  });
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

/** After a change of owner. An attempt that is left in flight is simply called again. */
export function judgeInterrupted(decider: Decider): void {
  for (const call of [...decider.state.calling]) {
    if (call.cancelled || !call.interrupted) continue;
    const error = interruptionError(call);
    if (error) judgeAttempt(decider, call.key, { error, retryable: false });
    else if (call.interruptions >= INTERRUPTIONS_TO_RUN_ALONE)
      decider.emit({ type: 'attempt_isolated', key: call.key });
  }
}

function interruptionError({ role, node, interruptions }: Call): StepError | undefined {
  const code = 'step_interrupted';
  if (role === 'step' && node.type === 'step' && node.on_interrupt === 'fail') {
    return { code, message: 'The process ended while this step was in flight, so whether it took effect is unknown.' };
  }
  if (interruptions < INTERRUPTIONS_TO_FAIL) return undefined;
  return { code, message: `The process died ${interruptions} times while this step was in flight.` };
}
