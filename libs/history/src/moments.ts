import {
  evaluateAt,
  focusOf,
  frameOf,
  hasIterationEnded,
  nodeOf,
  nodesAt,
  progressOf,
  sameJson,
  type Frame,
  type LoopProgress,
  type NodeMoment,
  type RunEvent,
  type RunState,
  type RunView,
} from '#libs/engine';
import {
  cloneJson,
  ExpressionError,
  getKey,
  isTruthy,
  Meter,
  type Expression,
  type Json,
  type JsonObject,
} from '#libs/expression';
import { copyOf, Refusal, SNAPSHOT_EVENTS, type RunReader } from '#libs/runtime';
import { before } from './seek.js';

/** A run just after one of its events, seen from the frame that the event was about. */
export interface Moment {
  run: RunView;
  event: RunEvent;
  /** The iterations round that frame, outermost first. */
  focus: ReturnType<typeof focusOf>;
  nodes: Record<string, NodeMoment>;
  loops: LoopProgress[];
  /** `run.vars` in that frame, which in a parallel iteration is not yet the run's. */
  vars: JsonObject;
  /** The variables that the event changed. `before` is absent for one that was unset. */
  changes: { name: string; before?: Json }[];
}

export type Target =
  | { failure: true }
  /** The start of one of its executions. */
  | { node: string }
  /** Where it turns from false, or from an error, to true. */
  | { expression: Expression }
  /** The end of that iteration, or its latest event while it is open. */
  | { within: string; index: number };

const LOOPS_SHOWN = 200;
/** What a search's expression may take for each event, and how far it may run over that. */
const OPERATIONS_PER_EVENT = 10_000;
const OVERRUN_MAX = 30_000_000;

/** Time travel through one run. Any moment is at most a snapshot and a short fold away. */
export class Moments {
  constructor(
    private readonly reader: RunReader,
    private readonly runId: string,
  ) {}

  /** Without a revision, or past the end, the latest. */
  async at(revision = Infinity): Promise<Moment> {
    let earlier: JsonObject | undefined;
    const { state, frame, event } = await this.#seek(revision, (at) => (earlier = cloneJson(at.vars.toJson())));
    const vars = cloneJson(frame.vars.toJson());
    const changes = Object.entries(earlier ? vars : {}).flatMap(([name, value]) => {
      const before = getKey(earlier!, name);
      return before !== undefined && sameJson(before, value) ? [] : { name, before };
    });
    return {
      run: copyOf(state),
      event,
      focus: focusOf(frame),
      nodes: nodesAt(state, frame),
      loops: progressOf(state, LOOPS_SHOWN),
      vars,
      changes,
    };
  }

  /** @throws ExpressionError */
  async evaluate(expression: Expression, revision = Infinity): Promise<Json> {
    const { state, frame } = await this.#seek(revision);
    return evaluateAt(state, frame, expression);
  }

  /** The revision of the first such event after `from`, or with `backwards` of the last before it. */
  async find(target: Target, from: number, backwards = false): Promise<number | undefined> {
    if ('within' in target) return this.#findIteration(target.within, target.index);
    if (!backwards) return this.#scan(target, from, Infinity, true);
    // Stretches of doubling length, so that the cost follows the distance.
    for (let to = from - 1, length = SNAPSHOT_EVENTS; to > 0; to -= length, length *= 2) {
      const found = await this.#scan(target, Math.max(0, to - length), to, false);
      if (found !== undefined) return found;
    }
    return undefined;
  }

  /** The first or last match among the events after `from` up to `to`. */
  async #scan(target: Target, from: number, to: number, first: boolean): Promise<number | undefined> {
    let found: number | undefined;
    if ('expression' in target) {
      const { state, frame: start } = await this.#seek(Math.max(from, 1));
      let held = from > 0 && holds(state, start, target.expression);
      const meter = new Meter();
      let overrun = 0;
      await this.#follow(state, start, to, (frame) => {
        const was = held;
        held = meter.run(() => holds(state, frame, target.expression));
        overrun = Math.max(0, overrun + meter.reset() - OPERATIONS_PER_EVENT);
        if (overrun > OVERRUN_MAX)
          throw Refusal.of('usage', 'The expression is too costly to try at every event. Simplify it.');
        if (held && !was) found = state.revision;
        return first && found !== undefined;
      });
      return found;
    }
    for await (const event of this.reader.events(this.runId, from)) {
      if (event.revision > to || (first && found !== undefined)) break;
      if ('node' in target ? startsNode(event, target.node) : isFailure(event)) found = event.revision;
    }
    return found;
  }

  async #findIteration(key: string, index: number): Promise<number | undefined> {
    const state = await before(this.reader, this.runId, (at) => hasIterationEnded(at, key, index));
    let found: number | undefined;
    await this.#follow(state, state.root, Infinity, (frame) => {
      if (frame.activation?.key === key && frame.index === index) found = state.revision;
      return hasIterationEnded(state, key, index);
    });
    if (found !== undefined) return found;
    // It has been open and still since before the snapshot.
    const lanes = [...state.lanes.values()].filter(
      ({ frame }) => frame.activation?.key === key && frame.index === index,
    );
    return lanes[0]?.current?.revision;
  }

  /** `beforeWrite` is given the frame just before the last event, if that is one that can write variables. */
  async #seek(
    revision: number,
    beforeWrite?: (frame: Frame) => void,
  ): Promise<{ state: RunState; frame: Frame; event: RunEvent }> {
    const snapshots = await this.reader.snapshots(this.runId);
    // At least one event is folded, since a snapshot does not say what its last was.
    const state = await this.reader.load(this.runId, snapshots.revisions.findLast((taken) => taken < revision) ?? 1);
    const seen: { frame: Frame; event: RunEvent } = { frame: state.root, event: state.start };
    await this.#follow(
      state,
      state.root,
      revision,
      (frame, event) => void Object.assign(seen, { frame, event }),
      beforeWrite,
    );
    if (seen.event === state.start && state.revision > 1) return this.#seek(state.revision, beforeWrite);
    return { state, ...seen };
  }

  /** Folds on, and tells `visit` of each event with its frame. One that is about no frame leaves the frame as it was. */
  async #follow(
    state: RunState,
    frame: Frame,
    to: number,
    visit: (frame: Frame, event: RunEvent) => boolean | void,
    beforeWrite?: (frame: Frame) => void,
  ): Promise<void> {
    await this.reader.fold(state, {
      to,
      before: (event) => {
        frame = frameOf(state, event) ?? frame;
        if (state.revision === to - 1 && ('writes' in event || event.type === 'loop_closed')) beforeWrite?.(frame);
      },
      after: (event) => {
        if (event.type === 'iteration_started') frame = frameOf(state, event)!;
        else if (!('key' in event || 'lane' in event)) frame = heldFrame(state) ?? frame;
        return visit(frame, event);
      },
    });
  }
}

/** Where a run stands still, which says more than its root: at a breakpoint, or at the oldest thing that it waits for. */
function heldFrame({ pause, lanes, isWaiting, asking }: RunState): Frame | undefined {
  if (pause?.before === undefined) return isWaiting ? [...asking][0]?.lane.frame : undefined;
  return [...lanes.values()].find(({ current, target }) => !current && target === pause.before)?.frame;
}

function holds(state: RunState, frame: Frame, expression: Expression): boolean {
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
  return (
    (event.type === 'node_ran' || event.type === 'node_ended' || event.type === 'lane_failed') &&
    event.error !== undefined
  );
}
