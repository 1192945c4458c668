import { evaluateAt, hasIterationEnded, nodeOf, type EventOf, type Frame, type RunEvent } from '#libs/engine';
import { ExpressionError, isTruthy, Meter, type Expression } from '#libs/expression';
import { Refusal, SNAPSHOT_EVENTS, type RunReader } from '#libs/runtime';
import { play, playheadAt, playheadOn, type Playhead } from './playhead.js';
import { before } from './seek.js';

export type Target =
  | { failure: true }
  /** The start of one of its executions. */
  | { node: string }
  /** Where it turns from false, or from an error, to true. */
  | { expression: Expression }
  /** The end of that iteration, or its latest event while it is open. */
  | { within: string; index: number };

/** The events after `from` up to `to`, and whether the first match among them is wanted or the last. */
interface Stretch {
  from: number;
  to: number;
  first: boolean;
}

/** What a search's expression may take for each event, and how far it may run over that. */
const OPERATIONS_PER_EVENT = 10_000;
const OVERRUN_MAX = 30_000_000;

/** The revision of a run's first such event after `from`, or with `backwards` of the last before it. */
export async function search(
  reader: RunReader,
  runId: string,
  target: Target,
  from: number,
  backwards = false,
): Promise<number | undefined> {
  if ('within' in target) return findIteration(reader, runId, target.within, target.index);
  const scan = (stretch: Stretch): Promise<number | undefined> =>
    'expression' in target
      ? scanStates(reader, runId, stretch, target.expression)
      : scanEvents(reader, runId, stretch, 'node' in target ? (event) => startsNode(event, target.node) : isFailure);
  if (!backwards) return scan({ from, to: Infinity, first: true });
  // Stretches of doubling length, so that the cost follows the distance.
  for (let to = from - 1, length = SNAPSHOT_EVENTS; to > 0; to -= length, length *= 2) {
    const found = await scan({ from: Math.max(0, to - length), to, first: false });
    if (found !== undefined) return found;
  }
  return undefined;
}

async function scanEvents(
  reader: RunReader,
  runId: string,
  { from, to, first }: Stretch,
  matches: (event: RunEvent) => boolean,
): Promise<number | undefined> {
  let found: number | undefined;
  for await (const event of reader.events(runId, from)) {
    if (event.revision > to) break;
    if (!matches(event)) continue;
    found = event.revision;
    if (first) break;
  }
  return found;
}

async function scanStates(
  reader: RunReader,
  runId: string,
  { from, to, first }: Stretch,
  expression: Expression,
): Promise<number | undefined> {
  const head = await playheadAt(reader, runId, Math.max(from, 1));
  const meter = new Meter();
  let held = from > 0 && holds(head, expression);
  let overrun = 0;
  let found: number | undefined;
  const visit = (): boolean => {
    const was = held;
    held = meter.run(() => holds(head, expression));
    overrun = Math.max(0, overrun + meter.reset() - OPERATIONS_PER_EVENT);
    if (overrun > OVERRUN_MAX)
      throw Refusal.of('usage', 'The expression is too costly to try at every event. Simplify it.');
    if (held && !was) found = head.state.revision;
    return first && found !== undefined;
  };
  await play(reader, head, { to, visit });
  return found;
}

async function findIteration(
  reader: RunReader,
  runId: string,
  key: string,
  index: number,
): Promise<number | undefined> {
  const state = await before(reader, runId, (at) => hasIterationEnded(at, key, index));
  const head = playheadOn(state);
  const isWanted = (frame: Frame): boolean => frame.activation?.key === key && frame.index === index;
  let found: number | undefined;
  const visit = (): boolean => {
    if (isWanted(head.frame)) found = state.revision;
    return hasIterationEnded(state, key, index);
  };
  await play(reader, head, { visit });
  // With no event of its own, it has been open and still since before the snapshot.
  return found ?? [...state.lanes.values()].find(({ frame }) => isWanted(frame))?.current?.revision;
}

function holds({ state, frame }: Playhead, expression: Expression): boolean {
  try {
    return isTruthy(evaluateAt(state, frame, expression));
  } catch (error) {
    if (error instanceof ExpressionError) return false;
    throw error;
  }
}

function startsNode(event: RunEvent, node: string): boolean {
  return 'lane' in event && 'key' in event && !('index' in event) && nodeOf(event.key) === node;
}

function isFailure(event: RunEvent): boolean {
  if (event.type === 'run_draining' || event.type === 'run_unwinding') return failsTheRunItself(event);
  return (
    (event.type === 'node_ran' || event.type === 'node_ended' || event.type === 'lane_failed') &&
    event.error !== undefined
  );
}

/** Whether the run stops for a failure that no execution has had, as when it passes a limit or an output has no value. */
function failsTheRunItself({ type, stop }: EventOf<'run_draining' | 'run_unwinding'>): boolean {
  if (stop.status !== 'failed') return false;
  const { code, key } = stop.error;
  // A run that has spent its budget drains first, and then unwinds for the same error.
  if (code === 'budget_exceeded' && type === 'run_unwinding') return false;
  return key === null || code === 'run_too_large';
}
