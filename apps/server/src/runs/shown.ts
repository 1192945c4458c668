import type { ListedEvent, ListedStep, Step } from '#libs/client';
import {
  viewOf,
  withoutMarks,
  type IterationView,
  type RunEvent,
  type RunState,
  type RunView,
  type StepView,
} from '#libs/engine';
import { beginningOf } from '#libs/expression';
import { mask, maskUnder } from '#libs/handlers';
import type { Json, JsonObject } from '#libs/json';
import type { Moment } from '#libs/history';
import { copyOf, rootOf, type NumberedEvent } from '#libs/runtime';

const LISTED_LENGTH_MAX = 100_000;

/** An ended run no longer changes, so it needs no copy. */
export function shownState(state: RunState, waitingMax?: number): RunView {
  return shownRun(state.ending && !state.holdsMasked ? viewOf(state) : copyOf(state, waitingMax));
}

/** A flow's author chose its `outputs`, so they are shown. A child's are masked, as the output of a step in its parent. */
export function masksOutputs(run: RunView): boolean {
  return run.parent !== null;
}

export function shownRun(run: RunView): RunView {
  return { ...run, vars: mask(run.vars), outputs: masksOutputs(run) ? mask(run.outputs) : run.outputs };
}

export function shownStep(step: Step): Step {
  const attempt_log = step.attempt_log.map(masked);
  const checkpoint = step.checkpoint === undefined ? undefined : mask(step.checkpoint);
  return withoutMarks({ ...step, output: mask(step.output), params: mask(step.params), attempt_log, checkpoint });
}

export function listedStep(step: StepView): ListedStep {
  // A step's `output` is a getter that copies, so it is read only once.
  const listed = { ...step };
  return cut({ ...listed, output: mask(listed.output) }, ['output']);
}

export function listedIteration(iteration: IterationView): IterationView {
  return cut(masked(withoutMarks(iteration)), ['item', 'value']);
}

export function listedEvent(event: NumberedEvent, runId: string): ListedEvent {
  const shown = shownEvent(withoutMarks(event), runId);
  // An ending keeps its shape, since a reader needs its status.
  if (!('ending' in shown)) return cut(shown, Object.keys(shown));
  const { truncated, ...ending } = cut(shown.ending, ['outputs']);
  return { ...shown, ending, truncated };
}

/** `nodes` is not masked, because its keys are node ids and not keys of the user's data. */
export function shownMoment(stored: Moment): Moment {
  const moment = withoutMarks(stored);
  const { run, event, focus, vars } = moment;
  const changes = moment.changes.map(({ name, before }) => ({
    name,
    before: before === undefined ? undefined : maskUnder(name, before),
  }));
  return {
    ...moment,
    run: shownRun(run),
    event: shownEvent(event, run.id),
    focus: masked(focus),
    vars: mask(vars),
    changes,
  };
}

function shownEvent<Event extends RunEvent>(event: Event, runId: string): Event {
  if ((event.type === 'run_ended' || event.type === 'run_settling') && rootOf(runId) === runId) return event;
  // An event's `secrets` holds the names of secrets and nothing more.
  if ('secrets' in event && event.secrets) return { ...masked(event), secrets: event.secrets };
  if (event.type !== 'node_ran' || !event.writes) return masked(event);
  return { ...masked(event), writes: event.writes.map(([name, value]) => [name, maskUnder(name, value)]) };
}

/** Masks the user's data within one of Eddy's records, none of whose own keys looks sensitive. */
function masked<Record extends object>(record: Record): Record {
  return mask(record as JsonObject) as Record;
}

/** Turns each of these values that is too long into the beginning of its text. */
function cut<Record extends object>(record: Record, keys: string[]): Record & { truncated?: true } {
  for (const key of keys) {
    const value = (record as { [key: string]: Json | undefined })[key];
    const text = typeof value === 'object' ? JSON.stringify(value) : value;
    if (typeof text !== 'string' || text.length <= LISTED_LENGTH_MAX) continue;
    // The text is copied through bytes, since a slice would keep the whole text alive.
    const start = Buffer.from(beginningOf(text, LISTED_LENGTH_MAX)).toString();
    record = { ...record, [key]: start, truncated: true };
  }
  return record;
}
