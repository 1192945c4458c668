import { frameOf, type Frame, type RunEvent, type RunState } from '#libs/engine';
import type { RunReader } from '#libs/runtime';

/** A fold, with its last event and the frame that this was about. */
export interface Playhead {
  state: RunState;
  frame: Frame;
  event: RunEvent;
}

interface PlayOptions {
  to?: number;
  /** This is called after each event. It gives true to stop there. */
  visit?: () => boolean;
  /** Given the frame just before the event at `to`, if that is one that can write variables. */
  beforeWrite?: (frame: Frame) => void;
}

/** Its frame and event are the run's first until it has been played on. */
export function playheadOn(state: RunState): Playhead {
  return { state, frame: state.root, event: state.start };
}

/** The playhead at a revision, or at the stream's end if that comes first. */
export async function playheadAt(
  reader: RunReader,
  runId: string,
  revision: number,
  beforeWrite?: PlayOptions['beforeWrite'],
): Promise<Playhead> {
  const snapshots = await reader.snapshots(runId);
  // At least one event is folded, since a snapshot does not say what its last was.
  const state = await reader.load(runId, snapshots.revisions.findLast((taken) => taken < revision) ?? 1);
  const head = playheadOn(state);
  await play(reader, head, { to: revision, beforeWrite });
  const endsAtSnapshot = head.event === state.start && state.revision > 1;
  return endsAtSnapshot ? playheadAt(reader, runId, state.revision, beforeWrite) : head;
}

/** Moves a playhead on. An event that is about no frame leaves the frame as it was. */
export async function play(
  reader: RunReader,
  head: Playhead,
  { to = Infinity, visit, beforeWrite }: PlayOptions,
): Promise<void> {
  const { state } = head;
  await reader.fold(state, {
    to,
    before: (event) => {
      head.frame = frameOf(state, event) ?? head.frame;
      if (state.revision === to - 1 && ('writes' in event || event.type === 'loop_closed')) beforeWrite?.(head.frame);
    },
    after: (event) => {
      head.event = event;
      if (event.type === 'iteration_started') head.frame = frameOf(state, event)!;
      else if (!('key' in event || 'lane' in event)) head.frame = heldFrame(state) ?? head.frame;
      return visit?.();
    },
  });
}

/**
 * Where a run stands still, which says more than its root: at a breakpoint, at the node that its budget did not let start,
 * or at the oldest thing that it waits for.
 */
function heldFrame({ pause, lanes, isWaiting, asking, phase, stop, agenda }: RunState): Frame | undefined {
  if (phase === 'draining' && stop?.status === 'failed') return agenda.first?.frame;
  if (pause?.before === undefined) return isWaiting ? [...asking][0]?.lane.frame : undefined;
  return [...lanes.values()].find(({ current, target }) => !current && target === pause.before)?.frame;
}
