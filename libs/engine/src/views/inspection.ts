import { type Expression } from '#libs/expression';
import { cloneJson, measure, type Json, type JsonObject } from '#libs/json';
import type { StepError } from '../attempt.js';
import type { RunEvent } from '../events.js';
import { resultOf, RunScope } from '../scope.js';
import { withoutMarks } from '../secrets/marks.js';
import { Watch } from '../secrets/watch.js';
import { Activation } from '../state/activation.js';
import { Call, Fork, Subflow } from '../state/execution-kinds.js';
import type { Execution, Frame } from '../state/tree.js';
import type { RunState } from '../state/run-state.js';
import type { LoopProgress } from './run-view.js';
import { isOpenStep, type StepView } from './trace.js';

export type { Activation, Execution, Frame };

/** One node, as seen from a frame at one moment. */
export interface NodeMoment {
  key: string;
  status: StepView['status'];
  outcome: string | null;
  error: StepError | null;
  /** How often it has started in the whole run so far. */
  executions: number;
  /** A head whose loop has closed says here how far the loop got. */
  progress?: Pick<LoopProgress, 'started' | 'failed' | 'total'>;
}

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
  return key.replace(/(#\d+)?(:undo|:notify|\/.*)?$/, '');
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

/** Gives each node's execution that is in view from a frame, or failing that, one that is open anywhere. */
export function nodesAt(state: RunState, frame: Frame): Record<string, NodeMoment> {
  const inView = new Set<Frame>();
  for (let at: Frame | undefined = frame; at; at = at.activation?.lane.frame) inView.add(at);
  const nodes = new Map<string, Omit<NodeMoment, 'executions'>>();
  for (const id of state.starts.keys()) {
    const result = resultOf(state, frame, id);
    if (!result || state.program.node(id).added_for !== undefined) continue;
    const { key, outcome, error = null } = result;
    const progress = 'body' in state.program.node(id) ? progressIn(result.output) : undefined;
    nodes.set(id, { key, status: error ? 'failed' : 'succeeded', outcome, error, ...(progress && { progress }) });
  }
  const heads = new Set([...inView].map(({ activation }) => activation?.node.id));
  for (const execution of state.open.values()) {
    const { key, node, lane } = execution;
    if (!isOpenStep(execution)) continue;
    if (!inView.has(lane.frame) && (nodes.has(node.id) || heads.has(node.owner ?? undefined))) continue;
    const waits =
      execution instanceof Subflow ? execution.idle : !(execution instanceof Call || execution instanceof Activation);
    nodes.set(node.id, { key, status: waits ? 'waiting' : 'running', outcome: null, error: null });
  }
  return Object.fromEntries([...nodes].map(([id, node]) => [id, { ...node, executions: state.starts.get(id) ?? 0 }]));
}

function progressIn(output: Json | undefined): NodeMoment['progress'] {
  if (!output) return undefined;
  const { iterations, errors, count } = output as { iterations: number; errors: Json[]; count?: number };
  return { started: iterations, failed: errors.length, total: count ?? null };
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
