import { type Expression } from '#libs/expression';
import { cloneJson, measure, type Json, type JsonObject } from '#libs/json';
import type { RunEvent } from '../events.js';
import { RunScope } from '../scope.js';
import { withoutMarks } from '../secrets/marks.js';
import { Watch } from '../secrets/watch.js';
import { Activation } from '../state/activation.js';
import { Call, Fork, Subflow } from '../state/execution-kinds.js';
import type { Execution, Frame } from '../state/tree.js';
import type { RunState } from '../state/run-state.js';

export type { Activation, Execution, Frame };

export type IterationStatus = 'running' | 'returned' | 'failed' | 'broke' | 'cancelled';

export interface IterationView {
  index: number;
  status: IterationStatus;
  item?: Json;
  /** What `collect` gave. */
  value?: Json;
  error?: Json;
}

/** The node of `charge#2` and `charge#2:undo` is `charge`, and that of `pay/charge:undo` is `pay`. */
export function nodeOf(key: string): string {
  return key.replace(/(#\d+)?(:undo|:undo_first|:notify|\/.*)?$/, '');
}

/** Gives the execution that a compensation belongs to: `charge#2` for `charge#2:undo`, and `pay` for `pay/charge:undo`. */
export function undoneBy(key: string): string | undefined {
  return /^([^/:]+).*:undo(_first)?$/.exec(key)?.[1];
}

/** Whether an execution has started by now. Once true it stays true, so it can be searched for by halving. */
export function hasStarted(state: RunState, key: string): boolean {
  return (state.starts.get(nodeOf(key)) ?? 0) >= Number(/#(\d+)/.exec(key)?.[1] ?? 1);
}

/** Whether an execution has ended by now, which also stays true. A fork's own execution ends as it starts. */
export function hasEnded(state: RunState, key: string): boolean {
  const open = state.open.get(key);
  return hasStarted(state, key) && (!open || open instanceof Fork);
}

/** Whether one iteration of an activation has ended by now, which also stays true. */
export function hasIterationEnded(state: RunState, key: string, index: number): boolean {
  const open = state.open.get(key);
  return open instanceof Activation ? open.started > index && !open.open.has(index) : hasStarted(state, key);
}

/** Gives the frame that an event is about, if it is open. Ask both before and after the event is applied. */
export function frameOf(state: RunState, event: RunEvent): Frame | undefined {
  if ('index' in event) return (state.open.get(event.key) as Activation | undefined)?.open.get(event.index);
  if ('lane' in event) return state.lanes.get(event.lane)?.frame;
  if ('key' in event) return state.open.get(event.key)?.lane.frame;
  return event.type.startsWith('run_') ? state.root : undefined;
}

/** Lists the iterations round a frame, outermost first. */
export function focusOf(frame: Frame): { key: string; node: string; index: number; item?: Json }[] {
  const { activation, index } = frame;
  if (!activation) return [];
  return [
    ...focusOf(activation.lane.frame),
    { key: activation.key, node: activation.node.id, index, item: activation.items?.[index] },
  ];
}

/** @throws ExpressionError */
export function evaluateAt(state: RunState, frame: Frame, expression: Expression): Json {
  const scope = new RunScope(state, frame);
  // The expression reads masked text as that is shown.
  if (state.holdsMasked) return withoutMarks(cloneJson(expression.evaluate(new Watch().scope(scope))));
  const value = expression.evaluate(scope);
  // Measuring it keeps a variable from changing it in place afterwards.
  measure(value);
  return value;
}

export function paramsOf(execution: Execution): JsonObject | null {
  if (execution instanceof Call) return execution.params ?? null;
  return execution instanceof Subflow ? execution.started.inputs : null;
}

export function checkpointOf(execution: Execution): Json | undefined {
  return execution instanceof Call ? execution.checkpoint : undefined;
}

export function isActivation(execution: Execution | undefined): execution is Activation {
  return execution instanceof Activation;
}

/** Yields the iterations from an index on. */
export function* iterationsOf(activation: Activation, from: number, only?: IterationStatus): Generator<IterationView> {
  const { open, cutShort, items, collected, lowestFailure } = activation;
  const failed = new Set(activation.failed);
  const errors = new Map(activation.errors.map(({ index, item, ...error }) => [index, error]));
  for (let index = from; index < activation.started; index++) {
    const status = open.has(index) ? 'running' : failed.has(index) ? 'failed' : (cutShort.get(index) ?? 'returned');
    if (only && status !== only) continue;
    const error = errors.get(index) ?? (lowestFailure?.index === index ? { ...lowestFailure.error } : undefined);
    yield { index, status, item: items?.[index], value: collected[index], error };
  }
}
