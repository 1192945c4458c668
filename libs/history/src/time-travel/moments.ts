import {
  evaluateAt,
  focusOf,
  nodesAt,
  progressOf,
  type LoopProgress,
  type NodeMoment,
  type RunEvent,
  type RunView,
} from '#libs/engine';
import { cloneJson, getKey, sameJson, type Json, type JsonObject } from '#libs/json';
import { type Expression } from '#libs/expression';
import { copyOf, type RunReader } from '#libs/runtime';
import { playheadAt, type Playhead } from './playhead.js';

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

const LOOPS_SHOWN = 200;

/** Time travel through one run. Any moment is at most a snapshot and a short fold away. */
export class Moments {
  constructor(
    private readonly reader: RunReader,
    private readonly runId: string,
  ) {}

  /** Gives the latest moment if there is no revision, or one past the end. */
  async at(revision = Infinity): Promise<Moment> {
    let earlier: JsonObject | undefined;
    const head = await playheadAt(this.reader, this.runId, revision, ({ vars }) => {
      earlier = cloneJson(vars.toJson());
    });
    return momentOf(head, earlier);
  }

  /** @throws ExpressionError */
  async evaluate(expression: Expression, revision = Infinity): Promise<Json> {
    const { state, frame } = await playheadAt(this.reader, this.runId, revision);
    return evaluateAt(state, frame, expression);
  }
}

/** `earlier` holds the variables before an event that may have written them. */
export function momentOf({ state, frame, event }: Playhead, earlier?: JsonObject): Moment {
  const vars = cloneJson(frame.vars.toJson());
  return {
    run: copyOf(state),
    event,
    focus: focusOf(frame),
    nodes: nodesAt(state, frame, 'key' in event ? event.key : undefined),
    loops: progressOf(state, LOOPS_SHOWN),
    vars,
    changes: earlier ? changesBetween(earlier, vars) : [],
  };
}

function changesBetween(earlier: JsonObject, later: JsonObject): Moment['changes'] {
  return Object.entries(later).flatMap(([name, value]) => {
    const before = getKey(earlier, name);
    return sameJson(before, value) ? [] : { name, before };
  });
}
