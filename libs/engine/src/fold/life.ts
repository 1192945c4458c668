import type { RunEvent } from '../events.js';
import type { RunPhase, RunState } from '../state/run-state.js';
import { sizeOf, sizeOfReadings } from '../state/sizes.js';
import { leaveStanding } from './compensations.js';
import { cancelLanes, touch } from './executions.js';

const REFUSALS_KEPT = 100;

/** Applies an event that is about the run as a whole. */
export function evolveLife(state: RunState, event: RunEvent): void {
  switch (event.type) {
    case 'run_queued':
      state.accepted = true;
      return;
    case 'run_admitted':
      state.accepted = true;
      state.begun = event;
      state.countedBytes += sizeOfReadings(event);
      state.allowance = event.allowance ?? 0;
      return enter(state, 'running');
    case 'run_waiting':
    case 'run_woken':
      state.saidWaiting = event.type === 'run_waiting';
      return;
    case 'run_paused':
      enter(state, 'paused');
      state.pause = event;
      return;
    case 'run_resumed':
      state.passAt = event.step || state.pause?.before ? state.executions : undefined;
      state.pauseAt = event.step && state.executions + 1;
      return enter(state, 'running');
    case 'breakpoints_set':
      state.breakpoints = event.breakpoints;
      return;
    case 'credits_requested':
      state.requested = event.allowance;
      return;
    case 'credits_granted':
      state.wasGrantedLess = event.allowance < state.requested!;
      state.allowance = event.allowance;
      state.requested = undefined;
      return;
    case 'run_draining':
      state.stop = event.stop;
      return enter(state, 'draining');
    case 'run_unwinding':
      if (state.now >= state.deadline) abort(state);
      state.stop = event.stop;
      enter(state, 'unwinding');
      return cancelLanes(state, [state.root.lane]);
    case 'cancel_requested':
      return event.gently ? undefined : abort(state);
    case 'run_lingering':
      return state.agenda.remove(state.root.lane);
    case 'run_settling':
    case 'run_ended':
      if (event.ending.status !== 'completed') leaveStanding(state, state.root);
      // A pipeline's outputs are its results, which are counted already.
      else if (!state.over && !state.pipeline) state.countedBytes += sizeOf(event.ending.outputs);
      state.over ??= { ending: event.ending, at: state.now };
      if (event.type === 'run_ended') state.ending = event.ending;
      return enter(state, state.ending ? 'ended' : 'settling');
    case 'command_refused':
      state.refusals.set(event.inbox, { code: event.code, message: event.message });
      if (state.refusals.size > REFUSALS_KEPT) state.refusals.delete(state.refusals.keys().next().value!);
      return;
    case 'run_continued':
    case 'timer_fired':
    case 'clock_went_back':
    case 'run_refused':
    case 'run_settled':
    case 'run_poked':
    case 'pause_requested':
    case 'resume_requested':
      return;
    default:
      throw new Error(`Run ${state.start.id} holds an unexpected ${event.type} at event ${state.revision}.`);
  }
}

function abort(state: RunState): void {
  if (state.aborted) return;
  state.aborted = true;
  for (const execution of [...state.calling, ...state.asking]) state.observer.changed?.(execution);
}

function enter(state: RunState, phase: RunPhase): void {
  // Children pause and go on with their parent.
  if (phase === 'paused' || state.phase === 'paused') for (const execution of state.asking) touch(state, execution);
  state.phase = phase;
  state.pause = undefined;
  state.saidWaiting = false;
}
