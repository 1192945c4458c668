import {
  evaluateAt,
  focusOf,
  frameOf,
  hasIterationEnded,
  nodeOf,
  nodesAt,
  progressOf,
  type Frame,
  type LoopProgress,
  type NodeMoment,
  type RunEvent,
  type RunState,
  type RunView,
} from '#libs/engine';
import { cloneJson, ExpressionError, isTruthy, type Expression, type Json, type JsonObject } from '#libs/expression';
import { copyOf, SNAPSHOT_EVENTS, type RunReader } from '#libs/runtime';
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

/** Time travel through one run. Any moment is at most a snapshot and a short fold away. */
export class Moments {
  constructor(
    private readonly reader: RunReader,
    private readonly runId: string,
  ) {}

  /** Without a revision, or past the end, the latest. */
  async at(revision = Infinity): Promise<Moment> {
    const { state, frame, event } = await this.#seek(revision);
    const vars = cloneJson(frame.vars.toJson());
    return {
      run: copyOf(state),
      event,
      focus: focusOf(frame),
      nodes: nodesAt(state, frame),
      loops: progressOf(state, LOOPS_SHOWN),
      vars,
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
      await this.#follow(state, start, to, (frame) => {
        const was = held;
        held = holds(state, frame, target.expression);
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

  async #seek(revision: number): Promise<{ state: RunState; frame: Frame; event: RunEvent }> {
    const snapshots = await this.reader.snapshots(this.runId);
    // At least one event is folded, since a snapshot does not say what its last was.
    const state = await this.reader.load(this.runId, snapshots.revisions.findLast((taken) => taken < revision) ?? 1);
    const seen: { frame: Frame; event: RunEvent } = { frame: state.root, event: state.start };
    await this.#follow(state, state.root, revision, (frame, event) => void Object.assign(seen, { frame, event }));
    if (seen.event === state.start && state.revision > 1) return this.#seek(state.revision);
    return { state, ...seen };
  }

  /** Folds on, and tells `visit` of each event with its frame. One that is about no frame leaves the frame as it was. */
  async #follow(
    state: RunState,
    frame: Frame,
    to: number,
    visit: (frame: Frame, event: RunEvent) => boolean | void,
  ): Promise<void> {
    await this.reader.fold(state, {
      to,
      before: (event) => (frame = frameOf(state, event) ?? frame),
      after: (event) => visit(event.type === 'iteration_started' ? (frame = frameOf(state, event)!) : frame, event),
    });
  }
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
