import {
  nodeOf,
  type Conclusion,
  type Ending,
  type EventOf,
  type RunEvent,
  type StepError,
  type Stop,
} from '#libs/engine';
import type { AddedNodes } from '#libs/flow';
import { brief, counted, duration, iterationName } from './words.js';

type Sentences = { [Type in RunEvent['type']]: (event: EventOf<Type>) => string };

const TOKEN_ENDS = {
  ended: () => 'A path reached its end.',
  returned: (target: string) => `The path returned to ${target}.`,
  arrived: (target: string) => `A branch arrived at ${target}.`,
  dropped: (target: string) => `An arrival at ${target} was dropped, since it has reached its trigger_limit.`,
};

const EXITS = {
  condition: 'its condition ended the loop',
  exhausted: 'none are left',
  break: 'an iteration broke out',
  max_iterations: 'it has reached max_iterations',
};

const SENTENCES: Sentences = {
  run_started: ({ flow, retry_of, waits_again }) => {
    const started = `A run of ${flow} started${retry_of ? `, as a retry of ${retry_of}` : ''}.`;
    return Array.isArray(waits_again) ? `${started} It waits again for ${waits_again.join(', ')}.` : started;
  },
  run_claimed: () => 'A process took up the run.',
  run_released: () => 'The run was put aside, until a process takes it up again.',
  run_queued: () => 'The run was queued.',
  run_admitted: () => 'The run was admitted.',
  run_refused: (error) => `The run was refused${why(error)}`,
  run_continued: () => 'The run continued after letting other runs work.',
  run_poked: () => 'The run was notified of a change in something that it waits for.',
  run_waiting: () => 'The run is waiting for an answer from outside.',
  run_woken: () => 'The run woke up.',
  run_paused: ({ before }) => `The run paused${before ? ` before ${before}` : ''}.`,
  run_resumed: ({ step }) => `The run resumed${step ? ' for one step' : ''}.`,
  run_draining: ({ stop }) => `No more nodes start, and ${fateOf(stop)}`,
  run_unwinding: ({ stop }) => `Open work is being stopped, and ${fateOf(stop)}`,
  run_settling: () => 'The run is giving back its credits and slots, and starting any flow for its failure.',
  run_settled: () => 'The run released its reserved credits and concurrency slots.',
  run_ended: ({ ending }) => endingOf(ending),
  cancel_requested: () => 'A cancellation was requested.',
  pause_requested: ({ by_parent }) => (by_parent ? 'The parent run asked for a pause.' : 'A pause was requested.'),
  resume_requested: ({ step }) => (step ? 'A single step was requested.' : 'A resume was requested.'),
  breakpoints_set: ({ breakpoints }) =>
    breakpoints.length === 0 ? 'The breakpoints were cleared.' : `The run now pauses before ${breakpoints.join(', ')}.`,
  command_refused: (error) => `A command was refused${why(error)}`,
  credits_requested: ({ allowance }) => `The run asked to spend up to ${counted(allowance, 'credit')}.`,
  credits_granted: ({ allowance }) => `The run may spend up to ${counted(allowance, 'credit')}.`,
  attempt_queued: ({ key, reason }) =>
    `${key} began to wait for ${reason === 'limit' ? 'its limit' : reason === 'worker' ? 'a worker' : 'room in the process'}.`,
  turn_granted: ({ key }) => `The turn of ${key} came.`,
  checkpoint_saved: ({ key, value }) => `${key} saved the checkpoint ${brief(value)}.`,
  credits_charged: ({ key, credits }) => `${key} charged ${counted(credits, 'credit')}.`,
  timer_fired: () => 'A timer came due.',
  clock_went_back: () => 'The clock had gone back, so the timers went on from the new time.',
  node_ran: (event) => {
    const { key, writes, reused } = event;
    if (reused) return `${key} reused its result from the earlier run.`;
    if (!Array.isArray(writes)) return conclusionOf(key, event, 'ran');
    return `${key} wrote ${writes.map(([name, value]) => `${brief(value, 40)} to ${name}`).join(', ')}.`;
  },
  node_ended: (event) => (event.cancelled ? `${event.key} was cancelled.` : conclusionOf(event.key, event, 'finished')),
  step_started: ({ key }) => `${key} started.`,
  attempt_started: ({ key, attempt }) => `${key} began attempt ${attempt}.`,
  attempt_isolated: ({ key }) => `${key} is to run alone, since it was in flight at two crashes.`,
  isolation_granted: ({ key, alone }) =>
    alone ? `It is the turn of ${key} to run alone.` : `${key} may run again, since another step caused the crashes.`,
  worker_lost: ({ key }) => `The worker that was running ${key} was lost.`,
  attempt_dropped: ({ key }) => `${key} is not called, since its path was cancelled.`,
  attempt_ended: ({ key, attempt, error, output }) =>
    error ? `Attempt ${attempt} of ${key} failed${why(error)}` : `${key} returned ${brief(output)}.`,
  retry_scheduled: ({ key, delay_ms }) => `${key} will try again in ${duration(delay_ms)}.`,
  sample_scheduled: ({ key, delay_ms }) => `${key} takes its next sample in ${duration(delay_ms)}.`,
  undo_started: ({ key }) => `The compensation ${key} started.`,
  undos_requested: ({ key }) => `The compensations for ${key} are being read from its child run.`,
  undos_read: ({ key, undos }) => `The child run gave ${counted(undos.length, 'compensation')} for ${key}.`,
  lane_detached: ({ key }) => `${key} lost the race, and is to be undone without holding up the join.`,
  losers_detached: ({ key }) => `The earlier steps of the branches that lost ${key} are to be undone.`,
  lane_closed: () => 'The cleanup of a branch that lost a race has finished.',
  run_lingering: () => 'The run is waiting until the branches that lost a race have been undone.',
  wait_started: ({ key, wait_ms }) => `${key} began to wait for ${duration(wait_ms)}.`,
  approval_requested: ({ key, prompt }) => `${key} asked: ${prompt}`,
  approval_answered: ({ key, decision, by, on_behalf_of: person }) =>
    `${key} was ${decision} by ${by}${person === undefined ? '' : ` for ${person}`}.`,
  notice_started: ({ approval }) => `A notice of ${approval} is being sent.`,
  notice_failed: ({ approval, error }) => `The notice of ${approval} failed${why(error)}`,
  event_wait_started: ({ key, correlation }) => `${key} began to wait for an event about ${correlation}.`,
  event_awaited: ({ key }) => `${key} is listening for its event.`,
  event_received: ({ key, data }) => `${key} received ${brief(data)}.`,
  event_withdrawn: ({ key }) => `${key} stopped listening for its event.`,
  subflow_started: ({ key, child }) => `${key} started the child run ${child}.`,
  child_reported: ({ key, idle }) => `The child run of ${key} is ${idle ? 'waiting' : 'at work'}.`,
  child_ended: ({ key, ending }) => `The child run of ${key} ended as ${ending.status}.`,
  token_ended: ({ how, target }) => TOKEN_ENDS[how](target),
  lane_failed: ({ error }) => `A path failed${why(error)}`,
  fork_opened: ({ key }) => `${key} started its branches.`,
  branch_settled: () => 'A branch has nothing left to do.',
  fork_cancelling: ({ key }) => `${key} is cancelling its other branches.`,
  fork_closed: ({ key }) => `Every branch of ${key} has settled.`,
  loop_opened: ({ key, items, count }) => {
    const total = Array.isArray(items) ? items.length : count;
    return `${key} opened${total === undefined ? '' : ` for ${counted(total, 'iteration')}`}.`;
  },
  iteration_started: ({ key, index }) => `${key} began ${iterationName(index)}.`,
  iteration_ended: (event) => {
    const which = `${iterationName(event.index)} of ${event.key}`.replace('i', 'I');
    if (event.status === 'failed') return `${which} failed${why(event.error)}`;
    if (event.status !== 'returned') return `${which} ${event.status === 'broke' ? 'broke out' : 'was cancelled'}.`;
    return `${which} finished${event.value === undefined ? '' : ` with ${brief(event.value)}`}.`;
  },
  loop_delayed: ({ key }) => `${key} is waiting before its next iteration.`,
  loop_cancelling: ({ key }) => `${key} is cancelling its open iterations.`,
  loop_draining: ({ key, reason, error }) =>
    `${key} starts no more iterations${error ? why(error) : reason ? `: ${EXITS[reason]}.` : '.'}`,
  loop_closed: ({ key }) => `${key} closed.`,
};

/** `added` holds the nodes that the compiler added to a nested flow. A sentence names their entries instead. */
export function sentenceOf(event: RunEvent, added: AddedNodes = new Map()): string {
  const node = 'key' in event ? added.get(nodeOf(event.key)) : undefined;
  if (node && event.type === 'node_ran') return sentenceOfAdded(node.type, node.entry, event);
  return (SENTENCES[event.type] as (event: object) => string)(node ? { ...event, key: node.entry } : event);
}

function sentenceOfAdded(type: string | undefined, entry: string, { outcome, error }: Conclusion): string {
  if (type === 'start') return 'The flow began.';
  if (type === 'loop_end') return `The body of ${entry} reached its end.`;
  if (error) return `The "if" of ${entry} failed${why(error)}`;
  return outcome === 'else' ? `${entry} is skipped, since its "if" is false.` : `The "if" of ${entry} is true.`;
}

export function tellsOfFailure(event: RunEvent): boolean {
  if ('stop' in event) return event.stop.status === 'failed';
  return 'error' in event || (event.type === 'run_ended' && event.ending.status === 'failed');
}

function conclusionOf(key: string, { outcome, error }: Conclusion, verb: string): string {
  if (error) return `${key} failed${why(error)}`;
  return `${key} ${verb}${outcome && outcome !== 'success' ? ` and took ${outcome.replace(/^case:/, 'the case ')}` : ''}.`;
}

function fateOf(stop: Stop): string {
  return `the run will end as ${stop.status}${stop.status === 'failed' ? why(stop.error) : '.'}`;
}

function endingOf(ending: Ending): string {
  if (ending.status === 'completed')
    return `The run completed${ending.outcome === 'ok' ? '' : ` with the outcome ${ending.outcome}`}.`;
  if (ending.status === 'halted') return `The run halted: ${ending.reason}.`;
  return ending.status === 'cancelled' ? 'The run was cancelled.' : `The run failed${why(ending.error)}`;
}

/** A list of events gives a very long error as shortened text, not as an object. */
function why(error: StepError | string): string {
  return `: ${typeof error === 'string' ? error : error.message}`;
}
